"""A ridge regression of each step's change on the recent past and on covariates, applied step by step."""

from collections.abc import Sequence

import numpy as np

from timesurl.methods.series.regression import fit_ridge
from timesurl.tasks.state import stored

RECENT = 12  # lags that are always used, if the series is long enough
LONGEST_DELAY = 400  # after which a covariate may still act


@stored
class Autoregression:
    """z[t] = constant + weights @ z[t - lags] + effects @ x[t - delays, columns]."""

    lags: np.ndarray
    weights: np.ndarray
    constant: float
    delays: np.ndarray
    columns: np.ndarray
    effects: np.ndarray

    @classmethod
    def fit(cls, z: np.ndarray, periods: Sequence[float], x: np.ndarray | None = None) -> "Autoregression":
        """`z` has no gaps, and `x` holds standardised covariates, (steps, covariates)."""
        x = np.empty((len(z), 0)) if x is None else x
        lags = _lags(periods, len(z))
        rows = np.arange(lags[-1], len(z))
        change = z[rows] - z[rows - 1]

        # A heavy penalty leaves a random walk: the last value pulls to the mean, the others to themselves.
        past = z[rows[:, None] - lags]
        own = np.column_stack([past[:, 0], past[:, 1:] - past[:, :1]])
        delays, columns = _delays(own, change, x, rows)
        delayed = x[(rows[:, None] - delays).clip(0), columns]
        X = np.hstack([own, delayed * z.std()])

        centre, scale = X.mean(axis=0), np.maximum(X.std(axis=0), 1e-9)
        coefficients = fit_ridge((X - centre) / scale, change - change.mean())[0] / scale
        of_last, of_earlier, of_covariates = np.split(coefficients, [1, len(lags)])
        weights = np.append(1 + of_last - of_earlier.sum(), of_earlier)
        constant = change.mean() - centre @ coefficients
        return cls(lags, weights, constant, delays, columns, of_covariates * z.std())

    def paths(
        self,
        z: np.ndarray,
        origins: np.ndarray,
        horizon: int,
        x: np.ndarray | None = None,
        future: np.ndarray | None = None,
    ) -> np.ndarray:
        """The steps after each of the rows `origins`, (origins, horizon).

        `x` is known up to each origin, and `future` continues it: (origins, horizon, covariates).
        """
        reach = self.lags[-1]
        course = np.empty((reach + horizon, len(origins)))
        course[:reach] = z[_rows_up_to(origins, reach)]
        course[reach:] = self.constant
        if x is not None and future is not None:
            for delay, column, effect in zip(self.delays, self.columns, self.effects, strict=True):
                known = x[_rows_up_to(origins, delay)[:horizon], column]
                course[reach:] += effect * np.vstack([known, future[:, :, column].T])[:horizon]
        low, high = self._bounds(z, origins, horizon)
        for row in range(reach, reach + horizon):
            course[row] = (course[row] + self.weights @ course[row - self.lags]).clip(low, high)
        return course[reach:].T

    def _bounds(self, z: np.ndarray, origins: np.ndarray, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """An unstable fit must not run far from the range that the series has had up to each origin."""
        lowest = np.minimum.accumulate(z)[origins]
        highest = np.maximum.accumulate(z)[origins]
        room = (highest - lowest + abs(self.constant)) * (1 + 3 * horizon / (origins + 1))
        return lowest - room, highest + room


def _lags(periods: Sequence[float], length: int) -> np.ndarray:
    """The recent steps and those around one and two periods ago, within a third of the series."""
    lags = set(range(1, RECENT + 1))
    for period in periods:
        for cycles in (1, 2):
            middle = round(cycles * period)
            lags |= {middle - 1, middle, middle + 1}
    return np.array(sorted(lag for lag in lags if lag == 1 or 0 < lag <= length / 3))


def _rows_up_to(origins: np.ndarray, count: int) -> np.ndarray:
    """(count, origins). The first row stands for those before it."""
    return (origins + np.arange(1 - count, 1)[:, None]).clip(0)


def _delays(
    own: np.ndarray, change: np.ndarray, x: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each covariate now and just before, and around the delay that best explains what the past cannot.

    It returns the delays, and beside each the covariate's column.
    """
    if not x.shape[1]:
        return np.empty(0, int), np.empty(0, int)
    centred, centred_change = own - own.mean(axis=0), change - change.mean()
    unexplained = np.zeros(len(x))
    unexplained[rows] = centred_change - centred @ fit_ridge(centred, centred_change)[0]
    longest = min(LONGEST_DELAY, len(x) // 4)
    pairs = set()
    for column, values in enumerate(x.T):
        news = np.diff(values, prepend=values[0])
        spectrum = np.fft.rfft(unexplained, 2 * len(x)) * np.fft.rfft(news, 2 * len(x)).conj()
        correlation = np.abs(np.fft.irfft(spectrum)[: longest + 1])
        wanted = {0, 1, 2}
        if correlation.max() > 4 * np.linalg.norm(unexplained) * news.std():
            best = int(correlation.argmax())
            wanted |= set(range(max(best - 1, 0), best + 3))
        pairs |= {(delay, column) for delay in wanted}
    delays, columns = np.array(sorted(pairs)).T
    return delays, columns
