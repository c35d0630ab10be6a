"""Taking finished cells from another run's `results.jsonl`.

They go into the plan, not the store, so that they count only in the suite that asks for them.
"""

from dataclasses import replace
from pathlib import Path

from timesurl.bench.plan import VIEWS, Plan
from timesurl.bench.store import Record
from timesurl.errors import InputError
from timesurl.results import CellResult, SuiteResults
from timesurl.shipped import REFERENCE_RESULTS

# A file of format 1 names no keys. These are the revisions of the release that wrote that format.
FORMAT_1_CODE = {
    VIEWS: "646c2601c5c90716",
    "timesurl.tasks.anomaly": "c6bd49f58c977b0c",
    "timesurl.tasks.classification": "c667354c857d3912",
    "timesurl.tasks.forecasting": "5438075b9d9124c8",
    "timesurl.tasks.imputation": "25f1c6d7937d0520",
}
_COPIED = (
    *("example", "curves", "params", "seed", "seconds", "peak_memory_mb", "device", "precision"),
    *("code_version", "data_fingerprint", "versions", "hardware"),
)


def reusable(plan: Plan, sources: list[str]) -> dict[str, Record]:
    """Records by key, for the plan's data sets. Where sources overlap, the first one counts."""
    names, found = {data.name for data in plan.datasets.values()}, {}
    for source in reversed(sources):
        path = REFERENCE_RESULTS if source == "reference" else Path(source)
        if not path.is_file():
            raise InputError(f"reuse: there is no file {path}; give `reference`, or a run's results.jsonl")
        results = SuiteResults.read(path)
        origin = source if source == "reference" else f"{path.parent.name}/{path.name}"
        if path.resolve().parent == plan.folder.resolve():
            origin = ""  # the suite continues its own outputs, so they are not from elsewhere
        former = _format_1_keys(plan, results)
        for position, result in enumerate(results.cells):
            # Someone else may know one of the user's own sets by another name.
            relevant = result.dataset in names or results.groups.get(result.dataset) == "own"
            if result.status == "done" and relevant and (key := result.key or former.get(position)):
                found[key] = _record(result, result.origin or origin)
    return found


def _record(result: CellResult, origin: str) -> Record:
    metrics = {"": result.metrics[result.source]} if result.source else result.metrics
    record = {"status": "done", "reason": "", "pretraining": "", "metrics": metrics}
    record |= {"origin": origin} if origin else {}
    return record | {name: getattr(result, name) for name in _COPIED} | {"cpu_seconds": result.seconds}


def _format_1_keys(plan: Plan, results: SuiteResults) -> dict[int, str]:
    """By position. The plan's cell of the same names supplies what the file does not say: the class."""
    namesakes = {(cell.task, cell.method): cell for cell in plan.cells}
    fingerprints = {result.dataset: result.data_fingerprint for result in results.cells if result.metrics}
    keys = {}
    for position, result in enumerate(results.cells):
        cell, source = namesakes.get((result.task, result.method)), result.source or result.dataset
        if result.key or cell is None or not result.metrics or source not in fingerprints:
            continue
        options = results.options[result.task]
        if "horizons" in cell.options:
            options = options | {"horizons": sorted(map(int, result.metrics))}
        then = replace(cell, data=result.dataset, source=source, params=result.params, seed=result.seed)
        code = FORMAT_1_CODE | {cell.path: result.code_version.partition("+")[2]}
        earlier = replace(plan, code=code, former_code={})
        keys[position] = earlier.record_keys(
            replace(then, options=options, files={}, candidates=[]), fingerprints
        )[0]
    return keys
