"""T-Loss: Franceschi, Dieuleveut and Jaggi, "Unsupervised Scalable Representation Learning for
Multivariate Time Series", NeurIPS 2019.

A causal dilated network learns that an interval resembles its own sub-intervals more than random ones.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.blocks import filled_spans, uniform_below
from baselines.convolution import Layer, convolve, pooled_sum, tile_size, whole_spans
from timesurl.model.base import NeuralEncoder
from timesurl.model.hardware import training_dtype
from timesurl.model.trainer import Batches, Curves, train

KERNEL = 3
# Intervals are encoded together if padding them to the longest adds at most this many steps.
MOST_PADDING = 600


class TLoss(NeuralEncoder):
    """`n_negatives=None` is 10 for one channel, else 20. No interval is longer than `max_length`."""

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 10,
        *,
        n_negatives: int | None = None,
        learning_rate: float = 1e-3,
        width: int = 40,
        depth: int = 10,
        pooled_width: int = 160,
        max_length: int = 3000,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.n_negatives = n_negatives
        self.learning_rate = learning_rate
        self.width = width
        self.depth = depth
        self.pooled_width = pooled_width
        self.max_length = max_length
        self.precision = precision
        self.random_state = random_state
        self.device = device

    def _network(self) -> nn.Module:
        widths = [self.n_channels_, *[self.width] * self.depth, self.pooled_width]
        return CausalNetwork(widths, self._n_features_out)

    def _train(self, x: Tensor) -> Curves:
        values, starts, spans = _end_to_end(x)
        values = values.to(training_dtype(self, x.device))
        n_negatives = self.n_negatives or (10 if self.n_channels_ == 1 else 20)
        batches = Batches(len(x), self.batch_size)

        def losses(step: int) -> dict[str, Tensor]:
            first, lengths = draw_intervals(starts, spans, batches(step), n_negatives, self.max_length)
            # A small training set yields many intervals twice; each is encoded once.
            keys, places = (lengths * len(values) + first).unique(return_inverse=True)
            vectors = self.network_(values, keys % len(values), keys // len(values))
            return {"loss": triplet_loss(F.embedding(places.to(x.device), vectors))}

        optimizer = torch.optim.Adam(self.network_.parameters(), self.learning_rate, fused=True)
        return train(self.network_, losses, optimizer, 1500 if self.n_steps is None else self.n_steps)

    def _embed(self, x: Tensor) -> Tensor:
        return self.network_(*_end_to_end(x))


def _end_to_end(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """All steps as (rows, channels), with each series' first row and its length."""
    filled, starts, spans = filled_spans(x)
    return filled.flatten(0, 1), starts + x.shape[1] * torch.arange(len(x)), spans


def draw_intervals(
    starts: Tensor, spans: Tensor, batch: Tensor, n_negatives: int, max_length: int
) -> tuple[Tensor, Tensor]:
    """First rows and lengths, (2 + negatives, batch): anchors, positives inside them, then negatives."""
    series = torch.cat([batch.expand(2, -1), torch.randint(len(spans), (n_negatives, len(batch)))])
    longest = spans[series].clamp(max=max_length)
    # On series of one length the paper gives a step's positives and negatives one length too.
    shares = torch.rand((2, 1) if spans.min() == spans.max() else series.shape)
    lengths = 1 + uniform_below(longest, shares if len(shares) == len(series) else shares[1])
    lengths[0] = lengths[1] + uniform_below(longest[0] - lengths[1] + 1, shares[0])
    first = starts[series] + uniform_below(spans[series] - lengths + 1)
    first[1] = first[0] + uniform_below(lengths[0] - lengths[1] + 1)
    return first, lengths


def triplet_loss(vectors: Tensor) -> Tensor:
    """`vectors` is (2 + negatives, batch, features). All the negatives weigh as much as the positive."""
    similarity = (vectors[0] * vectors[1:]).sum(dim=2)
    return F.softplus(-similarity[0]).mean() + F.softplus(similarity[1:]).mean()


class CausalNetwork(nn.Module):
    """Residual blocks of doubling dilation, the maximum over time, and a linear layer."""

    def __init__(self, widths: list[int], out: int) -> None:
        super().__init__()
        self.blocks: Any = nn.ModuleList(_Block(*pair) for pair in pairwise(widths))
        self.output = nn.Linear(widths[-1], out)

    def forward(self, values: Tensor, first: Tensor, lengths: Tensor) -> Tensor:
        """Encode `values[first[i] : first[i] + lengths[i]]` for every i."""
        lengths, order = lengths.sort(descending=True, stable=True)
        first, pooled = first[order].to(values.device), []
        *blocks, (inner, outer, skip) = (block.layers(2**level) for level, block in enumerate(self.blocks))
        for tile in _tiles(lengths, values.device):
            # No step reads a later one, so a shorter interval may be padded with anything: its last step.
            steps = torch.arange(int(lengths[tile][0]))[:, None].minimum(lengths[tile] - 1)
            x = F.embedding(first[tile] + steps.to(values.device), values)
            for one, two, bypass in blocks:
                x = convolve(convolve(x, one), two, x if bypass is None else convolve(x, bypass))
            spans = whole_spans(torch.arange(x.shape[1]), lengths[tile])
            pooled.append(pooled_sum((convolve(x, inner), outer), (x, skip or _identity(outer)), spans))
        return self.output(torch.cat(pooled).index_select(0, order.argsort().to(values.device)))


def _tiles(lengths: Tensor, device: torch.device) -> Iterator[slice]:
    """Cut falling lengths into runs that need little padding. On a GPU a pass costs more than padding."""
    start, most = 0, MOST_PADDING if device.type == "cpu" else int(lengths.sum())
    while start < len(lengths):
        count = int(((lengths[start] - lengths[start:]).cumsum(0) <= most).sum())
        size = tile_size(count, int(lengths[start]), device)
        yield slice(start, start + size)
        start += size


def _identity(like: Layer) -> Layer:
    return Layer(torch.eye(len(like.bias)).to(like.bias)[None], torch.zeros_like(like.bias))


class _Block(nn.Module):
    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        layers = [nn.Linear(KERNEL * size, n_out) for size in (n_in, n_out)]  # lag 0 first
        self.convolutions: Any = nn.ModuleList(layers)
        self.gains = nn.ParameterList(layer.weight.detach().norm(dim=1, keepdim=True) for layer in layers)
        self.skip = nn.Linear(n_in, n_out) if n_in != n_out else None

    def layers(self, dilation: int) -> tuple[Layer, Layer, Layer | None]:
        """The two convolutions, with their weights normalised, and the skip connection's."""
        shifts = range(0, -KERNEL * dilation, -dilation)
        one, two = (
            Layer(_by_tap(_with_norms(layer.weight, gain)), layer.bias, shifts, leaky=True)
            for layer, gain in zip(self.convolutions, self.gains, strict=True)
        )
        return one, two, None if self.skip is None else Layer(self.skip.weight.T[None], self.skip.bias)


def _with_norms(weight: Tensor, norms: Tensor) -> Tensor:
    return weight * (norms / weight.norm(dim=1, keepdim=True))


def _by_tap(weight: Tensor) -> Tensor:
    return weight.T.view(KERNEL, -1, len(weight))
