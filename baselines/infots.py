"""InfoTS: Luo et al., "Time Series Contrastive Learning with Information-Aware Augmentations", AAAI 2023.

An encoder contrasts series with a mix of seven augmentations, while a meta-learner chooses the mix that
keeps a series recognisable (fidelity) and shares the least information with it (variety). No labels.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from baselines.blocks import max_over_time, paired_contrast
from baselines.convolution import whole_spans
from baselines.pooled_encoder import encode_spans
from timesurl.model.dilated import DilatedStepEncoder
from timesurl.model.encoder import DilatedEncoder
from timesurl.model.hardware import training_dtype
from timesurl.model.trainer import Curves, train
from timesurl.model.windows import Windows


class InfoTS(DilatedStepEncoder):
    """`n_steps=None` is `n_epochs` or `max_steps`, whichever ends first."""

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 128,
        *,
        n_epochs: int = 400,
        max_steps: int = 4000,
        learning_rate: float = 1e-3,
        meta_learning_rate: float = 0.01,
        max_length: int = 2048,
        width: int = 60,
        n_segments: int = 8,
        local_weight: float = 0.5,
        fidelity_weight: float = 0.1,
        augment_probability: float = 0.7,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps, self.batch_size = n_steps, batch_size
        self.n_epochs, self.max_steps = n_epochs, max_steps
        self.learning_rate, self.meta_learning_rate = learning_rate, meta_learning_rate
        self.max_length, self.width, self.n_segments = max_length, width, n_segments
        self.local_weight, self.fidelity_weight = local_weight, fidelity_weight
        self.augment_probability, self.precision = augment_probability, precision
        self.random_state, self.device = random_state, device

    def _network(self) -> nn.Module:
        return DilatedEncoder(self.n_channels_, self.width)

    def _train(self, x: Tensor) -> Curves:
        encoder: Any = self.network_
        windows = Windows(x, self.max_length, self.batch_size)
        n_steps = (
            min(self.n_epochs * windows.per_epoch, self.max_steps) if self.n_steps is None else self.n_steps
        )
        meta = MetaLearner(self._n_features_out, self.batch_size).to(x.device)
        optimizer = torch.optim.AdamW(encoder.parameters(), self.learning_rate, fused=True)
        meta_optimizer = torch.optim.AdamW(meta.parameters(), self.meta_learning_rate, fused=True)

        def encode(batch: Tensor, spans: Tensor | None = None) -> Tensor:
            """A vector for each span, or else for each series. While training, half the steps are masked."""
            keep = torch.rand_like(batch[:, :, 0]) < 0.5 if encoder.training else None
            spans = whole_spans(torch.arange(len(batch)), batch.shape[1]) if spans is None else spans
            return encode_spans(encoder, batch, keep, spans)

        def improve_mix(batch: Tensor, temperature: float) -> None:
            encoder.eval().requires_grad_(False)
            with torch.no_grad():
                originals = encode(batch)
            views = encode(meta(batch, temperature))
            meta_optimizer.zero_grad()
            (
                information_bound(originals, views) + self.fidelity_weight * meta.infidelity(originals, views)
            ).backward()
            meta_optimizer.step()
            encoder.train().requires_grad_(True)

        def losses(step: int) -> dict[str, Tensor]:
            batch = views = windows(step)
            temperature = 2.0 * (0.1 / 2.0) ** ((step + 1) / n_steps)
            if step // windows.per_epoch % 2 and len(batch) > 1:
                improve_mix(batch, temperature)
            if torch.rand(()) < self.augment_probability:
                with torch.no_grad():
                    views = meta(batch, temperature)
            spans, segments = draw_pieces(len(batch), batch.shape[1], self.n_segments)
            pieces = encode(views, spans.flatten(0, 1)).unflatten(0, spans.shape[:2])
            whole = paired_contrast(torch.cat([max_over_time(pieces), encode(batch)]))
            local = local_contrast(pieces[:, segments])
            return {"loss": whole + self.local_weight * local, "global": whole, "local": local}

        encoder.dtype = training_dtype(self, x.device)
        model = nn.ModuleList([encoder, meta])
        curves = train(model, losses, optimizer, n_steps, average=encoder, other_optimizers=[meta_optimizer])
        encoder.dtype = torch.float32
        self.augmentation_probabilities_ = meta.logits.sigmoid().tolist()  # in the order of AUGMENTATIONS
        return curves


def draw_pieces(n_series: int, length: int, n_segments: int) -> tuple[Tensor, slice]:
    """Cut all series alike into equal segments, and what is left before and after them.

    Return the spans, (series, pieces, 3), and which of the pieces are the segments.
    """
    n_segments = min(n_segments, length)
    size, spare = divmod(length, n_segments)
    offset = int(torch.randint(spare + 1, ()))
    bounds = torch.tensor(sorted({0, *range(offset, offset + n_segments * size + 1, size), length}))
    spans = torch.stack(
        torch.broadcast_tensors(torch.arange(n_series)[:, None], bounds[:-1], bounds.diff()), 2
    )
    return spans, slice(min(offset, 1), min(offset, 1) + n_segments)


def local_contrast(segments: Tensor) -> Tensor:
    """Within a series, a segment should resemble the next one more than those that do not adjoin it."""
    n_segments = segments.shape[1]
    index = torch.arange(n_segments, device=segments.device)
    partner = torch.where(index + 1 < n_segments, index + 1, index - 1)
    barred = ((index[:, None] - index).abs() <= 1) & (index != partner[:, None])
    logits = (segments @ segments.mT).masked_fill(barred, -torch.inf)
    return -logits.log_softmax(dim=2)[:, index, partner].mean()


def information_bound(originals: Tensor, views: Tensor) -> Tensor:
    """The leave-one-out upper bound on the information that a view has about its series."""
    logits = originals @ views.T
    others = logits.masked_fill(torch.eye(len(logits), dtype=torch.bool, device=logits.device), -torch.inf)
    return (logits.diagonal() - others.logsumexp(dim=1)).mean()


class MetaLearner(nn.Module):
    def __init__(self, features: int, batch_size: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(0.01 * torch.randn(len(AUGMENTATIONS)))
        self.classifier = nn.Linear(features, batch_size)

    def forward(self, x: Tensor, temperature: float) -> Tensor:
        """Gate each augmentation with a relaxed Bernoulli draw, and average them. Gaps stay gaps."""
        gates = torch.sigmoid((torch.rand_like(self.logits).logit(eps=1e-4) + self.logits) / temperature)
        values = x.nan_to_num()
        for augment, share in zip(AUGMENTATIONS, gates / len(gates), strict=True):
            x = x.addcmul(share, augment(values) - values)
        return x

    def infidelity(self, originals: Tensor, views: Tensor) -> Tensor:
        """Without labels, a series' class is its place in the batch."""
        labels = torch.arange(len(views), device=views.device)
        logits = self.classifier(torch.cat([originals, views]))[:, : len(views)]
        return F.cross_entropy(logits, labels.repeat(2), reduction="sum") / len(views)


