"""What the models of series over time share: the time grid, channels by name, and the remembered history."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd

from timesurl.apply.base import AUTO, LOG, Model, listed_scores, tally
from timesurl.apply.channels import channel_order
from timesurl.apply.clock import steps_after
from timesurl.apply.labels import Labels
from timesurl.apply.methods import PLUS, Pretrained
from timesurl.apply.storage import stored
from timesurl.apply.vectors import FEWEST_VALUES, StepVectors
from timesurl.data.files.grid import advanced, describe
from timesurl.data.files.names import listed
from timesurl.data.files.reading import read_frame
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError

Data: TypeAlias = pd.DataFrame | pd.Series | GriddedTable
MOST_LISTED = 12  # channels whose scores are printed one by one
LONGEST_BREAK = 100_000  # steps between the history and a new table that are still counted out


@stored
class History:
    """The last rows of one series. Positions count steps from the first row that was fitted."""

    values: np.ndarray
    stop: int  # the position after the last row
    last: Any  # that row's time
    first: Any  # the time of position 0
    opening: np.ndarray  # the values there, by which a table without times is known again


@dataclass(frozen=True)
class Stretch:
    """One series on the grid: the remembered rows that lead up to a table, and then the table's own."""

    values: np.ndarray  # (steps, channels)
    start: int  # the position of the first row
    own: int  # the row at which the table begins
    last: Any  # the time of the last row

    def times(self, step: Any, rows: np.ndarray) -> pd.Index:
        """Of these rows, which may lie ahead."""
        try:
            return advanced(pd.Index([self.last]).repeat(len(rows)), rows - (len(self.values) - 1), step)
        except (OverflowError, pd.errors.OutOfBoundsDatetime):
            raise InputError("dates end with the year 2261. Set a shorter `horizon`.") from None


