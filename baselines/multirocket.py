"""MultiRocket-Hydra (Dempster et al., 2023, arXiv 2203.13652): aeon's, with its ridge classifier."""

from typing import Any

from aeon.classification.convolution_based import MultiRocketHydraClassifier

from baselines.minirocket import KERNEL_LENGTH, MiniRocket


class MultiRocketHydra(MiniRocket):
    """Hydra counts which of `n_kernels` random kernels responds most, in each of `n_groups` groups."""

    _least_length = KERNEL_LENGTH + 1  # both also convolve the differences

    def __init__(self, n_kernels: int = 8, n_groups: int = 64, random_state: Any = 0) -> None:
        self.n_kernels, self.n_groups, self.random_state = n_kernels, n_groups, random_state

    def _classifier(self) -> Any:
        return MultiRocketHydraClassifier(self.n_kernels, self.n_groups, random_state=self.random_state)
