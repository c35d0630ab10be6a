"""The reader makes text of a frame's column names and ids. Answers get the frame's own back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.timeline import GriddedTable
from timesurl.tasks.state import stored


@stored
class Labels:
    columns: dict[str, Any]
    id: list[Any]  # the names of the id's levels
    ids: dict[str, list[Any]]
    time: Any  # its name
    period: str | None  # the frequency, if the times are periods
    zoneless: bool

    @classmethod
    def of(cls, frame: Any, placed: GriddedTable) -> "Labels":
        roles, time = placed.roles, placed.shown(placed.times[:1]).name
        if isinstance(frame, GriddedTable):
            ids = {key: [key] for key in placed.series}
            return cls({}, ["/".join(roles.id)] * bool(roles.id), ids, time, None, placed.zoneless)
        frame, firsts = pd.DataFrame(frame), [placed.rows[part.start] for part in placed.series.values()]
        columns, index, period = {str(name).strip(): name for name in frame}, frame.index[firsts], None
        if set(roles.id) <= columns.keys():
            keys = frame.iloc[firsts][names := [columns[name] for name in roles.id]]
        else:
            keys, names = index.to_frame().iloc[:, :-1], list(index.names[:-1])
        if roles.time[0] not in columns:
            time, period = index.names[-1], index.get_level_values(-1)
        period = period.freqstr if isinstance(period, pd.PeriodIndex) else None
        ids = dict(zip(placed.series, keys.astype(object).to_numpy().tolist(), strict=True))
        return cls(columns, names, ids, time, period, placed.zoneless)

    def frame(self, blocks: dict[str, tuple[pd.Index, np.ndarray]], columns: Sequence[str]) -> pd.DataFrame:
        """From each id's times and values."""
        (first, *others), values = zip(*blocks.values(), strict=True)
        index = first.append(others)
        index = index.tz_localize(None) if self.zoneless else index
        index = (index.to_period(self.period) if self.period else index).rename(self.time)
        if self.id:
            keys, counts = zip(*(self.ids[key] for key in blocks), strict=True), [*map(len, values)]
            levels = [pd.Index(level).repeat(counts) for level in keys]
            index = pd.MultiIndex.from_arrays([*levels, index], names=[*self.id, self.time])
        return pd.DataFrame(np.concatenate(values), index, [self.columns.get(name, name) for name in columns])
