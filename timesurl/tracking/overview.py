"""The MLflow runs that sum a suite up: one per method and task, and one that holds the report."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

from timesurl.bench.cells import Plan, digest
from timesurl.bench.run.driver import PUBLISHED
from timesurl.report.summary import Summary, headline, summaries
from timesurl.results import CellResult, SuiteResults
from timesurl.tasks.table import TASKS
from timesurl.tracking.artifacts import FOLDERS, copy_files
from timesurl.tracking.contents import Entry, as_text, parameters
from timesurl.tracking.experiment import Experiment
from timesurl.tracking.writer import bring_up_to_date

RANK_DIGITS = 2


def log_overview(experiment: Experiment, plan: Plan, results: SuiteResults) -> None:
    bring_up_to_date(experiment, "summary", _summary_entries(results))
    key = digest("report")
    runs, _ = bring_up_to_date(experiment, "report", {key: _report_entry(results)})
    copy_files(experiment.client, runs[key], _report_files(plan.folder))


def _summary_entries(results: SuiteResults) -> dict[str, Entry]:
    cells: dict[tuple[str, str], list[CellResult]] = defaultdict(list)
    for cell in results.cells:
        cells[cell.task, cell.method].append(cell)
    by_task: dict[str, list[Summary]] = defaultdict(list)
    for summary in summaries(results):
        by_task[summary.task].append(summary)
    return {
        digest("summary", task, summary.method): _summary_entry(
            summary, place, cells[task, summary.method], results.options.get(task, {})
        )
        for task, found in by_task.items()
        for place, summary in enumerate(sorted(found, key=_best_first), start=1)
    }


def _best_first(summary: Summary) -> tuple[float, ...]:
    """Ranks on different data sets cannot be compared, so those on the most data sets come first."""
    metric = TASKS[summary.task].metrics[0]
    mean = metric.sign * summary.means.get(metric.name, 0)
    return -summary.datasets, summary.ranked, summary.rank or 0, -mean


def _summary_entry(summary: Summary, place: int, cells: list[CellResult], options: dict[str, Any]) -> Entry:
    done = [cell for cell in cells if cell.status == "done"]
    figures = _figures(summary) | {"place": place, "seconds": round(sum(cell.seconds for cell in done), 3)}
    for key, part in summary.parts.items():
        figures |= {f"{name}/{_metric_name(key)}": value for name, value in _figures(part).items()}
    tags = {"stage": "summary", "task": summary.task, "method": summary.method}
    params = parameters(_common_settings(cells) | options, tags)
    tags["dataset"] = summary.data  # no parameter, since it grows as the suite runs
    if origins := sorted({cell.origin for cell in done if cell.origin}):
        tags["origin"] = as_text(", ".join(origins))
    return Entry(f"{summary.method} {summary.task} summary", tags, params, figures=figures)


def _common_settings(cells: list[CellResult]) -> dict[str, str]:
    """Those that all of a method's cells have, or will have once they have run."""
    settings = [cell.all_params | {k: as_text(v) for k, v in cell.params.items()} for cell in cells]
    known = [one for one, cell in zip(settings, cells, strict=True) if cell.status == "done"]
    return {
        name: value
        for name, value in known[0].items()
        if name != "random_state"
        and all(name in one for one in known)
        and all(one.get(name, value) == value for one in settings)
    }


def _figures(summary: Summary) -> dict[str, float]:
    """Rounded as in the report's tables."""
    digits = {metric.name: metric.digits for metric in TASKS[summary.task].metrics}
    figures = {f"mean_{name}": round(float(value), digits[name]) for name, value in summary.means.items()}
    figures["datasets"] = summary.datasets
    if summary.rank is not None:
        figures |= {"mean_rank": round(float(summary.rank), RANK_DIGITS), "methods_ranked": summary.ranked}
    return figures


def _metric_name(text: str) -> str:
    """MLflow allows few characters there. The digest keeps apart names that differ only in the others."""
    allowed = re.sub(r"[^\w -]", "_", text)[:100]
    return text if allowed == text else f"{allowed}-{digest(text)[:6]}"


def _report_entry(results: SuiteResults) -> Entry:
    # In Markdown, indented lines stay plain text.
    lines = "\n\n".join(textwrap.fill(line, 90) for line in headline(results))
    return Entry(f"{results.name} report", {"stage": "report"}, note=textwrap.indent(lines, "    ")[:4000])


def _report_files(folder: Path) -> dict[str, Path]:
    paths = [folder / name for name in PUBLISHED]
    paths += [path for kind in FOLDERS for path in sorted(folder.glob(f"{kind}/[!.]*"))]
    return {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
