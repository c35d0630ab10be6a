"""A table as a collection of series: a series in each row, or a long table with an id.

The classes of `new` series, which are yet to be classified, may be left empty, and are then "".
"""

import numpy as np

from timesurl.data.collection import Collection, collect
from timesurl.data.files.cells import cell_kind
from timesurl.data.files.classes import classes_by_id
from timesurl.data.files.layout import ASK_LAYOUT, evident_layout
from timesurl.data.files.names import listed
from timesurl.data.files.placing import place_on_grid
from timesurl.data.files.roles import Roles
from timesurl.data.files.summary import report_reading
from timesurl.data.files.table import RawTable
from timesurl.data.files.usual_names import numbering
from timesurl.errors import InputError


def as_collection(table: RawTable, roles: Roles, new: bool = False) -> Collection:
    """The table's series in either layout. With no time and no repeated id, each row is a series."""
    layout = evident_layout(table, roles)
    if layout == "columns":
        return _series_in_long_table(table, roles, new)
    if layout is None and (roles.time or table.repeats(roles.id)):
        raise InputError(f"{table.path}: {ASK_LAYOUT}")
    return series_in_rows(table, roles, new)


def series_in_rows(table: RawTable, roles: Roles, new: bool = False) -> Collection:
    """A series in each row, with a step in each column."""
    if table.options.columns:
        label, steps = roles.label, roles.values
    else:
        label = _label_column(table, roles)
        steps = _step_columns(table, roles, label)
    values = table.numbers(steps)
    empty = np.isnan(values).all(axis=1)
    if empty.any():
        raise table.error(empty.argmax(), "the series has no values. Remove the row.")
    _check_first_step_is_no_class(table, steps, values)

    labels = None
    if label is not None:
        labels = (table.text(label) if new else table.filled_text(label)).tolist()
    ids = None
    description = f"a series each, with steps {steps[0]!r} to {steps[-1]!r}"
    if roles.id:
        ids = table.joined(roles.id).tolist()
        description += f"; id {listed(roles.id)}"
    report_reading(table, Roles(time=[], id=roles.id, label=label, values=steps), description)
    return collect(table.path, values[:, :, None], labels, ids)


def _series_in_long_table(table: RawTable, roles: Roles, new: bool) -> Collection:
    if not roles.id and table.options.layout is None:
        raise InputError(
            f"{table.path}: this looks like one series over time, but many are needed here. Name the column "
            "that tells them apart with `id`; or, if each row is a series, set `layout` to 'rows'."
        )
    gridded = place_on_grid(table, roles, epochs=False)
    labels = None if roles.label is None else classes_by_id(table, roles.label, roles.id, optional=new)
    report_reading(table, roles, gridded.summary())
    ids = [key or table.path.stem for key in gridded.series]
    return collect(table.path, gridded.padded(), labels, ids, roles.values)


def _label_column(table: RawTable, roles: Roles) -> str | None:
    """The label, or else a column called `target`, as in ARFF exports, or first words under no header."""
    if roles.label is not None:
        return roles.label
    if table.named:
        return next((name for name in table.cells if name.lower() == "target"), None)
    if table.kinds["0"] == "word" and "0" not in roles.id:
        return "0"
    return None


def _step_columns(table: RawTable, roles: Roles, label: str | None) -> list[str]:
    """The steps in time order. A column between two steps is a step, even if it is empty or spoilt."""
    names = list(table.cells)
    numeric = [name for name in roles.values if name != label] or roles.values
    first, last = names.index(numeric[0]), names.index(numeric[-1])
    steps = [name for name in names[first : last + 1] if name not in roles.id and name != label]

    numbered = numbering(steps)
    if numbered:  # pivoting sorts t10 before t2, so numbered steps go by their number
        return [name for _, name in sorted(zip(numbered.numbers, steps, strict=True))]
    odd = [name for name in steps if not numbering([name]) and cell_kind(name) not in ("date", "clock")]
    if odd and 2 * len(odd) < len(steps):
        advice = "Name it with `id` or `label`, remove it, or list the steps in `columns`"
        raise InputError(f"{table.path}: column {odd[0]!r} is not named like the steps around it. {advice}.")
    return steps


def _check_first_step_is_no_class(table: RawTable, steps: list[str], values: np.ndarray) -> None:
    """In text under no header, a first column of whole numbers before fractions is probably the classes."""
    is_headerless_text = bool(table.separator) and not table.named
    if not is_headerless_text or steps[0] != "0" or table.options.layout is not None:
        return
    is_whole = (values % 1 == 0).all(axis=0)
    if is_whole[0] and not is_whole[1:].any() and np.ptp(values[:, 0]) > 0:
        advice = "If they are classes, set `label` to 0; if they are values, set `layout` to 'rows'"
        raise InputError(f"{table.path}: only the first column holds whole numbers. {advice}.")
