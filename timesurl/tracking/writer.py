"""Bringing runs up to date through MLflow's client.

A run is changed in place and never deleted, so links to it stay good, and all that a user has added stays.
Only what differs is written. So the same steps finish a run whose writer was killed, and upgrade one of an
earlier format.
"""

import getpass
import logging
import math
import time
from collections import defaultdict

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag

from timesurl.bench.cells import digest
from timesurl.bench.suite.settings import tracking_file
from timesurl.tracking.contents import FORMAT_TAG, FORMAT_VERSION, ID_TAG, OWNER_TAG, SUPERSEDED_TAG, Entry
from timesurl.tracking.experiment import Experiment, despite_a_race
from timesurl.tracking.matching import can_hold, outdated_metrics, outdated_tags, written_tag
from timesurl.tracking.notes import NOTE_TAG, with_our_part

NAME_TAG = "mlflow.runName"
SUPERSEDED_PREFIX = "(superseded) "  # in front, where a narrow column does not cut it off
NAME_LENGTH = 250

logger = logging.getLogger(__name__)


def bring_up_to_date(
    experiment: Experiment, stage: str, entries: dict[str, Entry]
) -> tuple[dict[str, Run], int]:
    """Give each entry a run, and mark the stage's other runs as superseded.

    Return the entries' runs, as they were found or created, and how many of them are new.
    """
    client, ownerless = experiment.client, experiment.ownerless_runs(stage)
    ours = experiment.runs(stage)
    # A run that names no owner is ours if nobody else can have written it, or if it holds our result.
    if tracking_file() and not experiment.shared:
        ours, ownerless = ours + ownerless, []
    candidates = defaultdict(list)
    for run in sorted(ours, key=_is_superseded) + [run for run in ownerless if run.info.status != "RUNNING"]:
        candidates[run.data.tags[ID_TAG]].append(run)
    current, added = {}, 0
    for key, entry in entries.items():
        found = next((run for run in candidates[key] if can_hold(client, run, entry)), None)
        added += found is None
        current[key] = found or _create(experiment, key, entry)
        _update(experiment, current[key], entry)
    kept = {run.info.run_id for run in current.values()}
    for run in ours:
        if run.info.run_id not in kept and not _is_superseded(run):
            name = (SUPERSEDED_PREFIX + run.info.run_name)[:NAME_LENGTH]
            tags = _marks(experiment) | {SUPERSEDED_TAG: "true", NAME_TAG: name}
            client.log_batch(run.info.run_id, tags=[RunTag(*tag) for tag in tags.items()])
    return current, added


def _is_superseded(run: Run) -> bool:
    return run.data.tags.get(SUPERSEDED_TAG) == "true"


def _marks(experiment: Experiment) -> dict[str, str]:
    return {FORMAT_TAG: str(FORMAT_VERSION), OWNER_TAG: experiment.owner, "project": experiment.project}


def _tags(experiment: Experiment, entry: Entry, earlier: dict[str, str]) -> dict[str, str]:
    tags = entry.tags | written_tag(entry) | _marks(experiment) | {SUPERSEDED_TAG: "false"}
    if entry.note:
        is_format_2_report = (earlier.get(FORMAT_TAG), earlier.get("stage")) == ("2", "report")
        tags[NOTE_TAG] = with_our_part(earlier.get(NOTE_TAG, ""), entry.note, is_format_2_report)
    if earlier.get(NAME_TAG, "").startswith(SUPERSEDED_PREFIX):
        tags[NAME_TAG] = earlier[NAME_TAG].removeprefix(SUPERSEDED_PREFIX)
    return tags


def _create(experiment: Experiment, key: str, entry: Entry) -> Run:
    tags = _tags(experiment, entry, {}) | {ID_TAG: key, "mlflow.user": _user()}
    start = _milliseconds(entry.ended) - _duration(entry)
    return experiment.client.create_run(experiment.id, start, tags, entry.name[:NAME_LENGTH])


def _update(experiment: Experiment, run: Run, entry: Entry) -> None:
    client, run_id, found = experiment.client, run.info.run_id, run.data
    for name in outdated_tags(run, entry):
        client.delete_tag(run_id, name)
    metrics = _missing_metrics(client, run, entry)
    params = [Param(name, value) for name, value in entry.params.items() if name not in found.params]
    wanted = _tags(experiment, entry, found.tags)
    tags = [RunTag(name, value) for name, value in wanted.items() if found.tags.get(name) != value]
    if metrics or params or tags:
        client.log_batch(run_id, metrics, params, tags)
    if "dataset" in entry.params and not (run.inputs and run.inputs.dataset_inputs):
        despite_a_race(lambda: client.log_inputs(run_id, [_dataset(entry)]))
    end = run.info.start_time + _duration(entry)
    if (run.info.status, run.info.end_time) != (entry.status, end):
        client.set_terminated(run_id, entry.status, end)


def _missing_metrics(client: MlflowClient, run: Run, entry: Entry) -> list[Metric]:
    found, ended = run.data.metrics, _milliseconds(entry.ended)
    metrics = [
        Metric(name, value, ended, step)
        for name, curve in entry.curves.items()
        if name not in found
        for step, value in curve
    ]
    cleared = dict.fromkeys(outdated_metrics(run, entry), math.nan)  # MLflow cannot remove a metric
    for name, value in (entry.scores | entry.figures | cleared).items():
        if name not in found:
            metrics.append(Metric(name, value, ended, 0))
        elif found[name] != value:
            metrics.append(_overriding(client, run, name, value))
            if name in entry.scores:
                logger.warning(
                    "The MLflow run %r had %s = %s, but its record has %s, which is now logged again. "
                    "Give your own metrics other names.",
                    *(run.info.run_name, name, found[name], value),
                )
    return metrics


def _overriding(client: MlflowClient, run: Run, name: str, value: float) -> Metric:
    """MLflow shows the value with the highest step, and of those the latest. The others stay as history."""
    history = client.get_metric_history(run.info.run_id, name)
    step, timestamp = max((point.step, point.timestamp) for point in history)
    return Metric(name, value, max(timestamp + 1, _milliseconds(time.time())), step)


def _dataset(entry: Entry) -> DatasetInput:
    """For MLflow's column and filter of data sets."""
    name = entry.tags["dataset"]
    fingerprint = entry.tags.get("data_fingerprint", digest(name))
    return DatasetInput(Dataset(name[:500], fingerprint[:8], "code", '{"tags": {}}'))


def _duration(entry: Entry) -> int:
    return _milliseconds(entry.figures.get("seconds", 0))


def _milliseconds(seconds: float) -> int:
    return round(1000 * seconds)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
