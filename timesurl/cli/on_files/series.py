"""The answers of `forecast`, `impute` and `detect` in the file's own layout."""

import numpy as np
import pandas as pd

from timesurl.apply.over_time import OverTime
from timesurl.cli.options import Common
from timesurl.data.files.timeline import GriddedTable


def first_series(placed: GriddedTable, model: OverTime) -> tuple[str, pd.DataFrame]:
    """The one that `--plot` draws."""
    key = next(key for key in placed.series if key in model.parts_)
    return key, placed.frame(placed.series[key])


def like_the_file(
    common: Common, placed: GriddedTable, frame: pd.DataFrame, rows: np.ndarray | None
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
        elif name in frame and (rows is None or common.suffix != ".csv"):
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


def source_rows(placed: GriddedTable, part: slice) -> np.ndarray:
    """For each step of one series, its row in the file, or -1."""
    rows = np.full(placed.ticks[part][-1] + 1, -1)
    rows[placed.ticks[part]] = placed.rows[part]
    return rows
