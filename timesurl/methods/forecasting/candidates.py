"""Fitting a registered forecaster, or a user's own, to the channels that `auto` tries it on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from timesurl.errors import InputError
from timesurl.methods.fitted import FitCall, FittedMethod, Pretrained
from timesurl.methods.forecasting.member import EncoderForecaster, ForecastMember, ReadoutTraining
from timesurl.methods.forecasting.names import AUTOREGRESSION_PLUS, CLASSICAL, NAIVE, SEASONAL_NAIVE
from timesurl.methods.forecasting.training import TrainingChannel
from timesurl.methods.registry import is_import_path
from timesurl.methods.spec import MethodSpec
from timesurl.methods.suitability import is_direct
from timesurl.model.arrays import as_series
from timesurl.tasks.forecast_calls import shown_to

TASK = "forecasting"
# They need no validation span and only a few values, and are quick enough to be fitted for each fold.
SIMPLE = (*CLASSICAL, AUTOREGRESSION_PLUS, *NAIVE)
MOST_PRETRAINED_VALUES = 2_000_000


class Candidate:
    """A method that is tried. Whatever its channels share is fitted when it is made."""

    def __init__(self, spec: MethodSpec) -> None:
        self.spec = spec

    def fit(self, channel: TrainingChannel, stop: int) -> ForecastMember:
        """Fit it to the channel's rows before `stop`."""
        raise NotImplementedError

    def backtested(self, channel: TrainingChannel) -> list[ForecastMember]:
        """For each fold of the backtest, a fit that has not learnt from it."""
        starts = channel.cuts[:-1].tolist()
        if self.spec.name in SIMPLE:
            return [self.fit(channel, start) for start in starts]
        return [self.fit(channel, starts[0])] * len(starts)

    def final(self, channel: TrainingChannel, backtested: Sequence[ForecastMember]) -> ForecastMember:
        """The fit that is kept. Having been compared, a method learns from all the rows."""
        return self.fit(channel, len(channel))


class DirectCandidate(Candidate):
    """A method that forecasts by itself."""

    def __init__(self, spec: MethodSpec, method: Any, channels: Sequence[TrainingChannel]) -> None:
        super().__init__(spec)
        # A naive method repeats values, which standardising them would only round.
        self.own_units = getattr(method, "wants_own_units", False) or spec.name in NAIVE
        self.shared = {}
        if hasattr(method, "fit_shared"):
            self.shared["shared"] = method.fit_shared([one.past.y[: one.cuts[0]] for one in channels])

    def fit(self, channel: TrainingChannel, stop: int) -> ForecastMember:
        _check_length(self.spec, stop, channel.horizon)
        past = channel.past
        scaling = None if self.own_units else channel.scaling
        values = past.y[:, None] if scaling is None else scaling.standardised(past)
        call = FitCall(
            np.split(values[:stop], [channel.train_end(stop)]),
            params={"horizon": channel.horizon, "n_targets": 1},
            offered={"clock": past.clock[:stop], "covariates": past.covariates[:stop], **self.shared},
        )
        fitted = FittedMethod.fit(self.spec, TASK, call, **self._found(channel, stop))
        return ForecastMember(fitted, channel.horizon, scaling)

    def _found(self, channel: TrainingChannel, stop: int) -> dict[str, Any]:
        """What a built-in method would otherwise search for again in each of its fits."""
        if self.spec.name in (*CLASSICAL, AUTOREGRESSION_PLUS):
            least_log_gain = self.spec.method_class(TASK).least_log_gain
            return {"periods": channel.periods, "log": channel.log_gain > least_log_gain}
        if self.spec.name == SEASONAL_NAIVE:
            return {"period": channel.repeated_period if channel.repeated_period <= stop else 1}
        return {}


class EncoderCandidate(Candidate):
    """An encoder with its read-out. One encoder is pretrained for all channels, and reads each by itself."""

    def __init__(self, spec: MethodSpec, encoder: Any, channels: Sequence[TrainingChannel]) -> None:
        super().__init__(spec)
        for channel in channels:
            _check_length(spec, len(channel), channel.horizon)
        longest = max(channel.pretraining_end for channel in channels)
        drawn = np.random.default_rng(spec.random_state).permutation(len(channels))
        spans = []
        for index in drawn[: MOST_PRETRAINED_VALUES // longest]:
            channel = channels[index]
            values = channel.scaling.standardised(channel.past)
            spans.append(shown_to(encoder, values[: channel.pretraining_end], 1))
        encoder.fit(as_series(spans).astype(np.float32))
        self.pretrained = Pretrained.of(spec, encoder)
        # A built-in read-out takes only its ridge's penalty from the validation span. So that span can be the
        # backtest, and the fit that is judged is the one that is kept, with all the seasons that it has seen.
        self.fitted_once = not is_import_path(spec.name)

    def fit(self, channel: TrainingChannel, stop: int) -> ForecastMember:
        _check_length(self.spec, stop, channel.horizon)
        values = channel.scaling.standardised(channel.past)[:stop]
        train_end = min(channel.train_end(stop), channel.pretraining_end)
        training = ReadoutTraining(values, channel.past.clock[:stop].times, train_end, channel.horizon)
        fitted = EncoderForecaster.fit(self.pretrained, training)
        return ForecastMember(fitted, channel.horizon, channel.scaling)

    def backtested(self, channel: TrainingChannel) -> list[ForecastMember]:
        if self.fitted_once:
            return [self.fit(channel, len(channel))] * (len(channel.cuts) - 1)
        return super().backtested(channel)

    def final(self, channel: TrainingChannel, backtested: Sequence[ForecastMember]) -> ForecastMember:
        return backtested[0] if self.fitted_once else super().final(channel, backtested)


def new_candidate(spec: MethodSpec, channels: Sequence[TrainingChannel]) -> Candidate:
    """A method that cannot forecast is refused."""
    method = spec.create(TASK)
    kind = DirectCandidate if is_direct(spec, method, TASK) else EncoderCandidate
    return kind(spec, method, channels)


def _check_length(spec: MethodSpec, n_rows: int, horizon: int) -> None:
    needed = 2 * (horizon + 2)  # for an origin in the training span, and one in the validation span
    if spec.name not in SIMPLE and n_rows < needed:
        raise InputError(
            f"the series is too short: {spec.name} would learn from {n_rows} steps, and horizon "
            f"{horizon} needs {needed}. Set `method` to 'auto'."
        )
