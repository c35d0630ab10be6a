"""One encoder for all the channels of all the series, each of which it reads by itself."""

from collections.abc import Sequence

import numpy as np

from timesurl.methods.fitted import Pretrained
from timesurl.methods.registry import PLUS
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.state import stored

FEWEST_VALUES = 500  # of a channel that the default tries TimesURL+ on
WINDOW, MARGIN = 256, 32
PIECE, MOST_VALUES = 2048, 500_000  # it is pretrained on pieces of the channels, with so many values in all
COMPONENTS, SAMPLED_STEPS = 32, 4096
VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS = 100, 30, 1000


@stored
class StepVectors:
    """The principal components of an encoder's vectors. Channels are standardised by the caller."""

    pretrained: Pretrained
    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, recipe: MethodSpec, channels: Sequence[np.ndarray], task: str) -> "StepVectors":
        from timesurl.tasks.causal import causal_vectors

        pieces = [y[max(end - PIECE, 0) : end] for y in channels for end in range(len(y), 0, -PIECE)]
        pieces = [piece for piece in pieces if np.count_nonzero(~np.isnan(piece)) > 1]
        length = max(map(len, pieces))
        order = np.random.default_rng(recipe.random_state).permutation(len(pieces))[: MOST_VALUES // length]
        X = np.full((len(order), length, 1), np.nan, np.float32)
        for row, at in zip(X, order, strict=True):
            row[: len(pieces[at]), 0] = pieces[at]
        n_steps = int(np.clip(sum(map(len, channels)) // VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS))
        encoder = recipe.create(task, **{"n_steps": n_steps} if recipe.name == PLUS else {})
        encoder.fit(X)
        shown = [pieces[at][-WINDOW:, None].astype(np.float32) for at in order[: SAMPLED_STEPS // WINDOW]]
        vectors = (
            encoder.encode(y[None])[0] if task == "imputation" else causal_vectors(encoder, y) for y in shown
        )
        sample = np.concatenate(list(vectors)).astype(float)
        energy, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T)))
        axes = axes[:, -COMPONENTS:] / np.sqrt(energy[-COMPONENTS:].clip(0) + 1e-4 * energy[-1] + 1e-12)
        return cls(Pretrained.of(recipe, encoder), sample.mean(axis=0), axes)

    def causal(self, y: np.ndarray) -> np.ndarray:
        """(steps, components), each from its step and those before."""
        from timesurl.tasks.causal import causal_chunks

        chunks = causal_chunks(self.pretrained.encoder, y[:, None].astype(np.float32))
        return np.concatenate([(chunk - self.mean) @ self.axes for chunk in chunks])

    def around(self, y: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(len(steps), components), each from a window that reaches to both its sides. `steps` rise."""
        core, found = WINDOW - 2 * MARGIN, []
        padded = np.pad(y.astype(np.float32), (MARGIN, WINDOW), constant_values=np.nan)
        for part in np.array_split(steps, len(steps) // 1024 + 1):
            starts, which = np.unique(part // core * core, return_inverse=True)
            vectors = self.pretrained.encoder.encode(padded[starts[:, None] + np.arange(WINDOW), None])
            found.append((vectors[which, part % core + MARGIN] - self.mean) @ self.axes)
        return np.concatenate(found)
