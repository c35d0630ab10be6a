"""What the MLflow run of a result or of a pretraining holds."""

import json
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from timesurl.bench.cells import Plan
from timesurl.bench.plan.states import CellState
from timesurl.bench.store import Record, Store

FORMAT_VERSION = 3
ID_TAG, FORMAT_TAG, OWNER_TAG = "timesurl.id", "timesurl.format_version", "timesurl.store"
SUPERSEDED_TAG = "superseded"  # "true" or "false"
AXES = ("task", "method", "dataset", "source", "seed")  # parameters too, since a chart cannot show a tag
CONTEXT = ("device", "precision", "code_version", "data_fingerprint", "origin", "chosen")
CURVE_POINTS = 40


@dataclass(frozen=True)
class Entry:
    """What one run should hold."""

    name: str
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)  # other scores are another result
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)  # step and value; likewise
    figures: dict[str, float] = field(default_factory=dict)  # metrics that may change within one run
    note: str = ""  # in Markdown
    ended: float = field(default_factory=time.time)

    @property
    def status(self) -> str:
        return "FAILED" if self.tags.get("status") == "failed" else "FINISHED"


def score_name(metric: str, setting: str) -> str:
    return f"{metric}/{setting}" if setting else metric


def seconds_spent(*records: Record) -> float:
    """Processor time on a CPU, where busy neighbours then do not count, and elapsed time on a GPU."""
    spent = 0.0
    for record in records:
        on_cpu = record.get("device") == "cpu" and "cpu_seconds" in record
        spent += record.get("cpu_seconds" if on_cpu else "seconds", 0)
    return round(spent, 3)


def peak_memory_mb(*records: Record) -> float:
    return max(record.get("peak_memory_mb", 0) for record in records)


def fitted_records(plan: Plan, states: list[CellState]) -> dict[str, Record]:
    """The records of the pretrainings behind these results, by key."""
    shelf = Store(plan.results).pretrainings
    keys = {state.record.get("pretraining") for state in states}
    return {key: record for key in keys if key and (record := shelf.get(key))}


def pretraining_entries(plan: Plan, states: list[CellState], fitted: dict[str, Record]) -> dict[str, Entry]:
    """By key. One that several results share is named after the first."""
    store, entries = Store(plan.results), {}
    for state in states:
        cell, key = state.cell, state.record.get("pretraining", "")
        if key in entries or key not in fitted:
            continue
        record, dataset, file = fitted[key], plan.datasets[cell.source].name, store.pretrainings.path(key)
        axes = {"task": cell.definition.protocol, "dataset": dataset, "method": cell.method}
        tags = axes | {"seed": str(cell.seed), "stage": "pretrain"}
        entries[key] = Entry(
            f"{cell.method} pretraining {dataset} seed {cell.seed}",
            tags | _context(record | {"pretraining": key}, file, store),
            parameters(_settings(record), tags),
            curves={name: _averaged(curve) for name, curve in record["curves"].items() if curve},
            figures=_usage(record),
            ended=_written(file),
        )
    return entries


def result_entries(
    plan: Plan, states: list[CellState], fitted: dict[str, Record], curve_pages: dict[str, str]
) -> dict[str, Entry]:
    """By the cell's id. `curve_pages` has the addresses of the pretrainings' charts."""
    store, entries = Store(plan.results), {}
    namesakes = Counter(map(_result_name, states))
    for state in states:
        if state.status in ("pending", "unavailable"):
            continue
        cell, name = state.cell, _result_name(state)
        record: Record = {"params": cell.params, "options": cell.options} | state.record
        if namesakes[name] > 1 and cell.options.get("horizons"):  # each horizon is a cell of its own
            name += f" horizon {', '.join(map(str, cell.options['horizons']))}"
        tags = {"task": cell.task, "dataset": state.dataset, "method": cell.method, "seed": str(cell.seed)}
        tags |= {"stage": "evaluate", "status": state.status}
        tags |= {"source": state.source} if state.source else {}
        file = (store.attempts if state.status == "failed" else store.records).path(state.key)
        pretraining = record.get("pretraining", "")
        entries[state.id] = Entry(
            name,
            tags | _context(record, file, store),
            parameters(_settings(record), tags),
            scores={
                score_name(metric, setting): value
                for setting, values in record.get("metrics", {}).items()
                for metric, value in values.items()
            },
            figures=_usage(record, fitted.get(pretraining, {})),
            note=f"[Loss curves]({curve_pages[pretraining]})" if pretraining in curve_pages else "",
            ended=_written(file),
        )
    return entries


def parameters(settings: dict[str, Any], tags: dict[str, str]) -> dict[str, str]:
    """A method's settings, and those of the run's tags that are axes."""
    own = {f"method.{name}" if name in AXES else name: as_text(value) for name, value in settings.items()}
    return own | {name: tags[name] for name in AXES if name in tags}


def as_text(value: Any) -> str:
    return (json.dumps(value) if isinstance(value, dict | list) else str(value))[:5000]


def _result_name(state: CellState) -> str:
    cell, source = state.cell, f" from {state.source}" if state.source else ""
    return f"{cell.method} {cell.task} {state.dataset}{source} seed {cell.seed}"


def _settings(record: Record) -> dict[str, Any]:
    return record.get("all_params", {}) | record.get("params", {}) | record.get("options", {})


def _usage(record: Record, *others: Record) -> dict[str, float]:
    if "seconds" not in record:  # it failed, or is unsupported
        return {}
    return {"seconds": seconds_spent(record, *others), "peak_memory_mb": peak_memory_mb(record, *others)}


def _context(record: Record, file: Path, store: Store) -> dict[str, str]:
    """Paths inside the working folder are relative to it, and so stay right when it is moved."""
    tags = {name: as_text(record[name]) for name in (*CONTEXT, "reason", "pretraining") if record.get(name)}
    paths = {"record": file}
    if "pretraining" in tags:
        paths["checkpoint"] = store.checkpoint(tags["pretraining"])
    for name, path in paths.items():
        if path.exists():
            tags[name] = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return tags


def _written(file: Path) -> float:
    """A record is written as its work ends. One from another run has no file, and no time."""
    return file.stat().st_mtime if file.exists() else time.time()


def _averaged(curve: list[float]) -> list[tuple[int, float]]:
    """Means over equal stretches of steps: every point is a row in MLflow's database."""
    size = -(-len(curve) // CURVE_POINTS)
    parts = [(start, curve[start : start + size]) for start in range(0, len(curve), size)]
    return [(start + len(part), sum(part) / len(part)) for start, part in parts]
