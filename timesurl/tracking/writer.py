"""Adding whole runs to MLflow: through its client, or many times faster as rows of its SQLite file."""

import math
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

if TYPE_CHECKING:  # `tracking` imports MLflow first, once it has switched the telemetry off
    from mlflow import MlflowClient
    from mlflow.entities import Run

ARTIFACTS = "mlartifacts"  # the folder beside the SQLite file
RUNS_PER_TRANSACTION = 2000
# What a run consists of. A database with other columns is left to the client.
COLUMNS = {
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time end_time "
    "source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    "tags": "key value run_uuid",
    "params": "key value run_uuid",
    "metrics": "key value timestamp run_uuid step is_nan",
    "latest_metrics": "key value timestamp step is_nan run_uuid",
    "inputs": "input_uuid source_type source_id destination_type destination_id step",
}


@dataclass(frozen=True)
class NewRun:
    name: str
    status: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: list[tuple[str, float, int]]  # name, value, step
    dataset: tuple[str, str] | None = None  # name, digest
    start: int = 0  # in milliseconds since 1970
    end: int = 0
    artifacts: dict[str, Path] = field(default_factory=dict)  # by their paths in the run


def through_client(client: "MlflowClient", experiment: str, run: NewRun, file: Path | None) -> str:
    """Return the run's id. A kill leaves it RUNNING, with all its tags."""
    from mlflow.entities import Metric, Param

    run_id = client.create_run(experiment, run.start, run.tags, run.name).info.run_id
    client.log_batch(
        run_id,
        metrics=[Metric(name, value, run.end, step) for name, value, step in run.metrics],
        params=[Param(name, value) for name, value in run.params.items()],
    )
    log_dataset(client, run_id, run.dataset)
    if file and run.artifacts:
        _keep_beside(file, run_id, run.artifacts)
    else:
        for name, path in run.artifacts.items():
            client.log_artifact(run_id, str(path), name.rpartition("/")[0] or None)
    client.set_terminated(run_id, run.status, run.end)
    return run_id


def log_dataset(client: "MlflowClient", run_id: str, dataset: tuple[str, str] | None) -> None:
    from mlflow.entities import Dataset, DatasetInput

    if dataset:
        client.log_inputs(run_id, [DatasetInput(Dataset(*dataset, "code", '{"tags": {}}'))])


def _keep_beside(file: Path, run_id: str, artifacts: dict[str, Path]) -> None:
    """Under a relative address, which survives a move of the project. MLflow's client writes none."""
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        database.execute("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", (_address(run_id), run_id))
    for name, path in artifacts.items():
        (copy := file.parent / _address(run_id) / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def _address(run_id: str) -> str:
    return f"{ARTIFACTS}/{run_id}"


def has_lost_artifacts(run: "Run", file: Path | None, names: Iterable[str]) -> bool:
    return file is not None and not all((file.parent / run.info.artifact_uri / n).exists() for n in names)


def remove_run(client: "MlflowClient", run: "Run", file: Path | None) -> None:
    """MLflow only hides a deleted run, so each replaced report would stay on the disk."""
    client.delete_run(run.info.run_id)
    if file and run.info.artifact_uri == _address(run.info.run_id):
        shutil.rmtree(file.parent / run.info.artifact_uri, ignore_errors=True)


def add_runs(client: "MlflowClient", experiment: str, runs: list[NewRun], file: Path | None) -> None:
    """`file` is the SQLite database behind the client, if it has one."""
    if file is None or not _has_known_columns(file):
        for run in runs:
            through_client(client, experiment, run, file)
        return
    # The client writes the first run with each name or data set, and any odd one, so MLflow's checks apply.
    accepted: set[object] = set()
    plain, model = [], ""
    for run in runs:
        names = {*run.tags, *run.params, *(name for name, _, _ in run.metrics), run.dataset}
        if run.artifacts:
            through_client(client, experiment, run, file)
        elif model and names <= accepted and _has_plain_metrics(run):
            plain.append(run)
        else:
            model = through_client(client, experiment, run, file)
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
        query = "SELECT name, digest, dataset_uuid FROM datasets WHERE experiment_id = ?"
        datasets = {row[:2]: row[2] for row in map(tuple, database.execute(query, (usual["experiment_id"],)))}
        rows: dict[str, list[dict[str, Any]]] = {table: [] for table in COLUMNS}
        for run in runs:
            for table, row in _rows(run, usual, datasets):
                rows[table].append(row)
        for table, columns in COLUMNS.items():
            names, places = (", ".join(mark + name for name in columns.split()) for mark in ("", ":"))
            database.executemany(f"INSERT INTO {table} ({names}) VALUES ({places})", rows[table])


def _rows(
    run: NewRun, usual: dict[str, Any], datasets: dict[Any, str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    run_id = uuid4().hex
    artifacts = usual["artifact_uri"].replace(usual["run_uuid"], run_id)
    own = {"run_uuid": run_id, "name": run.name, "status": run.status, "artifact_uri": artifacts}
    yield "runs", usual | own | {"start_time": run.start, "end_time": run.end}
    if run.dataset:
        source = {"source_type": "DATASET", "source_id": datasets[run.dataset], "input_uuid": uuid4().hex}
        yield "inputs", source | {"destination_type": "RUN", "destination_id": run_id, "step": 0}
    for table, values in (("tags", run.tags | {"mlflow.runName": run.name}), ("params", run.params)):
        yield from ((table, {"run_uuid": run_id, "key": key, "value": text}) for key, text in values.items())
    latest, shared = {}, {"run_uuid": run_id, "timestamp": run.end, "is_nan": 0}
    for key, value, step in sorted(run.metrics, key=lambda metric: (metric[2], metric[1])):
        latest[key] = shared | {"key": key, "value": float(value), "step": step}
        yield "metrics", latest[key]
    yield from (("latest_metrics", row) for row in latest.values())
