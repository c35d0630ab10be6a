"""The MLflow runs that sum a suite up: one per method and task, and one that holds the report."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from timesurl.bench.driver import PUBLISHED
from timesurl.bench.plan import Plan, digest
from timesurl.bench.store import file_hash
from timesurl.report.summary import Summary, headline, summaries
from timesurl.results import CellResult, SuiteResults
from timesurl.tracking.contents import Entry
from timesurl.tracking.runs import MlflowClient, bring_up_to_date


def log_overview(client: MlflowClient, plan: Plan, results: SuiteResults) -> None:
    cells: dict[tuple[str, str], list[CellResult]] = defaultdict(list)
    for cell in results.cells:
        if cell.status == "done":
            cells[cell.task, cell.method].append(cell)
    wanted = {
        digest("summary", one.task, one.method): _summary(one, cells[one.task, one.method], results)
        for one in summaries(results)
    }
    bring_up_to_date(client, plan, wanted, stage="summary")
    bring_up_to_date(client, plan, {digest("report"): _report(plan, results)}, stage="report")


def _summary(summary: Summary, cells: list[CellResult], results: SuiteResults) -> Entry:
    metrics = [(name, value, 0) for name, value in _figures(summary)]
    for key, part in summary.parts.items():
        metrics += [(f"{name}/{_metric_name(key)}", value, 0) for name, value in _figures(part)]
    record: dict[str, Any] = {
        "params": {k: v for k, v in cells[0].params.items() if all(c.params.get(k) == v for c in cells)},
        "options": results.options.get(summary.task, {}),
        "metrics": metrics,
        "seconds": round(sum(cell.seconds for cell in cells), 3),
    }
    if origins := sorted({cell.origin for cell in cells if cell.origin}):
        record["origin"] = ", ".join(origins)
    tags = {"stage": "summary", "task": summary.task, "method": summary.method, "dataset": summary.data}
    return Entry(f"{summary.method} {summary.task} summary", tags, record, metrics)


def _figures(summary: Summary) -> Iterator[tuple[str, float]]:
    yield from ((f"mean_{name}", float(value)) for name, value in summary.means.items())
    yield "datasets", summary.datasets
    if summary.rank is not None:
        yield from (("mean_rank", float(summary.rank)), ("methods_ranked", summary.ranked))


def _metric_name(text: str) -> str:
    """MLflow allows few characters there. The digest keeps apart names that differ only in the others."""
    allowed = re.sub(r"[^\w -]", "_", text)[:100]
    return text if allowed == text else f"{allowed}-{digest(text)[:6]}"


def _report(plan: Plan, results: SuiteResults) -> Entry:
    paths = [plan.folder / name for name in PUBLISHED]
    paths += [path for kind in ("tables", "figures") for path in sorted(plan.folder.glob(f"{kind}/[!.]*"))]
    files = {path.relative_to(plan.folder).as_posix(): path for path in paths if path.is_file()}
    # MLflow reads a description as Markdown, where indented lines stay plain text.
    note = textwrap.indent("\n\n".join(textwrap.fill(line, 90) for line in headline(results)), "    ")
    hashes = {name: file_hash(path) for name, path in files.items()}
    tags = {"stage": "report", "mlflow.note.content": note}
    return Entry(f"{plan.name} report", tags, {"files": hashes}, [], artifacts=files)
