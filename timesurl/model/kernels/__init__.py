"""CPU kernels that numba compiles on first use, and the conditions under which they apply.

Callers import a kernel only once these conditions hold, since loading numba takes a while.
"""

import math

import torch
from torch import Tensor


def has_kernels(x: Tensor, width: int = 0) -> bool:
    """Whether they take `x`, in rows of `width` if they need whole vectors."""
    if not x.is_cpu:
        return False
    from timesurl.model.kernels.simd import DTYPES, LANES

    return x.dtype in DTYPES and width % LANES == 0


def has_products(x: Tensor, width: int = 0) -> bool:
    """Whether the kernels' matrix products beat torch's. They need whole tiles, and use one thread.

    Intel's matrix unit, which only torch uses, counts for a layer of a given `width`. It does not for the
    baselines' narrow convolutions, whose plain form would also need twice the memory.
    """
    if torch.get_num_threads() > 1 or not has_kernels(x, width):
        return False
    from timesurl.model.kernels.simd import FAST_PRODUCTS, HAS_MATRIX_UNIT, ROWS

    if width and HAS_MATRIX_UNIT and x.dtype == torch.bfloat16:
        return False
    return x.dtype in FAST_PRODUCTS and math.prod(x.shape[:-1]) >= ROWS


def trains_in_kernels(x: Tensor) -> bool:
    """Whether a layer on `x` is part of a training that the kernels can run. Inference never loads them."""
    return torch.is_grad_enabled() and has_products(x, x.shape[-1])
