"""The answers of `forecast`, `impute` and `detect` in the file's own layout."""

import numpy as np
import pandas as pd

from timesurl.apply.over_time import OverTime
from timesurl.cli.options import Common
from timesurl.data.files.timeline import GriddedTable


def first_series(table: GriddedTable, model: OverTime) -> tuple[str, pd.DataFrame]:
    """The one that `--plot` draws."""
    key = next(key for key in table.series if key in model.parts_)
    return key, table.frame(table.series[key])


def like_the_file(
    common: Common, table: GriddedTable, frame: pd.DataFrame, rows: np.ndarray | None
) -> pd.DataFrame:
    """`frame` among the file's columns, in their order. Its index is the time, or the id and the time.

    `rows` gives each of its rows' place in the file, or -1, and so the cells that are copied from there.
    """
    raw, roles, columns = table.table, table.roles, {}
    times = frame.index.get_level_values(-1)
    for name in raw.cells:
        if name in roles.time[:1]:
            columns[times.name] = times if table.epoch is None else _since_1970(times, table.epoch)
        elif name in roles.id:
            firsts = {key: table.rows[part.start] for key, part in table.series.items()}
            columns[name] = raw.text(name).to_numpy()[frame.index.get_level_values(0).map(firsts)]
        elif name in frame and (rows is None or common.suffix != ".csv"):
            columns[name] = frame[name].to_numpy()
        elif name not in roles.time and rows is not None:
            text = np.where(rows < 0, "", raw.text(name).to_numpy()[rows])
            if name in frame:  # a number that is unchanged keeps its digits
                values = frame[name].to_numpy()
                same = np.isclose(pd.to_numeric(text, errors="coerce"), values, rtol=1e-14, atol=0)
                text = np.where(same, text, values.astype(object))
            columns[name] = text
    return pd.DataFrame(columns)


def _since_1970(times: pd.DatetimeIndex, unit: str) -> np.ndarray:
    whole, rest = np.divmod(times.as_unit("ns").asi8, pd.Timedelta(1, unit).value)
    return whole + rest / pd.Timedelta(1, unit).value if rest.any() else whole


def source_rows(table: GriddedTable, part: slice) -> np.ndarray:
    """For each step of one series, its row in the file, or -1."""
    rows = np.full(table.ticks[part][-1] + 1, -1)
    rows[table.ticks[part]] = table.rows[part]
    return rows
