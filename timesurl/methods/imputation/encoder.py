"""An encoder with its read-out as an imputer of series of any length, through the protocol's own code."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import ceil
from typing import Any, Self

import numpy as np

from timesurl.methods.fitted import Pretrained
from timesurl.methods.imputation.gaps import nearest_known
from timesurl.methods.imputation.progress import progress
from timesurl.methods.spec import MethodSpec
from timesurl.model.arrays import interpolate, with_length
from timesurl.tasks import imputation as protocol
from timesurl.tasks.imputation import WINDOW
from timesurl.tasks.state import stored

STRIDE = WINDOW // 3  # between the overlapping windows in which a longer series is read
WINDOWS_PER_CALL = 256
VALIDATION_ROWS = 200  # shorter validation spans are repeated, each time with other cells hidden


@stored
class EncoderImputer:
    """It reads standardised float32 values. A read-out without a state is fitted again from `spans`."""

    pretrained: Pretrained
    readout_state: dict[str, Any] | None
    spans: list[np.ndarray] | None  # for training and for validation

    @classmethod
    def fit(
        cls, spec: MethodSpec, train: Sequence[np.ndarray], valid: Sequence[np.ndarray], **defaults: Any
    ) -> Self:
        """Each series has a span for training and one for validation, both (time, channels).

        As in a suite, the encoder is pretrained on the first, and only the read-out is shown the second.
        """
        encoder = spec.create("imputation", **defaults)
        encoder.fit(_stacked(train))
        repeats = ceil(VALIDATION_ROWS / max(sum(map(len, valid)), 1))
        imputer = cls(Pretrained.of(spec, encoder), None, [_joined(train), _joined([*valid] * repeats)])
        if hasattr(imputer.readout, "get_state"):
            imputer.readout_state, imputer.spans = imputer.readout.get_state(), None
        return imputer

    @property
    def method(self) -> Self:
        """What imputes, as a `FittedMethod` has it."""
        return self

    @cached_property
    def readout(self) -> Any:
        encoder = self.pretrained.encoder
        if self.spans is not None:
            train, valid = self.spans
            seed = self.pretrained.spec.random_state
            return protocol.fit_readout(encoder, train, valid, _hide_at_every_ratio, seed)
        readout = protocol.new_readout(encoder)
        readout.set_state(self.readout_state)
        return readout

    def impute(self, X: np.ndarray) -> np.ndarray:
        """(series, time, channels), with every NaN filled.

        A series is read in overlapping windows of the protocol's length. A cell gets a mean of their
        estimates, weighted towards the windows that have it in their middle. Only a window that holds both
        ends of the cell's gap counts, and a gap that fits in none gets a straight line.
        """
        length = X.shape[1]
        padded = with_length(X, max(length, WINDOW))
        sums, totals = np.zeros(X.shape), np.zeros(X.shape)
        for series, steps, weights in _weighted_windows(X):
            windows = padded[series, steps[:, :1] + np.arange(WINDOW)]
            estimates = protocol.read_out(self.pretrained.encoder, self.readout, windows)
            np.add.at(sums, (series, steps), weights * estimates[:, :length])
            np.add.at(totals, (series, steps), weights)
        return np.where(totals > 0, sums / totals.clip(1), interpolate(X))


def _weighted_windows(X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of the windows that have something to fill.

    Each gives the windows' series, (windows, 1); their steps, (windows, time); and their cells' weights.
    """
    n_series, length, _ = X.shape
    size = min(length, WINDOW)
    offsets = np.arange(size)
    taper = np.minimum(offsets + 1, size - offsets)[:, None]
    starts = np.append(np.arange(0, length - size, STRIDE), length - size)
    all_series, all_starts = np.arange(n_series).repeat(len(starts)), np.tile(starts, n_series)

    # The first and last step that a window must hold to estimate each cell.
    before, after = nearest_known(X)
    first_needed, last_needed = before.clip(0), after.clip(max=length - 1)
    for first in progress(range(0, len(all_starts), WINDOWS_PER_CALL), "filling"):
        batch = slice(first, first + WINDOWS_PER_CALL)
        series, steps = all_series[batch, None], all_starts[batch, None] + offsets
        holds_start = first_needed[series, steps] >= steps[:, :1, None]
        holds_end = last_needed[series, steps] <= steps[:, -1:, None]
        weights = taper * (np.isnan(X[series, steps]) & holds_start & holds_end)
        wanted = weights.any(axis=(1, 2))
        if wanted.any():
            yield series[wanted], steps[wanted], weights[wanted]


def _hide_at_every_ratio(windows: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A suite fits a read-out for each ratio, but a file's ratio is not known beforehand."""
    ratios = generator.choice(protocol.RATIOS, size=(len(windows), 1, 1))
    return protocol.hide(windows, generator, ratios)


def _stacked(spans: Sequence[np.ndarray]) -> np.ndarray:
    """(series, time, channels), padded with NaN. A far longer span is cut up, which bounds the padding."""
    longest = max(2 * sum(map(len, spans)) // len(spans), WINDOW)
    pieces = [piece for span in spans for piece in np.array_split(span, ceil(len(span) / longest))]
    length = max(map(len, pieces))
    return np.concatenate([with_length(piece[None], length) for piece in pieces])


def _joined(spans: Sequence[np.ndarray]) -> np.ndarray:
    """One span of at least a window, in which NaN keeps the series a window apart."""
    padded = [with_length(span[None], len(span) + WINDOW)[0] for span in spans]
    joined = np.concatenate(padded)[:-WINDOW]
    return with_length(joined[None], max(len(joined), WINDOW))[0]
