"""TS-TCC: Eldele et al., "Time-Series Representation Learning via Temporal and Contextual Contrasting",
IJCAI 2021.

The past of a weakly augmented view predicts the future of a strongly augmented one, and the reverse.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.blocks import filled_spans, paired_contrast
from baselines.convolution import Layer, convolve
from baselines.layers import add_dropout, attention
from timesurl.model.base import NeuralEncoder
from timesurl.model.hardware import training_dtype
from timesurl.model.trainer import Batches, Curves, train


class TSTCC(NeuralEncoder):
    """`batch_size=None` is 128 for one channel, else 8. `n_steps` overrides `n_epochs`."""

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int | None = None,
        *,
        n_epochs: int = 40,
        learning_rate: float = 3e-4,
        weight_decay: float = 3e-4,
        kernel: int = 8,
        dropout: float = 0.35,
        scale_noise: float = 1.1,
        jitter: float = 0.8,
        max_segments: int = 8,
        steps_ahead: int = 6,
        context_width: int = 100,
        temperature: float = 0.2,
        contextual_weight: float = 0.7,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps = n_steps
        self.n_epochs = n_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.kernel = kernel
        self.dropout = dropout
        self.scale_noise = scale_noise
        self.jitter = jitter
        self.max_segments = max_segments
        self.steps_ahead = steps_ahead
        self.context_width = context_width
        self.temperature = temperature
        self.contextual_weight = contextual_weight
        self.precision = precision
        self.random_state = random_state
        self.device = device

    def _network(self) -> nn.Module:
        def block(n_in: int, n_out: int) -> list[nn.Module]:
            convolution = nn.Conv1d(n_in, n_out, self.kernel, padding=self.kernel // 2, bias=False)
            # Pooling and ReLU commute, and this order halves the ReLU's work.
            return [convolution, nn.BatchNorm1d(n_out), nn.MaxPool1d(2, padding=1), nn.ReLU()]

        first = block(self.n_channels_, 32)
        return nn.Sequential(
            *first, nn.Dropout(self.dropout), *block(32, 64), *block(64, self._n_features_out)
        )

    def _train(self, x: Tensor) -> Curves:
        x = _dense(x)
        if len(x) == 1:  # both losses need a second series to contrast with
            x = x[0, : x.shape[1] // 2 * 2].unflatten(0, (2, -1))
        batches = Batches(len(x), self.batch_size or (128 if self.n_channels_ == 1 else 8))
        predictor = Predictor(self._n_features_out, self.context_width, self.steps_ahead)
        model = nn.ModuleList([self.network_, predictor]).to(x.device)
        dtype = training_dtype(self, x.device)

        def losses(step: int) -> dict[str, Tensor]:
            batch = x[batches(step)]
            weak = batch * (2 + self.scale_noise * torch.randn_like(batch[:, :, :1]))
            strong = shuffle_segments(batch, self.max_segments) + self.jitter * torch.randn_like(batch)
            # Two passes, since each view has its own batch statistics.
            views = [run_time_major(self.network_, view.transpose(0, 1).to(dtype)) for view in (weak, strong)]
            temporal, contexts = predictor(views)
            contextual = paired_contrast(F.normalize(contexts, dim=1), self.temperature)
            loss = temporal + self.contextual_weight * contextual
            return {"loss": loss, "temporal": temporal, "contextual": contextual}

        optimizer = torch.optim.Adam(
            model.parameters(), self.learning_rate, (0.9, 0.99), weight_decay=self.weight_decay, fused=True
        )
        n_steps = self.n_epochs * batches.per_epoch if self.n_steps is None else self.n_steps
        return train(model, losses, optimizer, n_steps)

    def _embed(self, x: Tensor) -> Tensor:
        return self.network_(_dense(x).mT).amax(dim=2)


def run_time_major(network: Any, x: Tensor) -> Tensor:
    """What `network` computes, on (time, series, channels) and in the type of `x`."""
    for module in network:
        if isinstance(module, nn.Conv1d):
            size = module.kernel_size[0]
            weight, shifts = module.weight.permute(2, 1, 0), range(-(size // 2), (size + 1) // 2)
            x = F.pad(x, (0, 0, 0, 0, 0, 1 - size % 2))  # an even kernel adds a step
            x = convolve(x, Layer(weight, weight.new_zeros(module.out_channels), shifts))
        elif isinstance(module, nn.BatchNorm1d):
            x = module(x.flatten(0, 1)).view_as(x)
        elif isinstance(module, nn.MaxPool1d):
            x = (
                F.max_pool2d(x[None].permute(0, 3, 1, 2), (2, 1), padding=(1, 0))
                .permute(0, 2, 3, 1)
                .squeeze(0)
            )
        elif isinstance(module, nn.Dropout):
            x = add_dropout(None, x, module.p * module.training)
        else:
            x = module(x)
    return x


def _dense(x: Tensor) -> Tensor:
    """Gaps are interpolated, and padding becomes the training mean."""
    filled, starts, spans = filled_spans(x)
    offsets = torch.arange(x.shape[1]) - starts[:, None]
    return filled * ((offsets >= 0) & (offsets < spans[:, None]))[:, :, None].to(x.device)


def shuffle_segments(x: Tensor, max_segments: int) -> Tensor:
    """Cut each series into 1..`max_segments` pieces at random steps, and put them in a random order."""
    n_series, length = x.shape[:2]
    n_cuts = torch.randint(max_segments, (n_series, 1), device=x.device)
    cuts = torch.rand(n_series, length - 1, device=x.device).argsort(dim=1) < n_cuts
    segment = F.pad(cuts.cumsum(dim=1), (1, 0))
    place = torch.rand(n_series, max_segments, device=x.device).gather(1, segment)
    return x.take_along_dim(place.argsort(dim=1, stable=True)[:, :, None], dim=1)


class Predictor(nn.Module):
    """A transformer sums up one view until a random step; linear maps predict the other's next steps."""

    def __init__(self, features: int, width: int, steps_ahead: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(features, width)
        self.token = nn.Parameter(torch.randn(1, 1, width))
        self.layers = nn.ModuleList(_Layer(width) for _ in range(4))
        self.ahead = nn.Linear(width, steps_ahead * features)
        self.projection = nn.Sequential(
            nn.Linear(width, features // 2),
            nn.BatchNorm1d(features // 2),
            nn.ReLU(),
            nn.Linear(features // 2, features // 4),
        )

    def forward(self, views: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Two views, (time, series, features) -> both ways' temporal loss, and the projected contexts."""
        length, _, features = views[0].shape
        horizon = min(self.ahead.out_features // features, length - 1)
        nows = (1 + torch.randint(length - horizon, (2,))).tolist()
        contexts = self.summarise([_unit(view[:now]) for view, now in zip(views, nows, strict=True)])
        futures = _unit(
            torch.stack([view[now : now + horizon] for view, now in zip(views[::-1], nows, strict=True)])
        )
        predicted = _linear(contexts, self.ahead).unflatten(2, (-1, features))[:, :, :horizon]
        logits = (futures @ predicted.permute(0, 2, 3, 1)).to(self.token.dtype)
        loss = -2 * logits.log_softmax(dim=3).diagonal(dim1=2, dim2=3).mean()
        return loss, torch.cat([self.projection(one) for one in contexts.to(self.token.dtype)])

    def summarise(self, pasts: Sequence[Tensor]) -> Tensor:
        """(time, series, features) each -> (pasts, series, width). All their tokens pass as one matrix."""
        n_series, lengths = pasts[0].shape[1], [1 + len(past) for past in pasts]
        token = self.token.to(pasts[0].dtype).expand(n_series, -1, -1)
        parts = (torch.cat([token, _linear(past, self.embedding).transpose(0, 1)], dim=1) for past in pasts)
        x = torch.cat([part.flatten(0, 1) for part in parts])[:, None]
        for layer in self.layers:
            x = layer(x, lengths, first_only=layer is self.layers[-1])
        return x.view(len(pasts), n_series, -1)


class _Layer(nn.Module):
    """A pre-norm transformer layer whose logits are scaled by the whole width, not by a head's."""

    def __init__(self, width: int, heads: int = 4, hidden: int = 64, dropout: float = 0.1) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.packed, self.joined = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width)
        self.widen, self.narrow = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.scales: Tensor  # on the queries, which turns a head's scale into the whole width's
        self.register_buffer("scales", F.pad(torch.full([width], heads**-0.5), (0, 2 * width), value=1))

    def forward(self, x: Tensor, lengths: list[int], first_only: bool) -> Tensor:
        """`x` is (rows, 1, width): for each length, as many sequences of it end to end."""

        def sequences(rows: Tensor) -> list[Tensor]:
            parts = rows.split([len(x) // sum(lengths) * length for length in lengths])
            return [part.view(-1, length, rows.shape[2]) for part, length in zip(parts, lengths, strict=True)]

        def attend(packed: Tensor) -> Tensor:
            if not first_only:
                return attention(packed, heads=self.heads, rate=0)
            queries, keys, values = packed.chunk(3, dim=2)
            return attention(queries[:, :1], keys, values, heads=self.heads, rate=0)

        rate, weight = self.dropout * self.training, (self.packed.weight.T * self.scales)[None]
        packed = convolve(_norm(x, self.norms[0]), Layer(weight, torch.zeros_like(self.scales)))
        mixed = torch.cat([attend(part).flatten(0, 1) for part in sequences(packed)])[:, None]
        if first_only:
            x = torch.cat([part[:, :1] for part in sequences(x)])
        x = add_dropout(x, _linear(mixed, self.joined), rate)
        hidden = add_dropout(None, _linear(_norm(x, self.norms[1]), self.widen).relu(), rate)
        return add_dropout(x, _linear(hidden, self.narrow), rate)


def _linear(x: Tensor, linear: nn.Linear) -> Tensor:
    return convolve(x, Layer(linear.weight.T[None], linear.bias))


def _norm(x: Tensor, norm: nn.Module) -> Tensor:
    """Only a CPU normalises bfloat16 with float32 weights."""
    return norm(x) if x.is_cpu else norm(x.float()).to(x.dtype)


def _unit(x: Tensor) -> Tensor:
    return F.normalize(x, dim=-1)
