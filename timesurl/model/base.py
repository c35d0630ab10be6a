"""What the torch encoders share: validation, scaling, seeding, batched inference, saving and loading."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from timesurl.errors import InputError
from timesurl.model.arrays import as_series, centre, channel_statistics, observed_spans, standardise
from timesurl.model.checkpoint import read_checkpoint, write_checkpoint
from timesurl.model.hardware import resolve_device, seeded
from timesurl.model.trainer import Curves

# Inference takes this many steps at a time: enough for full-speed products, few enough for the cache.
STEPS_PER_BATCH = 4096


def default_steps(x: Tensor) -> int:
    """TS2Vec's training budget, which TimesURL and CoST adopt."""
    return 200 if x.numel() <= 100_000 else 600


class NeuralEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """A subclass stores its parameters, `random_state` and `device` among them, and fills in the hooks.

    The hooks receive standardised float32 tensors, (series, time, channels), on the device, with NaN for
    missing values. Series of unequal length are centred in their padding.
    """

    random_state: Any
    device: str
    _n_features_out = 320

    def __init_subclass__(cls, **options: Any) -> None:
        """A constructor that hands `**params` on has its parent's parameters too.

        Cloning, saving and seeding all find an estimator's parameters in its constructor's signature.
        """
        super().__init_subclass__(**options)
        *own, last = inspect.signature(cls.__init__).parameters.values()
        if "__init__" in vars(cls) and last.kind is last.VAR_KEYWORD:
            names = {one.name for one in own}
            parent = inspect.signature(super(cls, cls).__init__)
            inherited = [
                one.replace(kind=one.KEYWORD_ONLY)
                for one in list(parent.parameters.values())[1:]
                if one.name not in names and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
            ]
            vars(cls.__init__)["__signature__"] = inspect.Signature([*own, *inherited])

    @abstractmethod
    def _network(self) -> nn.Module:
        """Build what inference needs, from the parameters, `n_channels_` and `length_`."""

    @abstractmethod
    def _train(self, x: Tensor) -> Curves:
        """Train `network_`. torch's global generator is seeded."""

    @abstractmethod
    def _embed(self, x: Tensor) -> Tensor:
        """(series, time, channels) -> (series, features)."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Pretrain the encoder, without labels.

        Parameters
        ----------
        X : array or list of arrays
            The series, as (series, time, channels) or (series, time), in their own units and with NaN for
            missing values. Those of a list may differ in length. Give one long series as (1, time, channels).
        y : None
            Ignored. scikit-learn's pipelines pass it.

        Returns
        -------
        self
            The fitted encoder.
        """
        self._check_switches()
        X = as_series(X)
        if np.isnan(X).all():
            raise InputError("there is nothing to learn from: every value is missing")
        self.mean_, self.scale_ = channel_statistics(X)
        self.n_features_in_, self.n_channels_ = X.shape[1:]
        X = X[~np.isnan(X).all(axis=(1, 2))]
        spans = observed_spans(X)[1]
        self.length_ = int(spans.max())
        self.padded_ = bool(spans.min() < self.length_)
        self.precision_ = "float32"
        if self.length_ < 2:
            raise InputError("training needs series of at least 2 steps, got n_features = 1")
        device = resolve_device(self.device)
        x = torch.from_numpy(centre(standardise(X, self.mean_, self.scale_), self.length_))
        try:
            with seeded(self.random_state, device), torch.enable_grad():
                self.network_ = self._network().to(device)
                self.curves_ = self._train(x.to(device))
        except BaseException:
            self.__dict__.pop("network_", None)  # half-trained weights must not pass for a model
            raise
        self.network_.eval()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """One vector for each series. It depends neither on the other series nor on NaN padding.

        Parameters
        ----------
        X : array or list of arrays
            Series of any length, with the channels that `fit` was given.

        Returns
        -------
        ndarray of shape (series, features)
            The vectors, in float32.
        """
        X = self._prepare(X)
        if (empty := np.flatnonzero(np.isnan(X).all(axis=(1, 2)))).size:
            raise InputError(f"series {empty[0]} has no observed value")
        lengths = np.maximum(observed_spans(X)[1], self._padded_length())
        rows = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
        vectors = [self._in_batches(self._embed, centre(X[group], lengths[group[0]])) for group in rows]
        return np.concatenate(vectors)[np.concatenate(rows).argsort()]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted encoder to a checkpoint, which is a safetensors file and holds no pickle.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced only once the new one is whole.
        """
        check_is_fitted(self)
        params = self.get_params()
        if isinstance(self.random_state, np.random.RandomState):
            params["random_state"] = None
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        tensors = fitted.pop("network_").state_dict()
        header = {"class": type(self).__name__, "params": params, "fitted": fitted}
        write_checkpoint(Path(path), tensors, header)

    @classmethod
    def load(cls, path: str | PathLike[str], device: str = "auto") -> Self:
        """Read a checkpoint that `save` wrote, with this release or an earlier one.

        Parameters
        ----------
        path : str or path
            The file.
        device : str, default "auto"
            Where the encoder runs: "auto", "cpu", "cuda" or "cuda:N".

        Returns
        -------
        encoder
            The fitted encoder, with the parameters that it was saved with.

        Raises
        ------
        InputError
            If the file is damaged, is of another class, or needs a newer release.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> import numpy as np
        >>> from timesurl import TimesURL
        >>> X = np.random.default_rng(0).normal(size=(8, 30))
        >>> model = TimesURL(n_steps=2).fit(X)
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.safetensors")
        ...     loaded = TimesURL.load(f"{folder}/model.safetensors")
        >>> np.allclose(loaded.transform(X), model.transform(X))
        True
        """
        tensors, header = read_checkpoint(Path(path))
        if header.get("class") != cls.__name__:
            raise InputError(f"{path}: this is a checkpoint of {header.get('class')}, not of {cls.__name__}")
        model = cls(**header["params"] | {"device": device})
        model.__dict__.update(header["fitted"])
        model.mean_, model.scale_ = np.array(model.mean_), np.array(model.scale_)
        with seeded(0, torch.device("cpu")):
            model.network_ = model._network()
        try:
            model.network_.load_state_dict(tensors)
        except RuntimeError as error:
            raise InputError(f"{path}: its weights do not fit {cls.__name__}'s network: {error}") from error
        model.network_.to(resolve_device(device)).eval()
        return model

    def _check_switches(self) -> None:
        """Python would take any other value, such as the misspelt "flase", for true or false."""
        for name, parameter in inspect.signature(type(self)).parameters.items():
            value = getattr(self, name, parameter.default)
            if isinstance(parameter.default, bool) and not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} must be true or false, got {value!r}")

    def _padded_length(self) -> int:
        """A model that learnt from padded series gets shorter series padded alike."""
        return self.length_ if self.padded_ else 0

    def _prepare(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = as_series(X)
        if X.shape[2] != self.n_channels_:
            raise InputError(
                f"the model was fitted on {self.n_channels_} channel(s), but the input has {X.shape[2]}; "
                "arrays are (series, time, channels)"
            )
        return standardise(X, self.mean_, self.scale_)

    @torch.no_grad()
    def _in_batches(self, function: Callable[[Tensor], Tensor], X: np.ndarray) -> np.ndarray:
        device = next(self.network_.parameters()).device
        size = max(1, STEPS_PER_BATCH * (16 if device.type == "cuda" else 1) // X.shape[1])
        result = np.empty(0)
        for start in range(0, len(X), size):
            batch = function(torch.from_numpy(X[start : start + size]).to(device)).cpu().numpy()
            if start == 0:
                result = np.empty((len(X), *batch.shape[1:]), dtype=np.float32)
            result[start : start + size] = batch
        return result

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class NeuralStepEncoder(NeuralEncoder):
    """An encoder with a vector for every step. A series' vector is their maximum over observed steps."""

    def _steps(self, x: Tensor) -> Tensor:
        """(series, time, channels) -> (series, time, features)."""
        return self.network_(x)

    def _embed(self, x: Tensor) -> Tensor:
        return self._steps(x).masked_fill_(x.isnan().all(dim=2, keepdim=True), -torch.inf).amax(dim=1)

    def encode(self, X: Any) -> np.ndarray:
        """One vector for each step. It may depend on later steps too; `encode_causal` gives ones that do not.

        Parameters
        ----------
        X : array or list of arrays
            Series of any length. The steps past the end of a list's shorter series count as missing.

        Returns
        -------
        ndarray of shape (series, time, features)
            The vectors, in float32.
        """
        return self._in_batches(self._steps, self._prepare(X))
