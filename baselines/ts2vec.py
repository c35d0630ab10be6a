"""TS2Vec (Yue et al., AAAI 2022, arXiv 2106.10466): TimesURL without mixing, Universums or reconstruction."""

from typing import Any

from timesurl.model.contrastive import ContrastiveEncoder
from timesurl.model.objective import Recipe


class TS2Vec(ContrastiveEncoder):
    """The parameters mean what TimesURL's do."""

    def __init__(
        self,
        n_steps: int | None = None,
        batch_size: int = 8,
        *,
        learning_rate: float = 1e-3,
        max_length: int = 3000,
        crop_sizes: int | None = 16,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.n_steps, self.batch_size, self.learning_rate = n_steps, batch_size, learning_rate
        self.max_length, self.crop_sizes, self.precision = max_length, crop_sizes, precision
        self.random_state, self.device = random_state, device

    def _recipe(self) -> Recipe:
        return Recipe(self.crop_sizes)
