"""How one channel's gaps are filled. Gaps of each range of lengths get the method that fills them best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from timesurl.apply.imputation.gaps import Gaps, hidden, own_features
from timesurl.methods.series.arrays import bridged, spread
from timesurl.methods.series.autoregression import Autoregression
from timesurl.methods.series.regression import fit_ridge
from timesurl.methods.series.seasons import Seasons, fit_seasons
from timesurl.methods.series.vectors import StepVectors
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.state import stored

INTERPOLATION, SEASONAL, LINEAR = STANDARD = ("interpolation", "seasonal", "linear")
LENGTHS = ((1, 1), (2, 4), (5, 16), (17, 64), (65, 256))
LONGEST_ENCODED = 4  # the default tries an encoder on gaps up to this length
VALIDATED_ROWS = 6000
CLEAR_GAIN = 0.98  # a method replaces a simpler one at this share of its error


@dataclass(frozen=True)
class Surroundings:
    """A channel with the others that move like it. Those are standardised, and have no seasons left."""

    y: np.ndarray
    start: int  # the position of the first row
    others: np.ndarray  # (rows, others), with NaN
    vectors: StepVectors | None


@stored
class Rule:
    """For gaps of one range of lengths: a method, and its ridge's weights if it has one."""

    method: str
    weights: np.ndarray | None = None


@stored
class BorrowedImputer:
    """An imputer of the benchmark. It cannot be saved, so a loaded model fits it again on `values`."""

    recipe: MethodSpec
    values: np.ndarray  # (steps, channels): the channel, and then the others

    @cached_property
    def fitted(self) -> Any:
        imputer = self.recipe.create("imputation")
        imputer.fit(self.values[None].astype(np.float32))
        return imputer

    def __call__(self, values: np.ndarray) -> np.ndarray:
        from timesurl.tasks.interfaces import checked

        return checked(self.fitted.impute(values[None].astype(np.float32)), (1, *values.shape), "impute")[
            0, :, 0
        ]


