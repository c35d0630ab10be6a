"""The method `auto` in anomaly detection."""

import numpy as np

from timesurl.methods.detection import spikes
from timesurl.methods.detection.chart import EncoderChart
from timesurl.methods.series.vectors import FEWEST_VALUES


class AutoDetector(EncoderChart):
    """The control chart that best predicts the healthy readings one step ahead.

    The encoder is tried only on a channel that is long enough to repay its pretraining.
    """

    def _choice(self, found: dict[str, spikes.Candidate]) -> str:
        return spikes.best(found)

    def _tries_encoder(self, y: np.ndarray) -> bool:
        known = y[~np.isnan(y)]
        return len(known) >= FEWEST_VALUES and bool(known.min() < known.max())
