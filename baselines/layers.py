"""Operations that the networks share. Each runs a kernel where one applies, and plain torch elsewhere.

The kernels are imported on first use, since loading numba takes a while.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from timesurl.model.convolutions import affine
from timesurl.model.dropout import dropout
from timesurl.model.kernels import has_kernels, has_products


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu and torch.is_autocast_enabled("cpu"):
            x = x.to(torch.get_autocast_dtype("cpu"))
        if not has_products(x, math.gcd(self.in_features, self.out_features)):
            return affine(x, self.weight.T, self.bias)
        from baselines.kernels import linear

        return linear.Linear.apply(x.contiguous(), self.weight, self.bias)


def attention(*parts: Tensor, heads: int, rate: float, visible: Tensor | None = None) -> Tensor:
    """Softmax attention with dropout on its weights, over the `visible` (series, keys).

    `parts` are queries, keys and values of shape (series, time, width), or one tensor of all three.
    """
    if has_kernels(parts[0]):
        from baselines.kernels.attention import Attention

        visible = torch.ones(parts[-1].shape[:2], dtype=torch.bool) if visible is None else visible
        return Attention.apply(heads, rate, visible, *parts)
    if parts[0].is_cpu and parts[0].dtype == torch.bfloat16:  # torch would hold all the weights at once
        return attention(*(x.float() for x in parts), heads=heads, rate=rate, visible=visible).bfloat16()
    three = parts[0].chunk(3, dim=2) if len(parts) == 1 else parts
    queries, keys, values = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in three)
    mask = None if visible is None else visible[:, None, None]
    return F.scaled_dot_product_attention(queries, keys, values, mask, rate).transpose(1, 2).flatten(2)


def gelu_dropout(x: Tensor, rate: float) -> Tensor:
    if not has_kernels(x, x.shape[-1]):
        return dropout(F.gelu(x), rate, training=True)
    from timesurl.model.kernels.pointwise import GeluDropout

    return GeluDropout.apply(x.contiguous(), rate)


def add_dropout(x: Tensor | None, y: Tensor, rate: float) -> Tensor:
    """`x + dropout(y)` for equal shapes, or `dropout(y)` alone."""
    if not (rate and has_kernels(y, y.shape[-1])):
        y = dropout(y, rate, training=True)
        return y if x is None else x + y
    from timesurl.model.kernels.pointwise import AddDropout

    return AddDropout.apply(None if x is None else x.contiguous(), y.contiguous(), rate)


def running_mean(x: Tensor, skip: int) -> Tensor:
    """Of (series, time, width) up to each step, without the first `skip` results."""
    if not has_kernels(x, x.shape[2]):
        counts = torch.arange(skip + 1, x.shape[1] + 1, device=x.device)
        return (x.cumsum(dim=1)[:, skip:] / counts[:, None].float()).to(x.dtype)
    from baselines.kernels.running_mean import RunningMean

    return RunningMean.apply(x.contiguous(), skip)
