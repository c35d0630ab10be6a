"""Write a suite's metrics, tables, figures and page."""

import re
from pathlib import Path

from timesurl.files import atomic
from timesurl.report import page
from timesurl.report.comparisons import WHOLE
from timesurl.report.figures import drawing, examples
from timesurl.report.figures.drawing import Section
from timesurl.report.methods import as_shown
from timesurl.report.scores import GROUPS, Scores, by_task
from timesurl.report.sections import ablation, classification, gap, generic, long_series, transfer
from timesurl.report.summary import headline
from timesurl.report.table import csv_text, to_csv, to_markdown
from timesurl.report.tables import notes
from timesurl.report.tables.latex import to_latex
from timesurl.results import SuiteResults
from timesurl.tasks.table import TASKS

# The paper's tasks have tables like the paper's. Any other task gets the generic ones.
_PAPERS_SECTIONS = {
    "classification": classification.section,
    "imputation": long_series.imputation,
    "forecasting": long_series.forecasting,
    "anomaly": long_series.anomaly,
    "ablation": ablation.section,
    "transfer": transfer.section,
}


def build(results: SuiteResults, folder: Path) -> None:
    """Write `metrics.csv`, `tables/`, `figures/`, `summary.txt` and, last, `report.html`."""
    outputs = _outputs(results)
    # The earlier build goes first, so that even an interrupted one never leaves old beside new.
    (folder / "report.html").unlink(missing_ok=True)
    for path in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        if _is_built(path.relative_to(folder).as_posix()):
            path.unlink(missing_ok=True)
    for name, content in outputs.items():
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)


def section(scores: Scores) -> Section:
    found = _PAPERS_SECTIONS.get(scores.task.name, generic.section)(scores)
    found.companions.extend(gap.tables(scores))
    for table in found.tables:
        notes.annotate(table, scores)
    return found


def _is_built(name: str) -> bool:
    """Whether a build can write this file. Anything else in `tables/` and `figures/` is the user's."""
    stems, groups = (
        "|".join(re.escape(task.table) for task in TASKS.values()),
        "|".join([*GROUPS, WHOLE]).lower(),
    )
    pattern = (
        rf"tables/({stems})(-appendix)?(-published)?(-(summary|datasets|paired|pairs|metrics|targets|gap|wide))?"
        rf"\.(csv|md|tex)|figures/(ranks(-({stems}))?-({groups})(-(paper|everyone|wide|complete))?"
        r"|pairwise|accuracy-time|universums"
        r"|error-(horizon|mask-ratio)|example-(forecast|imputation|detection))\.(png|pdf)"
    )
    return re.fullmatch(pattern, name) is not None


def _outputs(results: SuiteResults) -> dict[str, bytes]:
    outputs = {"metrics.csv": _metrics(results).encode()}  # with the suite's names, and the rest with labels
    results = as_shown(results)
    tasks = by_task(results)
    sections = {name: section(scores) for name, scores in tasks.items()}
    for table in (table for found in sections.values() for table in found.tables):
        for suffix, write in {"csv": to_csv, "md": to_markdown, "tex": to_latex}.items():
            outputs[f"tables/{table.name}.{suffix}"] = write(table).encode()
    figure2, images = examples.universums(results.cells), {}
    for plot in [*(plot for found in sections.values() for plot in found.plots + found.more_plots), *figure2]:
        files = drawing.render(plot, drawing.theme())
        outputs |= {f"figures/{plot.name}.{suffix}": content for suffix, content in files.items()}
        images[plot.name] = files["png"]
    outputs["summary.txt"] = "".join(f"{line}\n" for line in headline(results)).encode()
    outputs["report.html"] = page.render(results, tasks, sections, figure2, images).encode()
    return outputs


def _metrics(results: SuiteResults) -> str:
    rows = [
        (cell.task, cell.dataset, setting, cell.method, cell.seed, metric, value)
        for cell in results.cells
        if cell.status == "done"
        for setting, metrics in cell.metrics.items()
        for metric, value in metrics.items()
    ]
    return csv_text([("task", "dataset", "setting", "method", "seed", "metric", "value"), *rows])
