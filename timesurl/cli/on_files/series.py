"""The series that `forecast`, `impute` and `detect` work on, and their answers in the file's own layout."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd
import typer

from timesurl.cli.options import Common, as_options
from timesurl.cli.printing import working_on
from timesurl.data.builtin.load import usual_split
from timesurl.data.files.table import listed
from timesurl.data.files.timeline import Placed
from timesurl.data.sets import LongSeries
from timesurl.errors import InputError, Unsupported

Answer = TypeVar("Answer")


def for_each_series(placed: Placed, answer: Callable[[slice, pd.DataFrame], Answer]) -> dict[str, Answer]:
    """By id. A series that cannot be answered is named and passed over, as long as another can."""
    answers, errors = {}, []
    with working_on(placed.table.path):
        for key, part in placed.series.items():
            if placed.roles.id:
                typer.echo(f"Series {key!r}:")
            try:
                answers[key] = answer(part, placed.frame(part))
            except (InputError, Unsupported) as error:
                errors.append(error)
                if len(placed.series) > 1:
                    typer.echo(f"No answer for {key!r}: {as_options(str(error))}")
        if not answers:
            raise errors[0]
    return answers


def without(frame: pd.DataFrame, unfit: pd.Series, cause: str) -> pd.DataFrame:
    """Leave out the channels that are `unfit`, by name."""
    if unfit.all():
        raise InputError(f"{cause}, in {listed(list(frame))}")
    if unfit.any():
        typer.echo(f"Left out {listed(list(frame.columns[unfit]))}: {cause}.")
    return frame.loc[:, ~unfit]


def learnable(frame: pd.DataFrame) -> pd.DataFrame:
    unseen = frame.iloc[: max(1, usual_split(len(frame))[0])].isna().all()
    return without(frame, unseen, "there is no value in the first 60 % to learn from")


def as_long_series(frame: pd.DataFrame) -> LongSeries:
    times = frame.index if isinstance(frame.index, pd.DatetimeIndex) else None
    columns = tuple(frame.columns)
    values = frame.to_numpy(copy=True)
    return LongSeries("the series", values, columns, columns[-1], times, *usual_split(len(frame)))


def like_the_file(
    common: Common, placed: Placed, frame: pd.DataFrame, rows: np.ndarray | None
) -> pd.DataFrame:
    """`frame` among the file's columns, in their order. Its index is the time, or the id and the time.

    `rows` gives each of its rows' place in the file, or -1, and so the cells that are copied from there.
    """
    table, roles, columns = placed.table, placed.roles, {}
    times = frame.index.get_level_values(-1)
    for name in table.cells:
        if name in roles.time[:1]:
            columns[times.name] = times if placed.epoch is None else _since_1970(times, placed.epoch)
        elif name in roles.id:
            firsts = {key: placed.rows[part.start] for key, part in placed.series.items()}
            columns[name] = table.text(name).to_numpy()[frame.index.get_level_values(0).map(firsts)]
        elif name in frame and (rows is None or common.output.suffix.lower() != ".csv"):
            columns[name] = frame[name].to_numpy()
        elif name not in roles.time and rows is not None:
            text = np.where(rows < 0, "", table.text(name).to_numpy()[rows])
            if name in frame:  # a number that is unchanged keeps its digits
                values = frame[name].to_numpy()
                same = np.isclose(pd.to_numeric(text, errors="coerce"), values, rtol=1e-14, atol=0)
                text = np.where(same, text, values.astype(object))
            columns[name] = text
    return pd.DataFrame(columns)


def _since_1970(times: pd.DatetimeIndex, unit: str) -> np.ndarray:
    whole, rest = np.divmod(times.as_unit("ns").asi8, pd.Timedelta(1, unit).value)
    return whole + rest / pd.Timedelta(1, unit).value if rest.any() else whole


def source_rows(placed: Placed, part: slice) -> np.ndarray:
    """For each step of one series, its row in the file, or -1."""
    rows = np.full(placed.ticks[part][-1] + 1, -1)
    rows[placed.ticks[part]] = placed.rows[part]
    return rows
