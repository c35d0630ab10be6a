"""Choosing which of a suite's cells a run computes. Its outputs still show all that the store has."""

from collections.abc import Callable

from timesurl.bench.cells import Cell, Data
from timesurl.bench.suite.settings import Settings
from timesurl.errors import InputError, unknown


def selected(cells: list[Cell], datasets: dict[str, Data], settings: Settings) -> list[int]:
    """The positions of the cells that match every choice."""
    # For each choice: what one of its values is called, and the names that a cell answers to.
    choices: list[tuple[tuple[str, ...], str, Callable[[Cell], set[str]]]] = [
        (
            settings.tables,
            "table",
            lambda c: {c.task, c.definition.table, c.definition.table.removeprefix("table")},
        ),
        (settings.datasets, "data set", lambda c: {datasets[c.data].name, datasets[c.data].group}),
        (settings.methods, "method", lambda c: {c.method, c.method.partition("[")[0]}),
        (settings.seeds, "seed", lambda c: {str(c.seed)}),
    ]
    positions = list(range(len(cells)))
    for wanted, what, names in (choice for choice in choices if choice[0]):
        known = set().union(*map(names, cells))
        if strangers := sorted(set(wanted) - known):
            raise InputError(f"the selection has an {unknown(what, strangers[0], known)}")
        positions = [index for index in positions if names(cells[index]) & set(wanted)]
    if not positions:
        raise InputError("none of its cells is in all of the selected tables, data sets, methods and seeds")
    return positions
