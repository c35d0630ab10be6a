"""Applying any detection method to channels in their own units, as the benchmark's protocol would."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from timesurl.errors import Unsupported
from timesurl.methods.detection.healthy import first_half
from timesurl.methods.detection.readout import ReadoutDetector
from timesurl.methods.fitted import FitCall, FittedMethod, Pretrained
from timesurl.methods.series.arrays import spread
from timesurl.methods.spec import MethodSpec
from timesurl.methods.suitability import is_direct
from timesurl.model.arrays import as_series
from timesurl.tasks import anomaly
from timesurl.tasks.alarms import default_threshold
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored
from timesurl.tasks.stationarity import differences_needed

TASK = "anomaly"


@stored
class Differencing:
    """What a method is shown unless it wants its own units: the readings, stationary and standardised."""

    order: int
    mean: float
    scale: float

    @classmethod
    def fit(cls, known: np.ndarray) -> Self:
        order = differences_needed(known)
        changes = _differenced(known, order)
        return cls(order, changes.mean(), spread(changes))

    def __call__(self, known: np.ndarray) -> np.ndarray:
        return ((_differenced(known, self.order) - self.mean) / self.scale).astype(np.float32)


def _differenced(known: np.ndarray, order: int) -> np.ndarray:
    """The first differences, which need readings from before the series, are 0."""
    return np.pad(np.diff(known, order), (min(order, len(known)), 0))


@stored
class ChannelDetector:
    """A method that is fitted to one channel. Its scores are scaled so that its own threshold is 1."""

    fitted: FittedMethod | ReadoutDetector
    differencing: Differencing | None
    threshold: float | None  # the method's; None for one that is fitted again after loading
    n_learnt: int  # the rows that it learnt from
    chosen: str
    scores: dict[str, float]  # of the methods that it chose among

    def __call__(self, y: np.ndarray, clock: Clock, threshold: float) -> np.ndarray:
        """A score for each row, and NaN where the reading is missing. Alarms begin above `threshold`."""
        known, scores = ~np.isnan(y), np.full(len(y), np.nan)
        if not known.any():
            return scores
        if self.differencing is None:
            found = anomaly.direct_scores(self._method, y, clock=clock, threshold=threshold * self._threshold)
        else:
            found = anomaly.direct_scores(self._method, self.differencing(y[known]))
        scores[known] = 1 + (found - self._threshold) / (abs(self._threshold) or 1)
        return scores

    @property
    def _method(self) -> Any:
        return self.fitted.method if isinstance(self.fitted, FittedMethod) else self.fitted

    @cached_property
    def _threshold(self) -> float:
        if self.threshold is not None:
            return self.threshold
        assert isinstance(self.fitted, FittedMethod) and self.fitted.call is not None
        return _threshold_of(self.fitted.method, self.fitted.call)


def fit_detectors(
    spec: MethodSpec, series: Sequence[np.ndarray], clocks: Sequence[Clock], healthy: bool
) -> list[ChannelDetector]:
    """One for each channel. Unless the series are known to be `healthy`, their first halves count as that."""
    method = spec.create(TASK)
    if not (healthy or getattr(method, "finds_healthy_period", False)):
        series = [y[: first_half(y)] for y in series]
        clocks = [clock[: len(y)] for y, clock in zip(series, clocks, strict=True)]
    if not is_direct(spec, method, TASK):
        return _fit_readouts(spec, method, series)
    if hasattr(method, "fit_together"):
        return _fit_together(spec, series, clocks, healthy)
    own_units = getattr(method, "wants_own_units", False)
    return [_fit_alone(spec, y, clock, own_units) for y, clock in zip(series, clocks, strict=True)]


def unlabelled_call(x: np.ndarray, **offered: Any) -> FitCall:
    """A file has no labels to learn from. A method that alarms at their rate gets the rate of one reading."""
    return FitCall([x, np.arange(len(x)) == 0], {}, offered)


def _fit_together(
    spec: MethodSpec, series: Sequence[np.ndarray], clocks: Sequence[Clock], healthy: bool
) -> list[ChannelDetector]:
    """The control charts, which share an encoder."""
    defaults = {"healthy": healthy}
    charts = [spec.create(TASK, **defaults) for _ in series]
    charts[0].fit_together(charts, series, clocks)
    return [
        ChannelDetector(
            FittedMethod(spec, TASK, defaults, chart.get_state()),
            None,
            chart.threshold_,
            chart.n_learnt_,
            chart.chosen_,
            chart.scores_,
        )
        for chart in charts
    ]


def _fit_alone(spec: MethodSpec, y: np.ndarray, clock: Clock, own_units: bool) -> ChannelDetector:
    if own_units:
        differencing, call = None, unlabelled_call(y, clock=clock)
    else:
        differencing = Differencing.fit(_known(y))
        call = unlabelled_call(differencing(_known(y)))
    fitted = FittedMethod.fit(spec, TASK, call)
    threshold = _threshold_of(fitted.method, call) if fitted.call is None else None
    return ChannelDetector(fitted, differencing, threshold, len(y), spec.name, {})


def _fit_readouts(spec: MethodSpec, encoder: Any, series: Sequence[np.ndarray]) -> list[ChannelDetector]:
    """As in a suite, one encoder is pretrained on all the series."""
    differencings = [Differencing.fit(_known(y)) for y in series]
    shown = [differencing(_known(y)) for differencing, y in zip(differencings, series, strict=True)]
    if (fewest := min(map(len, shown))) < anomaly.FEWEST_TRAINING_POINTS:
        raise Unsupported(f"{spec.name} needs {anomaly.FEWEST_TRAINING_POINTS} healthy values, not {fewest}")
    encoder.fit(as_series(shown).astype(np.float32))
    pretrained, detectors = Pretrained.of(spec, encoder), []
    for y, x, differencing in zip(series, shown, differencings, strict=True):
        readout = ReadoutDetector.fit(pretrained, x)
        detectors.append(ChannelDetector(readout, differencing, readout.threshold, len(y), spec.name, {}))
    return detectors


def _threshold_of(method: Any, call: FitCall) -> float:
    """The method's own, or else the protocol's, which follows from its scores on the training values."""
    if (own := getattr(method, "threshold_", None)) is not None:
        return float(own)
    return default_threshold(anomaly.direct_scores(method, call.args[0], **call.offered))


def _known(y: np.ndarray) -> np.ndarray:
    return y[~np.isnan(y)]
