"""Pretraining the dilated encoder on a recipe: what TimesURL and TS2Vec have in common."""

from abc import abstractmethod
from numbers import Integral, Real
from typing import Any

import torch
from sklearn.utils import check_scalar
from torch import Tensor, nn

from timesurl.model.augment import frequency_mix
from timesurl.model.base import default_steps
from timesurl.model.dilated import DilatedStepEncoder
from timesurl.model.encoder import DilatedEncoder
from timesurl.model.hardware import training_dtype
from timesurl.model.losses import draw_universums, hierarchical_loss
from timesurl.model.objective import Objective, Recipe
from timesurl.model.trainer import Curves, train
from timesurl.model.windows import Windows


class ContrastiveEncoder(DilatedStepEncoder):
    n_steps: int | None
    batch_size: int
    learning_rate: float
    max_length: int
    crop_sizes: int | None
    precision: str

    def augment(self, x: Tensor) -> Tensor:
        """Make the second view from its crop. Override it to change the augmentation.

        Parameters
        ----------
        x : Tensor of shape (series, time, channels)
            The crop, standardised, with NaN for missing values.

        Returns
        -------
        Tensor of the same shape
            The view. Steps must keep their places, since each is contrasted with the same step of the first
            view.
        """
        return frequency_mix(x, self._recipe().mix_share)

    def contrast(self, z: Tensor) -> dict[str, Tensor]:
        """The contrastive loss of the steps that both views share. Override it to change the loss.

        Parameters
        ----------
        z : Tensor of shape (2, series, time, features)
            Both views' vectors, in the training's precision, which may be bfloat16.

        Returns
        -------
        dict of Tensors
            Single numbers. The entry "loss" is minimised, with any reconstruction loss added. Each entry is
            kept in `curves_`.
        """
        recipe, (_, n_series, n_steps, _) = self._recipe(), z.shape
        universums = draw_universums(
            n_steps,
            n_series,
            z.device,
            instance=recipe.instance_universum,
            temporal=recipe.temporal_universum,
        )
        loss, accuracy = hierarchical_loss(z.permute(2, 0, 1, 3), universums)
        return {"loss": loss, "proxy_accuracy": accuracy}

    @abstractmethod
    def _recipe(self) -> Recipe: ...

    def _network(self) -> nn.Module:
        return DilatedEncoder(self.n_channels_)

    def _padded_length(self) -> int:
        return min(super()._padded_length(), self.max_length)

    def _budget(self, x: Tensor) -> int:
        """The number of training steps, once the settings are checked."""
        n_steps = default_steps(x[..., : self.n_channels_]) if self.n_steps is None else self.n_steps
        check_scalar(n_steps, "n_steps", Integral, min_val=0)
        check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        check_scalar(self.max_length, "max_length", Integral, min_val=2)
        check_scalar(self.learning_rate, "learning_rate", Real, min_val=0)
        if self.crop_sizes is not None:
            check_scalar(self.crop_sizes, "crop_sizes", Integral, min_val=1)
        return n_steps

    def _train(self, x: Tensor) -> Curves:
        n_steps = self._budget(x)
        encoder: Any = self.network_
        encoder.dtype = training_dtype(self, x.device)
        objective = Objective(encoder, self._recipe(), self).to(x.device)
        windows = Windows(x, self.max_length, self.batch_size)
        optimizer = torch.optim.AdamW(
            objective.parameters(), self.learning_rate, weight_decay=0.01, fused=True
        )
        curves = train(objective, lambda step: objective(windows(step)), optimizer, n_steps, average=encoder)
        encoder.dtype = torch.float32  # a saved model gives the same vectors on any hardware
        return curves
