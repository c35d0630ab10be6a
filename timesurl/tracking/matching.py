"""Which run in MLflow stands for an entry, if any, and what in it is no longer true."""

import math

from mlflow import MlflowClient
from mlflow.entities import Run

from timesurl.bench.cells import digest
from timesurl.tasks.table import TASKS
from timesurl.tracking.contents import AXES, FORMAT_TAG, Entry

# A summary's names come and go with the suite. This tag tells them from the names that a user has added.
WRITTEN_TAG = "timesurl.written"
MOST_WRITTEN = 700  # a tag's length is limited


def can_hold(client: MlflowClient, run: Run, entry: Entry) -> bool:
    """MLflow never changes or removes a parameter, and a result with other scores is another result."""
    tags = run.data.tags
    params = entry.params | {name: entry.tags[name] for name in AXES if name in entry.tags}
    if any(run.data.params.get(name, value) != value for name, value in params.items()):
        return False
    if entry.tags["stage"] == "summary":
        return not any(_is_ours(run, "param", name) for name in run.data.params.keys() - params.keys())
    if "status" in entry.tags and tags.get("status", entry.tags["status"]) != entry.tags["status"]:
        return False
    if ("origin" in tags) != ("origin" in entry.tags):
        return False
    last_points = {name: curve[-1][1] for name, curve in entry.curves.items()}
    return all(_was_given(client, run, name, value) for name, value in (entry.scores | last_points).items())


def _was_given(client: MlflowClient, run: Run, name: str, value: float) -> bool:
    """A user may have logged over it since, and a writer that was killed may not have come to it."""
    if run.data.metrics.get(name, value) == value:
        return True
    return any(point.value == value for point in client.get_metric_history(run.info.run_id, name))


def written_tag(entry: Entry) -> dict[str, str]:
    if entry.tags["stage"] != "summary":
        return {}
    names = {"param": list(entry.params), "tag": list(entry.tags), "metric": list(entry.figures)}
    marks = [_mark(kind, name) for kind, of_kind in names.items() for name in of_kind]
    return {WRITTEN_TAG: " ".join(marks[:MOST_WRITTEN])}


def outdated_metrics(run: Run, entry: Entry) -> list[str]:
    """Such as a summary's rank, once its method is the only one."""
    if entry.tags["stage"] != "summary":
        return []
    return [
        name
        for name, value in run.data.metrics.items()
        if name not in entry.figures and not math.isnan(value) and _is_ours(run, "metric", name)
    ]


def outdated_tags(run: Run, entry: Entry) -> list[str]:
    if entry.tags["stage"] != "summary":
        return []
    return [name for name in run.data.tags.keys() - entry.tags.keys() if _is_ours(run, "tag", name)]


def _is_ours(run: Run, kind: str, name: str) -> bool:
    tags = run.data.tags
    if tags.get(FORMAT_TAG) != "2":
        return _mark(kind, name) in tags.get(WRITTEN_TAG, "").split()
    # Format 2 kept no list.
    if kind == "metric":
        means = {f"mean_{metric.name}" for metric in TASKS[tags["task"]].metrics}
        return name.partition("/")[0] in means | {"mean_rank", "methods_ranked", "datasets"}
    return kind == "param" or name == "origin"


def _mark(kind: str, name: str) -> str:
    return digest(kind, name)[:6]
