"""The paired difference between two methods, with its interval. Only this decides who "beats" whom."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from timesurl.report import stats
from timesurl.report.methods import TIMESURL, is_fixed, role
from timesurl.report.scores import Scores, Unit, count, datasets_of
from timesurl.report.table import Number
from timesurl.tasks.metrics import Metric

Runs = dict[int, float]  # seed -> score


@dataclass(frozen=True)
class Effect:
    """One method's score minus another's."""

    metric: Metric
    units: list[Unit]
    differences: list[float]  # one for each data set or, where there is one set, for each seed
    record: str  # the data sets on which it is better / the same / worse
    capped: bool

    @property
    def number(self) -> Number:
        return Number(fmean(self.differences), digits=self.metric.digits, signed=True, capped=self.capped)

    @property
    def gain(self) -> float:
        """The mean difference, positive where the first method is better."""
        return self.metric.sign * fmean(self.differences)

    @property
    def half(self) -> float | None:
        return stats.half_interval(self.differences)

    @property
    def over(self) -> str:
        return count(len(self.differences), "data set" if len(datasets_of(self.units)) > 1 else "seed")

    @property
    def interval(self) -> str:
        if (half := self.half) is None:
            return "no interval"
        mean, digits = fmean(self.differences), self.metric.digits
        ends = mean - half, mean + half
        while digits < 6 and any(abs(end) > 1e-9 and not round(end, digits) for end in ends):
            digits += 1  # or an interval that excludes zero would seem to touch it
        return "[{}, {}]".format(*(f"{end:+z.{digits}f}" for end in ends))

    @property
    def text(self) -> str:
        interval = self.interval if self.half is not None else f"({self.interval})"
        return f"{self.number.text}{self.number.mark} {interval}"

    def side(self, margin: float = 0.0, among: int = 1) -> int:
        """1 if the whole interval is better than a loss of `margin`, -1 if it is worse, and otherwise 0.

        `among` widens the interval, by Bonferroni's rule, for the worst of that many comparisons.
        """
        half = stats.half_interval(self.differences, stats.ALPHA / among)
        if half is None or abs(self.gain + margin) <= half + 1e-9:
            return 0
        return 1 if self.gain + margin > 0 else -1


def effect(
    scores: Scores,
    one: str,
    other: str,
    planned: Iterable[Unit],
    partner: Callable[[Unit], Unit] = lambda unit: unit,
) -> Effect | None:
    """On those of the planned units that both finished. `partner` gives the other's unit for each."""
    ours, theirs = scores.runs(one), scores.runs(other)
    units = [unit for unit in planned if unit in ours and partner(unit) in theirs]
    if not units:
        return None
    # The horizons or mask ratios of one file are no independent evidence, so they are averaged first.
    by_dataset = defaultdict(list)
    for unit in units:
        by_dataset[unit[0]].append(scores.means(one)[unit] - scores.means(other)[partner(unit)])
    differences = [fmean(gaps) for gaps in by_dataset.values()]
    digits = scores.metric.digits if role(other) == "published" else 9
    record = stats.win_tie_loss([scores.metric.sign * round(gap, digits) for gap in differences])
    if len(differences) == 1:
        pairs = [(ours[unit], theirs[partner(unit)]) for unit in units]
        by_seed = _by_seed(pairs, is_fixed(one), is_fixed(other))
        differences = by_seed if len(by_seed) > 1 else differences
    capped = scores.is_capped(one, units) or scores.is_capped(other, map(partner, units))
    return Effect(scores.metric, units, differences, record, capped)


def _by_seed(pairs: list[tuple[Runs, Runs]], *fixed: bool) -> list[float]:
    """The mean difference for each seed that all the runs have. A fixed score pairs with any seed."""
    varying = [set(runs) for pair in pairs for runs, same in zip(pair, fixed, strict=True) if not same]

    def score(runs: Runs, seed: int) -> float:
        return runs.get(seed, fmean(runs.values()))

    seeds = sorted(set.intersection(*varying)) if varying else []
    return [fmean(score(ours, seed) - score(theirs, seed) for ours, theirs in pairs) for seed in seeds]


def protagonists(scores: Scores) -> list[str]:
    """The methods that a reader wants compared with all the others: their own, or else TimesURL."""
    scored = [method for method in scores.methods if scores.means(method) and role(method) != "published"]
    own = [method for method in scored if role(method) == "own"]
    return own or [method for method in scored if method == TIMESURL] or scored[:1]
