"""TimesURL+: a contrastive encoder that is read out more fully, and a predictive one for long series."""

from collections.abc import Collection, Sequence
from functools import reduce
from numbers import Integral
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_scalar
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.errors import InputError, unknown
from timesurl.model.arrays import carry_forward
from timesurl.model.base import STEPS_PER_BATCH
from timesurl.model.contrastive import ContrastiveEncoder
from timesurl.model.dilated import check_context
from timesurl.model.hardware import seeded, training_dtype
from timesurl.model.objective import Recipe
from timesurl.model.trainer import Curves
from timesurl.model.windows import Windows
from timesurl.plus.hidden_cells import WIDTH
from timesurl.plus.long_series import BOTH, HIDDEN_CELLS, NEXT_STEPS, OBJECTIVES, PARTS, LongSeriesEncoder
from timesurl.plus.network import PooledEncoder
from timesurl.plus.next_steps import AHEAD
from timesurl.plus.parts import Training, change_scale, changes
from timesurl.plus.summary import WIDTHS

PROJECTION_SERIES = 1000
THRESHOLD_SERIES = 32
CONTRAST = "contrast"
STATISTICS = ("max", "min", "mean", "deviation", "above", "tails", "variation")


class TimesURLPlus(ContrastiveEncoder):
    """TimesURL's interface, with recipes that score higher.

    For whole series it is a contrastive encoder whose features are pooled in several ways. For long series it
    is a network that learns to restore hidden values or to predict the next ones. Series are given as for
    `TimesURL`.

    Parameters
    ----------
    n_steps : int, optional
        The training steps. By default they follow from the objective and the number of values.
    batch_size : int, default 8
        The windows in each step.
    learning_rate : float, default 0.001
        The optimiser's rate.
    max_length : int, default 3000
        The longest training window of the objective "contrast".
    objective : {"contrast", "hidden-cells", "next-steps", "both"}, default "contrast"
        "contrast" suits whole series that are to be classified. For long series, "hidden-cells" learns to
        impute, "next-steps" learns to forecast and to detect, and "both" serves all three.
    without : sequence of str, default ()
        Parts of the recipe for long series to leave out: "mixing", "gains", "signs", "muon" or "season".
    differences : bool, default True
        Whether each channel's first difference is an extra input. This and the next six parameters shape
        only the "contrast" encoder.
    inner_blocks : int, default 6
        How many of the first blocks are pooled beside the output, from 0 to 10.
    statistics : sequence of str
        The ways in which each feature is pooled over a series. By default "max", "min", "mean",
        "deviation", "above", "tails" and "variation". "quarters" adds statistics of each quarter.
    segment_weight : float, default 0.3
        The weight of each quarter's statistics, beside 1 for the whole series'.
    squash : bool, default True
        Whether standardised statistics pass through asinh, which tames their outliers.
    whitening : float, default 0.5
        0 keeps the principal components' variances, and 1 makes them equal.
    offset : float, default 5.0
        The vectors' constant last dimension. It widens an RBF kernel with ``gamma="scale"``.
    residual_readout : bool, default True
        Whether forecasting, imputation and anomaly detection use TimesURL+'s own read-outs. False leaves the
        paper's probes.
    seasons : bool, default True
        Whether the forecasting read-out also sees the time of day and of year.
    crop_sizes : int or None, default 16
        How many crop lengths there are to draw from. None allows every length, and is slower.
    precision : {"auto", "float32", "bfloat16"}, default "auto"
        Of training. "auto" is "bfloat16" on hardware that has it, and else "float32".
    random_state : int, RandomState or None, default 0
        The seed. It repeats a result exactly on one kind of CPU with the same number of threads.
    device : str, default "auto"
        "auto", "cpu", "cuda" or "cuda:N".

    Attributes
    ----------
    n_channels_ : int
        The number of channels, which later series must have too.
    length_ : int
        The longest training series. Later ones may have any length.
    mean_, scale_ : ndarray of shape (channels,)
        Each channel's training mean and deviation, with which all input is standardised.
    curves_ : dict of lists
        The losses at every training step.
    precision_ : str
        The precision that training used.
    network_ : torch.nn.Module
        The trained network.

    Examples
    --------
    >>> import numpy as np
    >>> from timesurl import TimesURLPlus
    >>> X = np.random.default_rng(0).normal(size=(8, 30, 2))
    >>> model = TimesURLPlus(n_steps=2).fit(X)  # leave out `n_steps` to train it fully
    >>> model.transform(X).shape
    (8, 320)
    """

    readout_params = ("residual_readout", "seasons")  # training does not depend on these

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 8,
        *,
        learning_rate: float = 1e-3,
        max_length: int = 3000,
        objective: str = CONTRAST,
        without: Sequence[str] = (),
        differences: bool = True,
        inner_blocks: int = 6,
        statistics: Sequence[str] = STATISTICS,
        segment_weight: float = 0.3,
        squash: bool = True,
        whitening: float = 0.5,
        offset: float = 5.0,
        residual_readout: bool = True,
        seasons: bool = True,
        crop_sizes: int | None = 16,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps, self.batch_size, self.learning_rate = n_steps, batch_size, learning_rate
        self.max_length, self.differences, self.inner_blocks = max_length, differences, inner_blocks
        self.segment_weight, self.whitening, self.offset = segment_weight, whitening, offset
        self.objective, self.without, self.statistics, self.squash = objective, without, statistics, squash
        self.residual_readout, self.seasons = residual_readout, seasons
        self.crop_sizes, self.precision = crop_sizes, precision
        self.random_state, self.device = random_state, device

    @property
    def wants_calendar(self) -> bool:
        return self.objective == CONTRAST

    @property
    def _n_features_out(self) -> int:  # type: ignore[override]
        return super()._n_features_out if self.objective == CONTRAST else WIDTH

    def has_learnt(self, objective: str) -> bool:
        """Whether the parameters ask for this objective to be trained, for at least one step.

        Parameters
        ----------
        objective : {"hidden-cells", "next-steps"}
            The objective.

        Returns
        -------
        bool
            Whether `restore` or `look_ahead`, respectively, works once the model is fitted.
        """
        return self.objective in (objective, BOTH) and self.n_steps != 0

    @torch.no_grad()
    def encode_causal(self, X: Any, context: int = 200, mask_last: bool = False) -> np.ndarray:
        """One vector for each step, from that step and earlier ones only.

        With an objective for long series, each channel is read by itself, and their vectors are averaged.

        Parameters
        ----------
        X : array or list of arrays
            Series of any length.
        context : int, default 200
            How many earlier steps are read: step t sees the steps from t - context to t.
        mask_last : bool, default False
            Whether step t itself is hidden too. The vector is then what its past alone suggests.

        Returns
        -------
        ndarray of shape (series, time, features)
            The vectors.
        """
        if self.objective != CONTRAST:  # each channel is read by itself, and their vectors are averaged
            check_context(context)
            network: Any = self.network_

            def vectors(y: Tensor) -> Tensor:
                return torch.cat([one.vectors for one in network.predictions(y, context, mask_last)])

            sums = [reduce(torch.add, map(vectors, x)) for x in self._channels(X)]
            return torch.stack(sums).cpu().numpy() / self.n_channels_
        if self.differences and context == 0:
            raise InputError("context must be at least 1: a difference reads the step before")
        return super().encode_causal(X, context - self.differences, mask_last)

    def restore(self, X: Any) -> np.ndarray:
        """Estimate every value, the missing ones too. It needs the objective "hidden-cells" or "both".

        Parameters
        ----------
        X : array or list of arrays
            Series with NaN for the values that are missing.

        Returns
        -------
        ndarray of shape (series, time, channels)
            The estimates, in the units of `X`. Known values are estimated too, and not copied.

        Examples
        --------
        >>> import numpy as np
        >>> from timesurl import TimesURLPlus
        >>> X = np.sin(np.arange(300) / 4)[None, :, None]
        >>> model = TimesURLPlus(objective="hidden-cells", n_steps=2).fit(X)
        >>> X[0, 100:103] = np.nan
        >>> filled = np.where(np.isnan(X), model.restore(X), X)
        >>> bool(np.isnan(filled).any())
        False
        """
        x, restorer = self._prepare(X), self._learnt(HIDDEN_CELLS).restorer
        if "signs" in self.without:
            return self._in_batches(lambda x: restorer(x)[1], x) * self.scale_ + self.mean_
        return (
            self._in_batches(lambda x: (restorer(x)[1] - restorer(-x)[1]) / 2, x) * self.scale_ + self.mean_
        )

    @torch.no_grad()
    def look_ahead(self, X: Any, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """Forecast from every step. It needs the objective "next-steps" or "both".

        Parameters
        ----------
        X : array or list of arrays
            Series of any length.
        horizon : int
            How many steps to forecast, at most 96.

        Returns
        -------
        forecasts : ndarray of shape (series, time, horizon, channels)
            The values after each step, in the units of `X`, from that step and earlier ones only.
        spreads : ndarray of the same shape
            The usual size of their errors.

        Examples
        --------
        >>> import numpy as np
        >>> from timesurl import TimesURLPlus
        >>> X = np.sin(np.arange(300) / 4)[None, :, None]
        >>> model = TimesURLPlus(objective="next-steps", n_steps=2).fit(X)
        >>> forecasts, spreads = model.look_ahead(X, horizon=24)
        >>> forecasts[0, -1].shape  # the 24 steps after the series ends
        (24, 1)
        """
        channels, network = self._channels(X), self._learnt(NEXT_STEPS)
        check_scalar(horizon, "horizon", Integral, min_val=1, max_val=AHEAD)

        def ahead(y: Tensor) -> Tensor:
            parts = [torch.stack(one[1:])[..., :horizon].clone() for one in network.predictions(y)]
            return torch.cat(parts, dim=1)

        found = torch.stack([torch.stack([ahead(y) for y in x], dim=-1) for x in channels], dim=1)
        moves, spreads = found.cpu().numpy() * self.scale_
        return (carry_forward(self._prepare(X)) * self.scale_ + self.mean_)[:, :, None] + moves, spreads

    # Each read-out is imported by its hook, so that editing one reruns only its own task.
    def forecasting_readout(self) -> Any:
        from timesurl.plus.forecasting import ResidualRidge

        return ResidualRidge(self.seasons) if self._reads_residuals() else None

    def imputation_readout(self) -> Any:
        from timesurl.plus.imputation import OwnEstimates, ResidualMLP

        if not self._reads_residuals():
            return None
        return OwnEstimates(self) if self.has_learnt(HIDDEN_CELLS) else ResidualMLP()

    def anomaly_readout(self) -> Any:
        from timesurl.plus.anomaly import ForecastError

        return ForecastError(self) if self._reads_residuals() else None

    def _reads_residuals(self) -> bool:
        self._check_switches()  # the read-outs' may have been set since `fit`
        return self.residual_readout

    def _learnt(self, objective: str) -> Any:
        if not self.has_learnt(objective):
            raise InputError(f"this model has not learnt that; fit it with objective={objective!r} or 'both'")
        return self.network_

    def _channels(self, X: Any) -> Tensor:
        """(series, channels, time), on the network's device."""
        return torch.from_numpy(self._prepare(X)).mT.to(next(self.network_.parameters()).device)

    def _recipe(self) -> Recipe:
        return Recipe(self.crop_sizes)

    def _network(self) -> nn.Module:
        _check_names("objective", [self.objective], (CONTRAST, *OBJECTIVES))
        _check_names("part", self.without, PARTS)
        _check_names("statistic", self.statistics, WIDTHS)
        if self.objective != CONTRAST:
            return LongSeriesEncoder(self.n_channels_)
        if self.inner_blocks not in range(11):
            raise InputError(f"inner_blocks must be 0 to 10, got {self.inner_blocks!r}")
        if not self.statistics:
            raise InputError("statistics must be a list of at least one name")
        return PooledEncoder(
            self.n_channels_, self.differences, self.inner_blocks, self.statistics, self.squash
        )

    def _inputs(self, x: Tensor) -> Tensor:
        if self.objective != CONTRAST or not self.differences:
            return x
        network: Any = self.network_
        return torch.cat([x, changes(x) / network.change_scale.to(x.device)], dim=2)

    def _prepare(self, X: Any) -> np.ndarray:
        return self._inputs(torch.from_numpy(super()._prepare(X))).numpy()

    def _train(self, x: Tensor) -> Curves:
        network: Any = self.network_
        if self.objective != CONTRAST:
            dtype = training_dtype(self, x.device)
            training = Training(self._budget(x), self.batch_size, self.learning_rate, dtype, self.without)
            return network.fit(x, self.objective, training, own_budgets=self.n_steps is None)
        network.change_scale = change_scale(x)
        x = self._inputs(x)
        curves = super()._train(x)
        with seeded(self.random_state, x.device):  # so that a trained model and its untrained twin draw alike
            self._fit_summary(x)
        return curves

    @torch.no_grad()
    def _fit_summary(self, x: Tensor) -> None:
        network: Any = self.network_
        sample = Windows(x, self.max_length, PROJECTION_SERIES)(0)
        sample = sample[~sample.isnan().flatten(1).all(dim=1)]
        first = sample[:THRESHOLD_SERIES]
        steps = network.all_steps(first)[~first.isnan().all(dim=2)]
        network.thresholds, network.spreads = steps.mean(dim=0), steps.std(dim=0, correction=0) + 1e-6
        pooled = torch.cat(
            [network.pool(part) for part in sample.split(max(1, STEPS_PER_BATCH // sample.shape[1]))]
        )
        weights = {"quarters": self.segment_weight}
        importance = x.new_tensor(
            [weights.get(name, 1) for name in self.statistics for _ in range(WIDTHS[name])]
        )
        network.projection.fit(pooled, importance, self.whitening)

    def _embed(self, x: Tensor) -> Tensor:
        if self.objective != CONTRAST:
            return super()._embed(x)
        network: Any = self.network_
        return F.pad(network.projection(network.pool(x)), (0, 1), value=self.offset)


def _check_names(kind: str, names: Any, known: Collection[str]) -> None:
    if not isinstance(names, list | tuple):
        raise InputError(f"each {kind} must be named in a list, got {names!r}")
    strangers = [name for name in names if name not in known]
    if strangers:
        raise InputError(unknown(kind, str(strangers[0]), known))
