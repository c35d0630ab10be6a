"""MLflow, which has this one writer: an experiment per suite, a run per result and per pretraining."""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # read when mlflow is imported
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from timesurl.bench.plan import Plan, digest
from timesurl.bench.progress import CellState, state_hash
from timesurl.bench.run_writers import NewRun, add_runs
from timesurl.bench.settings import STATE_TAG, tracking_file, tracking_uri
from timesurl.bench.store import Record, Shelf, Store
from timesurl.errors import InputError, TimesURLError
from timesurl.files import atomic

FORMAT_VERSION = 1
ID_TAG, CONTENT_TAG, FORMAT_TAG = "timesurl.id", "timesurl.content", "timesurl.format_version"
STORE_TAG = "timesurl.store"  # which store of results a run came from
EXPERIMENT_KIND = {"mlflow.experimentKind": "custom_model_development"}  # training runs, not traces
CURVE_POINTS = 40
PAGE = 1000
USAGE = ("seconds", "peak_memory_mb")

logging.getLogger("mlflow").setLevel(logging.WARNING)


@dataclass(frozen=True)
class _Entry:
    """What one run should hold."""

    name: str
    tags: dict[str, Any]
    record: Record
    metrics: list[tuple[str, float, int]]  # name, value, step

    @property
    def content(self) -> str:
        return digest(self.name, self.tags, self.record)


@contextmanager
def connection() -> Iterator[MlflowClient]:
    path = tracking_file()
    try:
        with FileLock(Path(".snakemake") / "mlflow.lock" if path is None else f"{path}.lock"):
            if path is not None and not path.exists():
                # A schema that was half created when its process died can never be opened again.
                with atomic(path) as scratch:
                    MlflowClient(f"sqlite:///{scratch}")
            yield MlflowClient(tracking_uri())
    except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
        place, cause = path or "MLFLOW_TRACKING_URI", str(error).splitlines()[0]
        raise TimesURLError(
            f"MLflow's store ({place}) cannot be used: {cause}\nNo result is lost. Start the server, or "
            "delete a damaged mlflow.db, and run again."
        ) from None


def tracked_runs(client: MlflowClient, suite: str) -> Iterator[Run]:
    """Those of every store that tracks into the suite's experiment."""
    experiment, token = client.get_experiment_by_name(suite), None
    while experiment is not None:
        page = client.search_runs([experiment.experiment_id], max_results=PAGE, page_token=token)
        yield from (run for run in page if ID_TAG in run.data.tags)
        if not (token := page.token):
            return


def own_runs(client: MlflowClient, plan: Plan) -> list[Run]:
    """The runs that came from the plan's store. One that names no store counts in a local file only."""
    owners = {_store_id(plan), None} if tracking_file() else {_store_id(plan)}
    runs = [run for run in tracked_runs(client, plan.name) if run.data.tags.get(STORE_TAG) in owners]
    for version in {run.data.tags.get(FORMAT_TAG, "1") for run in runs}:
        if not version.isdecimal() or int(version) > FORMAT_VERSION:
            raise InputError(
                f"the MLflow experiment {plan.name} has runs of format {version}, which needs a newer "
                "release of timesurl. They are left as they are."
            )
    return runs


def track(client: MlflowClient, plan: Plan, states: list[CellState]) -> int:
    """Copy in what MLflow lacks, and return how many runs that was."""
    found = client.get_experiment_by_name(plan.name)
    experiment = found.experiment_id if found else client.create_experiment(plan.name, tags=EXPERIMENT_KIND)
    if found and found.lifecycle_stage == "deleted":
        client.restore_experiment(experiment)
    wanted = dict(_entries(plan, states))
    present = set()
    for run in own_runs(client, plan):
        key, content = run.data.tags[ID_TAG], run.data.tags.get(CONTENT_TAG)
        unfinished = run.info.status == "RUNNING"  # its writer was killed
        if unfinished or key in present or (key in wanted and content != wanted[key].content):
            client.delete_run(run.info.run_id)
        else:
            present.add(key)
    store = _store_id(plan)
    missing = [_new_run(key, entry, store) for key, entry in wanted.items() if key not in present]
    add_runs(client, experiment, missing, tracking_file())
    client.set_experiment_tag(experiment, STATE_TAG, state_hash(plan, states))
    return len(missing)


def run_metrics(run: Run) -> dict[str, dict[str, float]]:
    """Setting -> metric -> value, as the run was given them."""
    metrics: dict[str, dict[str, float]] = {}
    for name, value in run.data.metrics.items():
        if name not in USAGE:
            metric, _, setting = name.partition("/")
            metrics.setdefault(setting, {})[metric] = value
    return {
        key: dict(sorted(metrics[key].items())) for key in sorted(metrics, key=lambda key: float(key or 0))
    }


def _store_id(plan: Plan) -> str:
    """Random, and kept in the store, so that it survives a move."""
    shelf = Shelf(Store(plan.results).root)
    if not (identity := shelf.get("identity")):
        shelf.put("identity", identity := {"id": uuid4().hex})
    return identity["id"]


def _entries(plan: Plan, states: list[CellState]) -> Iterator[tuple[str, _Entry]]:
    pretrainings, seen = Store(plan.results).pretrainings, set()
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
        yield (
            state.id,
            _Entry(name, result, {"params": cell.params, "options": cell.options} | record, metrics),
        )
        key = record.get("pretraining")
        if key and key not in seen and (fitted := pretrainings.get(key)):
            seen.add(key)
            dataset = plan.datasets[cell.source].name
            tags |= {
                "task": cell.definition.protocol,
                "dataset": dataset,
                "stage": "pretrain",
                "pretraining": key,
            }
            name = f"{cell.method} pretraining {dataset} seed {cell.seed}"
            yield key, _Entry(name, tags, fitted, list(_curve_points(fitted["curves"])))


def _curve_points(curves: dict[str, list[float]]) -> Iterator[tuple[str, float, int]]:
    """Means over equal stretches of steps: every point is a row in MLflow's database."""
    for name, curve in curves.items():
        size = max(1, -(-len(curve) // CURVE_POINTS))
        for start in range(0, len(curve), size):
            part = curve[start : start + size]
            yield name, sum(part) / len(part), start + len(part)


def _new_run(key: str, entry: _Entry, store: str) -> NewRun:
    record = entry.record
    context = {
        name: record[name]
        for name in ("device", "precision", "code_version", "data_fingerprint")
        if name in record
    }
    marks = {ID_TAG: key, CONTENT_TAG: entry.content, FORMAT_TAG: FORMAT_VERSION, STORE_TAG: store}
    params = record.get("all_params", {}) | record["params"] | record["options"]
    return NewRun(
        name=entry.name[:250],
        status="FAILED" if record.get("status") == "failed" else "FINISHED",
        tags={name: _text(value) for name, value in (entry.tags | context | marks).items()},
        params={name: _text(value) for name, value in params.items()},
        metrics=entry.metrics + [(name, record[name], 0) for name in USAGE if name in record],
    )


def _text(value: Any) -> str:
    return (json.dumps(value) if isinstance(value, dict | list) else str(value))[:5000]
