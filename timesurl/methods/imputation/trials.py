"""Learning a channel's rules: gaps of each range of lengths are cut into its known values, and filled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from timesurl.methods.imputation.features import Context
from timesurl.methods.imputation.filler import (
    INTERPOLATION,
    REGRESSION,
    REGRESSION_PLUS,
    SEASONAL,
    ChannelFiller,
    FillingRule,
    adjusted_channels,
    design_matrix,
)
from timesurl.methods.imputation.gaps import LENGTHS, Gaps, gap_kinds, kind_shares, random_gaps
from timesurl.methods.imputation.progress import progress
from timesurl.methods.series.arrays import bridged
from timesurl.methods.series.regression import fit_ridge
from timesurl.methods.series.seasons import fit_seasons
from timesurl.methods.series.vectors import StepVectors
from timesurl.tasks.clock import Clock
from timesurl.tasks.state import stored

RECENT_ROWS = 6000  # the rules are learnt on so many of a channel's last rows
MOST_HELPERS = 6
# A method replaces a simpler one if it saves this share of its error, and leads by so many standard errors.
CLEAR_GAIN, STANDARD_ERRORS = 0.02, 1.5
SPANS = 16  # errors in one gap go together, so a standard error is taken over this many spans of time
GAIN_PER_GAP_SHARE = 3  # where only a few gaps fit into a channel, one lucky gap can make a small gain


@stored
class FillingScores:
    """How the methods did on one channel, on gaps like its own, and which of them it uses."""

    errors: dict[str, float]  # mean absolute errors, in the channel's units
    chosen: str


class Trial(NamedTuple):
    """One method on one kind of gap."""

    rule: FillingRule
    errors: np.ndarray  # the `span_means` of its absolute errors, on the standardised scale
    least_gain: float  # the share of a simpler method's error that it must save to replace that one


@dataclass(frozen=True)
class ChannelTrials:
    """Every method on every kind of gap of one channel."""

    described: ChannelFiller  # without rules
    by_kind: list[dict[str, Trial]]  # each lists the simpler methods first
    shares: np.ndarray  # of the kinds, among the channel's own missing cells

    def filler(self, method: str | None) -> ChannelFiller:
        """One that always uses this method; or, for None, the best one for each kind of gap."""
        rules = [trials[method or _best(trials)].rule for trials in self.by_kind]
        return replace(self.described, rules=rules)

    def scores(self, method: str | None) -> FillingScores:
        """Each method's error, and the methods that `filler(method)` uses, with the commonest first."""
        if not self.by_kind:
            return FillingScores({}, INTERPOLATION)
        errors = {}
        for name in self.by_kind[0]:
            of_kinds = [trials[name].errors.mean() for trials in self.by_kind]
            errors[name] = float(self.described.scaling.scale * self.shares @ of_kinds)
        rules = self.filler(method).rules
        used = [rules[kind].method for kind in np.argsort(-self.shares, kind="stable") if self.shares[kind]]
        return FillingScores(errors, " and ".join(dict.fromkeys(used)))


def describe_channels(values: np.ndarray, clock: Clock) -> tuple[list[ChannelFiller], np.ndarray]:
    """A filler without rules for each channel of (time, channels), and the `adjusted_channels`."""
    fillers = [ChannelFiller.describing(y, clock) for y in progress(values.T, "finding seasons")]
    adjusted = adjusted_channels(fillers, values[None], clock.positions(len(values))[None])
    for filler, helpers in zip(fillers, _helpers(adjusted[:, 0, -RECENT_ROWS:]), strict=True):
        filler.helpers = helpers
    return fillers, adjusted


def try_methods(
    values: np.ndarray, clock: Clock, seed: int, vectors: StepVectors | None = None
) -> list[ChannelTrials]:
    """The trials of each channel of (time, channels). `gap-regression-plus` takes part if given `vectors`."""
    fillers, adjusted = describe_channels(values, clock)
    positions, found = clock.positions(len(values))[None], []
    for channel, filler in enumerate(progress(fillers, "trying methods")):
        context = Context(values[None, :, channel], positions, adjusted[filler.helpers], vectors)
        by_kind = _try_kinds(filler, context, np.random.default_rng(seed))
        shares = np.empty(0)
        if by_kind:
            own = Gaps.of(context.y)
            shares = kind_shares(gap_kinds(own.lengths, context.helped(own), len(by_kind)), len(by_kind))
        found.append(ChannelTrials(filler, by_kind, shares))
    return found


def span_means(errors: np.ndarray) -> np.ndarray:
    """The mean in each of a few spans. `errors` are in the order of time."""
    n_spans = min(SPANS, len(errors))
    edges = np.arange(n_spans + 1) * len(errors) // n_spans
    return np.add.reduceat(errors, edges[:-1]) / np.diff(edges)


def clearly_less(errors: np.ndarray, others: np.ndarray, least_gain: float = CLEAR_GAIN) -> bool:
    """Whether one method's `span_means` are below another's, by a margin that is unlikely to be luck."""
    gains = others - errors
    luck = STANDARD_ERRORS * gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return bool(gains.mean() > max(least_gain * others.mean(), luck) + 1e-12)


def _best(trials: dict[str, Trial]) -> str:
    """From the simplest method on, each replaces the best so far only if it is clearly better."""
    best = INTERPOLATION
    for name, trial in trials.items():
        if clearly_less(trial.errors, trials[best].errors, trial.least_gain):
            best = name
    return best


