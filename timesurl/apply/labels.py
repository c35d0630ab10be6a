"""The reader makes text of a frame's column names and ids. Answers get the frame's own back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from timesurl.data.files.timeline import GriddedTable
from timesurl.tasks.state import stored


@stored
class Labels:
    """The labels of a user's frame, in pandas' sense: its column names, its ids and its kind of times."""

    columns: dict[str, Any]  # each column's own name, by the reader's text for it
    id: list[Any]  # the names of the id's levels
    ids: dict[str, list[Any]]  # each series' own id, a value for each level, by the reader's text for it
    time: Any  # its name
    period: str | None  # the frequency, if the times are periods
    zoneless: bool  # whether the user's times name no zone

    @classmethod
    def of(cls, frame: Any, table: GriddedTable) -> "Labels":
        """`table` is what the reader made of `frame`. The commands read a file, and give it as both."""
        time_name = table.shown(table.times[:1]).name
        if isinstance(frame, GriddedTable):
            id_names = ["/".join(table.roles.id)] if table.roles.id else []
            ids = {key: [key] for key in table.series}
            return cls({}, id_names, ids, time_name, None, table.zoneless)

        frame = pd.DataFrame(frame)
        columns = {str(name).strip(): name for name in frame.columns}
        first_rows = frame.iloc[[table.rows[steps.start] for steps in table.series.values()]]

        if all(name in columns for name in table.roles.id):
            id_names = [columns[name] for name in table.roles.id]
            id_values = first_rows[id_names]
        else:  # the ids are the index's levels before the time
            id_names = list(first_rows.index.names[:-1])
            id_values = first_rows.index.to_frame().iloc[:, :-1]
        ids = dict(zip(table.series, id_values.astype(object).to_numpy().tolist(), strict=True))

        period = None
        if table.roles.time[0] not in columns:  # the time is the index's last level
            time_name = first_rows.index.names[-1]
            times = first_rows.index.get_level_values(-1)
            if isinstance(times, pd.PeriodIndex):
                period = times.freqstr
        return cls(columns, id_names, ids, time_name, period, table.zoneless)

    def frame(self, blocks: dict[str, tuple[pd.Index, np.ndarray]], columns: Sequence[str]) -> pd.DataFrame:
        """A frame with the user's labels, from each id's times and values, which are (times, columns)."""
        index = self._own_times([times for times, _ in blocks.values()])
        if self.id:
            n_rows = [len(values) for _, values in blocks.values()]
            levels = [
                pd.Index([self.ids[key][level] for key in blocks]).repeat(n_rows)
                for level in range(len(self.id))
            ]
            index = pd.MultiIndex.from_arrays([*levels, index], names=[*self.id, self.time])
        values = np.concatenate([values for _, values in blocks.values()])
        return pd.DataFrame(values, index, [self.columns.get(name, name) for name in columns])

    def _own_times(self, parts: list[pd.Index]) -> pd.Index:
        """The parts end to end, as the kind of times that the user gave."""
        times = parts[0].append(parts[1:])
        if self.zoneless:
            times = times.tz_localize(None)
        if self.period:
            times = times.to_period(self.period)
        return times.rename(self.time)
