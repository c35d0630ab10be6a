"""Control charts: detectors that learn a limit for each of several measures of a healthy channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from timesurl.errors import Unsupported
from timesurl.methods.detection import spikes
from timesurl.methods.detection.healthy import first_half, learn_from_healthy, learn_from_history
from timesurl.methods.detection.normal import Readings
from timesurl.methods.registry import PLUS
from timesurl.methods.series.arrays import spread
from timesurl.methods.series.vectors import StepVectors
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.clock import Clock
from timesurl.tasks.estimator import Estimator

FEWEST_HEALTHY = 20


@dataclass(eq=False)
class Chart(Estimator):
    """Flags spikes, level shifts, drifts and stuck sensors. A score is the largest ratio to a limit.

    `healthy` says that `fit` is given a period without lasting faults. Otherwise it learns from the first
    half, or from everything if the second half then shows no lasting fault.
    """

    healthy: bool = False

    NAME: ClassVar[str] = spikes.CHART
    wants_own_units: ClassVar[bool] = True
    finds_healthy_period: ClassVar[bool] = True

    def fit(self, x: np.ndarray, y: Any = None, clock: Clock | None = None) -> Self:
        self.fit_together([self], [x], [clock or Clock(0, [])])
        return self

    def fit_together(
        self, charts: Sequence[Self], series: Sequence[np.ndarray], clocks: Sequence[Clock]
    ) -> None:
        """Fit copies of this chart to a channel each. Where they use an encoder, they share one."""
        healthy = [chart._learn(x, clock) for chart, x, clock in zip(charts, series, clocks, strict=True)]
        encoder_inputs = {}
        for index, (chart, readings) in enumerate(zip(charts, healthy, strict=True)):
            if self._tries_encoder(readings.y):
                changes = spikes.changes_of(chart.normal_.residuals(readings))
                encoder_inputs[index] = (changes / spread(changes))[-spikes.MOST_ROWS :]
        vectors = self._pretrain(list(encoder_inputs.values())) if encoder_inputs else None
        for index, (chart, readings) in enumerate(zip(charts, healthy, strict=True)):
            chart._choose_check(readings, vectors if index in encoder_inputs else None)

    def score(self, x: np.ndarray, clock: Clock | None = None, threshold: float = 1.0) -> np.ndarray:
        """NaN for a missing reading. A reading above `threshold` is kept from misleading later scores."""
        readings = Readings.of(x, clock or Clock(self.stop_, []))
        scores, sound = self.normal_.judge(readings, threshold)
        if self.check_ is None:
            return scores
        return np.maximum(scores, self.check_.scores(sound, self.normal_.jumps.wanders, threshold))

    def _learn(self, x: np.ndarray, clock: Clock) -> Readings:
        """Learn what is normal, and return the readings that were taken as healthy."""
        readings = Readings.of(x, clock)
        n_rows = len(x) if self.healthy else first_half(readings.y)
        if np.count_nonzero(~np.isnan(readings.y[:n_rows])) < FEWEST_HEALTHY:
            raise Unsupported(f"a control chart needs {FEWEST_HEALTHY} healthy values")
        learn = learn_from_healthy if self.healthy else learn_from_history
        self.normal_, healthy = learn(readings, clock.periods)
        self.n_learnt_ = len(healthy.y)
        self.stop_ = clock.start + len(x)
        self.threshold_ = 1.0
        return healthy

    def _choose_check(self, healthy: Readings, vectors: StepVectors | None) -> None:
        found = spikes.candidates(self.normal_, healthy, vectors)
        self.scores_ = {name: candidate.error for name, candidate in found.items()}
        self.chosen_ = self._choice(found) if found else spikes.CHART
        self.check_ = found[self.chosen_].check if found else None

    def _choice(self, found: dict[str, spikes.Candidate]) -> str:
        return self.NAME

    def _tries_encoder(self, y: np.ndarray) -> bool:
        return False

    def _pretrain(self, channels: list[np.ndarray]) -> StepVectors:
        raise NotImplementedError


class RidgeChart(Chart):
    """Also flags a reading that is far from what a ridge regression on the last eight predicts."""

    NAME = spikes.CHART_RIDGE


@dataclass(eq=False)
class EncoderChart(Chart):
    """That regression also reads the vectors of the `encoder`, which is pretrained on the healthy changes."""

    encoder: str = PLUS
    n_steps: int | None = None
    random_state: int = 0
    device: str = "auto"

    NAME = spikes.CHART_PLUS

    def _tries_encoder(self, y: np.ndarray) -> bool:
        return True

    def _pretrain(self, channels: list[np.ndarray]) -> StepVectors:
        spec = MethodSpec(self.encoder, self.n_steps, self.random_state, self.device)
        return StepVectors.fit(spec, channels, "anomaly")
