"""TimesURL as its authors' code (Alrash/TimesURL) trains it, which differs from their paper.

Each series is split into two random subsamples. Each is cropped, mixed, contrasted and reconstructed on its
own. docs/baselines.md lists the differences from `timesurl.TimesURL`, which follows the paper.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from timesurl.model.augment import overlapping_crops
from timesurl.model.base import NeuralEncoder, default_steps
from timesurl.model.encoder import Crop, DilatedEncoder
from timesurl.model.hardware import training_dtype
from timesurl.model.trainer import Curves, train
from timesurl.model.windows import Windows

FIRST_SHARE = 0.3, 0.7  # the range of the first subsample's share of the steps
SEGMENTS, SEGMENT_SHARE = 3, 0.05
MIX_SHARE, SPARED_BINS = 0.5, 3
INSTANCE_WEIGHT, UNIVERSUM_SHARE = 0.8, 0.2
DECODER_WIDTH = 1280


class ReleasedTimesURL(NeuralEncoder):
    """The parameters mean what TimesURL's do. `contrast_weight` scales the contrastive loss."""

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 8,
        *,
        learning_rate: float = 1e-4,
        contrast_weight: float = 0.01,
        max_length: int = 3000,
        crop_sizes: int | None = 16,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps, self.batch_size, self.learning_rate = n_steps, batch_size, learning_rate
        self.contrast_weight, self.max_length, self.crop_sizes = contrast_weight, max_length, crop_sizes
        self.precision, self.random_state, self.device = precision, random_state, device

    def _network(self) -> nn.Module:
        return DilatedEncoder(self.n_channels_)

    def _embed(self, x: Tensor) -> Tensor:
        """Gaps and padding count as zeros, and take part in the maximum."""
        return self.network_(x.nan_to_num(0.0)).amax(dim=1)

    def _budget(self, x: Tensor) -> int:
        """The release counts a channel of times among the data, although its encoder never reads it."""
        steps = default_steps(F.pad(x, (0, 1)))
        return round(1.2 * steps) if self.learning_rate <= 1e-5 else steps

    def _train(self, x: Tensor) -> Curves:
        encoder: Any = self.network_
        encoder.dtype = training_dtype(self, x.device)
        decoder = nn.Sequential(
            nn.Linear(self._n_features_out, DECODER_WIDTH),
            nn.ReLU(),
            nn.Linear(DECODER_WIDTH, self.n_channels_),
        )
        model = nn.ModuleList([encoder, decoder]).to(x.device)
        windows = Windows(x, self.max_length, self.batch_size)

        def losses(step: int) -> dict[str, Tensor]:
            terms = [
                subsample_losses(encoder, decoder, values, hidden_segments(values, counts), self.crop_sizes)
                for values, counts in subsamples(windows(step))
            ]
            contrast, error = torch.stack(terms).sum(dim=0)
            return {"loss": self.contrast_weight * contrast + error, "reconstruction": error}

        optimizer = torch.optim.AdamW(model.parameters(), self.learning_rate, weight_decay=5e-4, fused=True)
        n_steps = self._budget(x) if self.n_steps is None else self.n_steps
        curves = train(model, losses, optimizer, n_steps, average=encoder)
        encoder.dtype = torch.float32
        return curves


