"""Write a suite's metrics, tables, figures and page."""

import re
from pathlib import Path

from timesurl.files import atomic
from timesurl.report import ablation, classification, drawing, examples, generic, long_series, page, transfer
from timesurl.report.drawing import Section
from timesurl.report.scores import GROUPS, Scores
from timesurl.report.table import csv_text, to_csv, to_latex, to_markdown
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
    """Write `metrics.csv`, `tables/`, `figures/` and, last, `report.html`, from whatever has finished."""
    outputs = _outputs(results)
    # The earlier build goes first, so that even an interrupted one never leaves old beside new.
    (folder / "report.html").unlink(missing_ok=True)
    for path in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        if _is_built(path.relative_to(folder).as_posix()):
            path.unlink(missing_ok=True)
    for name, content in outputs.items():
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)


def sections(results: SuiteResults) -> list[Section]:
    tasks = {cell.task for cell in results.cells}
    found = [
        _PAPERS_SECTIONS.get(name, generic.section)(Scores(results, task))
        for name, task in TASKS.items()
        if name in tasks
    ]
    if plots := examples.universums(results.cells):
        found.append(Section("Universums", plots=plots))
    return found


def _is_built(name: str) -> bool:
    """Whether a build can write this file. Anything else in `tables/` and `figures/` is the user's."""
    stems, groups = "|".join(re.escape(task.table) for task in TASKS.values()), "|".join(GROUPS).lower()
    pattern = (
        rf"tables/({stems})(-appendix)?(-(summary|datasets|pairs|metrics|targets))?\.(csv|md|tex)"
        rf"|figures/(ranks(-({stems}))?-({groups})(-complete)?|pairwise|accuracy-time|universums"
        r"|error-(horizon|mask-ratio)|example-(forecast|imputation|detection))\.(png|pdf)"
    )
    return re.fullmatch(pattern, name) is not None


def _outputs(results: SuiteResults) -> dict[str, bytes]:
    outputs, images, parts = {"metrics.csv": _metrics(results).encode()}, {}, sections(results)
    for section in parts:
        for table in section.tables:
            for suffix, write in {"csv": to_csv, "md": to_markdown, "tex": to_latex}.items():
                outputs[f"tables/{table.name}.{suffix}"] = write(table).encode()
        for plot in section.plots:
            files = drawing.render(plot)
            outputs |= {f"figures/{plot.name}.{suffix}": content for suffix, content in files.items()}
            images[plot.name] = files["png"]
    outputs["report.html"] = page.render(results, parts, images).encode()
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
