"""The check for changes that are too fast, which also works where a channel has no usual level.

`residuals` is the channel without its seasons and its trend line, with NaN for missing readings.
"""

import numpy as np

from timesurl.methods.detection.limits import limit
from timesurl.tasks.state import stored

RAMPS = (4, 16, 64, 256)  # the numbers of steps over which a gradual change is measured


@stored
class Jumps:
    """How much a healthy channel changes over each number of steps."""

    lags: np.ndarray
    limits: np.ndarray
    wanders: bool  # whether its level is a random walk

    @classmethod
    def fit(cls, residuals: np.ndarray, floor: float, inflation: float, wanders: bool) -> "Jumps":
        """No limit is below `floor`, and each is widened by the factor `inflation`."""
        changes = np.diff(residuals[~np.isnan(residuals)])
        one_step = inflation * (1 + 9 / len(changes)) * max(limit(changes), floor)
        n_doublings = max(int(np.log2(len(residuals) / 4)), 0)
        lags = 2 ** np.arange(n_doublings + 1)
        # A quartile is not moved by a fault, as the tails at long lags would be.
        usual = np.array([_upper_quartile(residuals[lag:] - residuals[:-lag]) for lag in lags])
        growth = np.minimum(usual / max(_upper_quartile(changes), 1e-100), lags).clip(min=1)
        return cls(lags, one_step * np.maximum.accumulate(growth), wanders)

    def limit(self, steps: np.ndarray) -> np.ndarray:
        """On a change over so many steps. Beyond the longest lag, a wandering level's grows as a root."""
        measured = np.interp(steps, self.lags, self.limits)
        if not self.wanders:
            return measured
        return measured * np.maximum(steps / self.lags[-1], 1) ** 0.5

    def scores(self, residuals: np.ndarray, faulty: np.ndarray, threshold: float) -> np.ndarray:
        """A jump is flagged until the channel is back, or could have moved so far by itself.

        The jump back from a reading that is `faulty` is none, and nor is one that undoes the jump before.
        """
        steps = np.flatnonzero(~np.isnan(residuals))
        scores = np.zeros(len(residuals))
        if len(steps) < 2:
            return scores
        values = residuals[steps]
        bases = _bases(values)
        found = np.abs(values - bases) / self.limit(np.diff(steps, prepend=steps[0]))
        found[1:][faulty[steps[:-1]]] = 0
        if not self.wanders:  # a jump towards the usual level is a recovery
            found[1:][(np.abs(values) <= np.abs(bases))[1:]] = 0
        self._hold_jumps(found, values, bases, steps, threshold)
        scores[steps] = found
        return scores

    def ramp_scores(self, residuals: np.ndarray, pace: float, threshold: float) -> np.ndarray:
        """Of drifts well beyond the `pace` at which a level wanders.

        The second round measures only from readings that the first found sound.
        """
        if not self.wanders:
            return np.zeros(len(residuals))
        known = ~np.isnan(residuals)
        first_round = self._ramps_from(known, residuals, pace)
        return self._ramps_from(known & (first_round <= threshold), residuals, pace)

    def _hold_jumps(
        self, scores: np.ndarray, values: np.ndarray, bases: np.ndarray, steps: np.ndarray, threshold: float
    ) -> None:
        """Raise the `scores` of the readings that stay where a jump took them, and lower that of its end."""
        resume = 0  # the first reading after the latest jump's alarms
        open_jump = 0.0  # that jump's size, if the channel has not come back from it
        for first in np.flatnonzero(scores > threshold):
            if first < resume or scores[first] <= threshold:
                continue
            jump = values[first] - bases[first]
            if abs(jump + open_jump) < abs(jump) / 3:
                scores[first], open_jump = 0, 0.0
                continue
            held = self._held(values[first:] - bases[first], steps[first:] - steps[first - 1], threshold)
            resume, open_jump = first + 1 + len(held), jump
            scores[first + 1 : resume] = held
            if resume == len(steps):
                return
            is_back = abs(values[resume] - bases[first]) < abs(values[resume] - bases[resume])
            if is_back:
                scores[resume], open_jump = min(scores[resume], threshold / 2), 0.0

    def _held(self, away: np.ndarray, since: np.ndarray, threshold: float) -> np.ndarray:
        """The scores after a jump of `away[0]`. Two thirds of the limit hold it, against flickering."""
        reach = 16  # most jumps end soon, so the search widens only while this one lasts
        while True:
            distance = away[1:reach] * np.sign(away[0])
            still_away = distance > abs(away[0]) / 3
            held = np.where(still_away, 1.5 * distance / self.limit(since[1:reach]), 0)
            ended = np.flatnonzero(held <= threshold)
            if len(ended):
                return held[: ended[0]]
            if reach >= len(away):
                return held
            reach *= 4

    def _ramps_from(self, sound: np.ndarray, residuals: np.ndarray, pace: float) -> np.ndarray:
        """Each reading's largest change from a `sound` one, at least each of `RAMPS` earlier."""
        steps = np.arange(len(residuals))
        latest_sound = np.maximum.accumulate(np.where(sound, steps, -1))
        scores = np.zeros(len(residuals))
        for lag in RAMPS:
            if lag > self.lags[-1] or lag >= len(residuals):
                break
            base = latest_sound[:-lag]
            apart = steps[lag:] - base
            change = np.where(base >= 0, np.abs(residuals[lag:] - residuals[base]), 0)
            scores[lag:] = np.fmax(scores[lag:], change / (self.limit(apart) + pace * apart))
        return scores


def _bases(values: np.ndarray) -> np.ndarray:
    """What each reading is compared with: the one before, or the median of the last three if that is nearer.

    The reading before may itself be a little odd.
    """
    earlier = [values[(np.arange(len(values)) - lag).clip(min=0)] for lag in (1, 2, 3)]
    previous, usual = earlier[0], np.median(earlier, axis=0)
    return np.where(np.abs(values - usual) < np.abs(values - previous), usual, previous)


def _upper_quartile(changes: np.ndarray) -> float:
    sizes = np.abs(changes[~np.isnan(changes)])
    return float(np.quantile(sizes, 0.75)) if len(sizes) else 0.0
