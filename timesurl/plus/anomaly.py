"""TimesURL+'s anomaly read-out."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from timesurl.plus.features import ridge_features
from timesurl.tasks.alarms import DEVIATIONS
from timesurl.tasks.causal import CONTEXT, causal_chunks, past_windows
from timesurl.tasks.probes.ridge import fit_ridge
from timesurl.tasks.state import PlainState

MOST_RIDGE_POINTS = 50_000
TRAILING, ERROR_FLOOR = 21, 0.1  # the floor is a share of the mean training error
LEADS = 16
AGREEING = 3  # forecasts that must miss a point, since those made from a spike miss sound ones
SPREAD_POWER = 0.7  # below 1, since the network's spread is itself uncertain
FADING, FADED = 0.85, 20  # what is left of a score after one step, and the steps after which nothing is


class ForecastError(PlainState):
    """How far each point is from the forecasts of it that were made 1 to 16 steps earlier.

    A fault soon misleads the latest forecast, but still stands out from the earlier ones. They are the
    encoder's own if it has learnt to make them, and otherwise a ridge's.
    """

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder

    def fit(self, x: np.ndarray) -> Self:
        self.train_end_, self.leads_, self.ridge_ = len(x), min(LEADS, len(x) // 6), None
        if not self.encoder.has_learnt("next-steps"):
            known = x[-MOST_RIDGE_POINTS:, None]
            features = np.concatenate(list(self._features(known)))
            self.ridge_ = fit_ridge(features, known, 2 * len(known) // 3, self.leads_, anchors=known)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        if self.ridge_ is None:
            forecasts, spreads = (one[0, ..., 0] for one in self.encoder.look_ahead(x[None], self.leads_))
        else:
            changes = np.concatenate([self.ridge_(rows)[..., 0] for rows in self._features(x[:, None])])
            forecasts = x[:, None] + changes
            spreads = self._recent_errors(x, forecasts[:, 0])[:, None].repeat(self.leads_, axis=1)
        errors = np.zeros((len(x), self.leads_), np.float32)
        for lead, column in enumerate(errors.T, 1):
            column[lead:] = np.abs(x[lead:] - forecasts[:-lead, lead - 1])
            column[lead:] /= spreads[:-lead, lead - 1] ** SPREAD_POWER
            column /= column[lead : self.train_end_].mean() + 1e-6
        scores = np.sort(errors, axis=1)[:, -AGREEING].astype(float)
        # Faults last, so a score fades slowly. What is left of it is too little for an alarm.
        early = scores[: self.train_end_]
        remembered = scores.clip(max=early.mean() + DEVIATIONS * early.std())
        for age in range(1, FADED):
            scores[age:] = np.maximum(scores[age:], FADING**age * remembered[:-age])
        return scores

    def _recent_errors(self, x: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
        """A ridge says nothing of how sure it is, so its latest errors stand for that."""
        errors = np.abs(x - np.append(x[0], forecasts[:-1]))
        recent = np.convolve(errors, np.full(TRAILING, 1 / TRAILING))[: len(x)]
        return recent + ERROR_FLOOR * errors[: self.train_end_].mean() + 1e-6

    def _features(self, values: np.ndarray) -> Iterator[np.ndarray]:
        recent, done = past_windows(values, CONTEXT + 1), 0
        for vectors in causal_chunks(self.encoder, values):
            yield ridge_features(recent[done : done + len(vectors)], vectors)[0]
            done += len(vectors)
