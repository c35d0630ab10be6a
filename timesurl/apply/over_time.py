"""What the models of series over time share: the time grid, channels by name, and the remembered history."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import pandas as pd

from timesurl.apply.alignment import check_index, with_channels, with_step
from timesurl.apply.base import LOG, Model, listed_scores, tally
from timesurl.apply.history import History, Segment
from timesurl.apply.labels import Labels
from timesurl.data.files.names import listed
from timesurl.data.files.reading import read_frame
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError

Data: TypeAlias = pd.DataFrame | pd.Series | GriddedTable
MOST_LISTED = 12  # channels whose scores are printed one by one


class Validation(NamedTuple):
    """How the methods did on one channel of one series, and which of them it uses."""

    key: str  # the series' id; empty if the table has one series
    channel: str
    scores: dict[str, float]
    chosen: str


@dataclass(eq=False, kw_only=True)
class OverTime(Model):
    """What is fitted for each series is in `parts_`, and its last rows are in `histories_`, both by id."""

    def fit(self, frame: Data, y: Any = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        frame : DataFrame or Series
            A column per channel, and the time, or (id, time), as the index. `read_table` gives this shape.
        y : ignored
            It is there for scikit-learn's pipelines and cross-validation.

        Returns
        -------
        self
        """
        self.check()
        self._forget()
        table = _gridded(frame)
        self.step_ = table.step
        self.labels_ = Labels.of(frame, table)
        self.channels_: list[str] = table.roles.values
        series = {
            key: Segment(table.gridded(rows), start=0, own=0, last=table.times[rows.stop - 1])
            for key, rows in table.series.items()
        }
        self.parts_: dict[str, Any] = self._fit(table, series)
        self.histories_ = {
            key: History.of(series[key], first_time(table, key), self._remembered(key, series[key]))
            for key in self.parts_
        }
        LOG.info("%s", self.summary())
        return self

    def update(self, frame: Data) -> Self:
        """Remember newer rows, so that the next table continues from them. Nothing is fitted again.

        Parameters
        ----------
        frame : DataFrame or Series
            The newer rows, shaped like those of `fit`.

        Returns
        -------
        self
        """
        for key, segment in self._continued(self.aligned(frame), quiet=True).items():
            self.histories_[key] = self.histories_[key].updated(segment, self._remembered(key, segment))
        return self

    @property
    def scores_(self) -> pd.DataFrame:
        """Each method's mean absolute error in validation, in each channel's units, and what was chosen."""
        self._require_fitted()
        rows = {(one.key, one.channel): one.scores | {"chosen": one.chosen} for one in self._validations()}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["id", "channel"])
        return table if self.labels_.id else table.droplevel("id")

    def summary(self) -> str:
        """Say what was chosen, and how well each method did.

        Returns
        -------
        str
            A line for each of the first channels, and one for all the others.
        """
        self._require_fitted()
        validations = list(self._validations())
        lines = [self._headline()]
        for one in validations[:MOST_LISTED]:
            scores = listed_scores(one.scores) or "too few values to validate"
            lines.append(f"  {called(one.key, one.channel)} uses {one.chosen}: {scores}")
        if others := validations[MOST_LISTED:]:
            methods = tally(one.chosen.split()[0] for one in others)
            lines.append(f"  The other {len(others):,} mainly use {methods}.")
        return "\n".join(lines)

    def aligned(self, frame: Data) -> GriddedTable:
        """A new table with the model's channels, in their order, on the model's grid."""
        self._require_fitted()
        table = with_channels(_gridded(frame), self.channels_)
        any_history = next(iter(self.histories_.values()))
        check_index(table, has_id=bool(self.labels_.id), known_time=any_history.last)
        return with_step(table, self.step_)

    def _continued(self, table: GriddedTable, quiet: bool = False) -> dict[str, Segment]:
        """Each known series of an aligned table, after what is remembered from before it."""
        unseen = [key for key in table.series if key not in self.histories_]
        if len(unseen) == len(table.series):
            raise InputError(
                f"{table.table.path}: the model knows {listed([*self.histories_])}, not {listed(unseen)}."
            )
        if unseen and not quiet:
            LOG.warning("No answer for %s, which the model was not fitted on.", listed(unseen))
        return {
            key: self.histories_[key].continued(table.gridded(rows), table.times[rows], self.step_)
            for key, rows in table.series.items()
            if key in self.histories_
        }

    def _usable(
        self,
        table: GriddedTable,
        series: dict[str, Segment],
        names: Sequence[str],
        fault: Callable[[str, int], str],
    ) -> list[tuple[str, int]]:
        """The id and column of each channel that has no `fault`. The others are named in a warning."""
        columns = {name: table.roles.values.index(name) for name in names}
        usable, left_out = [], defaultdict(list)
        for key in series:
            faults = {name: fault(key, column) for name, column in columns.items()}
            usable += [(key, columns[name]) for name, cause in faults.items() if not cause]
            if key and all(faults.values()):  # the whole series is named once
                left_out[faults[names[0]]].append(repr(key))
                continue
            for name, cause in faults.items():
                if cause:
                    left_out[cause].append(called(key, name))
        if not usable:
            raise InputError(f"{table.table.path}: {next(iter(left_out))}.")
        for cause, which in left_out.items():
            LOG.warning("%s %s: %s.", "No answer for" if table.roles.id else "Left out", some(which), cause)
        return usable

    def _fit(self, table: GriddedTable, series: dict[str, Segment], /) -> dict[str, Any]:
        """What is fitted for each series that can be answered."""
        raise NotImplementedError

    def _validations(self) -> Iterator[Validation]:
        for key, parts in self.parts_.items():
            for name, part in parts.items():
                yield Validation(key, name, part.scores, part.chosen)

    def _remembered(self, key: str, segment: Segment) -> int:
        """How many of its last rows a table that continues the series needs."""
        raise NotImplementedError

    def _headline(self) -> str:
        """The first line of the summary."""
        raise NotImplementedError


def _gridded(frame: Data) -> GriddedTable:
    return frame if isinstance(frame, GriddedTable) else read_frame(frame)


def first_time(table: GriddedTable, key: str) -> Any:
    return table.times[table.series[key].start]


def called(key: str, name: str) -> str:
    """A channel, as messages name it."""
    return f"{name!r} of {key!r}" if key else repr(name)


def some(names: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    shown, more = ", ".join(names[:MOST_LISTED]), len(names) - MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown
