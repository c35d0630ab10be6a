"""Adding whole runs to MLflow: through its client, or many times faster as rows of its SQLite file."""

import math
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

if TYPE_CHECKING:  # `tracking` imports MLflow first, once it has switched the telemetry off
    from mlflow import MlflowClient

RUNS_PER_TRANSACTION = 2000
# What a run consists of. A database with other columns is left to the client.
COLUMNS = {
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time end_time "
    "source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    "tags": "key value run_uuid",
    "params": "key value run_uuid",
    "metrics": "key value timestamp run_uuid step is_nan",
    "latest_metrics": "key value timestamp step is_nan run_uuid",
}


@dataclass(frozen=True)
class NewRun:
    name: str
    status: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: list[tuple[str, float, int]]  # name, value, step


def through_client(client: "MlflowClient", experiment: str, run: NewRun) -> str:
    """Return the run's id. A kill leaves it RUNNING, with all its tags."""
    from mlflow.entities import Metric, Param

    run_id, now = client.create_run(experiment, tags=run.tags, run_name=run.name).info.run_id, _now()
    client.log_batch(
        run_id,
        metrics=[Metric(name, value, now, step) for name, value, step in run.metrics],
        params=[Param(name, value) for name, value in run.params.items()],
    )
    client.set_terminated(run_id, run.status)
    return run_id


def add_runs(client: "MlflowClient", experiment: str, runs: list[NewRun], file: Path | None) -> None:
    """`file` is the SQLite database behind the client, if it has one."""
    if file is None or not _has_known_columns(file):
        for run in runs:
            through_client(client, experiment, run)
        return
    # The client writes the first run with each name, and any odd metric, so MLflow's own checks apply.
    accepted: set[str] = set()
    plain, model = [], ""
    for run in runs:
        names = {*run.tags, *run.params, *(name for name, _, _ in run.metrics)}
        if model and names <= accepted and _has_plain_metrics(run):
            plain.append(run)
        else:
            model = through_client(client, experiment, run)
            accepted |= names
    for start in range(0, len(plain), RUNS_PER_TRANSACTION):
        _insert(file, model, plain[start : start + RUNS_PER_TRANSACTION])


def _has_known_columns(file: Path) -> bool:
    with closing(sqlite3.connect(file)) as database:
        query = "SELECT name FROM pragma_table_info(?)"
        found = {table: {name for (name,) in database.execute(query, (table,))} for table in COLUMNS}
    return found == {table: set(columns.split()) for table, columns in COLUMNS.items()}


def _has_plain_metrics(run: NewRun) -> bool:
    finite = all(type(value) in (int, float) and math.isfinite(value) for _, value, _ in run.metrics)
    return finite and len(set(run.metrics)) == len(run.metrics)


def _insert(file: Path, model: str, runs: Iterable[NewRun]) -> None:
    """All the runs or none. What they do not say is as in the run `model`, which the client wrote."""
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        database.row_factory = sqlite3.Row
        usual = dict(database.execute("SELECT * FROM runs WHERE run_uuid = ?", (model,)).fetchone())
        rows: dict[str, list[dict[str, Any]]] = {table: [] for table in COLUMNS}
        for run in runs:
            for table, row in _rows(run, usual):
                rows[table].append(row)
        for table, columns in COLUMNS.items():
            names, places = (", ".join(mark + name for name in columns.split()) for mark in ("", ":"))
            database.executemany(f"INSERT INTO {table} ({names}) VALUES ({places})", rows[table])


def _rows(run: NewRun, usual: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    run_id, now = uuid4().hex, _now()
    artifacts = usual["artifact_uri"].replace(usual["run_uuid"], run_id)
    own = {"run_uuid": run_id, "name": run.name, "status": run.status, "artifact_uri": artifacts}
    yield "runs", usual | own | {"start_time": now, "end_time": now}
    for table, values in (("tags", run.tags | {"mlflow.runName": run.name}), ("params", run.params)):
        yield from ((table, {"run_uuid": run_id, "key": key, "value": text}) for key, text in values.items())
    latest, shared = {}, {"run_uuid": run_id, "timestamp": now, "is_nan": 0}
    for key, value, step in sorted(run.metrics, key=lambda metric: (metric[2], metric[1])):
        latest[key] = shared | {"key": key, "value": float(value), "step": step}
        yield "metrics", latest[key]
    yield from (("latest_metrics", row) for row in latest.values())


def _now() -> int:
    return int(time.time() * 1000)
