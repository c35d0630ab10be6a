"""`Imputer`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.base import LOG
from timesurl.apply.history import Segment
from timesurl.apply.imputation.filler import STANDARD, VALIDATED_ROWS, BorrowedImputer, Filler, Surroundings
from timesurl.apply.labels import Labels
from timesurl.apply.over_time import Data, OverTime
from timesurl.apply.steps import calendar_periods
from timesurl.data.files.timeline import GriddedTable
from timesurl.methods.registry import PLUS
from timesurl.methods.series.arrays import bridged, drop_outliers
from timesurl.methods.series.seasons import find_periods

MOST_HELPERS = 6
REMEMBERED_ROWS = 500


@dataclass(eq=False)
class Imputer(OverTime):
    """Fills empty cells and missing steps, with the methods that best fill gaps cut into the known values.

    Parameters
    ----------
    method : "auto" chooses one for each channel and length of gap. A method's name forces that one.
    n_steps : the pretraining steps of an encoder. By default they grow with the data.
    """

    KIND = "Imputer"
    TASK = "imputation"
    METHODS = (*STANDARD, PLUS)

    def predict(self, frame: Data) -> pd.DataFrame:
        """Every step of the frame's time grid, with the known values as they were."""
        placed = self.aligned(frame)
        blocks = {key: (placed.grid(part), placed.gridded(part)) for key, part in placed.series.items()}
        empty = sum(np.isnan(values).sum() for _, values in blocks.values())
        for key, segment in self._continued(placed).items():
            fillers, values = self._fillers(key), blocks[key][1]
            tame = np.column_stack([drop_outliers(column) for column in segment.values.T])
            adjusted = self._adjusted(fillers, tame, segment.start)
            for at, filler in fillers.items():
                if (missing := np.isnan(values[:, at])).any():
                    around = Surroundings(
                        tame[:, at], segment.start, adjusted[:, filler.others], self.vectors_
                    )
                    values[missing, at] = filler(around, self._forced())[segment.own :][missing]
        left, size = (
            sum(count(values) for _, values in blocks.values())
            for count in (lambda one: np.isnan(one).sum(), np.size)
        )
        LOG.info("Filled %s of %s cells.", f"{empty - left:,}", f"{size:,}")
        if left:
            LOG.warning("%s cells stay empty, since their channel has no value to go by.", f"{left:,}")
        return Labels.of(frame, placed).frame(blocks, placed.roles.values)

    transform = predict

    def _fit(self, placed: GriddedTable, series: dict[str, Segment]) -> dict[str, dict[str, Any]]:
        usable = self._usable(
            placed,
            series,
            self.channels_,
            lambda key, at: "it has no value" * bool(np.isnan(series[key].values[:, at]).all()),
        )
        tame = {
            key: np.column_stack([drop_outliers(column) for column in one.values.T])
            for key, one in series.items()
        }
        calendar, borrowed, fillers = (
            calendar_periods(self.step_),
            self._is_borrowed(),
            dict[str, dict[int, Filler]](),
        )
        for key, at in usable:
            y = tame[key][:, at]
            fillers.setdefault(key, {})[at] = Filler.describing(y, 0, find_periods(y, calendar))
        adjusted = {key: self._adjusted(own, tame[key], 0) for key, own in fillers.items()}
        encoded = (
            [] if borrowed else [(key, at) for key, at in usable if self._wants_vectors(tame[key][:, at])]
        )
        self._pretrain([adjusted[key][-VALIDATED_ROWS:, at] for key, at in encoded])
        tried = dict.fromkeys(usable if borrowed else encoded, self._recipe().name)
        for key, own in fillers.items():
            helpers = _helpers(adjusted[key][-VALIDATED_ROWS:])
            for at, filler in own.items():
                filler.others, y = helpers[at], tame[key][:, at]
                around = Surroundings(y, 0, adjusted[key][:, filler.others], self.vectors_)
                if borrowed:
                    filler.borrowed = BorrowedImputer(
                        self._recipe(), np.column_stack([(y - filler.mean) / filler.scale, around.others])
                    )
                filler.learn(around, tried.get((key, at)), self._forced(), self.random_state)
        rules = (
            rule for own in fillers.values() for one in own.values() for pair in one.rules for rule in pair
        )
        if all(rule.method in STANDARD for rule in rules):
            self.vectors_ = None
        return {
            key: {self.channels_[at]: filler for at, filler in own.items()} for key, own in fillers.items()
        }

    def _fillers(self, key: str) -> dict[int, Filler]:
        return {
            at: self.parts_[key][name] for at, name in enumerate(self.channels_) if name in self.parts_[key]
        }

    def _adjusted(self, fillers: dict[int, Filler], values: np.ndarray, start: int) -> np.ndarray:
        adjusted = np.full(values.shape, np.nan)
        for at, filler in fillers.items():
            adjusted[:, at] = filler.adjusted(values[:, at], start)
        return adjusted

    def _remembered(self, key: str, segment: Segment) -> int:
        periods = [period for filler in self.parts_[key].values() for period in filler.seasons.periods]
        return max(REMEMBERED_ROWS, int(3 * max(periods, default=0)) + 1)

    def _headline(self) -> str:
        return "Mean absolute error on gaps like the table's own, cut into the known values:"


def _helpers(adjusted: np.ndarray) -> list[list[int]]:
    """For each channel, the others whose changes, over one step or many, go most clearly with its own."""
    filled, likeness = np.column_stack([bridged(column) for column in adjusted.T]).astype(np.float32), 0.0
    for lag in (1, 12):
        changes = filled[lag:] - filled[: max(len(filled) - lag, 0)]
        changes = changes - changes.sum(axis=0) / max(len(changes), 1)
        changes /= np.linalg.norm(changes, axis=0) + 1e-12
        likeness = np.maximum(likeness, np.abs(changes.T @ changes) - 4 * np.sqrt(lag / len(filled)))
    others = np.asarray(likeness) * (1 - np.eye(adjusted.shape[1], dtype=np.float32))
    best = np.argpartition(-others, min(MOST_HELPERS, len(others) - 1), axis=1)[:, :MOST_HELPERS]
    return [sorted(row[others[at, row] > 0].tolist()) for at, row in enumerate(best)]
