"""Which way time runs in a table: down its columns, or along its rows."""

from timesurl.data.files.cells import cell_kind
from timesurl.data.files.options import Layout
from timesurl.data.files.roles import Roles, is_binary
from timesurl.data.files.table import RawTable
from timesurl.data.files.usual_names import numbering

ASK_LAYOUT = (
    "it is not clear which way time runs. Set `layout` to 'rows' if each row is a series, or to 'columns' "
    "if each row is a time step."
)
_FEWEST_STEPS = 8  # t1, t2, t3 are more likely three thermometers
_STEMS_OF_STEPS = ("t", "time", "step", "att")  # ARFF exports call their columns att1, att2, ...


def evident_layout(table: RawTable, roles: Roles) -> Layout | None:
    """The layout that the user named or the table shows, or None where it could be either.

    The rules follow the table under "Layouts" in docs/own-files.md, line by line.
    """
    if table.options.layout:
        return table.options.layout
    numbered = numbering(roles.values) is not None
    many_numbered = numbered and len(roles.values) >= _FEWEST_STEPS
    step_names = _are_step_names(roles.values)

    if roles.time:
        return None if step_names and not table.repeats(roles.id) else "columns"
    if step_names:
        return "rows"
    if len(roles.values) == 1:
        return "columns"
    if table.repeats(roles.id):
        return None if many_numbered else "columns"
    has_classes = roles.label is not None and not is_binary(table, roles.label)
    if roles.id or has_classes:
        return "rows" if many_numbered else None
    if not numbered:
        return "columns"
    return "rows" if len(roles.values) >= len(table.cells) else None


def _are_step_names(names: list[str]) -> bool:
    """Whether the columns are called by dates, by clock times, or t0, t1 and so on."""
    if all(cell_kind(name) in ("date", "clock") for name in names):
        return True
    numbered = numbering(names)
    return numbered is not None and numbered.stem in _STEMS_OF_STEPS and len(names) >= _FEWEST_STEPS
