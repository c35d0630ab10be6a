"""The check for changes that are too fast, which also works where a channel has no usual level."""

import numpy as np

from timesurl.apply.detection.limits import limit
from timesurl.tasks.state import stored

RAMPS = (4, 16, 64, 256)  # the numbers of steps over which a gradual change is measured


@stored
class Jumps:
    """How much a healthy channel changes over each number of steps."""

    lags: np.ndarray
    limits: np.ndarray
    wanders: bool

    @classmethod
    def fit(cls, r: np.ndarray, floor: float, doubt: float, wanders: bool) -> "Jumps":
        lags, changes = 2 ** np.arange(max(int(np.log2(len(r) / 4)), 0) + 1), np.diff(r[~np.isnan(r)])
        first = doubt * (1 + 9 / len(changes)) * max(limit(changes), floor)
        # A quartile is not moved by a fault, as the tails at long lags would be.
        sizes = (np.abs(r[lag:] - r[:-lag]) for lag in lags)
        usual = np.array([np.quantile(one[one >= 0], 0.75) if (one >= 0).any() else 0 for one in sizes])
        growth = np.minimum(usual / max(np.quantile(np.abs(changes), 0.75), 1e-100), lags).clip(1)
        return cls(lags, first * np.maximum.accumulate(growth), wanders)

    def limit(self, steps: np.ndarray) -> np.ndarray:
        beyond = np.maximum(steps / self.lags[-1], 1) ** (0.5 * self.wanders)
        return np.interp(steps, self.lags, self.limits) * beyond

    def scores(self, r: np.ndarray, faulty: np.ndarray, threshold: float) -> np.ndarray:
        """A jump is flagged until the channel is back, or could have moved so far by itself.

        The jump back from a reading that is `faulty` is none, and nor is one that undoes the jump before.
        """
        steps, scores = np.flatnonzero(~np.isnan(r)), np.zeros(len(r))
        if len(steps) < 2:
            return scores
        values, earlier = r[steps], [r[steps[(np.arange(len(steps)) - lag).clip(0)]] for lag in (1, 2, 3)]
        # The reading before may itself be a little odd, so the jump must also be one from the last three.
        usual = np.median(earlier, axis=0)
        bases = np.where(np.abs(values - usual) < np.abs(values - earlier[0]), usual, earlier[0])
        own = np.abs(values - bases) / self.limit(np.diff(steps, prepend=steps[0]))
        own[1:] *= ~faulty[steps[:-1]] & (self.wanders | (np.abs(values) > np.abs(bases))[1:])
        resume, unanswered = 0, 0.0
        for first in np.flatnonzero(own > threshold):
            jump = values[first] - bases[first]
            if first < resume or own[first] <= threshold:
                continue
            if abs(jump + unanswered) < abs(jump) / 3:
                own[first], unanswered = 0, 0.0
                continue
            held = self._held(values[first:] - bases[first], steps[first:] - steps[first - 1], threshold)
            resume, unanswered = first + 1 + len(held), jump
            own[first + 1 : resume] = held
            if resume < len(steps) and abs(values[resume] - bases[first]) < abs(
                values[resume] - bases[resume]
            ):
                own[resume], unanswered = min(own[resume], threshold / 2), 0.0  # it has jumped back
        scores[steps] = own
        return scores

    def _held(self, away: np.ndarray, since: np.ndarray, threshold: float) -> np.ndarray:
        """The scores after a jump of `away[0]`. Two thirds of the limit hold it, against flickering."""
        reach = 16
        while True:
            near = away[1:reach] * np.sign(away[0])
            held = 1.5 * near / self.limit(since[1:reach]) * (near > abs(away[0]) / 3)
            if (held <= threshold).any() or reach >= len(away):
                return held[: np.append(held <= threshold, True).argmax()]
            reach *= 4

    def ramp_scores(self, r: np.ndarray, pace: float, threshold: float) -> np.ndarray:
        """Of drifts well beyond the `pace` at which a level wanders.

        The second round measures only from readings that the first found sound.
        """
        steps, scores = np.arange(len(r)), np.zeros(len(r))
        for _ in range(2 * self.wanders):
            sound = np.maximum.accumulate(np.where(~np.isnan(r) & (scores <= threshold), steps, -1))
            scores = np.zeros(len(r))
            for lag in (lag for lag in RAMPS if lag <= self.lags[-1] and lag < len(r)):
                base = sound[:-lag]
                apart = steps[lag:] - base
                found = np.abs(r[lag:] - r[base]) * (base >= 0) / (self.limit(apart) + pace * apart)
                scores[lag:] = np.fmax(scores[lag:], found)
        return scores
