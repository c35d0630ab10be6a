"""The mean up to each step. torch's `cumsum` takes one value at a time, on any axis."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from timesurl.model.kernels.simd import LANES, as_array, kernel, load, store


class RunningMean(torch.autograd.Function):
    """See `baselines.layers.running_mean`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, skip: int) -> Tensor:
        ctx.shape, out = x.shape, x.new_empty(x[:, skip:].shape)
        _forward(as_array(x), as_array(out))
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        out = grad.new_empty(ctx.shape)
        _backward(as_array(grad.contiguous()), as_array(out))
        return out, None


@kernel
def _forward(batch: np.ndarray, means: np.ndarray) -> None:
    skip = batch.shape[1] - means.shape[1]
    for series in range(len(batch)):
        x, out, sums = batch[series], means[series], np.zeros((1, batch.shape[2]), np.float32)
        for step in range(len(x)):
            for column in range(0, x.shape[1], LANES):
                total = load(sums, 0, column) + load(x, step, column)
                store(sums, 0, column, total)
                if step >= skip:
                    store(out, step - skip, column, total * (1 / (step + 1)))


@kernel
def _backward(grads: np.ndarray, batch: np.ndarray) -> None:
    skip = batch.shape[1] - grads.shape[1]
    for series in range(len(batch)):
        grad, out, sums = grads[series], batch[series], np.zeros((1, batch.shape[2]), np.float32)
        for step in range(len(out) - 1, -1, -1):
            for column in range(0, out.shape[1], LANES):
                total = load(sums, 0, column)
                if step >= skip:
                    total += load(grad, step - skip, column) * (1 / (step + 1))
                store(sums, 0, column, total)
                store(out, step, column, total)
