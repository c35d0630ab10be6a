"""An encoder's vectors as further inputs of a regression. One encoder reads every channel, each by itself."""

from collections.abc import Sequence

import numpy as np

from timesurl.methods.fitted import Pretrained
from timesurl.methods.registry import PLUS
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.causal import causal_chunks, causal_vectors
from timesurl.tasks.state import stored

FEWEST_VALUES = 500  # of a channel that `auto` tries an encoder on
WINDOW, MARGIN = 256, 32
PIECE, MOST_VALUES = 2048, 500_000  # it is pretrained on pieces of the channels, with so many values in all
COMPONENTS, SAMPLED_STEPS = 32, 4096
VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS = 100, 30, 1000  # TimesURL+'s training budget
STEPS_PER_CALL = 1024


@stored
class StepVectors:
    """The whitened principal components of an encoder's vectors. Channels are standardised by the caller."""

    pretrained: Pretrained
    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, spec: MethodSpec, channels: Sequence[np.ndarray], task: str) -> "StepVectors":
        pieces, length = _random_pieces(channels, spec.random_state)
        X = np.full((len(pieces), length, 1), np.nan, np.float32)
        for row, piece in zip(X, pieces, strict=True):
            row[: len(piece), 0] = piece
        if spec.name == PLUS:
            n_values = sum(map(len, channels))
            n_steps = int(np.clip(n_values // VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS))
            encoder = spec.create(task, n_steps=n_steps)
        else:
            encoder = spec.create(task)
        encoder.fit(X)

        sample = []
        for piece in pieces[: SAMPLED_STEPS // WINDOW]:
            window = piece[-WINDOW:, None].astype(np.float32)
            two_sided = task == "imputation"
            sample.append(encoder.encode(window[None])[0] if two_sided else causal_vectors(encoder, window))
        vectors = np.concatenate(sample).astype(float)
        return cls(Pretrained.of(spec, encoder), vectors.mean(axis=0), _whitening_axes(vectors))

    def causal(self, y: np.ndarray) -> np.ndarray:
        """(steps, components), each from its step and those before."""
        chunks = causal_chunks(self.pretrained.encoder, y[:, None].astype(np.float32))
        return np.concatenate([self._components(chunk) for chunk in chunks])

    def around(self, y: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(len(steps), components), each from a window that reaches to both its sides. `steps` rise."""
        core = WINDOW - 2 * MARGIN  # the steps that one window answers for
        padded = np.pad(y.astype(np.float32), (MARGIN, WINDOW), constant_values=np.nan)
        found = []
        for part in np.array_split(steps, len(steps) // STEPS_PER_CALL + 1):
            starts, window_of_step = np.unique(part // core * core, return_inverse=True)
            windows = padded[starts[:, None] + np.arange(WINDOW), None]
            vectors = self.pretrained.encoder.encode(windows)
            found.append(self._components(vectors[window_of_step, part % core + MARGIN]))
        return np.concatenate(found)

    def _components(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) @ self.axes


def _random_pieces(channels: Sequence[np.ndarray], seed: int) -> tuple[list[np.ndarray], int]:
    """A sample of the channels' pieces, and the longest piece's length. They are cut from the end."""
    pieces = [y[max(end - PIECE, 0) : end] for y in channels for end in range(len(y), 0, -PIECE)]
    pieces = [piece for piece in pieces if np.count_nonzero(~np.isnan(piece)) > 1]
    length = max(map(len, pieces))
    order = np.random.default_rng(seed).permutation(len(pieces))
    return [pieces[index] for index in order[: MOST_VALUES // length]], length


def _whitening_axes(vectors: np.ndarray) -> np.ndarray:
    """The leading principal axes, scaled to components of about unit variance. Faint ones stay smaller."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(vectors.T)))
    deviations = np.sqrt(variances[-COMPONENTS:].clip(min=0) + 1e-4 * variances[-1] + 1e-12)
    return axes[:, -COMPONENTS:] / deviations
