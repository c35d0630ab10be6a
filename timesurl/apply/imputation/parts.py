"""What an `Imputer` keeps for one series."""

import numpy as np

from timesurl.methods.imputation.scaled import ScaledImputer
from timesurl.methods.imputation.trials import FillingScores
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored


@stored
class ImputedColumns:
    """A fitted imputer, and its place in the table."""

    imputer: ScaledImputer
    columns: list[int]  # that it reads
    n_filled: int  # it fills so many of those, from the first on


@stored
class SeriesImputers:
    """A column that had no value in `fit` is in no group, and has no scores."""

    groups: list[ImputedColumns]
    scores: dict[str, FillingScores]  # by the channel's name
    lookback: int  # how many of the series' last rows are remembered
    fills_empty: bool  # whether a channel is filled where it has no value to go by

    def fill(self, values: np.ndarray, clock: Clock) -> np.ndarray:
        """(time, channels), with the gaps filled."""
        filled = values.copy()
        for group in self.groups:
            own = group.columns[: group.n_filled]
            if np.isnan(values[:, own]).any():
                answer = group.imputer.impute(values[None, :, group.columns], [clock])
                filled[:, own] = answer[0, :, : group.n_filled]
        if not self.fills_empty:
            filled[:, np.isnan(values).all(axis=0)] = np.nan
        return filled
