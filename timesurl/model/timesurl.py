"""TimesURL (Liu and Chen, AAAI 2024, arXiv 2312.15709) as a scikit-learn transformer."""

from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.utils import check_scalar

from timesurl.model.arrays import as_series
from timesurl.model.contrastive import ContrastiveEncoder
from timesurl.model.objective import Recipe


class TimesURL(ContrastiveEncoder):
    """Self-supervised 320-dimensional vectors for whole series and for each of their steps.

    Arrays are (series, time, channels) or (series, time) in raw units, with NaN for missing values. A
    list of arrays may differ in length.

    A subclass changes the method by overriding `augment` or `contrast`. Its constructor names its own
    parameters and hands the others on: `def __init__(self, weight=0.1, **params)`.

    Parameters
    ----------
    n_steps : training steps. None means 200, or 600 above 100,000 values.
    batch_size : windows per step.
    learning_rate : AdamW's rate.
    max_length : the longest training window. 256 suits a model that is read with `encode_causal`.
    mix_share : the share of frequency components taken from another series, at most 0.5.
    instance_universum, temporal_universum : whether each loss has Universums as extra negatives.
    reconstruction_weight : alpha of equation 7. 0 switches reconstruction off.
    hidden_share : the share of cells hidden for reconstruction, at most 0.5.
    decoder_width : the hidden width of the decoder.
    shared_pass : draw those cells among the steps that the contrast masks, so that one pass serves both.
    crop_sizes : how many crop lengths there are to draw from. None allows every length, and is slower.
    precision : of training. "auto" is "bfloat16" on hardware that has it, else "float32".
    random_state : the seed. On one kind of CPU it repeats a result exactly.
    device : "auto", "cpu", "cuda" or "cuda:N".
    """

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 8,
        *,
        learning_rate: float = 1e-3,
        max_length: int = 3000,
        mix_share: float = 0.1,
        instance_universum: bool = True,
        temporal_universum: bool = True,
        reconstruction_weight: float = 1.0,
        hidden_share: float = 0.15,
        decoder_width: int = 320,
        shared_pass: bool = True,
        crop_sizes: int | None = 16,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_length = max_length
        self.mix_share = mix_share
        self.instance_universum = instance_universum
        self.temporal_universum = temporal_universum
        self.reconstruction_weight = reconstruction_weight
        self.hidden_share = hidden_share
        self.decoder_width = decoder_width
        self.shared_pass = shared_pass
        self.crop_sizes = crop_sizes
        self.precision = precision
        self.random_state = random_state
        self.device = device

    def _recipe(self) -> Recipe:
        check_scalar(self.mix_share, "mix_share", Real, min_val=0, max_val=0.5)
        check_scalar(self.hidden_share, "hidden_share", Real, min_val=0, max_val=0.5)
        check_scalar(self.reconstruction_weight, "reconstruction_weight", Real, min_val=0)
        check_scalar(self.decoder_width, "decoder_width", Integral, min_val=1)
        return Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})

    def universum_example(self, X: Any) -> dict[str, list]:
        """For the paper's Figure 2: one step's vector, its positive, its temporal negatives and their
        Universums, on their first two principal components. The second view has half its steps masked.
        """
        generator = np.random.default_rng(0)
        series = as_series(X[:1])
        steps = self.encode(series)[0]
        masked = self.encode(np.where(generator.random((1, len(steps), 1)) < 0.5, np.nan, series))[0]
        middle = len(steps) // 2
        negatives = np.delete(steps, middle, axis=0)
        share = generator.uniform(0, 0.5, (len(negatives), 1))
        universums = share * steps[middle] + (1 - share) * negatives
        vectors = np.vstack([steps[middle], masked[middle], negatives, universums])
        points = PCA(2, svd_solver="full").fit_transform(vectors).round(3).tolist()
        return {
            "anchor": points[0],
            "positive": points[1],
            "negatives": points[2 : 2 + len(negatives)],
            "universums": points[2 + len(negatives) :],
        }
