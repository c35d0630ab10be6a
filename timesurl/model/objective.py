"""TimesURL's training objective: contrast plus masked reconstruction (equation 7)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.model.augment import frequency_mix, overlapping_crops
from timesurl.model.encoder import Crop, DilatedEncoder
from timesurl.model.losses import draw_universums, hierarchical_loss

LATENT_MASK = 0.5


@dataclass(frozen=True)
class Recipe:
    """The estimator's parameters of the same names. The defaults leave TS2Vec."""

    crop_sizes: int | None
    mix_share: float = 0.0
    instance_universum: bool = False
    temporal_universum: bool = False
    reconstruction_weight: float = 0.0
    hidden_share: float = 0.0
    decoder_width: int = 1
    shared_pass: bool = False


class Objective(nn.Module):
    def __init__(self, encoder: DilatedEncoder, recipe: Recipe) -> None:
        super().__init__()
        self.encoder, self.recipe = encoder, recipe
        self.hidden_layer = nn.Linear(len(encoder.out_bias), recipe.decoder_width)
        self.output_layer = nn.Linear(recipe.decoder_width, encoder.input.in_features)

    def forward(self, batch: Tensor) -> dict[str, Tensor]:
        recipe = self.recipe
        left, right, overlap = overlapping_crops(batch, recipe.crop_sizes)
        views = [(left, left.shape[1] - overlap), (frequency_mix(right, recipe.mix_share), 0)]
        crops = [Crop(x, torch.rand_like(x[..., 0]) >= LATENT_MASK, start) for x, start in views]
        if recipe.reconstruction_weight:
            hidden = [self._hidden_cells(crop) for crop in crops]
            if not recipe.shared_pass:
                pairs = zip(views, hidden, strict=True)
                crops += [Crop(x.masked_fill(cells, torch.nan), None, start) for (x, start), cells in pairs]
        z = self.encoder.encode_crops(crops, overlap).unflatten(1, (len(crops), -1))
        universums = draw_universums(
            overlap,
            len(batch),
            batch.device,
            instance=recipe.instance_universum,
            temporal=recipe.temporal_universum,
        )
        contrast, accuracy = hierarchical_loss(z[:, :2], universums)
        if not recipe.reconstruction_weight:
            return {"loss": contrast, "proxy_accuracy": accuracy}
        target = _overlaps(views, overlap)
        scored = _overlaps([(hidden[0], views[0][1]), (hidden[1], 0)], overlap) & ~target.isnan()
        error = self.reconstruction_loss(z[:, -2:].flatten(0, 2), target.flatten(0, 2), scored.flatten(0, 2))
        return {
            "loss": contrast + recipe.reconstruction_weight * error,
            "reconstruction": error,
            "proxy_accuracy": accuracy,
        }

    def _hidden_cells(self, crop: Crop) -> Tensor:
        draws = torch.rand(crop.values.shape, device=crop.values.device)
        if self.recipe.shared_pass and crop.keep is not None:
            # The masked steps are hidden already, so drawing among them leaves the contrast as it is.
            return (draws < self.recipe.hidden_share / LATENT_MASK) & ~crop.keep[..., None]
        return draws < self.recipe.hidden_share

    def reconstruction_loss(self, z: Tensor, target: Tensor, scored: Tensor) -> Tensor:
        """Mean squared error on the `scored` cells of `target`, (steps, channels)."""
        if z.is_cpu:
            # Decode only steps with a scored cell, rounded up to a few sizes. Counting would stall a GPU.
            wanted = scored.any(dim=1)
            rows = wanted.argsort(descending=True, stable=True)[: -(-int(wanted.sum()) // 64) * 64 or 1]
            z, target, scored = (values.index_select(0, rows) for values in (z, target, scored))
        weight, bias = self.hidden_layer.weight.to(z.dtype), self.hidden_layer.bias.to(z.dtype)
        decoded = self.output_layer(F.gelu(F.linear(z, weight, bias)).to(target.dtype))
        return ((decoded - target.nan_to_num(0.0)) * scored).square().sum() / scored.sum().clamp(min=1)


def _overlaps(views: list[tuple[Tensor, int]], overlap: int) -> Tensor:
    """(overlap, views, series, channels), the layout of the encoder's output."""
    return torch.stack([x[:, start : start + overlap].transpose(0, 1) for x, start in views], dim=1)