def _try_kinds(
    filler: ChannelFiller, context: Context, generator: np.random.Generator
) -> list[dict[str, Trial]]:
    """From the shortest gaps on, for as long as the channel has room for them."""
    known = np.flatnonzero(~np.isnan(context.y[0]))
    if not len(known):
        return []
    rows = slice(max(known[-1] + 1 - RECENT_ROWS, known[0]), known[-1] + 1)
    y = filler.scaling.standardise(context.y[:, rows])
    recent = Context(y, context.positions[:, rows], context.helpers[:, :, rows], context.vectors)
    by_kind: list[dict[str, Trial]] = []
    for shortest, longest in LENGTHS:
        if y.size < 12 * shortest:
            break
        longest = max(shortest, min(longest, y.size // 8))
        n_rounds = _rounds(y.size, shortest)
        cuts = [
            _cut(filler, recent, random_gaps(y.size, shortest, longest, generator)) for _ in range(n_rounds)
        ]
        examples = [one for one in cuts if one is not None]
        if not examples:
            break
        joined = _in_order_of_time(examples)
        least_gain = max(CLEAR_GAIN, GAIN_PER_GAP_SHARE * longest / y.size)
        alone = _try_on(joined, least_gain, helped=False)
        by_kind += [alone, _try_on(joined, least_gain, helped=True) if filler.helpers else alone]
    return by_kind


def _rounds(n_steps: int, shortest: int) -> int:
    """How often gaps are cut. A channel with room for only a few at a time needs more rounds."""
    n_rounds = int(np.clip(150 * shortest / n_steps, 1, 4))
    return n_rounds + 1 if n_steps < 1000 * shortest else n_rounds


class _Examples(NamedTuple):
    """Known cells that were hidden."""

    cells: np.ndarray
    beyond_line: np.ndarray  # each one's true value, less the straight line across its gap
    beyond_seasons: np.ndarray  # the same, less the seasons' bend too
    features: list[np.ndarray]


def _cut(filler: ChannelFiller, context: Context, hidden: np.ndarray) -> _Examples | None:
    """Hide the flagged steps. The seasons are fitted again without them, or they would know the answers."""
    y, holed = context.y, np.where(hidden, np.nan, context.y)
    gaps = Gaps.of(holed)
    gaps = gaps[~np.isnan(y.take(gaps.cells))]
    if not len(gaps):
        return None
    seasons = fit_seasons(holed[0], context.positions[0, 0], filler.scaling.seasons.periods)
    usual = seasons(context.positions)
    beyond_line = y.take(gaps.cells) - gaps.line(holed)
    features = filler.features(holed - usual, gaps, context, encoded=True)
    return _Examples(gaps.cells, beyond_line, beyond_line - gaps.bend(usual), features)


def _in_order_of_time(examples: Sequence[_Examples]) -> _Examples:
    """All in one, so ordered that a ridge is validated on other spans than it learns from."""
    cells, beyond_line, beyond_seasons, features = zip(*examples, strict=True)
    order = np.concatenate(cells).argsort()

    def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)[order]

    joined_features = [joined(parts) for parts in zip(*features, strict=True)]
    return _Examples(joined(cells), joined(beyond_line), joined(beyond_seasons), joined_features)


def _try_on(examples: _Examples, least_gain: float, helped: bool) -> dict[str, Trial]:
    """Each method's trial. A regression's error is that on rows which it has not learnt from."""

    def trial(rule: FillingRule, errors: np.ndarray) -> Trial:
        return Trial(rule, span_means(np.abs(errors)), least_gain)

    def regression(name: str, features: list[np.ndarray]) -> Trial:
        X = design_matrix(features, helped)
        sizes = np.maximum(np.sqrt(np.mean(X**2, axis=0)), 1e-6)
        weights, held_out = fit_ridge(X / sizes, examples.beyond_seasons)
        return trial(FillingRule(name, weights / sizes), examples.beyond_seasons - held_out)

    own, of_helpers, *of_encoder = examples.features
    trials = {
        INTERPOLATION: trial(FillingRule(INTERPOLATION), examples.beyond_line),
        SEASONAL: trial(FillingRule(SEASONAL), examples.beyond_seasons),
        REGRESSION: regression(REGRESSION, [own, of_helpers]),
    }
    if of_encoder:
        trials[REGRESSION_PLUS] = regression(REGRESSION_PLUS, examples.features)
    return trials


def _helpers(adjusted: np.ndarray) -> list[list[int]]:
    """For each channel of (channels, time), the others whose changes go most clearly with its own."""
    filled = np.column_stack([bridged(z) for z in adjusted]).astype(np.float32)
    n_steps, n_channels = filled.shape
    likeness = np.zeros((n_channels, n_channels))
    for lag in (1, 12):
        if lag >= n_steps:
            continue
        changes = filled[lag:] - filled[:-lag]
        changes -= changes.mean(axis=0)
        changes /= np.linalg.norm(changes, axis=0) + 1e-12
        by_chance = 4 * np.sqrt(lag / n_steps)  # about the highest correlation of unrelated channels
        likeness = np.maximum(likeness, np.abs(changes.T @ changes) - by_chance)
    np.fill_diagonal(likeness, 0)
    likest = np.argsort(-likeness, axis=1, kind="stable")[:, :MOST_HELPERS]
    return [sorted(row[likeness[channel, row] > 0].tolist()) for channel, row in enumerate(likest)]
