"""TNC: Tonekaboni, Eytan and Goldenberg, "Unsupervised Representation Learning for Time Series with
Temporal Neighborhood Coding", ICLR 2021.

A discriminator tells a window's neighbours from distant windows; a neighbourhood extends while the series
is stationary. The encoder is TS2Vec's, as in the runs behind the published figures.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.blocks import filled_spans, uniform_below
from baselines.convolution import whole_spans
from baselines.pooled_encoder import encode_spans
from timesurl.model.dilated import DilatedStepEncoder
from timesurl.model.dropout import dropout
from timesurl.model.encoder import DilatedEncoder
from timesurl.model.hardware import training_dtype
from timesurl.model.trainer import Batches, Curves, train
from timesurl.tasks.stationarity import adf_test

# Distant windows lie at least this many neighbourhood widths away.
DISTANCE = 5


class TNC(DilatedStepEncoder):
    """An epoch draws `n_anchors` anchors from each series. `n_steps` overrides `n_epochs`.

    The authors' release draws 7, but 1 comes closer to the published accuracies on the `dev` sets tried.
    `window=None` is a tenth of the series, the most that leaves room for distant windows, within 2..50.
    """

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 5,
        *,
        n_epochs: int = 150,
        n_anchors: int = 1,
        learning_rate: float = 1e-5,
        weight_decay: float = 1e-4,
        window: int | None = None,
        n_samples: int = 10,
        significance: float = 0.01,
        positive_weight: float = 0.05,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps, self.batch_size = n_steps, batch_size
        self.n_epochs, self.n_anchors = n_epochs, n_anchors
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.window, self.n_samples, self.significance = window, n_samples, significance
        self.positive_weight, self.precision = positive_weight, precision
        self.random_state, self.device = random_state, device

    def _network(self) -> nn.Module:
        return DilatedEncoder(self.n_channels_)

    def _train(self, x: Tensor) -> Curves:
        encoder: Any = self.network_
        window = max(2, self.window or min(self.length_ // (2 * DISTANCE), 50))
        filled, starts, spans = filled_spans(x.cpu())
        # Few series fill a batch in turn.
        batches = Batches(max(self.n_anchors * len(x), self.batch_size), self.batch_size)
        radii = torch.zeros(x.shape[:2], dtype=torch.uint8)  # around each step, 0 until it is first an anchor
        discriminator = Discriminator(self._n_features_out)
        model = nn.ModuleList([encoder, discriminator]).to(x.device)

        def around(values: Tensor, rows: Tensor, centres: Tensor, size: int) -> Tensor:
            """(windows, size, channels). A series too short repeats its first or last step."""
            steps, rows = (centres[:, None] + torch.arange(size) - size // 2).clamp(min=0), rows[:, None]
            return values[rows, starts[rows] + steps.minimum(spans[rows] - 1)]

        def radii_at(rows: Tensor, anchors: Tensor) -> Tensor:
            if (new := radii[rows, anchors] == 0).any():
                surroundings = around(filled, rows[new], anchors[new], 4 * window).numpy()
                found = neighbourhood(surroundings, self.significance)
                radii[rows[new], anchors[new]] = torch.from_numpy(found).byte()
            return radii[rows, anchors].long()

        def encode(rows: Tensor, centres: Tensor) -> Tensor:
            """A short series yields many windows twice. Each is encoded once, but has its own dropout."""
            keys, places = (rows[:, None] * x.shape[1] + centres).unique(return_inverse=True)
            places, order = places.flatten().sort(stable=True)
            windows = around(x, keys // x.shape[1], keys % x.shape[1], window)
            vectors = encode_spans(encoder, windows, None, whole_spans(places, window)).to(encoder.dtype)
            return vectors.index_select(0, order.argsort().to(x.device)).unflatten(0, centres.shape)

        def losses(step: int) -> dict[str, Tensor]:
            rows = batches(step) % len(x)
            lengths = spans[rows, None]
            margin = (lengths // 2).clamp(max=2 * window)
            anchors = margin + uniform_below(lengths - 2 * margin)
            widths = window * radii_at(rows, anchors[:, 0])[:, None]
            vectors = encode(rows, draw_centres(anchors, widths, lengths, window, self.n_samples))
            near, far = discriminator(vectors[:, :1], vectors[:, 1:]).chunk(2, dim=1)
            return {"loss": unlabelled_loss(near, far, self.positive_weight)}

        optimizer = torch.optim.Adam(
            model.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        n_steps = self.n_epochs * batches.n_items // batches.size if self.n_steps is None else self.n_steps
        encoder.dtype = training_dtype(self, x.device)
        curves = train(model, losses, optimizer, n_steps)
        encoder.dtype = torch.float32
        return curves


def draw_centres(anchors: Tensor, widths: Tensor, lengths: Tensor, window: int, n_samples: int) -> Tensor:
    """From three columns (batch, 1): the anchor, its neighbours, then distant windows on the longer side.

    Where nothing is far enough, the series' end stands in.
    """
    first, last = window // 2, lengths - (window + 1) // 2
    near = anchors + (widths * torch.randn(len(anchors), n_samples)).round().long()
    leftwards = 2 * anchors > lengths
    room = torch.where(leftwards, anchors - first, last - anchors) - DISTANCE * widths
    inwards = uniform_below(room.clamp(min=0).expand(-1, n_samples) + 1)
    far = torch.where(leftwards, first + inwards, last - inwards)
    return torch.cat([anchors, near, far], dim=1).clamp(min=first).minimum(last)


def unlabelled_loss(near: Tensor, far: Tensor, positive_weight: float) -> Tensor:
    """A distant window may be in the same state, so it counts as a neighbour with `positive_weight`."""
    distant = F.binary_cross_entropy_with_logits(far, torch.full_like(far, positive_weight))
    return (F.softplus(-near).mean() + distant) / 2


class Discriminator(nn.Module):
    """Two layers on a pair of vectors. The anchor's share of the first is computed once for all its pairs."""

    def __init__(self, features: int) -> None:
        super().__init__()
        hidden = nn.Linear(2 * features, 4 * features)
        self.halves = nn.ParameterList(
            half.clone() for half in nn.init.xavier_uniform_(hidden.weight).detach().chunk(2, dim=1)
        )
        self.bias = hidden.bias
        self.output = nn.Linear(4 * features, 1)
        nn.init.xavier_uniform_(self.output.weight)

    def forward(self, anchor: Tensor, others: Tensor) -> Tensor:
        """(batch, 1, features), (batch, windows, features) -> logits (batch, windows)."""
        left, right = (half.to(anchor.dtype) for half in self.halves)
        hidden = F.relu(F.linear(anchor, left) + self.bias + F.linear(others.contiguous(), right))
        return self.output(dropout(hidden, 0.5, self.training))[:, :, 0]


def neighbourhood(surroundings: np.ndarray, significance: float) -> np.ndarray:
    """One to three windows: the first radius at which the channels' mean p-value shows no stationarity.

    `surroundings` is (batch, 4 windows, channels). Radius 3 is the answer whatever its test would say.
    """
    window = surroundings.shape[1] // 4
    widths = np.ones(len(surroundings), dtype=np.int64)
    for radius in (1, 2):
        if (rows := np.flatnonzero(widths == radius)).size:
            part = surroundings[rows, (2 - radius) * window : (2 + radius) * window].transpose(0, 2, 1)
            p_values = adf_p_values(part.reshape(-1, part.shape[2])).reshape(len(rows), -1)
            widths[rows] += p_values.mean(axis=1) < significance
    return widths


def adf_p_values(x: np.ndarray) -> np.ndarray:
    """A row whose regression is degenerate, such as a constant one, gets 1."""
    p_values, degenerate = adf_test(x.astype(np.float64))
    return np.where(degenerate, 1.0, p_values)
