"""Saved views of MLflow's table of runs. Without one it shows no scores, and charts only ten runs."""

import json
from typing import Any

from timesurl.results import SuiteResults
from timesurl.tasks.table import TASKS

VIEW_TAG = "mlflow.sharedViewState."  # of an experiment, followed by the view's key
OVERVIEW = "timesurl-overview"
MOST_SWEPT = 4  # a tag's length is limited


def saved_views(results: SuiteResults) -> dict[str, str]:
    """As the experiment's tags."""
    tasks = {cell.task for cell in results.cells}
    metrics = list(dict.fromkeys(task.metrics[0].name for name, task in TASKS.items() if name in tasks))
    swept = sorted({name for cell in results.cells for name in cell.params if _is_swept(name, cell.method)})
    means, swept = [f"mean_{name}" for name in metrics], swept[:MOST_SWEPT]
    # The runs of tasks with settings have metrics such as mse/24.
    scores = [name for name in metrics if any(name in cell.metrics.get("", ()) for cell in results.cells)]
    overview = _state(
        "tags.stage != 'evaluate' and tags.stage != 'pretrain'", [*means, "mean_rank"], swept, []
    )
    cells = _state("tags.stage = 'evaluate'", scores, swept, ["method", "dataset", "seed"])
    return {
        VIEW_TAG + key: json.dumps({"name": name, "createdAt": 0, "state": json.dumps(state)})
        for key, name, state in ((OVERVIEW, "Overview", overview), ("timesurl-results", "Results", cells))
    }


def _is_swept(param: str, method: str) -> bool:
    return any(part.strip().startswith(f"{param}=") for part in method.partition("[")[2].split(","))


def _state(search: str, metrics: list[str], swept: list[str], params: list[str]) -> dict[str, Any]:
    columns = {"attributes": ["Dataset"], "metrics": metrics, "params": [*params, *swept]}
    charts = [
        {
            "type": "SCATTER",
            "xaxis": {"key": param, "type": "PARAM"},
            "yaxis": {"key": metric, "type": "METRIC"},
        }
        for param in (*swept, *params)
        for metric in metrics[:1]
    ] + [{"type": "BAR", "metricKey": metric} for metric in metrics]
    return {
        "searchFilter": search,
        "selectedColumns": [f"{kind}.`{name}`" for kind, names in columns.items() for name in names],
        "runsHiddenMode": "SHOW_ALL",
        "compareRunSections": [{"uuid": "scores", "name": "Scores", "display": True, "isReordered": True}],
        "compareRunCharts": [
            chart | {"uuid": f"chart-{index}", "metricSectionId": "scores"}
            for index, chart in enumerate(charts)
        ],
    }
