"""The method `auto` in imputation."""

from collections.abc import Sequence
from itertools import product
from typing import Self

import numpy as np

from timesurl.methods.imputation.classical import RuleImputer, as_rows
from timesurl.methods.imputation.gaps import kind_shares
from timesurl.methods.imputation.holdout import N_KINDS, Holdout, by_rules, held_out_from, kinds_of_cells
from timesurl.methods.imputation.scaled import ScaledImputer, fit_encoder
from timesurl.methods.imputation.trials import FillingScores, clearly_less, span_means, try_methods
from timesurl.methods.registry import PLUS
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.clock import Clock

MOST_CHANNELS = 32  # for the network, which passes two inputs for each channel through its 64 features
# Its pretraining takes a step for every few rows, up to what a suite gives it on a large data set.
ROWS_PER_STEP, MOST_STEPS, MOST_STEPS_PER_CHANNEL = 3, 9000, 2500
NETWORK_KINDS = 8  # the kinds of gap, up to 64 steps, that fit in its windows
ROUNDS = 2  # of gaps that are cut into the held-out rows


class AutoImputer(RuleImputer):
    """Fills each channel and kind of gap with the methods that do best on gaps cut into the known values.

    It takes the best of `interpolation`, `seasonal` and `gap-regression`. On a long series it also pretrains
    `timesurl-plus` on all but the last rows. Where that network clearly lowers the error on those rows, the
    answer is a weighted mean of its estimate and the classical one.

    Parameters
    ----------
    fewest_rows : the network is tried on a series with at least this many rows that hold a value.
    n_steps : its pretraining steps. By default they grow with the data.
    random_state : the seed of the network, and of the gaps that are cut.
    device : where the network runs.

    Attributes
    ----------
    network_ : `timesurl-plus`, or None if no channel uses it.
    network_weights_ : its weight, (channels, kinds of gap); or None.

    The others are `RuleImputer`'s.
    """

    def __init__(
        self, fewest_rows: int = 3000, n_steps: int | None = None, random_state: int = 0, device: str = "auto"
    ) -> None:
        self.fewest_rows, self.n_steps = fewest_rows, n_steps
        self.random_state, self.device = random_state, device

    def fit_shared(self, series: Sequence[np.ndarray], clocks: Sequence[Clock]) -> list[list[ScaledImputer]]:
        """Pretrain one network on those series, each (time, channels), that are long enough to repay it.

        Each series' entry lists that network, or is empty.
        """
        n_channels = series[0].shape[1]
        n_rows = np.array([np.count_nonzero(~np.isnan(values).all(axis=1)) for values in series])
        long = np.flatnonzero(n_rows >= self.fewest_rows)
        shared: list[list[ScaledImputer]] = [[] for _ in series]
        if not len(long) or n_channels > MOST_CHANNELS:
            return shared
        n_steps = min(
            int(n_rows[long].sum()) // ROWS_PER_STEP, MOST_STEPS, MOST_STEPS_PER_CHANNEL * n_channels
        )
        spec = MethodSpec(PLUS, self.n_steps, self.random_state, self.device)
        networks = fit_encoder(spec, [series[index] for index in long], n_steps=n_steps)
        for index, network in zip(long, networks, strict=True):
            shared[index].append(network)
        return shared

    def fit(
        self, X: np.ndarray, clock: Clock | None = None, shared: list[ScaledImputer] | None = None
    ) -> Self:
        """Learn from one series, (1, time, channels). `shared` is its entry of `fit_shared`."""
        values, clock = as_rows(X), clock or Clock.of(None)
        self._fit_rules(values, clock, vectors=None)
        self.network_: ScaledImputer | None = None
        self.network_weights_: np.ndarray | None = None
        if shared is None:
            [shared] = self.fit_shared([values], [clock])
        if shared:
            self._weigh_network(shared[0], values, clock)
        return self

    def impute(self, X: np.ndarray, clocks: Sequence[Clock] | None = None) -> np.ndarray:
        """The windows, (windows, time, channels), with every NaN filled."""
        X = np.asarray(X, float)
        filled = super().impute(X, clocks)
        if self.network_ is None or self.network_weights_ is None:
            return filled
        weights = self.network_weights_[np.arange(X.shape[2]), kinds_of_cells(X)]
        filled += weights * (self.network_.impute(X, clocks) - filled)
        for channel, filler in enumerate(self.fillers_):
            filled[:, :, channel] = filler.limits.apply(filled[:, :, channel], X[:, :, channel])
        return filled

    def _weigh_network(self, network: ScaledImputer, values: np.ndarray, clock: Clock) -> None:
        """Compare it with rules that are learnt, as it was, without the held-out rows."""
        holdout = Holdout.cut(values, clock, self.random_state, ROUNDS)
        trials = try_methods(values[: held_out_from(values)], clock, self.random_state)
        of_rules, of_network = holdout.errors(by_rules(trials, None)), holdout.errors(network.impute)
        weights = np.zeros((values.shape[1], N_KINDS))
        for channel, kind in product(range(values.shape[1]), range(NETWORK_KINDS)):
            cells = holdout.cells(channel, kind)
            weights[channel, kind] = _weight(of_rules[cells], of_network[cells])
        if weights.any():
            self.network_, self.network_weights_ = network, weights

        errors = holdout.classical_errors(trials) | {PLUS: of_network}
        own_kinds = kinds_of_cells(values[None])[0]
        for channel, scores in enumerate(holdout.scores(errors, values)):
            if scores:
                shares = kind_shares(own_kinds[np.isnan(values[:, channel]), channel], N_KINDS)
                chosen = _named(self.channel_scores_[channel].chosen, shares @ weights[channel])
                self.channel_scores_[channel] = FillingScores(scores, chosen)


def _weight(of_rules: np.ndarray, of_network: np.ndarray) -> float:
    """The network's weight that gives the least squared error, or 0 if that is not clearly better than none.

    Both hold the errors on the same cells, in the order of time.
    """
    difference = of_rules - of_network
    if not difference.any():
        return 0.0
    weight = float(np.clip(of_rules @ difference / (difference @ difference), 0, 1))
    combined = of_rules - weight * difference
    return weight if clearly_less(span_means(np.abs(combined)), span_means(np.abs(of_rules))) else 0.0


def _named(classical: str, network_share: float) -> str:
    """The methods that fill a channel, beginning with the one that counts most."""
    if network_share > 0.5:
        return f"{PLUS} and {classical}"
    return f"{classical} and {PLUS}" if network_share else classical
