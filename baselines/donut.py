"""Donut: Xu et al., "Unsupervised anomaly detection via variational auto-encoder for seasonal KPIs", 2018.

The settings are the defaults of the authors' release. No labels are used.
"""

import math
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from baselines.early_stopping import EarlyStopping
from baselines.network_state import NetworkState
from timesurl.errors import Unsupported
from timesurl.model.hardware import resolve_device, seeded
from timesurl.model.trainer import Batches, train

MIN_DEVIATION = 1e-4
VALIDATION_SHARE = 0.3
VALIDATE_EVERY = 100
ROWS_PER_BATCH = 4096  # outside training; the hidden layers then stay in the cache


class Donut(NetworkState, BaseEstimator):
    """The score is the negative log reconstruction probability. `n_steps`, if set, replaces `n_epochs`."""

    def __init__(
        self,
        window: int = 120,
        latent: int = 5,
        width: int = 100,
        l2: float = 1e-3,
        injection: float = 0.01,
        mcmc_rounds: int = 10,
        n_samples: int = 1024,
        learning_rate: float = 1e-3,
        batch_size: int = 256,
        n_epochs: int = 256,
        n_steps: int | None = None,
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.window = window
        self.latent = latent
        self.width = width
        self.l2 = l2
        self.injection = injection
        self.mcmc_rounds = mcmc_rounds
        self.n_samples = n_samples
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_epochs = n_epochs
        self.n_steps = n_steps
        self.random_state = random_state
        self.device = device

    def fit(self, x: np.ndarray, y: Any = None) -> Self:
        x = np.asarray(x, dtype=np.float32)
        if np.isnan(x).all():
            raise Unsupported("the training span has no observed point")
        device = resolve_device(self.device)
        stream = np.pad(x, (self.window - 1, 0), constant_values=np.nan)
        windows = torch.tensor(stream, device=device).unfold(0, self.window, 1)  # one ends at each point
        split = len(x) - int(VALIDATION_SHARE * len(x))
        # A short span gives up at most half its windows for being incomplete.
        first = min(self.window - 1, split // 2)
        with seeded(self.random_state, device), torch.enable_grad():
            self.network_ = self._network()
            self._train(self.network_.to(device), windows[first:split], windows[split:])
        # Neither paper nor release has a rule for alarms. This is the benchmark's, on complete windows.
        scores = self._scores(windows[first:])
        self.threshold_ = float(scores.mean() + 4 * scores.std())
        self.history_ = stream[len(x) :]
        return self

    def _network(self) -> "VAE":
        return VAE(self.window, self.latent, self.width, self.n_samples, self.mcmc_rounds)

    def _train(self, vae: "VAE", windows: Tensor, held_out: Tensor) -> None:
        batches = Batches(len(windows), self.batch_size)
        n_steps = self.n_epochs * batches.per_epoch if self.n_steps is None else self.n_steps
        stopping = EarlyStopping(vae, patience=None)

        def losses(step: int) -> dict[str, Tensor]:
            batch = windows[batches(step)]
            injected = batch.masked_fill(torch.rand_like(batch) < self.injection, torch.nan)
            return {"loss": -vae.elbo(injected).mean()}

        def validation_loss() -> float:
            return -float(torch.cat([vae.elbo(part) for part in held_out.split(ROWS_PER_BATCH)]).mean())

        def after_step(step: int) -> None:
            if len(held_out) and ((step + 1) % VALIDATE_EVERY == 0 or step + 1 == n_steps):
                stopping.check(validation_loss)

        hidden = {name for name, _ in vae.named_parameters() if "hidden" in name and "weight" in name}
        groups: list[dict[str, Any]] = [
            {
                "params": [p for name, p in vae.named_parameters() if name in hidden],
                "weight_decay": 2 * self.l2,
            },
            {"params": [p for name, p in vae.named_parameters() if name not in hidden]},
        ]
        self.curves_ = train(
            stopping,
            losses,
            torch.optim.Adam(groups, self.learning_rate, fused=True),
            n_steps,
            rate=lambda step: 0.75 ** (step // (10 * batches.per_epoch)),
            clip=10.0,
            after_step=after_step,
        )
        stopping.restore()

    def score(self, x: np.ndarray) -> np.ndarray:
        """Score each point as the last of its window. A missing point is scored at its imputed value."""
        check_is_fitted(self, "history_")
        if not len(x):
            return np.empty(0)
        stream = np.concatenate([self.history_, x], dtype=np.float32)
        return self._scores(torch.tensor(stream, device=self.network_.noise.device).unfold(0, self.window, 1))

    @torch.no_grad()
    def _scores(self, windows: Tensor) -> np.ndarray:
        vae = self.network_
        scores = [-vae.reconstruction_probability(vae.impute(part)) for part in windows.split(ROWS_PER_BATCH)]
        return torch.cat(scores).double().cpu().numpy()


def log_normal(x: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    return -0.5 * (((x - mean) / deviation).square() + math.log(2 * math.pi)) - deviation.log()


class Gaussian(nn.Module):
    """Two hidden layers that give the means and deviations of independent normal variables."""

    def __init__(self, n_in: int, width: int, n_out: int) -> None:
        super().__init__()
        first, second = nn.Linear(n_in, width), nn.Linear(width, width)
        self.hidden = nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))
        self.mean, self.spread = nn.Linear(width, n_out), nn.Linear(width, n_out)
        for layer in (first, second, self.mean, self.spread):  # as Keras does
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor, last_only: bool = False) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(x)
        mean, spread = (
            hidden @ layer.weight[-1] + layer.bias[-1] if last_only else layer(hidden)
            for layer in (self.mean, self.spread)
        )
        return mean, F.softplus(spread) + MIN_DEVIATION


class VAE(nn.Module):
    """Its inputs are (windows, window), with NaN for missing points."""

    noise: Tensor
    mcmc_noise: Tensor

    def __init__(self, window: int, latent: int, width: int, n_samples: int, mcmc_rounds: int) -> None:
        super().__init__()
        self.encoder, self.decoder = Gaussian(window, width, latent), Gaussian(latent, width, window)
        # All windows are scored with the same draws, so a score depends on its window alone.
        self.register_buffer("noise", torch.randn(n_samples, latent))
        self.register_buffer("mcmc_noise", torch.randn(mcmc_rounds, latent + window))

    def elbo(self, x: Tensor) -> Tensor:
        """The modified ELBO: missing points are left out, and the prior shrinks by their share."""
        observed, x = (~x.isnan()).to(x.dtype), x.nan_to_num()
        mean, deviation = self.encoder(x)
        z = mean + deviation * torch.randn_like(mean)
        likelihood = (observed * log_normal(x, *self.decoder(z))).sum(dim=1)
        prior = log_normal(z, z.new_zeros(()), z.new_ones(())).sum(dim=1)
        return likelihood + observed.mean(dim=1) * prior - log_normal(z, mean, deviation).sum(dim=1)

    def impute(self, x: Tensor) -> Tensor:
        """MCMC: draw a reconstruction, keep it at the missing points only, and repeat."""
        incomplete, filled = x.isnan().any(dim=1), x.nan_to_num()
        missing, guess = x[incomplete].isnan(), filled[incomplete]
        for noise in self.mcmc_noise:
            z_noise, x_noise = noise.tensor_split([-x.shape[1]])
            mean, deviation = self.encoder(guess)
            mean, deviation = self.decoder(mean + deviation * z_noise)
            guess = torch.where(missing, mean + deviation * x_noise, guess)
        filled[incomplete] = guess
        return filled

    def reconstruction_probability(self, x: Tensor) -> Tensor:
        """The last point's log density, averaged over draws of the latent vector. `x` has no gaps."""
        size = max(1, ROWS_PER_BATCH * (64 if x.is_cuda else 1) // len(self.noise))
        parts = (part[:, None].split(size) for part in (x[:, -1], *self.encoder(x)))
        densities = [
            log_normal(last, *self.decoder(mean + deviation * self.noise, last_only=True)).mean(dim=1)
            for last, mean, deviation in zip(*parts, strict=True)
        ]
        return torch.cat(densities)