def subsamples(x: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Share out each series' steps at random. Each part is packed to the left, and comes with its counts."""
    n_series, length, _ = x.shape
    sizes = (x.new_empty(n_series, 1).uniform_(*FIRST_SHARE) * length).long().clamp(min=1)
    first = torch.rand(n_series, length, device=x.device).argsort(dim=1) < sizes
    parts = []
    for taken in (first, ~first):
        kept, order = taken.sort(dim=1, descending=True, stable=True)
        packed = x.take_along_dim(order[..., None], dim=1).masked_fill(~kept[..., None], torch.nan)
        parts.append((packed, taken.sum(dim=1)))
    return parts


def hidden_segments(x: Tensor, counts: Tensor) -> Tensor:
    """For each channel, the observed cells in disjoint segments of a series' first `counts` steps."""
    counts = counts[:, None, None, None]
    width = (SEGMENT_SHARE * counts).ceil()
    room = (counts - SEGMENTS * width).clamp(min=0)
    draws = torch.rand(len(x), 1, x.shape[2], SEGMENTS, device=x.device).sort().values
    starts = (draws * (room + 1)).floor() + width * torch.arange(SEGMENTS, device=x.device)
    steps = torch.arange(x.shape[1], device=x.device)[:, None, None]
    return ((starts <= steps) & (steps < starts + width)).any(dim=3) & ~x.isnan()


def mixed(x: Tensor) -> Tensor:
    """The modulus of the series after half its frequency bins are taken from a partner, perhaps itself."""
    spectrum = torch.fft.fft(x, dim=1)
    # This spares the bins whose numbers are the first bins' ranks, which need not be the strongest ones.
    spared = spectrum.abs().argsort(dim=1, descending=True) < SPARED_BINS
    taken = (torch.rand_like(x) < MIX_SHARE) & ~spared
    partners = spectrum[torch.randperm(len(x), device=x.device)]
    return torch.fft.ifft(torch.where(taken, partners, spectrum), dim=1).abs()


def subsample_losses(
    encoder: DilatedEncoder, decoder: nn.Module, x: Tensor, hidden: Tensor, crop_sizes: int | None
) -> Tensor:
    """The contrastive loss and the reconstruction error."""
    *crops, overlap = overlapping_crops(torch.cat([x.nan_to_num(0.0), hidden, x.isnan()], dim=2), crop_sizes)
    whole, holed, targets = [], [], []
    for crop, is_second in zip(crops, (False, True), strict=True):
        values, cells, missing = crop.chunk(3, dim=2)
        values, start = (mixed(values), 0) if is_second else (values, crop.shape[1] - overlap)
        whole.append(Crop(values * (1 - missing), None, start))
        holed.append(Crop(values * (1 - missing - cells), None, start))
        targets.append((values[:, start : start + overlap], cells[:, start : start + overlap]))
    z = encoder.encode_crops(whole + holed, overlap).transpose(0, 1).unflatten(0, (4, -1))
    errors = []
    for vectors, (values, cells) in zip(z[2:], targets, strict=True):
        rows = cells.any(dim=2)
        squares = ((decoder(vectors[rows].float()) - values[rows]) * cells[rows]).square()
        errors.append(squares.sum() / cells.sum().clamp(min=1))
    return torch.stack([hierarchical_contrast(z[:2]), torch.stack(errors).mean()])


def hierarchical_contrast(z: Tensor) -> Tensor:
    """z is (2 views, series, time, features). Each level halves the time by max pooling."""
    levels = []
    while z.shape[2]:
        instance, temporal = _contrast(z.permute(2, 0, 1, 3)), _contrast(z.transpose(0, 1))
        levels.append(INSTANCE_WEIGHT * instance + (1 - INSTANCE_WEIGHT) * temporal)
        z = torch.maximum(z[:, :, :-1:2], z[:, :, 1::2])
    return torch.stack(levels).mean()


def _contrast(z: Tensor) -> Tensor:
    """z is (groups, 2 views, items, features). An item's negatives are the others and all Universums."""
    n_items, keys = z.shape[2], z.flatten(1, 2)
    if n_items == 1:
        return torch.zeros((), device=z.device)
    logits = (keys @ keys.mT).float()
    partners = torch.cat([torch.randperm(n_items, device=z.device) + first for first in (0, n_items)])
    # A Universum is a mix of two keys, so its logits are the same mix of theirs.
    universums = logits.index_select(2, partners).lerp(logits, UNIVERSUM_SHARE)
    itself = torch.eye(2 * n_items, dtype=torch.bool, device=z.device)
    log_p = torch.cat([logits.masked_fill(itself, -torch.inf), universums], dim=2).log_softmax(dim=2)
    positives = torch.arange(2 * n_items, device=z.device).roll(n_items).expand(len(z), -1)
    return -log_p.gather(2, positives[..., None]).mean()
