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
    """Self-supervised vectors of 320 numbers, for whole series and for each of their steps.

    It is a scikit-learn transformer. Series are an array of (series, time, channels) or (series, time) in
    their own units, with NaN for missing values, or a list of arrays that may differ in length.

    A subclass changes the method by overriding `augment` or `contrast`. Its constructor names its own
    parameters and hands the others on: ``def __init__(self, weight=0.1, **params)``.

    Parameters
    ----------
    n_steps : int, optional
        The training steps. By default 200, or 600 if there are more than 100,000 values.
    batch_size : int, default 8
        The windows in each step.
    learning_rate : float, default 0.001
        AdamW's rate.
    max_length : int, default 3000
        The longest training window. 256 suits a model that is read with `encode_causal`.
    mix_share : float, default 0.1
        The share of frequency components that the second view takes from another series, at most 0.5.
    instance_universum : bool, default True
        Whether the contrast between series has Universums as extra negatives. A Universum is a mixture of
        a vector and one of its negatives.
    temporal_universum : bool, default True
        The same for the contrast between the steps of one series.
    reconstruction_weight : float, default 1.0
        The weight of the reconstruction loss, alpha in the paper's equation 7. 0 switches it off.
    hidden_share : float, default 0.15
        The share of cells that are hidden for reconstruction, at most 0.5.
    decoder_width : int, default 320
        The hidden width of the decoder that reconstructs them.
    shared_pass : bool, default True
        Whether those cells are drawn among the steps that the contrast masks, so that one pass serves both.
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
        The loss, and each of its terms, at every training step.
    precision_ : str
        The precision that training used.
    network_ : torch.nn.Module
        The trained encoder.

    Examples
    --------
    >>> import numpy as np
    >>> from timesurl import TimesURL
    >>> X = np.random.default_rng(0).normal(size=(8, 30, 2))
    >>> model = TimesURL(n_steps=2).fit(X)  # leave out `n_steps` to train it fully
    >>> model.transform(X).shape
    (8, 320)
    >>> model.encode(X).shape
    (8, 30, 320)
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
        """The points of the paper's Figure 2, for the middle step of the first series.

        Parameters
        ----------
        X : array or list of arrays
            The series. Only the first is read.

        Returns
        -------
        dict
            "anchor" is that step's vector, and "positive" its vector in a view with half the steps masked.
            "negatives" are the other steps' vectors, and "universums" their mixtures with the anchor. Each
            vector is given by its first two principal components.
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
