"""Saying why a cell will be computed although a reused run has a result of the same names."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from timesurl.bench.cells import Cell, Plan
from timesurl.bench.plan.reuse import Source
from timesurl.bench.store import Store
from timesurl.results import CellResult
from timesurl.tasks.table import TASKS

MOST_NOTES, MOST_NAMES = 8, 4
_UNREAD = "will be taken from {} if their data, once read, are the same"

Names = tuple[str, str, str, str]  # the protocol, the scored data set, the pretraining's, and the method


def near_misses(
    plan: Plan, sources: list[Source], left: list[int], fingerprints: dict[str, str]
) -> list[str]:
    """Notes on the cells that are left to compute, and on any source that has nothing for the suite."""
    indexes = [_by_names(plan, source) for source in sources]
    groups: dict[str, list[Cell]] = defaultdict(list)
    for cell in (plan.cells[index] for index in left):
        misses = [
            (list(_differences(plan, cell, source, result, fingerprints)), source, result)
            for source, index in zip(sources, indexes, strict=True)
            for result in index.get(_names(plan, cell), [])
        ]
        if misses:
            differences, source, result = min(misses, key=lambda miss: _remoteness(cell, miss[2], miss[0]))
            differences = differences or _hidden_difference(plan, cell, source, result)
            reason = f"are not taken from {source.name}: {'; '.join(differences)}"
            groups[reason if differences else _UNREAD.format(source.name)].append(cell)
    notes = [_note(plan, cells, reason) for reason, cells in groups.items()]
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"Reuse has {len(notes) - MOST_NOTES} more kinds of near miss."]
    planned = {_names(plan, cell) for cell in plan.cells}
    taken = {key for cell in plan.cells for key in _keys(plan, cell, fingerprints)}
    return notes + [
        f"{source.name} has no result for any of this suite's cells."
        for source, index in zip(sources, indexes, strict=True)
        if planned.isdisjoint(index) and taken.isdisjoint(result.key for result in source.results.cells)
    ]


def _names(plan: Plan, cell: Cell) -> Names:
    return (
        cell.definition.protocol,
        plan.datasets[cell.data].name,
        plan.datasets[cell.source].name,
        cell.method,
    )


def _keys(plan: Plan, cell: Cell, fingerprints: dict[str, str]) -> list[str]:
    return plan.record_keys(cell, fingerprints) if {cell.data, cell.source} <= fingerprints.keys() else []


def _by_names(plan: Plan, source: Source) -> dict[Names, list[CellResult]]:
    """A built-in method is no namesake of a user's own."""
    found, own = defaultdict(list), plan.report["own_methods"]
    for result in source.results.cells:
        alike = (result.method in own) == (result.method in source.results.own_methods)
        if result.status == "done" and result.task in TASKS and alike:
            pretrained_on = result.source or result.dataset
            found[TASKS[result.task].protocol, result.dataset, pretrained_on, result.method].append(result)
    return found


def _remoteness(cell: Cell, result: CellResult, differences: list[str]) -> tuple[bool, int]:
    return result.seed != cell.seed, len(differences)


def _differences(
    plan: Plan, cell: Cell, source: Source, result: CellResult, fingerprints: dict[str, str]
) -> Iterator[str]:
    if result.seed != cell.seed:
        yield "it has other seeds"
    yield from _parameter_differences(plan, cell, source, result)
    options = source.results.options.get(result.task, {})
    if "horizons" in cell.options:
        options = options | {"horizons": sorted(map(int, result.metrics))}
    for name, option in cell.definition.options.items():
        if (there := options.get(name, option.default)) != (here := cell.options.get(name, option.default)):
            yield _contrast(name, there, here)
    revisions = {plan.code[cell.path], plan.former_code.get(cell.path)}
    if result.code_version.partition("+")[2] not in revisions:
        yield "the method's code has changed"
    if fingerprints.get(cell.data, result.data_fingerprint) != result.data_fingerprint:
        yield "the data differ"


def _parameter_differences(plan: Plan, cell: Cell, source: Source, result: CellResult) -> Iterator[str]:
    if any(candidate.params == result.params for candidate in cell.candidates):
        return
    for name in sorted(cell.params.keys() | result.params.keys()):
        there, here = result.params.get(name, ...), cell.params.get(name, ...)
        if json.dumps(there, default=str, sort_keys=True) == json.dumps(here, default=str, sort_keys=True):
            continue
        caps = [table.get(cell.method, ...) for table in (source.results.cap_hours, plan.report["cap_hours"])]
        if name != "n_steps" or not (result.steps_capped or cell.steps_capped):
            yield _contrast(name, there, here)
        elif caps[0] != caps[1] and (caps[0] is not ... or not result.steps_capped):
            yield _contrast("cap_hours", *caps)
        else:  # an earlier format does not hold the cap, and the same cap follows the cost formula
            yield "`cap_hours` gave another number of training steps there"


def _hidden_difference(plan: Plan, cell: Cell, source: Source, result: CellResult) -> list[str]:
    """Of a result that looks like the cell's. Empty if it is the cell's, as far as can be told yet."""
    theirs = {one.dataset: one.data_fingerprint for one in source.results.cells if one.status == "done"}
    as_theirs = {key: theirs.get(plan.datasets[key].name, "") for key in (cell.data, cell.source)}
    keys = plan.record_keys(cell, as_theirs)
    if Store(plan.results).declined.first(keys):
        return ["`timesurl forget` has set them aside"]
    if any(key in plan.reused for key in keys):
        return []
    causes = ["the code of the task or of its read-out"]
    causes += ["a file that a parameter names"] * bool(cell.files) + ["the grid"] * bool(cell.candidates)
    return [f"{', or '.join(causes)} has changed"]


def _contrast(name: str, there: Any, here: Any) -> str:
    there, here = ("not set" if value is ... else json.dumps(value) for value in (there, here))
    return f"`{name}` is {there} there, and {here} here"


def _note(plan: Plan, cells: list[Cell], reason: str) -> str:
    methods = _some(cell.method for cell in cells)
    datasets = _some(plan.datasets[cell.data].name for cell in cells)
    return f"{len(cells):,} cell(s) of {methods} on {datasets} {reason}."


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - MOST_NAMES} more" if len(distinct) > MOST_NAMES else ""
    return ", ".join(distinct[:MOST_NAMES]) + more
