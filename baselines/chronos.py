"""Chronos-2 (Ansari et al., arXiv 2510.15821) and Chronos-Bolt, through their makers' `chronos-forecasting`.

Both were pretrained on large public collections, and learn nothing here: they forecast zero-shot, and their
frozen embeddings go to the task's probe.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors import SafetensorError
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from timesurl.errors import InputError, TimesURLError, missing_extra
from timesurl.model.arrays import as_series, centre, observed_spans
from timesurl.model.hardware import resolve_device, training_dtype

VALUES_PER_BATCH = 2**14  # on a CPU


class _Chronos(TransformerMixin, BaseEstimator, ABC):
    """`model` is a name on the Hugging Face Hub, or a folder. A forecast reads the last `lookback` steps."""

    model: str
    lookback: int
    precision: str
    device: str
    _pipeline_class: str

    @abstractmethod
    def _median(self, x: Tensor, horizon: int) -> Tensor:
        """(series, channels, time) -> (series, channels, horizon), at most the model's own horizon."""

    @abstractmethod
    def _tokens(self, x: Tensor) -> Tensor:
        """(series, channels, time) -> (series, channels, tokens, features)."""

    def download(self) -> Any:
        """Fetch the weights unless they are at hand, and return them loaded."""
        device = resolve_device(self.device)
        pipeline = _load(str(self.model), training_dtype(self, device), device)
        if (found := type(pipeline).__name__) != self._pipeline_class:
            raise InputError(f"{self.model}: this is a {found}, and {self._pipeline_class} is needed")
        return pipeline

    def fit(self, X: Any, valid: Any = None, *, horizon: int = 0, n_targets: int = 0) -> Self:
        """As an encoder or as a forecaster. Neither reads the data."""
        self.lookback_ = check_scalar(self.lookback, "lookback", Integral, min_val=1)
        self.n_targets_, self.pipeline_ = n_targets, self.download()
        return self

    def get_state(self) -> dict[str, Any]:
        """The weights are no part of it: they are fetched by their name again."""
        return {"lookback_": self.lookback_, "n_targets_": self.n_targets_}

    def set_state(self, state: dict[str, Any]) -> None:
        self.lookback_, self.n_targets_ = state["lookback_"], state["n_targets_"]
        self.pipeline_ = self.download()

    def transform(self, X: Any) -> np.ndarray:
        """The mean of each channel's tokens, side by side. NaN padding is cut off first."""
        check_is_fitted(self)
        X = as_series(X)
        lengths = observed_spans(X)[1]
        rows = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
        vectors = [self._in_batches(self._embed, centre(X[group], lengths[group[0]])) for group in rows]
        return np.concatenate(vectors)[np.concatenate(rows).argsort()]

    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        past = past[:, :, : self.n_targets_]
        past = past[:, observed_spans(past)[0].min() :]  # a short series need not pay for the whole lookback
        return self._in_batches(lambda x: self._rolled_out(x, calendar.shape[1]), past).swapaxes(1, 2)

    def _embed(self, x: Tensor) -> Tensor:
        return self._tokens(x).float().mean(dim=2).flatten(1)

    def _rolled_out(self, x: Tensor, horizon: int) -> Tensor:
        """Past the model's own horizon, its median is fed back.

        The package would feed back nine quantiles, at nine times the cost.
        """
        level = x.nanmean(dim=2, keepdim=True).nan_to_num(0.0)  # bfloat16 would round a high level coarsely
        x, most = x - level, self.pipeline_.model_prediction_length
        for done in range(0, horizon, most):
            x = torch.cat([x, self._median(x[..., -self.lookback_ :], min(most, horizon - done))], dim=2)
        return x[..., -horizon:] + level

    def _in_batches(self, function: Callable[[Tensor], Tensor], X: np.ndarray) -> np.ndarray:
        size = VALUES_PER_BATCH * (16 if self.pipeline_.model.device.type == "cuda" else 1) // X[0].size
        batches = torch.tensor(X, dtype=torch.float32).mT.contiguous().split(max(1, size))
        return torch.cat([function(batch) for batch in batches]).numpy()


class Chronos2(_Chronos):
    """It reads a series' channels together."""

    _pipeline_class = "Chronos2Pipeline"

    def __init__(
        self,
        model: str = "amazon/chronos-2",
        *,
        lookback: int = 2048,
        precision: str = "auto",
        device: str = "auto",
    ) -> None:
        self.model, self.lookback, self.precision, self.device = model, lookback, precision, device

    def _median(self, x: Tensor, horizon: int) -> Tensor:
        return torch.stack(self.pipeline_.predict_quantiles(x, horizon, [0.5])[0])[..., 0]

    def _tokens(self, x: Tensor) -> Tensor:
        return torch.stack(self.pipeline_.embed(x)[0])


class ChronosBolt(_Chronos):
    """It reads each channel on its own."""

    _pipeline_class = "ChronosBoltPipeline"

    def __init__(
        self,
        model: str = "amazon/chronos-bolt-small",
        *,
        lookback: int = 2048,
        precision: str = "auto",
        device: str = "auto",
    ) -> None:
        self.model, self.lookback, self.precision, self.device = model, lookback, precision, device

    def _median(self, x: Tensor, horizon: int) -> Tensor:
        quantiles = self.pipeline_.predict_quantiles(x.flatten(0, 1), horizon, [0.5])[0]
        return quantiles[..., 0].unflatten(0, x.shape[:2])

    def _tokens(self, x: Tensor) -> Tensor:
        return self.pipeline_.embed(x.flatten(0, 1))[0].unflatten(0, x.shape[:2])


@lru_cache(maxsize=1)  # a forecaster is fitted anew for each horizon and series
def _load(model: str, dtype: torch.dtype, device: torch.device) -> Any:
    if advice := missing_extra("chronos"):
        raise TimesURLError(advice)
    from chronos import BaseChronosPipeline
    from huggingface_hub import snapshot_download

    def load(offline: bool) -> Any:
        # Given a name, the package would ask the Hub even for weights that are in the cache.
        if not (folder := Path(model).expanduser()).is_dir():
            files = ["*.json", "*.safetensors"]
            folder = Path(snapshot_download(model, allow_patterns=files, local_files_only=offline))
        return BaseChronosPipeline.from_pretrained(str(folder), dtype=dtype, device_map=device)

    try:
        with suppress(OSError, ValueError):  # a compute node may have no network, so the cache comes first
            return load(offline=True)
        return load(offline=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{model}: no Chronos model loads from this name or folder: {error}") from error
