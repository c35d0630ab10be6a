"""TS-TCC: Eldele et al., "Time-Series Representation Learning via Temporal and Contextual Contrasting",
IJCAI 2021.

The past of a weakly augmented view predicts the future of a strongly augmented one, and the reverse.
"""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.blocks import attend, filled_spans, paired_contrast
from timesurl.model.base import NeuralEncoder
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

        def losses(step: int) -> dict[str, Tensor]:
            batch = x[batches(step)]
            weak = batch * (2 + self.scale_noise * torch.randn_like(batch[:, :, :1]))
            strong = shuffle_segments(batch, self.max_segments) + self.jitter * torch.randn_like(batch)
            # Two passes, since each view has its own batch statistics.
            views = [F.normalize(self.network_(view.mT).mT, dim=2) for view in (weak, strong)]
            errors, contexts = zip(predictor(*views), predictor(*reversed(views)), strict=True)
            temporal = errors[0] + errors[1]
            contextual = paired_contrast(F.normalize(torch.cat(contexts), dim=1), self.temperature)
            loss = temporal + self.contextual_weight * contextual
            return {"loss": loss, "temporal": temporal, "contextual": contextual}

        optimizer = torch.optim.Adam(
            model.parameters(), self.learning_rate, (0.9, 0.99), weight_decay=self.weight_decay, fused=True
        )
        n_steps = self.n_epochs * batches.per_epoch if self.n_steps is None else self.n_steps
        return train(model, losses, optimizer, n_steps)

    def _embed(self, x: Tensor) -> Tensor:
        return self.network_(_dense(x).mT).amax(dim=2)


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
        self.layers = nn.Sequential(*(_Layer(width) for _ in range(4)))
        self.ahead = nn.Linear(width, steps_ahead * features)
        self.projection = nn.Sequential(
            nn.Linear(width, features // 2),
            nn.BatchNorm1d(features // 2),
            nn.ReLU(),
            nn.Linear(features // 2, features // 4),
        )

    def forward(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Two views, (series, time, features) -> the temporal loss and the projected contexts."""
        n_series, length, features = source.shape
        horizon = min(self.ahead.out_features // features, length - 1)
        now = 1 + int(torch.randint(length - horizon, ()))
        tokens = torch.cat([self.token.expand(n_series, -1, -1), self.embedding(source[:, :now])], dim=1)
        context = self.layers(tokens)[:, 0]
        predicted = self.ahead(context).unflatten(1, (-1, features))[:, :horizon]
        logits = torch.einsum("ihf,jhf->hij", target[:, now : now + horizon], predicted)
        return -logits.log_softmax(dim=2).diagonal(dim1=1, dim2=2).mean(), self.projection(context)


class _Layer(nn.Module):
    """A pre-norm transformer layer whose logits are scaled by the whole width, not by a head's."""

    def __init__(self, width: int, heads: int = 4, hidden: int = 64, dropout: float = 0.1) -> None:
        super().__init__()
        self.heads = heads
        self.packed = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.joined = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, width),
            nn.Dropout(dropout),
        )

    def forward(self, x: Tensor) -> Tensor:
        attention = partial(F.scaled_dot_product_attention, scale=x.shape[2] ** -0.5)
        x = x + self.joined(attend(self.packed(x), self.heads, attention))
        return x + self.feed_forward(x)
