"""A fitted imputer, with the channels that it reads and the scale on which it reads them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from timesurl.methods.fitted import FittedMethod
from timesurl.methods.imputation.encoder import EncoderImputer
from timesurl.methods.imputation.holdout import held_out_from
from timesurl.methods.imputation.scaling import ChannelScaling, window_positions
from timesurl.methods.spec import MethodSpec
from timesurl.model.arrays import interpolate
from timesurl.tasks.calling import call_with
from timesurl.tasks.clock import Clock
from timesurl.tasks.interfaces import checked
from timesurl.tasks.state import stored


@stored
class ScaledImputer:
    """It takes and gives values in the channels' own units, whatever its method wants."""

    fitted: FittedMethod | EncoderImputer
    scalings: list[ChannelScaling] | None  # None if the method wants the channels' own units

    def impute(self, X: np.ndarray, clocks: Sequence[Clock] | None) -> np.ndarray:
        """The windows, (windows, time, channels), with every NaN filled."""
        if self.scalings is None:
            return self._ask(X, clocks)
        positions = window_positions(X, clocks)
        given = scaled(X, self.scalings, positions)
        # float32 has too few digits for a meter, so only the answer's departure from a straight line is
        # converted back, and the line itself is drawn in full precision.
        departures = self._ask(given, clocks) - interpolate(given).astype(float)
        means = np.array([one.mean for one in self.scalings])
        scales = np.array([one.scale for one in self.scalings])
        lines = np.where(np.isnan(X).all(axis=1, keepdims=True), means, interpolate(X))
        return np.where(np.isnan(X), lines + scales * departures, X)

    def _ask(self, X: np.ndarray, clocks: Sequence[Clock] | None) -> np.ndarray:
        answer = call_with(self.fitted.method.impute, X.copy(), params={}, clocks=clocks)
        return checked(answer, X.shape, "impute")


def standardisation(values: np.ndarray) -> list[ChannelScaling]:
    """For each channel of (time, channels)."""
    return [ChannelScaling.fit(y) for y in values.T]


def scaled(X: np.ndarray, scalings: Sequence[ChannelScaling], positions: np.ndarray) -> np.ndarray:
    """In float32, as a suite gives them. Channels are the last axis, and `positions` has the others."""
    channels = [scaling.adjust(X[..., channel], positions) for channel, scaling in enumerate(scalings)]
    return np.stack(channels, axis=-1).astype(np.float32)


def fit_encoder(spec: MethodSpec, series: Sequence[np.ndarray], **defaults: Any) -> list[ScaledImputer]:
    """One encoder for all the series, each (time, channels). It is not pretrained on their held-out rows."""
    scalings, train, valid = [], [], []
    for values in series:
        split = held_out_from(values)
        scalings.append(standardisation(values))
        standardised = scaled(values, scalings[-1], np.arange(len(values)))
        train.append(standardised[:split])
        valid.append(standardised[split:])
    imputer = EncoderImputer.fit(spec, train, valid, **defaults)
    return [ScaledImputer(imputer, one) for one in scalings]
