"""Inference for the estimators whose network is the dilated encoder."""

from typing import Any

import numpy as np
import torch

from timesurl.errors import InputError
from timesurl.model.base import NeuralStepEncoder
from timesurl.model.causal import causal_chunks


def check_context(context: Any) -> None:
    if not isinstance(context, int | np.integer) or context < 0:
        raise InputError(f"context must be a number of steps, 0 or more, got {context!r}")


class DilatedStepEncoder(NeuralStepEncoder):
    def encode_causal(self, X: Any, context: int = 200, mask_last: bool = False) -> np.ndarray:
        """One vector for each step, from that step and earlier ones only.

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
            The vectors, in float32.

        Examples
        --------
        >>> import numpy as np
        >>> from timesurl import TimesURL
        >>> X = np.sin(np.arange(60) / 4)[None, :, None]
        >>> model = TimesURL(n_steps=2).fit(X)
        >>> whole, start = model.encode_causal(X, context=20), model.encode_causal(X[:, :40], context=20)
        >>> np.allclose(whole[:, :40], start, atol=1e-4)
        True
        """
        check_context(context)
        X = self._prepare(X)
        network: Any = self.network_
        vectors = np.empty((*X.shape[:2], len(network.out_bias)), dtype=np.float32)
        for series, rows in zip(torch.from_numpy(X), vectors, strict=True):
            done = 0
            for chunk in causal_chunks(network, series.to(network.weight.device), context, mask_last):
                rows[done : done + len(chunk)] = chunk[:, 0].cpu().numpy()
                done += len(chunk)
        return vectors
