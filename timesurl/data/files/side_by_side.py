"""The series of a long table as the channels of one series, as a suite forecasts and imputes them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.names import listed
from timesurl.data.files.options import Options
from timesurl.data.files.placing import place_on_grid
from timesurl.data.files.roles import Roles
from timesurl.data.files.table import RawTable
from timesurl.data.files.timeline import GriddedTable
from timesurl.data.limits import MAX_GRID_STRETCH, check_cells
from timesurl.errors import InputError

_TIME_COLUMN = ""  # no id is empty, so no channel has this name


def channel_name(roles: Roles, key: str, column: str) -> str:
    """The name of one column of one series: the column, the id, or `id/column` if both are needed."""
    if not roles.id:
        return column
    return key if len(roles.values) == 1 else f"{key}/{column}"


def side_by_side(long: GriddedTable) -> GriddedTable:
    """One series with a channel for each id and value column, over all the times that any id has."""
    table, roles = long.table, long.roles
    time_of_step, times = pd.factorize(long.times, sort=True)
    if len(times) * len(long.series) > MAX_GRID_STRETCH * len(long.times):
        cause = f"the series in {listed(roles.id)} share too few times to be channels"
        raise InputError(f"{table.path}: {cause}.")
    check_cells(len(times) * len(long.series) * len(roles.values), table.path, "the series, side by side,")
    values = np.full((len(times), len(long.series), len(roles.values)), np.nan)
    for number, part in enumerate(long.series.values()):
        values[time_of_step[part], number] = long.values[part]

    names = [channel_name(roles, key, column) for key in long.series for column in roles.values]
    _, first_step_of_time = np.unique(time_of_step, return_index=True)
    lines = table.cells.index[long.rows[first_step_of_time]]  # so that a message can name a line of the file
    cells = pd.DataFrame(values.reshape(len(times), -1), index=lines, columns=names)
    cells[_TIME_COLUMN] = times
    wide = RawTable(table.path, cells, Options(step=_common_step(long, times)), separator=table.separator)
    gridded = place_on_grid(wide, Roles(time=[_TIME_COLUMN], id=[], label=None, values=names), epochs=False)
    return replace(gridded, zoneless=long.zoneless)


def _common_step(long: GriddedTable, times: pd.Index) -> Any:
    """The option `step` for the joined `times`.

    Loggers that each keep their own clock hardly share a time, so together they seem to have a much finer
    step. They are put on the step that they have in common.
    """
    step = long.step
    if isinstance(step, pd.Timedelta | float | int):
        small_gap = pd.Series(times).diff().quantile(0.1)
        if 4 * small_gap < step:
            return f"{step.value}ns" if isinstance(step, pd.Timedelta) else step
    return long.table.options.step
