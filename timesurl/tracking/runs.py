"""MLflow, which has this one writer: an experiment per suite, a run per result and per pretraining."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # read when mlflow is imported
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # two lines for each run on a server

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Param, Run, RunTag
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from timesurl.bench.plan import Plan
from timesurl.bench.progress import CellState
from timesurl.bench.settings import tracking_file, tracking_uri
from timesurl.bench.store import Shelf, Store
from timesurl.errors import InputError, TimesURLError
from timesurl.files import atomic
from timesurl.tracking.contents import (
    CONTENT_TAG,
    FORMAT_TAG,
    FORMAT_VERSION,
    ID_TAG,
    STORE_TAG,
    USAGE,
    Entry,
    axes,
    dataset_of,
    entries,
    file_tags,
    new_run,
)
from timesurl.tracking.writer import add_runs, has_lost_artifacts, log_dataset, remove_run

EXPERIMENT_KIND = {"mlflow.experimentKind": "custom_model_development"}  # training runs, not traces
PAGE = 1000

logging.getLogger("mlflow").setLevel(logging.WARNING)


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


def experiment_id(client: MlflowClient, suite: str) -> str:
    """Creates or restores the experiment, if need be."""
    if not (found := client.get_experiment_by_name(suite)):
        return client.create_experiment(suite, tags=EXPERIMENT_KIND)
    if found.lifecycle_stage == "deleted":
        client.restore_experiment(found.experiment_id)
    return found.experiment_id


def tracked_runs(client: MlflowClient, suite: str, stage: str = "") -> Iterator[Run]:
    """Those of every store that tracks into the suite's experiment."""
    experiment, token = client.get_experiment_by_name(suite), None
    wanted = f"tags.stage = '{stage}'" if stage else ""
    while experiment is not None:
        page = client.search_runs([experiment.experiment_id], wanted, max_results=PAGE, page_token=token)
        yield from (run for run in page if ID_TAG in run.data.tags)
        if not (token := page.token):
            return


def own_runs(
    client: MlflowClient, plan: Plan, stage: str = "", wanted: dict[str, Entry] | None = None
) -> list[Run]:
    """The runs that came from the plan's store.

    Format 1 named no store. Such a run counts in a local file; on a server, only if it is one of `wanted`.
    """
    owner, local = _store_id(plan), tracking_file() is not None
    runs = [
        run
        for run in tracked_runs(client, plan.name, stage)
        if run.data.tags.get(STORE_TAG, owner if local or _holds(run, wanted or {}) else None) == owner
    ]
    for version in {run.data.tags.get(FORMAT_TAG, "1") for run in runs}:
        if not version.isdecimal() or int(version) > FORMAT_VERSION:
            raise InputError(
                f"the MLflow experiment {plan.name} has runs of format {version}, which needs a newer "
                "release of timesurl. They are left as they are."
            )
    return runs


def track(client: MlflowClient, plan: Plan, states: list[CellState]) -> int:
    """Copy in the results and pretrainings that MLflow lacks, and return how many runs that was."""
    return bring_up_to_date(client, plan, dict(entries(plan, states)))


def bring_up_to_date(client: MlflowClient, plan: Plan, wanted: dict[str, Entry], stage: str = "") -> int:
    """Return how many runs were added. Given a `stage`, `wanted` is all of it, and its other runs go."""
    experiment, store, owner = experiment_id(client, plan.name), Store(plan.results), _store_id(plan)
    present = set()
    for run in own_runs(client, plan, stage, wanted):
        tags = run.data.tags
        key, unfinished = tags[ID_TAG], run.info.status == "RUNNING"  # its writer was killed
        if unfinished or key in present or ((stage or key in wanted) and not _holds(run, wanted)):
            remove_run(client, run, tracking_file())
            continue
        present.add(key)
        if tags.get(FORMAT_TAG, "1") == "1" or (key in wanted and STORE_TAG not in tags):
            added = file_tags(tags, store, wanted[key].file) | {STORE_TAG: owner} if key in wanted else {}
            _upgrade(client, run, added)
    missing = [new_run(key, entry, store, owner) for key, entry in wanted.items() if key not in present]
    add_runs(client, experiment, missing, tracking_file())
    return len(missing)


def _holds(run: Run, wanted: dict[str, Entry]) -> bool:
    entry = wanted.get(run.data.tags[ID_TAG])
    if entry is None or run.data.tags.get(CONTENT_TAG) != entry.content:
        return False
    return not (entry.artifacts and has_lost_artifacts(run, tracking_file(), entry.artifacts))


def _upgrade(client: MlflowClient, run: Run, added: dict[str, str]) -> None:
    """From format 1, in place, so that links to the run and a user's notes on it stay. It can be repeated."""
    info, tags = run.info, run.data.tags
    log_dataset(client, info.run_id, dataset_of(tags))
    end = info.start_time + round(1000 * run.data.metrics.get("seconds", 0))
    client.set_terminated(info.run_id, info.status, end)
    client.log_batch(
        info.run_id,
        params=[Param(name, value) for name, value in axes(tags).items() if name not in run.data.params],
        tags=[RunTag(name, value) for name, value in (added | {FORMAT_TAG: str(FORMAT_VERSION)}).items()],
    )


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
