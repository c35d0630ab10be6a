"""Streaming anomaly detection (Table 4): learn from each series' first half, alarm on the second."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from timesurl.data.sets import AnomalySet, MonitoredSeries
from timesurl.errors import Unsupported
from timesurl.numba_cache import use_own_numba_cache
from timesurl.tasks.alarms import adjusted_counts, default_threshold, f1_scores, plain_counts, thin_alarms
from timesurl.tasks.calling import call_with
from timesurl.tasks.clock import Clock
from timesurl.tasks.interfaces import DetectionMethod, Outcome, StepEncoder, checked, choose_readout, excerpt
from timesurl.tasks.probes.masking import MaskingProbe
from timesurl.tasks.views import monitored_view

WARM_UP = 21  # the first points have too little before them to be judged
FEWEST_TRAINING_POINTS = 2 * WARM_UP
VUS_BUFFER = 20


@dataclass(frozen=True)
class Detection:
    """The verdicts on one series' test part."""

    span: slice
    scores: np.ndarray
    threshold: float
    alarms: np.ndarray
    training_scores: np.ndarray  # of the points before `span`; NaN where the method gives none


def is_direct(method: Any) -> bool:
    # Every scikit-learn classifier and regressor has a `score` too, of another meaning.
    scores_points = isinstance(method, DetectionMethod) and not hasattr(method, "predict")
    if not (scores_points or isinstance(method, StepEncoder)):
        raise Unsupported("anomaly detection needs `score`, or an encoder with `encode`")
    return scores_points


def new_readout(encoder: Any) -> Any:
    return choose_readout(encoder, "anomaly_readout", MaskingProbe(encoder))


def readout_scores(readout: Any, values: np.ndarray) -> np.ndarray:
    """`values` begin with the training span."""
    scores = checked(readout.predict(values.copy()), values.shape, "anomaly_readout().predict")
    return np.concatenate([np.full(WARM_UP, np.nan), scores[WARM_UP:]])


def encoder_scores(encoder: Any, values: np.ndarray, split: int) -> np.ndarray:
    readout = new_readout(encoder)
    readout.fit(values[:split].copy())
    return readout_scores(readout, values)


def direct_scores(detector: Any, x: np.ndarray, **offered: Any) -> np.ndarray:
    """Of the readings in `x`. What the detector says of the missing ones is left out."""
    scores = np.asarray(call_with(detector.score, x.copy(), params={}, **offered))
    known = ~np.isnan(x)
    if scores.shape == x.shape:
        scores = scores[known]
    return checked(scores, (int(known.sum()),), "score").astype(np.float64)


def detect(method: Any, series: MonitoredSeries, delay: int, validation: bool = False) -> Detection:
    values, split = monitored_view(series, validation)
    if split < FEWEST_TRAINING_POINTS:
        raise Unsupported(f"{series.name} has {split} training points, and needs {FEWEST_TRAINING_POINTS}")
    if is_direct(method):
        early, scores, threshold = _run_detector(method, series, values, split)
    else:
        early, scores = np.split(encoder_scores(method, values, split), [split])
        threshold = None
    if threshold is None:
        threshold = default_threshold(early)
    span = slice(split, len(values))
    alarms = thin_alarms(scores > threshold, series.ticks[span], delay)
    return Detection(span, scores, float(threshold), alarms, early)


def _run_detector(
    method: Any, series: MonitoredSeries, values: np.ndarray, split: int
) -> tuple[np.ndarray, np.ndarray, float | None]:
    """Its scores before `split` and from there on, and its threshold. With a threshold, the first are NaN."""
    from sklearn.base import clone

    labels, cut = series.labels[: len(values)], split
    if getattr(method, "wants_own_units", False):
        rows = series.ticks[: len(values)] - series.ticks[0]
        values, labels, cut = np.full(rows[-1] + 1, np.nan), np.zeros(rows[-1] + 1, bool), rows[split - 1] + 1
        values[rows], labels[rows] = series.values[: len(rows)], series.labels[: len(rows)]
    clock = Clock(0, [])  # these data sets have no dates
    detector = clone(method, safe=False)
    call_with(detector.fit, values[:cut].copy(), labels[:cut].copy(), params={}, clock=clock)
    threshold = getattr(detector, "threshold_", None)
    early = np.full(split, np.nan)
    if threshold is None:
        early = direct_scores(detector, values[:cut], clock=clock)
    return early, direct_scores(detector, values[cut:], clock=clock[cut:]), threshold


def pooled_metrics(
    parts: Sequence[tuple[np.ndarray, ...]], scores: np.ndarray, delay: int
) -> dict[str, float]:
    """Each part is a series' alarms, labels and ticks; `scores` are those of all the parts in turn."""
    use_own_numba_cache()  # before aeon is imported
    # Imported here, so that a detector is applied to a file without waiting for them.
    from aeon.benchmarking.metrics.anomaly_detection import range_pr_vus_score
    from sklearn.metrics import average_precision_score

    alarms, labels, _ = (np.concatenate(column) for column in zip(*parts, strict=True))
    if not labels.any():
        raise Unsupported("the scored part of the series has no labelled anomaly")
    counts = [adjusted_counts(alarms, labels, ticks, delay) for alarms, labels, ticks in parts]
    precision, recall, f1 = f1_scores(*np.sum(counts, axis=0))
    return {
        "f1_adjusted": f1,
        "precision_adjusted": precision,
        "recall_adjusted": recall,
        "f1": f1_scores(*plain_counts(alarms, labels))[2],
        "auc_pr": float(average_precision_score(labels, scores)),
        "vus_pr": float(range_pr_vus_score(labels.astype(int), scores, max_buffer_size=VUS_BUFFER)),
    }


def evaluate(method: Any, data: AnomalySet, seed: int, *, validation: bool = False) -> Outcome:
    pairs = [(series, detect(method, series, data.delay, validation)) for series in data.series]
    parts = [(found.alarms, series.labels[found.span], series.ticks[found.span]) for series, found in pairs]
    metrics = pooled_metrics(parts, np.concatenate([found.scores for _, found in pairs]), data.delay)
    series, found = next((series, found) for series, found in pairs if series.labels[found.span].any())
    values, labels = series.values[found.span], series.labels[found.span]
    first = int(labels.argmax())
    shown = slice(max(first - 150, 0), first + 150)
    example = excerpt(
        values=values[shown], labels=labels[shown], scores=found.scores[shown], alarms=found.alarms[shown]
    )
    return Outcome({"": metrics}, example | {"threshold": found.threshold})
