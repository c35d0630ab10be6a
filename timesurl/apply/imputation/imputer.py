"""`Imputer`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.base import LOG
from timesurl.apply.history import Segment
from timesurl.apply.imputation.parts import ImputedColumns, SeriesImputers
from timesurl.apply.labels import Labels
from timesurl.apply.over_time import Data, OverTime, Validation, first_time
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError
from timesurl.methods.imputation.fitting import fit_imputers
from timesurl.methods.registry import is_import_path
from timesurl.methods.series.arrays import drop_outliers, spread

SCORED_SHARE = 0.25  # of the known cells, which `score` hides


@dataclass(eq=False)
class Imputer(OverTime):
    """Fills empty cells and missing steps, with the methods that best fill gaps cut into the known values.

    Parameters
    ----------
    method : str, default "auto"
        "auto" chooses methods for each channel and length of gap. The name of a built-in method, or the
        import path of your own class, forces that one.
    n_steps : int, optional
        The pretraining steps of a neural network. By default they grow with the data.
    random_state : int, default 0
        The seed of the networks, and of the gaps that are cut into the known values.
    device : str, default "auto"
        Where the networks run: "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one.

    Attributes
    ----------
    channels_ : list of str
        The names of the columns that it was fitted on.
    scores_ : DataFrame
        For each channel, each method's mean absolute error on gaps like the table's own, and what it uses.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from timesurl import Imputer
    >>> times = pd.date_range("2024-01-01", periods=240, freq="h")
    >>> frame = pd.DataFrame({"flow": 20 + 5 * np.sin(np.arange(240) * np.pi / 12)}, times)
    >>> frame.iloc[100:105] = np.nan
    >>> filled = Imputer().fit(frame).predict(frame)
    >>> filled["flow"].iloc[100:105].round(1).tolist()
    [24.3, 24.8, 25.0, 24.8, 24.3]
    """

    KIND = "Imputer"
    TASK = "imputation"

    def predict(self, frame: Data) -> pd.DataFrame:
        """Fill a table. One that continues the fitted table is filled with the help of that one's last rows.

        Parameters
        ----------
        frame : DataFrame or Series
            Shaped like that of `fit`.

        Returns
        -------
        DataFrame
            Every step of the table's time grid, with the known values as they were.
        """
        table = self.aligned(frame)
        values = {key: table.gridded(rows) for key, rows in table.series.items()}
        n_cells, n_empty = sum(one.size for one in values.values()), _count_empty(values)
        for key, segment in self._continued(table).items():
            estimates = self._estimates(key, segment)
            values[key] = np.where(np.isnan(values[key]), estimates, values[key])
        n_left = _count_empty(values)
        LOG.info("Filled %s of %s cells.", f"{n_empty - n_left:,}", f"{n_cells:,}")
        if n_left:
            LOG.warning("%s cells stay empty, since their channel has no value to go by.", f"{n_left:,}")
        blocks = {key: (table.grid(rows), values[key]) for key, rows in table.series.items()}
        return Labels.of(frame, table).frame(blocks, table.roles.values)

    def transform(self, frame: Data) -> pd.DataFrame:
        """The same as `predict`, for a step of a scikit-learn pipeline.

        Parameters
        ----------
        frame : DataFrame or Series
            Shaped like that of `fit`.

        Returns
        -------
        DataFrame
            The filled table.
        """
        return self.predict(frame)

    def score(self, frame: Data, y: Any = None) -> float:
        """Hide a quarter of a table's known cells, and see how well they are filled.

        The same cells are hidden from every model, so scores on one table can be compared. Use a table that
        the model was not fitted on.

        Parameters
        ----------
        frame : DataFrame or Series
            Shaped like that of `fit`.
        y : ignored
            It is there for scikit-learn's pipelines and cross-validation.

        Returns
        -------
        float
            The negative mean squared error, so that higher is better. Each error is divided by the standard
            deviation of its channel in this table.
        """
        generator, errors = np.random.default_rng(0), []
        for key, segment in self._continued(self.aligned(frame)).items():
            truth = _without_outliers(segment.values)[segment.own :]
            hidden = generator.random(truth.shape) < SCORED_SHARE
            holed = segment.values.copy()
            holed[segment.own :][hidden] = np.nan
            estimates = self._estimates(key, replace(segment, values=holed))
            scales = [spread(channel) for channel in truth.T]
            errors.append(((estimates - truth) / scales)[hidden])
        squares = np.concatenate(errors) ** 2
        if np.isnan(squares).all():
            raise InputError("the table has too few values to hide some and score them.")
        return -float(np.nanmean(squares))

    def _estimates(self, key: str, segment: Segment) -> np.ndarray:
        """Of the table's own rows of one series."""
        clock = segment.clock(self.step_, self.histories_[key].first)
        return self.parts_[key].fill(_without_outliers(segment.values), clock)[segment.own :]

    def _fit(self, table: GriddedTable, series: dict[str, Segment]) -> dict[str, SeriesImputers]:
        parts = {}
        for columns, keys in self._series_by_columns(table, series).items():
            values = [_without_outliers(series[key].values[:, columns]) for key in keys]
            clocks = [series[key].clock(self.step_, first_time(table, key)) for key in keys]
            names = [self.channels_[column] for column in columns]
            for key, fitted in zip(keys, fit_imputers(self._spec(), values, clocks), strict=True):
                parts[key] = SeriesImputers(
                    groups=[ImputedColumns(fitted.imputer, list(columns), len(columns))],
                    scores=dict(zip(names, fitted.scores, strict=True)),
                    lookback=fitted.lookback,
                    # A user's class may know how to fill a channel from the others alone.
                    fills_empty=is_import_path(self.method),
                )
        return {key: parts[key] for key in series if key in parts}

    def _series_by_columns(
        self, table: GriddedTable, series: dict[str, Segment]
    ) -> dict[tuple[int, ...], list[str]]:
        """The ids, grouped by the columns in which they have values. A group can share a network."""

        def fault(key: str, column: int) -> str:
            return "it has no value" if np.isnan(series[key].values[:, column]).all() else ""

        columns_of, groups = defaultdict(list), defaultdict(list)
        for key, column in self._usable(table, series, self.channels_, fault):
            columns_of[key].append(column)
        for key, columns in columns_of.items():
            groups[tuple(columns)].append(key)
        return groups

    def _validations(self) -> Iterator[Validation]:
        for key, part in self.parts_.items():
            for name, scores in part.scores.items():
                yield Validation(key, name, scores.errors, scores.chosen)

    def _remembered(self, key: str, segment: Segment) -> int:
        return self.parts_[key].lookback

    def _headline(self) -> str:
        return "Mean absolute error on gaps like the table's own, cut into the known values:"


def _without_outliers(values: np.ndarray) -> np.ndarray:
    """No method is shown an error code, such as a logger's -9999, as if it were a reading."""
    return np.column_stack([drop_outliers(channel) for channel in values.T])


def _count_empty(values: dict[str, np.ndarray]) -> int:
    return sum(int(np.isnan(one).sum()) for one in values.values())
