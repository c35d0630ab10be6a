"""The method `linear`: a ridge regression of each step's change on the recent past and on covariates."""

from collections.abc import Sequence

import numpy as np

from timesurl.methods.series.regression import fit_ridge
from timesurl.tasks.state import stored

RECENT = 12
LONGEST_DELAY = 400  # after which a covariate may still act


@stored
class Autoregression:
    """z[t] = constant + weights @ z[t - lags] + effects @ x[t - delays, columns], applied step by step."""

    lags: np.ndarray
    weights: np.ndarray
    constant: float
    delays: np.ndarray
    columns: np.ndarray
    effects: np.ndarray

    @classmethod
    def fit(cls, z: np.ndarray, periods: Sequence[float], x: np.ndarray | None = None) -> "Autoregression":
        """`x` holds standardised covariates, (steps, covariates)."""
        seasonal = {round(k * period) + shift for period in periods for k in (1, 2) for shift in (-1, 0, 1)}
        lags = np.array(
            sorted(lag for lag in {*range(1, RECENT + 1), *seasonal} if lag == 1 or 0 < lag <= len(z) / 3)
        )
        rows, x = np.arange(lags[-1], len(z)), np.empty((len(z), 0)) if x is None else x
        change, past = z[rows] - z[rows - 1], z[rows[:, None] - lags]
        # A heavy penalty leaves a random walk: the last value pulls to the mean, the others to themselves.
        X = np.column_stack([past[:, 0], past[:, 1:] - past[:, :1]])
        delays, columns = _delays(X, change, x, rows)
        X = np.hstack([X, x[(rows[:, None] - delays).clip(0), columns] * z.std()])
        sizes = np.maximum(X.std(axis=0), 1e-9)
        found = fit_ridge((X - X.mean(axis=0)) / sizes, change - change.mean())[0] / sizes
        weights = np.append(1 + found[0] - found[1 : len(lags)].sum(), found[1 : len(lags)])
        return cls(
            lags,
            weights,
            change.mean() - X.mean(axis=0) @ found,
            delays,
            columns,
            found[len(lags) :] * z.std(),
        )

    def paths(
        self,
        z: np.ndarray,
        origins: np.ndarray,
        horizon: int,
        x: np.ndarray | None = None,
        future: np.ndarray | None = None,
    ) -> np.ndarray:
        """`x` is known up to each origin, and `future` continues it: (origins, horizon, covariates)."""
        reach = self.lags[-1]
        course = np.empty((reach + horizon, len(origins)))
        course[:reach], course[reach:] = (
            z[(origins + np.arange(1 - reach, 1)[:, None]).clip(0)],
            self.constant,
        )
        if x is not None and future is not None:
            for delay, column, effect in zip(self.delays, self.columns, self.effects, strict=True):
                known = x[(origins + np.arange(1 - delay, 1)[:horizon, None]).clip(0), column]
                course[reach:] += effect * np.vstack([known, future[:, :, column].T])[:horizon]
        # An unstable fit must not run away.
        room = (np.ptp(z) + abs(self.constant)) * (1 + 3 * horizon / len(z))
        low, high = z.min() - room, z.max() + room
        for row in range(reach, reach + horizon):
            course[row] = (course[row] + self.weights @ course[row - self.lags]).clip(low, high)
        return course[reach:].T


def _delays(
    X: np.ndarray, change: np.ndarray, x: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each covariate now and just before, and around the delay that best explains what the past cannot."""
    pairs = set()
    if x.shape[1]:
        centred = X - X.mean(axis=0)
        rest = np.zeros(len(x))
        rest[rows] = change - change.mean() - centred @ fit_ridge(centred, change - change.mean())[0]
    for column, values in enumerate(x.T):
        news = np.diff(values, prepend=values[0])
        spectrum = np.fft.rfft(rest, 2 * len(x)) * np.fft.rfft(news, 2 * len(x)).conj()
        strength = np.abs(np.fft.irfft(spectrum)[: min(LONGEST_DELAY, len(x) // 4) + 1])
        clear = strength.max() > 4 * np.linalg.norm(rest) * news.std()
        best = int(strength.argmax())
        near = range(max(best - 1, 0), best + 3) if clear else ()
        pairs |= {(delay, column) for delay in (0, 1, 2, *near)}
    delays, columns = np.array(sorted(pairs), dtype=int).reshape(-1, 2).T
    return delays, columns