@dataclass(eq=False, kw_only=True)
class OverTime(Model):
    """Each channel of each series gets its own fitted part, in `parts_[id][channel]`."""

    TASK: ClassVar[str]

    def fit(self, frame: Data) -> Self:
        """Learn from a frame with a column per channel, and the time or (id, time) as its index."""
        self.check()
        self._forget()
        placed = _placed(frame)
        self.step_, self.labels_ = placed.step, Labels.of(frame, placed)
        self.vectors_: StepVectors | None = None
        self.channels_: list[str] = placed.roles.values
        series = {
            key: Stretch(placed.gridded(part), 0, 0, placed.times[part.stop - 1])
            for key, part in placed.series.items()
        }
        self.parts_: dict[str, dict[str, Any]] = self._fit(placed, series)
        firsts = {key: placed.times[placed.series[key].start] for key in self.parts_}
        self.histories_ = {
            key: History(*self._ending(key, series[key]), first, series[key].values[:8].copy())
            for key, first in firsts.items()
        }
        LOG.info("%s", self.summary())
        return self

    def update(self, frame: Data) -> Self:
        """Remember newer rows, so that the next table continues from them. Nothing is fitted again."""
        for key, stretch in self._continued(self.aligned(frame), quiet=True).items():
            old = self.histories_[key]
            if stretch.start + len(stretch.values) >= old.stop:
                self.histories_[key] = History(*self._ending(key, stretch), old.first, old.opening)
        return self

    @property
    def scores_(self) -> pd.DataFrame:
        """Each method's mean absolute error in validation, in each channel's units, and what was chosen."""
        rows = {(key, name): part.scores | {"chosen": part.chosen} for key, name, part in self._each_part()}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["id", "channel"])
        return table if self.labels_.id else table.droplevel("id")

    def summary(self) -> str:
        """What was chosen, and how well each method did."""
        parts = list(self._each_part())
        lines = [self._headline()]
        for key, name, part in parts[:MOST_LISTED]:
            scores = listed_scores(part.scores) or "too few values to validate"
            lines.append(f"  {called(key, name)} uses {part.chosen}: {scores}")
        if len(parts) > MOST_LISTED:
            rest = tally(part.chosen.split()[0] for *_, part in parts[MOST_LISTED:])
            lines.append(f"  The other {len(parts) - MOST_LISTED:,} mainly use {rest}.")
        return "\n".join(lines)

    def aligned(self, frame: Data) -> GriddedTable:
        """A new table with the model's channels, in their order, on the model's grid."""
        self._require_fitted()
        placed = _placed(frame)
        table, source = placed.table, placed.table.path
        empty = [
            name for name in table.holding("missing", list(table.cells)) if name not in placed.roles.values
        ]
        names = placed.roles.values + empty
        order = channel_order(names, self.channels_, source, "the model")
        values = np.pad(placed.values, ((0, 0), (0, len(empty))), constant_values=np.nan)[:, order]
        roles = replace(placed.roles, values=[names[at] for at in order])
        if unused := [name for name in placed.roles.values if name not in roles.values]:
            LOG.warning("Left out %s, which the model was not fitted on.", listed(unused))
        if bool(roles.id) != bool(self.labels_.id):
            raise InputError(
                f"{source}: the model was fitted on a table {'with' if self.labels_.id else 'without'} an id."
            )
        known = next(iter(self.histories_.values())).last
        if isinstance(known, pd.Timestamp) != isinstance(placed.times, pd.DatetimeIndex):
            raise InputError(
                f"{source}: its time is like {placed.times[0]}, but the model's is like {known}."
            )
        ticks = placed.ticks
        if roles.time and describe(placed.step) != describe(self.step_):
            parts = placed.series.values()
            ticks = np.concatenate(
                [steps_after(placed.times[one.start], placed.times[one], self.step_) for one in parts]
            )
            strides = np.delete(np.diff(ticks), [part.stop - 1 for part in parts][:-1])
            if (strides < 1).any() or (len(strides) >= 8 and strides.min() > 1):
                wanted = describe(self.step_)
                fault = f"{source}: its step is {describe(placed.step)}, and the model's is {wanted}."
                if (strides < 1).any() and "fixed" not in wanted:
                    fault += f" Set `step` to {wanted.replace(' ', '').removesuffix('(s)')!r}."
                raise InputError(fault)
        return replace(placed, roles=roles, values=values, ticks=ticks, step=self.step_)

    def _continued(self, placed: GriddedTable, quiet: bool = False) -> dict[str, Stretch]:
        """Each known series of an aligned table, after what is remembered from before it."""
        unseen = [key for key in placed.series if key not in self.histories_]
        if len(unseen) == len(placed.series):
            raise InputError(
                f"{placed.table.path}: the model knows {listed([*self.histories_])}, not {listed(unseen)}."
            )
        if unseen and not quiet:
            LOG.warning("No answer for %s, which the model was not fitted on.", listed(unseen))
        series = {}
        for key, part in placed.series.items():
            if (history := self.histories_.get(key)) is None:
                continue
            values, times = placed.gridded(part), placed.times[part]
            start = history.stop - 1 + int(steps_after(history.last, times[:1], self.step_)[0])
            last, shared = times[-1], min(len(values), len(history.opening))
            counted_anew = start == 0 and not isinstance(last, pd.Timestamp) and history.first in (0, 1)
            if counted_anew and not np.array_equal(values[:shared], history.opening[:shared], equal_nan=True):
                start, last = history.stop, history.last + len(values) * self.step_
            n_before = start - (history.stop - len(history.values))
            before = history.values[: max(n_before, 0) if start - history.stop <= LONGEST_BREAK else 0]
            if len(before):
                before = np.pad(before, ((0, n_before - len(before)), (0, 0)), constant_values=np.nan)
            series[key] = Stretch(np.concatenate([before, values]), start - len(before), len(before), last)
        return series

    def _ending(self, key: str, stretch: Stretch) -> tuple[np.ndarray, int, Any]:
        kept = stretch.values[-self._remembered(key, stretch) :].copy()
        return kept, stretch.start + len(stretch.values), stretch.last

    def _usable(
        self,
        placed: GriddedTable,
        series: dict[str, Stretch],
        names: Sequence[str],
        fault: Callable[[str, int], str],
    ) -> list[tuple[str, int]]:
        """(id, channel) of the channels with no `fault`. Others are named, as long as one can be answered."""
        usable, unfit = [], dict[str, list[str]]()
        for key in series:
            faults = {name: fault(key, placed.roles.values.index(name)) for name in names}
            usable += [(key, placed.roles.values.index(name)) for name in names if not faults[name]]
            whole = bool(key) and all(faults.values())
            for name in list(faults)[:1] if whole else filter(faults.get, faults):
                unfit.setdefault(faults[name], []).append(repr(key) if whole else called(key, name))
        if not usable:
            raise InputError(f"{placed.table.path}: {next(iter(unfit))}.")
        for cause, which in unfit.items():
            start = "No answer for" if placed.roles.id else "Left out"
            LOG.warning("%s %s: %s.", start, some(which), cause)
        return usable

    def _is_borrowed(self) -> bool:
        """Whether a method of the benchmark is forced that does the task itself, and so is no encoder."""
        if self.method in (AUTO, *self.METHODS):
            return False
        return import_module(f"timesurl.tasks.{self.TASK}").is_direct(self._recipe().create(self.TASK))

    def _wants_vectors(self, y: np.ndarray) -> bool:
        """Whether an encoder is tried on this channel."""
        if self.method == AUTO:
            return bool(np.count_nonzero(~np.isnan(y)) >= FEWEST_VALUES and np.nanmin(y) < np.nanmax(y))
        return self.method == PLUS or self.method not in self.METHODS

    def _pretrain(self, channels: Sequence[np.ndarray]) -> None:
        self.vectors_ = StepVectors.fit(self._recipe(), channels, self.TASK) if channels else None

    def _encoder(self) -> Pretrained | None:
        return self.vectors_.pretrained if self.vectors_ else None

    def _each_part(self) -> Iterator[tuple[str, str, Any]]:
        self._require_fitted()
        return ((key, name, part) for key, parts in self.parts_.items() for name, part in parts.items())

    def _fit(self, placed: GriddedTable, series: dict[str, Stretch]) -> dict[str, dict[str, Any]]:
        """The parts, each of which has `scores` and says what was `chosen`."""
        raise NotImplementedError

    def _remembered(self, key: str, stretch: Stretch) -> int:
        """How many of its last rows a table that continues the series needs."""
        raise NotImplementedError

    def _headline(self) -> str:
        raise NotImplementedError


def _placed(frame: Data) -> GriddedTable:
    return frame if isinstance(frame, GriddedTable) else read_frame(frame)


def called(key: str, name: str) -> str:
    return f"{name!r} of {key!r}" if key else repr(name)


def some(names: Sequence[str]) -> str:
    more = len(names) - MOST_LISTED
    return ", ".join(names[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
