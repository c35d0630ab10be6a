"""Taking finished cells from another run's `results.jsonl`.

They go into the plan, not the store, so that they count only in the suite that asks for them.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from timesurl.bench.cells import VIEWS, Cell, Plan
from timesurl.bench.keys.signatures import as_text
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
    *("code_version", "data_fingerprint", "versions", "hardware", "all_params", "dataset"),
)


@dataclass(frozen=True)
class Source:
    name: str  # for messages, and as its results' origin
    results: SuiteResults
    is_own: bool  # the suite continues its own outputs, so they are not from elsewhere


def read_sources(plan: Plan, sources: list[str]) -> list[Source]:
    paths = {one: REFERENCE_RESULTS if one == "reference" else Path(os.path.normpath(one)) for one in sources}
    if missing := [path for path in paths.values() if not path.is_file()]:
        raise InputError(f"reuse: there is no file {missing[0]}; give `reference`, or a run's results.jsonl")
    files = [path for source, path in paths.items() if source != "reference"]
    return [
        Source(
            source if source == "reference" else _distinct_name(path, files),
            SuiteResults.read(path),
            is_own=path.resolve().parent == plan.folder.resolve(),
        )
        for source, path in paths.items()
    ]


def _distinct_name(path: Path, paths: list[Path]) -> str:
    """Its folder and name, and as many folders above as tell it from the others."""
    count = 2
    while any(other != path and other.parts[-count:] == path.parts[-count:] for other in paths):
        count += 1
    return Path(*path.parts[-count:]).as_posix()


def reusable(plan: Plan, sources: list[Source]) -> dict[str, Record]:
    """Records by key, for the plan's data sets. Where sources overlap, the first one counts."""
    names, found = {data.name for data in plan.datasets.values()}, {}
    for source in reversed(sources):
        results = source.results
        former = _format_1_keys(plan, results)
        for position, result in enumerate(results.cells):
            # Someone else may know one of the user's own sets by another name.
            relevant = result.dataset in names or results.groups.get(result.dataset) == "own"
            if result.status == "done" and relevant and (key := result.key or former.get(position)):
                found[key] = _record(result, result.origin or ("" if source.is_own else source.name))
    return found


def as_record_of(cell: Cell, reused: Record, plan: Plan) -> Record:
    """With all that a record computed here says of the cell's settings.

    The keys are equal, so the code and parameters are too, and they supply what an earlier format lacks.
    """
    chosen = next((one for one in cell.candidates if one.params == reused["params"]), None)
    params = reused["params"] if cell.candidates else cell.params
    defaults = plan.defaults.get(cell.path, {})
    offered = {"random_state": cell.seed, "device": reused["device"]}
    given = {name: value for name, value in offered.items() if name in defaults} | params
    texts = {name: text for name, text in defaults.items() if text is not None}
    texts |= {name: as_text(value) for name, value in given.items()}
    # A parameter that names a file may have another path here.
    texts |= {name: text for name, text in reused.get("all_params", {}).items() if name not in params}
    described = {"protocol": cell.definition.protocol, "class": cell.path, "options": cell.options}
    described |= {"chosen": chosen.method} if chosen else {}
    return reused | described | {"params": params, "all_params": texts}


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
