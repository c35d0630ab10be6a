"""T-Loss: Franceschi, Dieuleveut and Jaggi, "Unsupervised Scalable Representation Learning for
Multivariate Time Series", NeurIPS 2019.

A causal dilated network learns that an interval resembles its own sub-intervals more than random ones.
"""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.blocks import filled_spans, max_over_time, uniform_below
from timesurl.model.base import NeuralEncoder
from timesurl.model.convolutions import affine
from timesurl.model.hardware import training_dtype
from timesurl.model.trainer import Batches, Curves, train

KERNEL = 3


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
    """Residual blocks of doubling dilation, the maximum over time, and a linear layer.

    Intervals of any lengths are laid end to end as rows, so one pass without padding encodes them all.
    """

    def __init__(self, widths: list[int], out: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(_Block(*pair) for pair in pairwise(widths))
        self.output = nn.Linear(widths[-1], out)

    def forward(self, values: Tensor, first: Tensor, lengths: Tensor) -> Tensor:
        """Encode `values[first[i] : first[i] + lengths[i]]` for every i."""
        used, longest = int(lengths.sum()), int(lengths.max())
        first, lengths = first.to(values.device), lengths.to(values.device)
        # Spare rows round the count to a few sizes, whose kernels stay cached. The last row is always zero.
        grain = max(64, 1 << max(used.bit_length() - 4, 0))
        rows = torch.arange((used // grain + 1) * grain, device=values.device)
        ends, spare = lengths.cumsum(0), (0, len(rows) - used)
        owner = torch.repeat_interleave(lengths, output_size=used)
        before = rows[:used] - (ends - lengths)[owner]
        x = F.pad(values[first[owner] + before], (0, 0, *spare))
        before, after = F.pad(before, spare), F.pad(lengths[owner] - 1 - before, spare)
        for level, block in enumerate(self.blocks):
            lags = rows[: min(KERNEL, (longest - 1 >> level) + 1)] << level  # the others read only padding
            earlier = (rows[:, None] - lags).masked_fill_(before[:, None] < lags, len(rows) - 1)
            later = (rows[:, None] + lags).masked_fill_(after[:, None] < lags, len(rows) - 1)
            x = block(x, earlier, later)
        sizes, counts = lengths.unique_consecutive(return_counts=True)
        runs = x.split([*(sizes * counts).tolist(), spare[1]])
        pooled = [
            max_over_time(run.unflatten(0, (-1, size)))
            for run, size in zip(runs, sizes.tolist(), strict=False)
        ]
        return self.output(torch.cat(pooled).to(self.output.weight.dtype))


class _Block(nn.Module):
    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        layers = [nn.Linear(KERNEL * size, n_out) for size in (n_in, n_out)]
        self.convolutions: Any = nn.ModuleList(layers)
        self.gains = nn.ParameterList(layer.weight.detach().norm(dim=1, keepdim=True) for layer in layers)
        self.skip = nn.Linear(n_in, n_out) if n_in != n_out else None

    def forward(self, x: Tensor, earlier: Tensor, later: Tensor) -> Tensor:
        y = x
        for layer, gain in zip(self.convolutions, self.gains, strict=True):
            weight = torch._weight_norm(layer.weight, gain, 0)
            y = F.leaky_relu(_Taps.apply(y, weight, layer.bias, earlier, later), inplace=True)
        if self.skip is not None:
            x = _Taps.apply(x, self.skip.weight, self.skip.bias, earlier[:, :1], later[:, :1])
        return x + y


class _Taps(torch.autograd.Function):
    """A convolution as one product: row r reads the rows `earlier[r]`, and is read by the rows `later[r]`.

    The weight is (out, taps * in), lag 0 first. Gathering both ways spares autograd's slow scatter.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, earlier: Tensor, later: Tensor) -> Tensor:
        ctx.weight = weight.shape[1], weight.dtype
        weight = weight[:, : earlier.shape[1] * x.shape[1]].to(x.dtype)
        ctx.save_for_backward(x, weight, later)
        y = affine(_gather(x, earlier), weight.T, bias.to(x.dtype))
        y[-1] = 0
        return y

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, later), (columns, dtype) = ctx.saved_tensors, ctx.weight
        spread = _gather(grads[0], later)  # (rows, taps * out)
        by_tap = weight.unflatten(1, (later.shape[1], -1)).transpose(0, 1)  # (taps, out, in)
        d_x = affine(spread, by_tap.flatten(0, 1)) if ctx.needs_input_grad[0] else None
        d_weight = (spread.T @ x).view(by_tap.shape).transpose(0, 1).flatten(1).to(dtype)
        return d_x, F.pad(d_weight, (0, columns - weight.shape[1])), grads[0].sum(0).to(dtype), None, None


def _gather(x: Tensor, rows: Tensor) -> Tensor:
    return x if rows.shape[1] == 1 else x.index_select(0, rows.flatten()).view(len(x), -1)
