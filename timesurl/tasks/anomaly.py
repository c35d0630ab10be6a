"""Streaming anomaly detection (Table 4): learn from each series' first half, alarm on the second."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import average_precision_score

from timesurl.data.sets import AnomalySet, MonitoredSeries
from timesurl.errors import Unsupported
from timesurl.tasks.alarms import adjusted_counts, f1_scores, plain_counts, thin_alarms
from timesurl.tasks.causal import causal_chunks
from timesurl.tasks.interfaces import Detector, Outcome, StepEncoder, checked, excerpt
from timesurl.tasks.views import monitored_view

TRAILING = 21
DEVIATIONS = 4
VUS_BUFFER = 20


@dataclass(frozen=True)
class Detection:
    """The verdicts on one series' test part."""

    span: slice
    scores: np.ndarray
    threshold: float
    alarms: np.ndarray


def is_direct(method: Any) -> bool:
    # Every scikit-learn classifier and regressor has a `score` too, of another meaning.
    scores_points = isinstance(method, Detector) and not hasattr(method, "predict")
    if not (scores_points or isinstance(method, StepEncoder)):
        raise Unsupported("anomaly detection needs `score`, or an encoder with `encode`")
    return scores_points


def encoder_scores(encoder: Any, values: np.ndarray) -> np.ndarray:
    """How far each point moves its own vector, as the relative excess over the points just before."""
    pairs = zip(
        causal_chunks(encoder, values[:, None]),
        causal_chunks(encoder, values[:, None], mask_last=True),
        strict=True,
    )
    distance = np.concatenate([np.abs(seen - masked).sum(axis=1, dtype=np.float64) for seen, masked in pairs])
    usual = np.convolve(distance[:-1], np.full(TRAILING, 1 / TRAILING), mode="valid")
    return np.concatenate([np.zeros(TRAILING), (distance[TRAILING:] - usual) / np.maximum(usual, 1e-12)])


def detect(method: Any, series: MonitoredSeries, delay: int, validation: bool = False) -> Detection:
    values, split = monitored_view(series, validation)
    if split < 2 * TRAILING:
        raise Unsupported(f"{series.name} has {split} training points, and {2 * TRAILING} are needed")
    if is_direct(method):
        detector = clone(method, safe=False)
        detector.fit(values[:split].copy(), series.labels[:split].copy())

        def score(part: np.ndarray) -> np.ndarray:
            return checked(detector.score(part.copy()), part.shape, "score").astype(np.float64)

        threshold = detector.threshold_ if hasattr(detector, "threshold_") else _limit(score(values[:split]))
        scores = score(values[split:])
    else:
        scores = encoder_scores(method, values)
        threshold, scores = _limit(scores[TRAILING:split]), scores[split:]
    span = slice(split, len(values))
    return Detection(
        span, scores, float(threshold), thin_alarms(scores > threshold, series.ticks[span], delay)
    )


def _limit(training_scores: np.ndarray) -> float:
    return float(training_scores.mean() + DEVIATIONS * training_scores.std())


def pooled_metrics(data: AnomalySet, detections: list[Detection]) -> dict[str, float]:
    # Imported here, so that the other tasks run where aeon is not installed.
    from aeon.benchmarking.metrics.anomaly_detection import range_pr_vus_score

    parts = [
        (found.alarms, series.labels[found.span], series.ticks[found.span])
        for series, found in zip(data.series, detections, strict=True)
    ]
    alarms, labels, _ = (np.concatenate(column) for column in zip(*parts, strict=True))
    if not labels.any():
        raise Unsupported("the scored part of the series has no labelled anomaly")
    scores = np.concatenate([found.scores for found in detections])
    precision, recall, f1 = f1_scores(*np.sum([adjusted_counts(*part, data.delay) for part in parts], axis=0))
    return {
        "f1_adjusted": f1,
        "precision_adjusted": precision,
        "recall_adjusted": recall,
        "f1": f1_scores(*plain_counts(alarms, labels))[2],
        "auc_pr": float(average_precision_score(labels, scores)),
        "vus_pr": float(range_pr_vus_score(labels.astype(int), scores, max_buffer_size=VUS_BUFFER)),
    }


def evaluate(method: Any, data: AnomalySet, seed: int, *, validation: bool = False) -> Outcome:
    detections = [detect(method, series, data.delay, validation) for series in data.series]
    metrics = pooled_metrics(data, detections)
    series, found = next(
        pair for pair in zip(data.series, detections, strict=True) if pair[0].labels[pair[1].span].any()
    )
    values, labels = series.values[found.span], series.labels[found.span]
    first = int(labels.argmax())
    shown = slice(max(first - 150, 0), first + 150)
    example = excerpt(
        values=values[shown], labels=labels[shown], scores=found.scores[shown], alarms=found.alarms[shown]
    )
    return Outcome({"": metrics}, example | {"threshold": found.threshold})