# Each augmentation takes (series, time, channels) without NaN, and draws anew for every series.


def subsequence(x: Tensor) -> Tensor:
    return x * _stretch(x, torch.randint(2, x.shape[1] + 1, (len(x), 1), device=x.device))


def cutout(x: Tensor) -> Tensor:
    return x * ~_stretch(x, max(1, x.shape[1] // 10))


def jitter(x: Tensor) -> Tensor:
    return x + 0.3 * torch.randn_like(x)


def scaling(x: Tensor) -> Tensor:
    return x * (1 + 0.5 * torch.randn_like(x[:, :1]))


def time_warp(x: Tensor) -> Tensor:
    """The speed changes 100 times, by a factor of up to 10."""
    speeds = 1 + 9 * torch.rand(len(x), 101, device=x.device)
    knots = F.pad(speeds.cumsum(dim=1), (1, 0)) / speeds.sum(dim=1, keepdim=True) * (x.shape[1] - 1)
    return _read(x, F.interpolate(knots[:, None], x.shape[1], mode="linear", align_corners=True)[:, 0])


def window_slice(x: Tensor) -> Tensor:
    """Stretch half of the series to its whole length."""
    span = math.ceil(x.shape[1] / 2)
    start = torch.randint(x.shape[1] - span + 1, (len(x), 1), device=x.device)
    return _read(x, start + torch.linspace(0, span - 1, x.shape[1], device=x.device))


def window_warp(x: Tensor) -> Tensor:
    """Make three tenths of the series last twice or half as long, then restore the whole length."""
    last = x.shape[1] - 1
    size, start = 0.3 * last, 0.7 * last * _share(x)
    factor = torch.where(_share(x) < 0.5, 0.5, 2.0)
    warped = torch.linspace(0, 1, last + 1, device=x.device) * (last + size * (factor - 1))
    return _read(x, warped + (warped - start).clamp(min=0).minimum(size * factor) * (1 / factor - 1))


AUGMENTATIONS = (subsequence, cutout, jitter, scaling, time_warp, window_slice, window_warp)


def _share(x: Tensor) -> Tensor:
    return torch.rand(len(x), 1, device=x.device)


def _stretch(x: Tensor, size: Tensor | int) -> Tensor:
    """(series, time, 1), true on `size` steps in a row."""
    offsets = torch.arange(x.shape[1], device=x.device) - (_share(x) * (x.shape[1] - size + 1)).long()
    return ((offsets >= 0) & (offsets < size))[:, :, None]


def _read(x: Tensor, times: Tensor) -> Tensor:
    """Interpolate linearly at `times`, (series, time)."""
    left = times.long().clamp(0, x.shape[1] - 2)
    rows, steps = left + x.shape[1] * torch.arange(len(x), device=x.device)[:, None], x.flatten(0, 1)
    return F.embedding(rows, steps).lerp_(F.embedding(rows + 1, steps), (times - left)[:, :, None])
