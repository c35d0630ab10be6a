"""Bringing a later table into the form of the one that a model was fitted on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.base import LOG
from timesurl.apply.channels import channel_order
from timesurl.apply.steps import steps_after
from timesurl.data.files.grid import describe
from timesurl.data.files.names import listed
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError

FEWEST_STRIDES = 8  # from which a table's own step is believed; fewer rows may be apart by chance


def with_channels(table: GriddedTable, channels: list[str]) -> GriddedTable:
    """With just these channels, in this order."""
    raw, given = table.table, table.roles.values
    # The reader makes no channel of a column without a value, but on one day a sensor may be silent.
    empty = [name for name in raw.holding("missing", list(raw.cells)) if name not in given]
    names = given + empty
    values = np.pad(table.values, ((0, 0), (0, len(empty))), constant_values=np.nan)
    order = channel_order(names, channels, raw.path, "the model")
    kept = [names[column] for column in order]
    if unused := [name for name in given if name not in kept]:
        LOG.warning("Left out %s, which the model was not fitted on.", listed(unused))
    return replace(table, roles=replace(table.roles, values=kept), values=values[:, order])


def check_index(table: GriddedTable, has_id: bool, known_time: Any) -> None:
    """It must have an id if the model's had one, and dates if the model's had dates."""
    source = table.table.path
    if bool(table.roles.id) != has_id:
        raise InputError(
            f"{source}: the model was fitted on a table {'with' if has_id else 'without'} an id."
        )
    if isinstance(known_time, pd.Timestamp) != isinstance(table.times, pd.DatetimeIndex):
        raise InputError(
            f"{source}: its time is like {table.times[0]}, but the model's is like {known_time}."
        )


def with_step(table: GriddedTable, step: Any) -> GriddedTable:
    """On the model's grid. A short table may have seemed to have another step."""
    if not table.roles.time or describe(table.step) == describe(step):
        return replace(table, step=step)
    ticks = [steps_after(table.times[rows.start], table.times[rows], step) for rows in table.series.values()]
    strides = np.concatenate([np.diff(one) for one in ticks])
    finer = (strides < 1).any()
    coarser = len(strides) >= FEWEST_STRIDES and strides.min() > 1
    if finer or coarser:
        wanted = describe(step)
        message = f"{table.table.path}: its step is {describe(table.step)}, and the model's is {wanted}."
        if finer and "fixed" not in wanted:
            message += f" Set `step` to {wanted.replace(' ', '').removesuffix('(s)')!r}."
        raise InputError(message)
    return replace(table, ticks=np.concatenate(ticks), step=step)
