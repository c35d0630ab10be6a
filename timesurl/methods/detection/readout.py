"""An encoder as a detector: with its own read-out for anomalies, or else with the protocol's probe."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from timesurl.methods.fitted import Pretrained
from timesurl.tasks import anomaly
from timesurl.tasks.alarms import default_threshold
from timesurl.tasks.probes import ridge  # noqa: F401  a read-out's state may hold its stored class
from timesurl.tasks.state import stored


@stored
class ReadoutDetector:
    pretrained: Pretrained
    training: np.ndarray  # a read-out is given the training span before the points that it scores
    state: dict[str, Any] | None  # the read-out's; a user's own without one is fitted again after loading
    threshold: float

    @classmethod
    def fit(cls, pretrained: Pretrained, x: np.ndarray) -> Self:
        readout = anomaly.new_readout(pretrained.encoder)
        readout.fit(x.copy())
        state = readout.get_state() if hasattr(readout, "get_state") else None
        detector = cls(pretrained, x, state, default_threshold(anomaly.readout_scores(readout, x)))
        detector.readout = readout
        return detector

    @cached_property
    def readout(self) -> Any:
        readout = anomaly.new_readout(self.pretrained.encoder)
        if self.state is None:
            readout.fit(self.training.copy())
        else:
            readout.set_state(self.state)
        return readout

    def score(self, x: np.ndarray) -> np.ndarray:
        """The first points get no score: what came just before them is not the training span's end."""
        values = np.concatenate([self.training, x])
        scores = anomaly.readout_scores(self.readout, values)[len(self.training) :]
        scores[: anomaly.WARM_UP] = 0
        return scores
