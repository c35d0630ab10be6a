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
        """(series, time, features), where step t sees only steps t - context .. t.

        With `mask_last` it does not see step t either: the vector is then what its past alone suggests.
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
