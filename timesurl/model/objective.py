"""TimesURL's training objective: contrast plus masked reconstruction (equation 7)."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.errors import InputError
from timesurl.model.augment import overlapping_crops
from timesurl.model.convolutions import linear
from timesurl.model.encoder import Crop, DilatedEncoder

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


class Hooks(Protocol):
    """The parts of a training step that an estimator supplies."""

    def augment(self, x: Tensor) -> Tensor: ...

    def contrast(self, z: Tensor) -> dict[str, Tensor]: ...


class Objective(nn.Module):
    def __init__(self, encoder: DilatedEncoder, recipe: Recipe, hooks: Hooks) -> None:
        super().__init__()
        self.encoder, self.recipe, self.hooks = encoder, recipe, hooks
        self.hidden_layer = nn.Linear(len(encoder.out_bias), recipe.decoder_width)
        self.output_layer = nn.Linear(recipe.decoder_width, encoder.input.in_features)

    def forward(self, batch: Tensor) -> dict[str, Tensor]:
        recipe = self.recipe
        left, right, overlap = overlapping_crops(batch, recipe.crop_sizes)
        views = [(left, left.shape[1] - overlap), (self._augmented(right), 0)]
        crops = [Crop(x, torch.rand_like(x[..., 0]) >= LATENT_MASK, start) for x, start in views]
        if recipe.reconstruction_weight:
            hidden = [self._hidden_cells(crop) for crop in crops]
            if not recipe.shared_pass:
                pairs = zip(views, hidden, strict=True)
                crops += [Crop(x.masked_fill(cells, torch.nan), None, start) for (x, start), cells in pairs]
        z = self.encoder.encode_crops(crops, overlap).unflatten(1, (len(crops), -1))
        terms = self._contrasted(z[:, :2].permute(1, 2, 0, 3))
        if not recipe.reconstruction_weight:
            return terms
        target = _overlaps(views, overlap)
        scored = _overlaps([(hidden[0], views[0][1]), (hidden[1], 0)], overlap) & ~target.isnan()
        error = self.reconstruction_loss(z[:, -2:].flatten(0, 2), target.flatten(0, 2), scored.flatten(0, 2))
        return terms | {"loss": terms["loss"] + recipe.reconstruction_weight * error, "reconstruction": error}

    def _augmented(self, x: Tensor) -> Tensor:
        # The crops share their memory, so a hook that works in place would change the other view too.
        changed = self.hooks.augment(x.clone())
        if not isinstance(changed, Tensor) or changed.shape != x.shape:
            raise InputError(f"`augment` must return a tensor shaped like its input, {tuple(x.shape)}")
        return changed

    def _contrasted(self, z: Tensor) -> dict[str, Tensor]:
        terms = self.hooks.contrast(z)
        if not isinstance(terms, dict) or "loss" not in terms:
            raise InputError('`contrast` must return a dictionary with the key "loss"')
        for name, value in terms.items():
            if not isinstance(value, Tensor) or value.ndim:
                raise InputError(
                    f"`contrast` must return tensors of one number each, and {name!r} is not one"
                )
        return terms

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
        hidden = linear(z, self.hidden_layer.weight.T, self.hidden_layer.bias)
        decoded = self.output_layer(F.gelu(hidden).to(target.dtype))
        return ((decoded - target.nan_to_num(0.0)) * scored).square().sum() / scored.sum().clamp(min=1)


def _overlaps(views: list[tuple[Tensor, int]], overlap: int) -> Tensor:
    """(overlap, views, series, channels), the layout of the encoder's output."""
    return torch.stack([x[:, start : start + overlap].transpose(0, 1) for x, start in views], dim=1)
