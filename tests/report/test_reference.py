"""The committed reference run: it is whole, it is what its suite plans, and its tables follow from it."""

from timesurl.bench.planner import make_plan
from timesurl.bench.settings import Settings
from timesurl.report.build import section
from timesurl.report.scores import by_task
from timesurl.report.summary import headline
from timesurl.report.table import to_markdown
from timesurl.results import SuiteResults
from timesurl.shipped import WORKFLOW_ROOT

FOLDER = WORKFLOW_ROOT / "results" / "reference"


def test_every_planned_cell_has_a_score():
    plan = make_plan(Settings(suite=str(FOLDER / "reference.yaml")))
    planned = [(cell.task, plan.datasets[cell.data].name, cell.method, cell.seed) for cell in plan.cells]
    cells = SuiteResults.read(FOLDER / "results.jsonl").cells
    assert sorted((c.task, c.dataset, c.method, c.seed) for c in cells if c.status == "done") == sorted(
        planned
    )


def test_the_tables_are_those_of_the_records():
    found = map(section, by_task(SuiteResults.read(FOLDER / "results.jsonl")).values())
    rebuilt = {table.name: to_markdown(table) for one in found for table in one.tables}
    assert rebuilt == {path.stem: path.read_bytes().decode() for path in FOLDER.glob("tables/*.md")}


def test_the_summary_is_that_of_the_records():
    lines = (FOLDER / "summary.txt").read_text("utf-8").splitlines()
    assert lines == headline(SuiteResults.read(FOLDER / "results.jsonl"))
