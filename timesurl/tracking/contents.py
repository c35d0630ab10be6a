"""What the MLflow run of a result or of a pretraining holds."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from timesurl.bench.plan import Plan, digest
from timesurl.bench.progress import CellState
from timesurl.bench.store import Record, Store
from timesurl.tracking.writer import NewRun

FORMAT_VERSION = 2
ID_TAG, CONTENT_TAG, FORMAT_TAG = "timesurl.id", "timesurl.content", "timesurl.format_version"
STORE_TAG = "timesurl.store"  # which store of results a run came from
AXES = ("task", "method", "dataset", "source", "seed")  # parameters too, since a chart cannot show a tag
CONTEXT = ("device", "precision", "code_version", "data_fingerprint", "origin", "chosen")
USAGE = ("seconds", "peak_memory_mb")
CURVE_POINTS = 40


@dataclass(frozen=True)
class Entry:
    """What one run should hold."""

    name: str
    tags: dict[str, Any]
    record: Record
    metrics: list[tuple[str, float, int]]  # name, value, step
    file: Path | None = None  # where the record would be in the store
    artifacts: dict[str, Path] = field(default_factory=dict)

    @property
    def content(self) -> str:
        return digest(self.name, self.tags, self.record)


def entries(plan: Plan, states: list[CellState]) -> Iterator[tuple[str, Entry]]:
    store, seen = Store(plan.results), set()
    for state in states:
        if state.status in ("pending", "unavailable"):
            continue
        cell, record = state.cell, state.record
        tags = {"task": cell.task, "dataset": state.dataset, "method": cell.method, "seed": cell.seed}
        notes = {"source": state.source, "reason": record["reason"], "pretraining": record.get("pretraining")}
        metrics = [
            (f"{metric}/{setting}".rstrip("/"), value, 0)
            for setting, values in record.get("metrics", {}).items()
            for metric, value in values.items()
        ]
        name = f"{cell.method} {cell.task} {state.dataset} seed {cell.seed}"
        result = tags | {"stage": "evaluate", "status": state.status} | {k: v for k, v in notes.items() if v}
        whole = {"params": cell.params, "options": cell.options} | record
        shelf = store.attempts if state.status == "failed" else store.records
        yield state.id, Entry(name, result, whole, metrics, shelf.path(state.key))
        key = record.get("pretraining")
        if key and key not in seen and (fitted := store.pretrainings.get(key)):
            seen.add(key)
            dataset = plan.datasets[cell.source].name
            tags |= {"task": cell.definition.protocol, "dataset": dataset}
            tags |= {"stage": "pretrain", "pretraining": key}
            name = f"{cell.method} pretraining {dataset} seed {cell.seed}"
            points = list(_curve_points(fitted["curves"]))
            yield key, Entry(name, tags, fitted, points, store.pretrainings.path(key))


def _curve_points(curves: dict[str, list[float]]) -> Iterator[tuple[str, float, int]]:
    """Means over equal stretches of steps: every point is a row in MLflow's database."""
    for name, curve in curves.items():
        size = max(1, -(-len(curve) // CURVE_POINTS))
        for start in range(0, len(curve), size):
            part = curve[start : start + size]
            yield name, sum(part) / len(part), start + len(part)


def new_run(key: str, entry: Entry, store: Store, owner: str) -> NewRun:
    record = entry.record
    marks = {ID_TAG: key, CONTENT_TAG: entry.content, FORMAT_TAG: FORMAT_VERSION, STORE_TAG: owner}
    given = entry.tags | {name: record[name] for name in CONTEXT if name in record} | marks
    tags = {name: _text(value) for name, value in given.items()}
    params = record.get("all_params", {}) | record.get("params", {}) | record.get("options", {})
    # A record is written as its work ends. One from another run has no file, and no time.
    ended = entry.file.stat().st_mtime if entry.file and entry.file.exists() else time.time()
    return NewRun(
        name=entry.name[:250],
        status="FAILED" if record.get("status") == "failed" else "FINISHED",
        tags=tags | file_tags(tags, store, entry.file),
        params={f"method.{k}" if k in AXES else k: _text(value) for k, value in params.items()} | axes(tags),
        metrics=entry.metrics + [(name, record[name], 0) for name in USAGE if name in record],
        dataset=dataset_of(tags),
        start=round(1000 * ended) - round(1000 * record.get("seconds", 0)),
        end=round(1000 * ended),
        artifacts=entry.artifacts,
    )


def axes(tags: dict[str, str]) -> dict[str, str]:
    return {name: tags[name] for name in AXES if name in tags}


def dataset_of(tags: dict[str, str]) -> tuple[str, str] | None:
    """The name and digest for MLflow's Dataset column."""
    if "dataset" not in tags:
        return None
    return tags["dataset"][:500], tags.get("data_fingerprint", digest(tags["dataset"]))[:8]


def file_tags(tags: dict[str, str], store: Store, record: Path | None) -> dict[str, str]:
    """Paths inside the working folder are relative to it, and so stay right when it is moved."""
    checkpoint = store.checkpoint(tags["pretraining"]) if "pretraining" in tags else None
    return {
        name: str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
        for name, path in {"checkpoint": checkpoint, "record": record}.items()
        if path and path.exists()
    }


def _text(value: Any) -> str:
    return (json.dumps(value) if isinstance(value, dict | list) else str(value))[:5000]
