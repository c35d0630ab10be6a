"""Dropout that is cheap on a CPU, where torch's would cost as much as the matrix products around it."""

import torch
from torch import Tensor
from torch.nn import functional as F


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    if not (training and rate and x.is_cpu):
        return F.dropout(x, rate, training)
    # torch's CPU dropout draws one number per cell. One 64-bit draw serves four here.
    bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = bits[: x.numel()].view(x.shape).ge_(round(rate * 2**16) - 2**15)
    return x * kept.to(x.dtype).mul_(1 / (1 - rate))