@stored
class Filler:
    mean: float
    scale: float
    seasons: Seasons  # of the standardised channel
    persistence: float
    low: float  # no estimate is outside these, or outside the values that are at hand
    high: float
    monotone: bool  # as a meter is
    levels: np.ndarray  # the only values that it takes, if those are one or two
    others: list[int]  # the channels that help
    rules: list[
        list[Rule]
    ]  # for each range of lengths: where the others are missing too, and where they are not
    scores: dict[str, float]
    chosen: str
    borrowed: BorrowedImputer | None

    @classmethod
    def describing(cls, y: np.ndarray, start: int, periods: Sequence[float]) -> "Filler":
        """One that knows the channel, but has no rules yet."""
        known = y[~np.isnan(y)]
        mean, scale, changes = known.mean(), spread(known), np.diff(known)
        seasons = fit_seasons((y - mean) / scale, start, periods)
        z = bridged((y - mean) / scale - seasons(start + np.arange(len(y))))
        persistence = float(
            np.clip(1 - np.mean(np.diff(z, append=z[-1]) ** 2) / (2 * z.var() + 1e-300), 0, 0.9)
        )
        monotone, levels = (
            len(known) > 10 and ((changes >= 0).all() or (changes <= 0).all()),
            np.unique(known),
        )
        low, high = known.min() - np.ptp(known) / 10, known.max() + np.ptp(known) / 10
        low, high = (
            max(low, 0) if known.min() >= 0 else low,
            known.max() if np.mean(known == known.max()) > 0.02 else high,
        )
        levels = levels[: 2 * (len(levels) <= 2 and len(known) > 10)]
        return cls(
            mean,
            scale,
            seasons,
            persistence,
            low,
            high,
            bool(monotone),
            levels,
            [],
            [],
            {},
            INTERPOLATION,
            None,
        )

    def adjusted(self, y: np.ndarray, start: int) -> np.ndarray:
        return (y - self.mean) / self.scale - self.seasons(start + np.arange(len(y)))

    def learn(self, around: Surroundings, encoder: str | None, forced: str | None, seed: int) -> None:
        """Cut gaps of each range of lengths into the known values, and see which method fills them best."""
        known = np.flatnonzero(~np.isnan(around.y))
        rows = slice(max(known[-1] + 1 - VALIDATED_ROWS, known[0]), known[-1] + 1)
        y, generator = (around.y[rows] - self.mean) / self.scale, np.random.default_rng(seed)
        recent = Surroundings(y, around.start + rows.start, around.others[rows], around.vectors)
        own, errors = Gaps.of(around.y), []
        for shortest, longest in LENGTHS:
            tried = encoder if forced or longest <= LONGEST_ENCODED else None
            if 12 * shortest > len(y) or not (
                found := self._tried(recent, shortest, min(longest, len(y) // 8), tried, generator)
            ):
                break
            self.rules.append([_best(one, forced) for one in found])
            errors.append(found)
        if not errors:
            return
        # The scores are those on gaps like the channel's own. Without any, all lengths count alike.
        cases = self._cases(own, around.others) if len(own.steps) else np.arange(2 * len(errors))
        shares = np.bincount(cases, minlength=2 * len(errors)) / len(cases)
        tables, rules = [one for pair in errors for one in pair], [one for pair in self.rules for one in pair]
        for name in tables[0]:  # where an encoder was not tried, its read-out is `linear`
            self.scores[name] = self.scale * sum(
                share * one.get(name, one[LINEAR])[0] for share, one in zip(shares, tables, strict=True)
            )
        used = [rules[at].method for at in np.argsort(-shares, kind="stable") if shares[at]]
        self.chosen = " and ".join(dict.fromkeys(used))

    def __call__(self, around: Surroundings, forced: str | None) -> np.ndarray:
        """The channel with every missing value filled."""
        y, known = around.y, np.flatnonzero(~np.isnan(around.y))
        standardised, usual = (y - self.mean) / self.scale, self.seasons(around.start + np.arange(len(y)))
        if self.borrowed is not None:
            return np.where(
                np.isnan(y),
                self.borrowed(np.column_stack([standardised, around.others])) * self.scale + self.mean,
                y,
            )
        if not len(known):
            return y
        filled, gaps, z = bridged(y).copy(), Gaps.of(y), standardised - usual
        cases = self._cases(gaps, around.others)
        for case, rule in enumerate(one for pair in self.rules for one in pair):
            if rule.method != INTERPOLATION and len((these := gaps[cases == case]).steps):
                bend = these.bend(usual)
                if rule.weights is not None:
                    features = self._features(z, these, around, encoded=rule.method != LINEAR)
                    bend += np.hstack(features[:1] + features[2 - case % 2 :]) @ rule.weights
                filled[these.steps] += self.scale * bend
        filled = filled.clip(min(self.low, y[known].min()), max(self.high, y[known].max()))
        if forced != INTERPOLATION and len(known) >= 8 and not len(self.levels):
            inner = (filled[known[0] : known[-1] + 1] - self.mean) / self.scale - usual[
                known[0] : known[-1] + 1
            ]
            for edge, course in (
                (np.arange(known[0])[::-1], inner[::-1]),
                (np.arange(known[-1] + 1, len(y)), inner),
            ):
                if len(edge):  # a gap with one end is a forecast, forwards or backwards
                    course = course[-VALIDATED_ROWS:]
                    path = Autoregression.fit(course, []).paths(
                        course, np.array([len(course) - 1]), len(edge)
                    )[0]
                    filled[edge] = ((path + usual[edge]) * self.scale + self.mean).clip(
                        0 if min(self.low, y[known].min()) >= 0 else -np.inf
                    )
        if self.monotone:
            ends = np.sort([y[gaps.before], y[gaps.after]], axis=0)
            filled[gaps.steps] = filled[gaps.steps].clip(*ends)
        if len(self.levels) and np.isin(y[known], self.levels).all():
            filled = self.levels[np.abs(filled[:, None] - self.levels).argmin(axis=1)]
        return np.where(np.isnan(y), filled, y)

    def _cases(self, gaps: Gaps, others: np.ndarray) -> np.ndarray:
        """For each step, its rule's place among all."""
        ranges = np.searchsorted([longest for _, longest in LENGTHS], gaps.lengths).clip(
            max=len(self.rules) - 1
        )
        return 2 * ranges + (~np.isnan(others[gaps.steps])).any(axis=1)

    def _features(self, z: np.ndarray, gaps: Gaps, around: Surroundings, encoded: bool) -> list[np.ndarray]:
        """From the channel itself, from the other channels, and from the encoder."""
        others = np.reshape([gaps.bend(bridged(other)) for other in around.others.T], (-1, len(gaps.steps))).T
        features = [own_features(z, gaps, self.seasons.periods, self.persistence), others]
        if encoded and around.vectors is not None:
            share = (gaps.steps - gaps.before) / (gaps.after - gaps.before)
            features.append(around.vectors.around(z, gaps.steps) * (share * (1 - share))[:, None])
        return features

    def _tried(
        self,
        around: Surroundings,
        shortest: int,
        longest: int,
        encoder: str | None,
        generator: np.random.Generator,
    ) -> list[dict[str, tuple[float, Rule]]]:
        """Each method's mean absolute error and its rule, without the other channels and with them."""
        y, positions, passes = around.y, around.start + np.arange(len(around.y)), []
        for _ in range(int(np.clip(150 * shortest / len(y), 1, 4)) + (len(y) < 1000 * shortest)):
            holed = hidden(y, shortest, max(longest, shortest), generator)
            gaps = Gaps.of(holed)
            gaps = gaps[~np.isnan(y[gaps.steps])]
            if len(gaps.steps):
                usual = fit_seasons(holed, around.start, self.seasons.periods)(positions)
                plain = y[gaps.steps] - gaps.line(holed)
                features = self._features(
                    holed - usual, gaps, around, encoded=bool(encoder) and not self.borrowed
                )
                own = (
                    self.borrowed(np.column_stack([holed, around.others]))[gaps.steps]
                    if self.borrowed
                    else y[gaps.steps]
                )
                passes.append([gaps.steps, plain, plain - gaps.bend(usual), own - y[gaps.steps], *features])
        if not passes:
            return []
        # In the order of time, so that the ridge is validated on other spans than it learns from.
        steps, *columns = map(np.concatenate, zip(*passes, strict=True))
        plain, seasonal, borrowed, own, others, *vectors = (one[steps.argsort()] for one in columns)

        def ridge(name: str, *features: np.ndarray) -> tuple[float, Rule]:
            X = np.hstack(features)
            sizes = np.maximum(np.sqrt(np.mean(X**2, axis=0)), 1e-6)
            weights, estimates = fit_ridge(X / sizes, seasonal)
            return np.abs(seasonal - estimates).mean(), Rule(name, weights / sizes)

        tables = []
        for helpers in ([], [others]):
            table = {
                name: (np.abs(errors).mean(), Rule(name))
                for name, errors in ((INTERPOLATION, plain), (SEASONAL, seasonal))
            }
            table[LINEAR] = ridge(LINEAR, own, *helpers)
            if encoder:
                table[encoder] = (
                    ridge(encoder, own, *helpers, *vectors)
                    if vectors
                    else (np.abs(borrowed).mean(), Rule(encoder))
                )
            tables.append(table)
        return tables


def _best(table: dict[str, tuple[float, Rule]], forced: str | None) -> Rule:
    """The table lists simpler methods first."""
    best = forced or INTERPOLATION
    for name in () if forced else table:
        best = name if table[name][0] < CLEAR_GAIN * table[best][0] - 1e-12 else best
    return table[best][1]
