"""Collecting a suite's results for the report, from a query of MLflow that is held against the records."""

import platform
from importlib.metadata import version

from mlflow.entities import Run

from timesurl.bench.cells import Plan
from timesurl.bench.plan.states import CellState
from timesurl.bench.store import Record, Store
from timesurl.errors import TimesURLError
from timesurl.results import CellResult, SuiteResults
from timesurl.tasks.illustrated import ILLUSTRATED
from timesurl.tracking.contents import (
    ID_TAG,
    SUPERSEDED_TAG,
    fitted_records,
    peak_memory_mb,
    score_name,
    seconds_spent,
)
from timesurl.tracking.experiment import Experiment

LIBRARIES = ("timesurl", "snakemake", "mlflow")  # those that computed a score are in its record


def aggregate(experiment: Experiment, plan: Plan, states: list[CellState]) -> SuiteResults:
    found = experiment.runs("evaluate")
    runs = {run.data.tags[ID_TAG]: run for run in found if run.data.tags.get(SUPERSEDED_TAG) != "true"}
    store, fitted, cells = Store(plan.results), fitted_records(plan, states), []
    for state in states:
        cell, record = state.cell, state.record
        names = (cell.task, state.dataset, cell.method, cell.seed)
        if state.status != "done" or record["reason"]:
            status = "unsupported" if state.status == "done" else state.status
            cells.append(CellResult(*names, status, record["reason"], state.source, params=cell.params))
        if state.status == "done":
            scores = _scores(runs.get(state.id), record, plan.label(cell))
            cells.append(_result(state, scores, fitted.get(record["pretraining"], {})))
    return SuiteResults(
        name=plan.name,
        cells=cells,
        groups={data.name: data.group for data in plan.datasets.values()},
        provenance={"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        data_notes={
            data.name: note
            for key, data in plan.datasets.items()
            if (note := (store.fingerprints.get(key) or {}).get("note"))
        },
        **plan.report,
    )


def _scores(run: Run | None, record: Record, label: str) -> dict[str, dict[str, float]]:
    """Setting -> metric -> value. A metric that the record does not name is the user's own."""
    if run is None:
        raise TimesURLError(f"MLflow has no run for {label}; `timesurl report` copies it in and reports")
    scores: dict[str, dict[str, float]] = {}
    for setting in sorted(record["metrics"], key=lambda setting: float(setting or 0)):
        for metric, computed in sorted(record["metrics"][setting].items()):
            name = score_name(metric, setting)
            if (tracked := run.data.metrics.get(name)) != computed:
                raise TimesURLError(
                    f"MLflow has {name} = {tracked} for {label}, but its record has {computed}; "
                    "`timesurl report` logs the record's value again and reports"
                )
            scores.setdefault(setting, {})[metric] = run.data.metrics[name]
    return scores


def _result(state: CellState, scores: dict[str, dict[str, float]], fitted: Record) -> CellResult:
    cell, record = state.cell, state.record
    return CellResult(
        cell.task,
        state.dataset,
        cell.method,
        cell.seed,
        "done",
        source=state.source,
        metrics={state.source: scores[""]} if state.source else scores,
        example=record["example"],
        curves=(fitted or record).get("curves", {}) if state.dataset in ILLUSTRATED else {},
        params=record["params"] if cell.candidates else cell.params,
        all_params=record.get("all_params", {}),
        origin=record.get("origin", ""),
        key=state.key,
        steps_capped=cell.steps_capped,
        versions=record.get("versions", {}) | fitted.get("versions", {}),
        hardware=fitted.get("hardware") or record.get("hardware", ""),
        seconds=seconds_spent(record, fitted),
        peak_memory_mb=peak_memory_mb(record, fitted),
        device=record["device"],
        precision=record["precision"],
        code_version=record["code_version"],
        data_fingerprint=record["data_fingerprint"],
    )
