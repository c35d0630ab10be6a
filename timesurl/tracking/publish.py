"""From the store into MLflow, and from MLflow into `results.jsonl`."""

from pathlib import Path

from timesurl.bench.cells import Plan
from timesurl.bench.plan.states import CellState, cell_states
from timesurl.bench.store import Store
from timesurl.errors import TimesURLError
from timesurl.locks import locked
from timesurl.results import SuiteResults
from timesurl.tracking.aggregate import aggregate
from timesurl.tracking.connection import connection
from timesurl.tracking.contents import fitted_records, pretraining_entries, result_entries
from timesurl.tracking.experiment import Experiment
from timesurl.tracking.writer import bring_up_to_date


def suite_lock(plan: Plan) -> Path:
    """Held by whoever writes the suite's runs or outputs."""
    return plan.folder / "work" / "report.lock"


def track_suite(plan: Plan) -> int:
    """Copy in the results and pretrainings that MLflow lacks, and return how many runs that was."""
    with locked(suite_lock(plan)), connection() as client:
        return _track(Experiment.open(client, plan), plan, cell_states(plan))


def write_results(plan: Plan, track_first: bool = False) -> Path:
    states, path = cell_states(plan), plan.folder / "results.jsonl"
    with connection() as client:
        experiment = Experiment.open(client, plan)
        if track_first:
            _track(experiment, plan, states)
        results = aggregate(experiment, plan, states)
    if path.exists():
        _refuse_to_lose(path, results, Store(plan.results))
    results.write(path)
    return path


def _track(experiment: Experiment, plan: Plan, states: list[CellState]) -> int:
    fitted = fitted_records(plan, states)
    pretrainings = pretraining_entries(plan, states, fitted)
    runs, new_pretrainings = bring_up_to_date(experiment, "pretrain", pretrainings)
    curve_pages = {
        key: f"#/experiments/{experiment.id}/runs/{runs[key].info.run_id}/model-metrics"
        for key, entry in pretrainings.items()
        if entry.curves
    }
    results = result_entries(plan, states, fitted, curve_pages)
    _, new_results = bring_up_to_date(experiment, "evaluate", results)
    return new_pretrainings + new_results


def _refuse_to_lose(path: Path, results: SuiteResults, store: Store) -> None:
    """A score may leave the outputs only if the store still has it, or another run does."""
    scored = {(c.task, c.dataset, c.method, c.seed, setting) for c in results.cells for setting in c.metrics}
    leaving = [
        cell
        for cell in SuiteResults.read(path).cells
        if not cell.origin
        and any((cell.task, cell.dataset, cell.method, cell.seed, one) not in scored for one in cell.metrics)
    ]
    if not leaving:
        return
    # By content, since a file of format 1 names no keys.
    kept = {
        _scores(record.get("data_fingerprint", ""), record.get("seed", 0), record.get("metrics", {}))
        for shelf in (store.records, store.forgotten)
        for _, record in shelf.items()
    }
    if lost := sum(_scores(cell.data_fingerprint, cell.seed, cell.metrics) not in kept for cell in leaving):
        raise TimesURLError(
            f"{path} holds {lost:,} results that the store {store.root} lacks, so it and its tables stay as "
            "they are. Finish the run, or give it another results folder, or move that file away."
        )


def _scores(fingerprint: str, seed: int, metrics: dict[str, dict[str, float]]) -> tuple[object, ...]:
    return fingerprint, seed, *sorted(item for values in metrics.values() for item in values.items())
