"""One LogTrans layer, one step at a time. Its weights are packed once, and its buffers are reused."""

from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from baselines.kernels.linear import as_words, fill_product, transposed_panels
from baselines.kernels.log_sparse import attend
from timesurl.model.kernels.simd import as_array, as_rows


class LayerSteps:
    """Goes on from the `memory` that a `baselines.logtrans.Layer` has filled, and takes it over."""

    def __init__(self, layer: Any, memory: Any, lags: list[int]) -> None:
        self.norms, self.lags, self.filled = layer.norms, np.array(lags), memory.filled
        self.keys, self.values = map(as_array, memory.stored)
        n_series, _, width = memory.recent.shape
        dtype = memory.stored.dtype
        window = F.pad(memory.recent, (0, 0, 1, 0)).to(dtype).contiguous()
        self.x, self.out, value, mixed, query_key, self.hidden = (
            torch.empty(n_series, 1, factor * width, dtype=dtype) for factor in (1, 1, 1, 1, 2, 4)
        )
        self.window, self.row, self.value, self.mixed = map(as_array, (window, self.x, value, mixed))
        self.query, self.key = map(as_array, query_key.chunk(2, dim=2))
        self.weights = np.empty((n_series, 1, layer.n_heads, len(lags)), np.float32)

        def bind(linear: Any, x: Tensor, out: Tensor) -> Any:
            panels = transposed_panels(linear.weight, dtype)
            return partial(fill_product, *as_rows(out, linear.bias), as_words(x), panels)

        self.to_query_key = bind(layer.query_key, window.flatten(1), query_key)
        self.to_value, self.to_output = bind(layer.value, self.x, value), bind(layer.output, mixed, self.out)
        self.up = bind(layer.feed_forward[0], self.x, self.hidden)
        self.down = bind(layer.feed_forward[2], self.hidden, self.out)

    def __call__(self, x: Tensor) -> Tensor:
        """(series, 1, width) to the same."""
        self.x.copy_(x)
        self.window[:, :-1], self.window[:, -1:] = self.window[:, 1:], self.row
        self.to_query_key()
        self.to_value()
        self.filled += 1
        keys, values = self.keys[:, : self.filled], self.values[:, : self.filled]
        keys[:, -1:], values[:, -1:] = self.key, self.value
        attend(self.query, keys, values, self.weights, self.mixed, self.lags)
        self.to_output()
        x = self.norms[0](x + self.out)
        self.x.copy_(x)
        self.up()
        self.hidden.relu_()
        self.down()
        return self.norms[1](x + self.out)
