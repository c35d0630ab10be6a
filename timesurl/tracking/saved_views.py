"""Saved views of MLflow's table of runs. Without one it shows no scores, and charts only ten runs.

MLflow has no public way to make a view. This is the experiment's tag that its own "Save view" writes, which
an MLflow with another format passes over.
"""

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from timesurl.results import CellResult, SuiteResults
from timesurl.tasks.table import TASKS, Task
from timesurl.tracking.contents import SUPERSEDED_TAG, score_name
from timesurl.tracking.experiment import Experiment, despite_a_race

VIEW_TAG = "mlflow.sharedViewState."  # followed by the view's key
OURS = "timesurl-"  # how our keys begin
MOST_SWEPT, MOST_SETTINGS = 4, 12  # a tag's length is limited
NAME_COLUMN = "attributes.`Run Name`"
# In pixels. Any other column is as wide as its heading.
WIDTHS = {NAME_COLUMN: 270, "tags.`dataset`": 180, "params.`dataset`": 150}


@dataclass(frozen=True)
class View:
    name: str
    search: str
    columns: list[str]
    charts: list[dict[str, Any]] = field(default_factory=list)
    order: str = "tags.`mlflow.runName`"


def save_views(experiment: Experiment, results: SuiteResults) -> None:
    client, views = experiment.client, _views(results)
    wanted = {
        # MLflow's menu lists the newest first.
        VIEW_TAG + OURS + key: json.dumps(
            {"name": view.name, "createdAt": len(views) - index, "state": _state(view, experiment.shared)}
        )
        for index, (key, view) in enumerate(views.items())
    }
    found = client.get_experiment(experiment.id).tags
    for name, value in wanted.items():
        if found.get(name) != value:
            despite_a_race(partial(client.set_experiment_tag, experiment.id, name, value))
    if not experiment.shared:  # else another's suite may still have that task
        for name in found.keys() - wanted.keys():
            if name.startswith(VIEW_TAG + OURS):
                client.delete_experiment_tag(experiment.id, name)


def first_view(experiment_tags: dict[str, str]) -> str | None:
    """The key of the view at the top of the menu."""
    ours = {
        name.removeprefix(VIEW_TAG): json.loads(value)["createdAt"]
        for name, value in experiment_tags.items()
        if name.startswith(VIEW_TAG + OURS)
    }
    return max(sorted(ours), key=ours.__getitem__, default=None)


def _views(results: SuiteResults) -> dict[str, View]:
    """In the menu's order, where a task with a sweep comes first."""
    cells: dict[str, list[CellResult]] = {}
    for cell in results.cells:
        if cell.status in ("done", "failed", "unsupported"):
            cells.setdefault(cell.task, []).append(cell)
    views = {}
    for name in sorted(cells, key=lambda name: not _swept(cells[name])):
        if any(cell.status == "done" for cell in cells[name]):
            views[f"{name}-methods"] = _methods_view(TASKS[name], cells[name])
        views[f"{name}-results"] = _results_view(TASKS[name], cells[name])
    loss = {"type": "LINE", "metricKey": "loss", "xAxisKey": "step", "lineSmoothness": 0}
    columns = ["metrics.`loss`", *_columns("params", ["method", "dataset", "seed"])]
    views["curves"] = View("Loss curves", "tags.stage = 'pretrain'", columns, [loss])
    views["report"] = View("Report", "tags.stage = 'report'", [])
    return views


def _methods_view(task: Task, cells: list[CellResult]) -> View:
    means, swept = [f"mean_{metric.name}" for metric in task.metrics], _swept(cells)
    columns = _columns("metrics", [means[0], "mean_rank"]) + _columns("params", swept)
    return View(
        f"{task.title}: methods",
        f"tags.stage = 'summary' and tags.task = '{task.name}'",
        [*columns, "tags.`dataset`", *_columns("metrics", means[1:])],
        [_scatter(param, means[0]) for param in swept] + [_bar(means[0]), _bar("mean_rank")],
        order="metrics.`place`",
    )


def _results_view(task: Task, cells: list[CellResult]) -> View:
    # In a run, a transfer's source is a parameter and no part of the metric's name.
    settings = dict.fromkeys("" if cell.source else one for cell in cells for one in cell.metrics)
    ordered = sorted(settings, key=lambda setting: float(setting or 0))[:MOST_SETTINGS]
    scores, swept = [score_name(task.metrics[0].name, setting) for setting in ordered], _swept(cells)
    axes = ["dataset", *(["source"] if task.has_sources else []), "seed"]
    return View(
        f"{task.title}: results",
        f"tags.stage = 'evaluate' and tags.task = '{task.name}'",
        _columns("metrics", scores) + _columns("params", [*swept, *axes]),
        [_scatter(param, score) for param in (*swept, "method", "dataset") for score in scores[:1]]
        + [_bar(score) for score in scores],
        order="params.`dataset`",
    )


def _swept(cells: list[CellResult]) -> list[str]:
    """The parameters that stand in a method's name, as in `mine[width=8]`."""
    names = set()
    for cell in cells:
        parts = cell.method.partition("[")[2].split(",")
        names |= {part.strip().partition("=")[0] for part in parts} & cell.params.keys()
    return sorted(names)[:MOST_SWEPT]


def _columns(kind: str, names: list[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]


def _scatter(param: str, metric: str) -> dict[str, Any]:
    axes = {"xaxis": {"key": param, "type": "PARAM"}, "yaxis": {"key": metric, "type": "METRIC"}}
    return {"type": "SCATTER"} | axes


def _bar(metric: str) -> dict[str, Any]:
    return {"type": "BAR", "metricKey": metric}


def _state(view: View, shared: bool) -> str:
    columns = [*view.columns, "tags.`project`", "attributes.`User`"] if shared else view.columns
    widths = {column: max(90, 7 * len(column.partition(".")[2]) + 30) for column in columns} | WIDTHS
    state = {
        "searchFilter": f"{view.search} and tags.{SUPERSEDED_TAG} = 'false'",
        "orderByKey": view.order,
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": [NAME_COLUMN, *columns],
        "columnWidths": widths,
        "runsHiddenMode": "SHOW_ALL",
        "isAccordionReordered": True,  # else MLflow's own sections of charts can come first
        "compareRunSections": [{"uuid": "ours", "name": view.name, "display": True, "isReordered": True}],
        "compareRunCharts": [
            chart | {"uuid": f"chart-{index}", "metricSectionId": "ours"}
            for index, chart in enumerate(view.charts)
        ],
    }
    return json.dumps(state)
