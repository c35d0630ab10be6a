"""A detector of the benchmark, such as `sr`, on a user's channel."""

from functools import cached_property
from typing import Any

import numpy as np

from timesurl.apply.detection.normal import Readings
from timesurl.methods.series.arrays import spread
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.state import stored


@stored
class BorrowedDetector:
    """It cannot be saved, so it is fitted again from `values` after loading."""

    recipe: MethodSpec
    values: np.ndarray
    chosen: str
    scores: dict[str, float]

    @cached_property
    def fitted(self) -> tuple[Any, int, float]:
        from timesurl.tasks.anomaly import DEVIATIONS
        from timesurl.tasks.stationarity import differences_needed

        detector, order = self.recipe.create("anomaly"), differences_needed(self.values)
        x = self._standardised(self.values, order)
        # No labels are given, so a detector that alarms at their rate gets the rate of a single reading.
        detector.fit(x.copy(), np.arange(len(x)) == 0)
        if (threshold := getattr(detector, "threshold_", None)) is None:
            threshold = np.mean(scores := detector.score(x)) + DEVIATIONS * np.std(scores)
        return detector, order, float(threshold)

    def __call__(self, readings: Readings, vectors: None = None, threshold: float = 1.0) -> np.ndarray:
        from timesurl.tasks.interfaces import checked

        (detector, order, own), known = self.fitted, ~np.isnan(readings.y)
        scores = np.full(len(known), np.nan)
        if known.any():
            found = checked(
                detector.score(self._standardised(readings.y[known], order)), (known.sum(),), "score"
            )
            scores[known] = 1 + (found - own) / (abs(own) or 1)
        return scores

    def _standardised(self, y: np.ndarray, order: int) -> np.ndarray:
        y, known = (np.pad(np.diff(one, order), (min(order, len(one)), 0)) for one in (y, self.values))
        return ((y - known.mean()) / spread(known)).astype(np.float32)
