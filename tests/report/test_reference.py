"""The committed runs: each is whole, is what its suite plans, and has tables that follow from it."""

import pytest

from timesurl.bench.plan.planner import make_plan
from timesurl.bench.suite.settings import Settings
from timesurl.report.build import section
from timesurl.report.scores import by_task
from timesurl.report.summary import headline
from timesurl.report.table import to_markdown
from timesurl.results import SuiteResults
from timesurl.shipped import WORKFLOW_ROOT

RESULTS = WORKFLOW_ROOT / "results"
FOLDER = RESULTS / "reference"
SUITES = {"reference": str(FOLDER / "reference.yaml"), "gap": "gap", "modern": "modern"}


@pytest.mark.parametrize("name", SUITES)
def test_every_planned_cell_has_a_score(name):
    plan = make_plan(Settings(suite=SUITES[name]))
    planned = [(cell.task, plan.datasets[cell.data].name, cell.method, cell.seed) for cell in plan.cells]
    cells = SuiteResults.read(RESULTS / name / "results.jsonl").cells
    assert sorted((c.task, c.dataset, c.method, c.seed) for c in cells if c.status == "done") == sorted(
        planned
    )


@pytest.mark.parametrize("name", SUITES)
def test_the_tables_are_those_of_the_records(name):
    found = map(section, by_task(SuiteResults.read(RESULTS / name / "results.jsonl")).values())
    rebuilt = {table.name: to_markdown(table) for one in found for table in one.tables}
    assert rebuilt == {path.stem: path.read_bytes().decode() for path in RESULTS.glob(f"{name}/tables/*.md")}


def test_the_summary_is_that_of_the_records():
    lines = (FOLDER / "summary.txt").read_text("utf-8").splitlines()
    assert lines == headline(SuiteResults.read(FOLDER / "results.jsonl"))


def test_the_reference_runs_results_are_those_of_todays_code():
    """If this fails, run its suite again, which computes only the cells that changed."""
    plan = make_plan(Settings(suite=SUITES["reference"]))
    cells = SuiteResults.read(FOLDER / "results.jsonl").cells
    by_name = {cell.dataset: cell.data_fingerprint for cell in cells}
    fingerprints = {key: by_name[data.name] for key, data in plan.datasets.items()}
    outdated = [
        cell for cell in plan.cells if plan.reused.keys().isdisjoint(plan.record_keys(cell, fingerprints))
    ]
    assert {(cell.task, cell.method) for cell in outdated} == set()
