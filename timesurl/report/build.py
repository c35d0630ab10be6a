"""Write a suite's metrics, tables, figures and page."""

import re
from pathlib import Path

from timesurl.files import atomic
from timesurl.report import ablation, classification, drawing, examples, long_series, page, transfer
from timesurl.report.drawing import Section
from timesurl.report.scores import Scores
from timesurl.report.table import csv_text, to_csv, to_latex, to_markdown
from timesurl.results import SuiteResults

_SECTIONS = {
    "classification": classification.section,
    "imputation": long_series.imputation,
    "forecasting": long_series.forecasting,
    "anomaly": long_series.anomaly,
    "ablation": ablation.section,
    "transfer": transfer.section,
}

# Every table and figure that a build can write. Anything else in those folders is the user's.
_OWN_FILES = re.compile(
    r"tables/(table[1-5]|transfer)(-appendix)?(-(summary|datasets|pairs|metrics|targets))?\.(csv|md|tex)"
    r"|figures/(ranks-(ucr|uea|built-in|own)(-complete)?|pairwise|accuracy-time|universums"
    r"|error-(horizon|mask-ratio)|example-(forecast|imputation|detection))\.(png|pdf)"
)


def build(results: SuiteResults, folder: Path) -> None:
    """Write `metrics.csv`, `tables/`, `figures/` and, last, `report.html`, from whatever has finished."""
    outputs = _outputs(results)
    # The earlier build goes first, so that even an interrupted one never leaves old beside new.
    (folder / "report.html").unlink(missing_ok=True)
    for path in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        if _OWN_FILES.fullmatch(path.relative_to(folder).as_posix()):
            path.unlink(missing_ok=True)
    for name, content in outputs.items():
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content)


def sections(results: SuiteResults) -> list[Section]:
    tasks = {cell.task for cell in results.cells}
    found = [section(Scores(results, task)) for task, section in _SECTIONS.items() if task in tasks]
    if plots := examples.universums(results.cells):
        found.append(Section("Universums", plots=plots))
    return found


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
