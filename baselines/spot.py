"""SPOT and DSPOT: Siffer et al., "Anomaly detection in streams with extreme value theory", KDD 2017.

Both are two-sided. A score is a point's distance from the training median, as a share of the distance to
the current threshold on its side, so every series alarms above 1.
"""

import math
from collections import deque
from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from timesurl.errors import InputError, Unsupported
from timesurl.tasks.state import PlainState

# The ratios shape / scale that a fit may take, in units of 1 / (mean initial excess), 0.7 % apart.
_POSITIVE = np.geomspace(1e-4, 1e5, 3000)
RATIOS = np.concatenate([-_POSITIVE[_POSITIVE < 10][::-1], _POSITIVE])

# Keeps the scores of a constant series finite.
MIN_DISTANCE = 1e-6


class Tail:
    """A generalised Pareto fit to the excesses over `start`, and the `threshold` that it puts at `risk`.

    Given the ratio shape / scale, the likeliest shape is the mean of log(1 + ratio * excess) (Grimshaw's
    reduction). Those sums are kept for a fine grid of ratios, so a refit never rereads the old excesses.
    """

    def __init__(self, x: np.ndarray, level: float, risk: float) -> None:
        self.start = self.threshold = float(np.quantile(x, level))
        self.risk, self.n_excesses, self.total = risk, 0, 0.0
        excesses = x[x > self.start] - self.start
        if len(excesses):  # else the threshold stays at `start`, and no excess ever enters
            self.ratios, self.sums = RATIOS / excesses.mean(), np.zeros_like(RATIOS)
            for excess in excesses:
                self.add(excess)
            self.refit(len(x))

    @classmethod
    def restored(cls, fields: dict[str, Any]) -> Self:
        """From the `vars` of a fitted one."""
        tail = cls.__new__(cls)
        vars(tail).update(fields)
        return tail

    def add(self, excess: float) -> None:
        # A ratio whose distribution ends at or before this excess is ruled out for good.
        first = np.count_nonzero(self.ratios * excess <= -1)
        self.ratios = self.ratios[first:]
        self.sums = self.sums[first:] + np.log1p(self.ratios * excess)
        self.n_excesses += 1
        self.total += excess

    def refit(self, n_seen: int) -> None:
        shapes = self.sums / self.n_excesses
        likelihood = -np.log(shapes / self.ratios) - shapes
        # Only local maxima count, since the likelihood is unbounded towards the lowest ratio.
        inner = likelihood[1:-1]
        peaks = 1 + np.flatnonzero((inner > likelihood[:-2]) & (inner >= likelihood[2:]))
        best = max(peaks, key=likelihood.__getitem__, default=None)
        mean = self.total / self.n_excesses
        rarity = max(0.0, math.log(self.n_excesses / (self.risk * n_seen)))
        if best is None or likelihood[best] < -math.log(mean):  # the exponential tail, of shape 0
            self.threshold = self.start + mean * rarity
        else:
            self.threshold = self.start + math.expm1(shapes[best] * rarity) / float(self.ratios[best])


class SPOT(PlainState, BaseEstimator):
    """`risk` is the probability, on each side, that a normal point alarms.

    Its default has the best adjusted F1 on KPI-7's validation span, for both detectors: see `spot-risk.yaml`.
    """

    depth = 0  # no drift is removed

    def __init__(self, risk: float = 0.01, level: float = 0.98) -> None:
        self.risk = risk
        self.level = level

    def fit(self, x: np.ndarray, y: Any = None) -> Self:
        if not (0.5 <= self.level < 1 and 0 < self.risk < 1 - self.level):
            raise InputError(
                f"need 0.5 <= level < 1 and 0 < risk < 1 - level, got level {self.level}, risk {self.risk}"
            )
        x = np.asarray(x, dtype=float)
        x = x[~np.isnan(x)]
        if len(x) <= self.depth:
            raise Unsupported(f"calibration needs more than {self.depth} observed points, got {len(x)}")
        self.recent_ = x[len(x) - self.depth :].tolist()
        if self.depth:
            x = x[self.depth :] - np.convolve(x[:-1], np.ones(self.depth), "valid") / self.depth
        self.median_, self.n_seen_ = float(np.median(x)), len(x)
        self.tails_ = [Tail(sign * (x - self.median_), self.level, self.risk) for sign in (1, -1)]
        self.threshold_ = 1.0
        return self

    def score(self, x: np.ndarray) -> np.ndarray:
        """Run the stream on from the end of the training span. A missing point scores 0."""
        check_is_fitted(self)
        upper, lower = deepcopy(self.tails_)
        recent, n_seen = deque(self.recent_, self.depth), self.n_seen_
        scores = np.zeros(len(x))
        for step, value in enumerate(np.asarray(x, dtype=float).tolist()):
            if math.isnan(value):
                continue
            deviation = value - (sum(recent) / self.depth if self.depth else 0) - self.median_
            tail, distance = upper if deviation > 0 else lower, abs(deviation)
            scores[step] = score = distance / max(tail.threshold, MIN_DISTANCE)
            if score > 1:  # an alarm enters neither the fit nor the moving average
                continue
            n_seen += 1
            recent.append(value)
            if tail.n_excesses and distance > tail.start:
                tail.add(distance - tail.start)
                tail.refit(n_seen)
        return scores

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"tails_": [vars(tail) for tail in self.tails_]}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state | {"tails_": [Tail.restored(fields) for fields in state["tails_"]]})


class DSPOT(SPOT):
    """SPOT on each point's difference from the mean of the last `depth` normal points."""

    def __init__(self, risk: float = 0.01, level: float = 0.98, depth: int = 10) -> None:
        super().__init__(risk, level)
        self.depth = depth
