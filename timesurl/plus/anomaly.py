"""TimesURL+'s anomaly read-out."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from timesurl.plus.features import ridge_features
from timesurl.tasks.causal import CONTEXT, causal_chunks, past_windows
from timesurl.tasks.probes.ridge import fit_ridge

MOST_RIDGE_POINTS = 50_000
LEADS = 16
SPREAD_POWER = 0.7  # below 1, since the network's spread is itself uncertain
FADING, FADED = 0.7, 20  # what is left of a score after one step, and the steps after which nothing is


class ForecastError:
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
            forecasts, spreads = x[:, None] + changes, np.ones_like(changes)
        surprise = np.zeros(len(x))
        for lead in range(1, self.leads_ + 1):
            errors = (
                np.abs(x[lead:] - forecasts[:-lead, lead - 1]) / spreads[:-lead, lead - 1] ** SPREAD_POWER
            )
            usual = errors[: self.train_end_ - lead].mean() + 1e-6
            surprise[lead:] = np.maximum(surprise[lead:], errors / usual)
        scores = surprise.copy()
        for age in range(1, FADED):
            scores[age:] = np.maximum(scores[age:], FADING**age * surprise[:-age])
        return scores

    def _features(self, values: np.ndarray) -> Iterator[np.ndarray]:
        recent, done = past_windows(values, CONTEXT + 1), 0
        for vectors in causal_chunks(self.encoder, values):
            yield ridge_features(recent[done : done + len(vectors)], vectors)[0]
            done += len(vectors)
