"""Collecting a suite's results for the report. Every score comes from a query of MLflow."""

import platform
from importlib.metadata import version

from timesurl.bench.plan import Plan
from timesurl.bench.progress import CellState
from timesurl.bench.store import Store
from timesurl.errors import TimesURLError
from timesurl.results import CellResult, SuiteResults
from timesurl.tasks.illustrated import ILLUSTRATED
from timesurl.tracking.contents import ID_TAG
from timesurl.tracking.runs import MlflowClient, own_runs, run_metrics

LIBRARIES = ("timesurl", "snakemake", "mlflow")  # those that computed a score are in its record


def aggregate(client: MlflowClient, plan: Plan, states: list[CellState]) -> SuiteResults:
    found = own_runs(client, plan, "evaluate")
    runs = {run.data.tags[ID_TAG]: run for run in found if run.info.status == "FINISHED"}
    store, cells = Store(plan.results), []
    for state in states:
        cell, record = state.cell, state.record
        names = (cell.task, state.dataset, cell.method, cell.seed)
        if state.status != "done" or record["reason"]:
            status = "unsupported" if state.status == "done" else state.status
            cells.append(CellResult(*names, status, record["reason"], state.source, params=cell.params))
        if state.status != "done":
            continue
        if state.id not in runs:
            raise TimesURLError(f"MLflow has no run for {names}; `timesurl report` copies it in and reports")
        metrics = run_metrics(runs[state.id])
        fitted = store.pretrainings.get(record["pretraining"]) or {}
        clock = "cpu_seconds" if record["device"] == "cpu" else "seconds"  # busy neighbours do not count
        cells.append(
            CellResult(
                *names,
                "done",
                source=state.source,
                metrics={state.source: metrics[""]} if state.source else metrics,
                example=record["example"],
                curves=(fitted or record).get("curves", {}) if state.dataset in ILLUSTRATED else {},
                params=record["params"] if cell.candidates else cell.params,
                origin=record.get("origin", ""),
                key=state.key,
                steps_capped=cell.steps_capped,
                versions=record.get("versions", {}) | fitted.get("versions", {}),
                hardware=fitted.get("hardware") or record.get("hardware", ""),
                seconds=round(sum(part.get(clock, 0) for part in (record, fitted)), 3),
                peak_memory_mb=max(record["peak_memory_mb"], fitted.get("peak_memory_mb", 0)),
                **{
                    name: record[name] for name in ("device", "precision", "code_version", "data_fingerprint")
                },
            )
        )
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
