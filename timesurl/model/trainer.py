"""The training loop that every torch method shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_swa_multi_avg_fn

from timesurl.errors import Diverged, InputError
from timesurl.model.checkpoint import read_checkpoint, write_checkpoint
from timesurl.model.progress import training_steps
from timesurl.snapshots import current_snapshots

Curves = dict[str, list[float]]

# Reading a loss waits for the GPU, so losses are inspected in groups.
CHECK_EVERY = 25

add_to_means = get_swa_multi_avg_fn()


def train(
    model: nn.Module,
    losses: Callable[[int], dict[str, Tensor]],
    optimizer: torch.optim.Optimizer,
    n_steps: int,
    *,
    average: nn.Module | None = None,
    rate: Callable[[int], float] | None = None,
    clip: float | None = None,
    after_step: Callable[[int], bool | None] | None = None,
    other_optimizers: Sequence[torch.optim.Optimizer] = (),
) -> Curves:
    """Minimise `losses(step)["loss"]` and return every entry's value at every step.

    `average` is the part of `model` that ends with the running mean of its weights. `rate(step)` scales
    the learning rate, `clip` bounds the gradient's norm, and `after_step` stops the training by
    returning True. Inside `snapshots.resumable`, a run resumes exactly if all its state is in `model` and
    the optimisers, and all its randomness comes from torch's global generator or from the step's number.
    """
    snapshots = current_snapshots()
    snapshot = snapshots.next_file(".safetensors") if snapshots else None
    weights = [] if average is None else [weight.detach() for weight in average.parameters()]
    state = _State(model, [optimizer, *other_optimizers], [weight.clone() for weight in weights], {})
    base_rates = [group["lr"] for group in optimizer.param_groups]
    first = state.restore(snapshot, n_steps) if snapshot else 0
    pending: list[dict[str, Tensor]] = []
    model.train()
    for step in training_steps(first, n_steps):
        if rate is not None:
            for group, base in zip(optimizer.param_groups, base_rates, strict=True):
                group["lr"] = base * rate(step)
        optimizer.zero_grad()
        values = losses(step)
        values["loss"].backward()
        if clip is not None:
            nn.utils.clip_grad_norm_(model.parameters(), clip)
        optimizer.step()
        if weights:
            add_to_means(state.means, weights, step + 1)  # the initial weights count too
        pending.append({name: value.detach() for name, value in values.items()})
        if after_step is not None and after_step(step):
            break
        if snapshots and snapshot and snapshots.due():
            state.record(pending)
            state.save(snapshot, ended=False)
        elif len(pending) == CHECK_EVERY:
            state.record(pending)
    state.record(pending)
    if snapshots and snapshot and first < n_steps and (first or snapshots.worth_keeping()):
        state.save(snapshot, ended=True)  # what follows the training may be cut short too
    optimizer.zero_grad()
    for weight, mean in zip(weights, state.means, strict=True):
        weight.copy_(mean)
    model.eval()
    return state.curves


@dataclass
class _State:
    model: nn.Module
    optimizers: list[torch.optim.Optimizer]
    means: list[Tensor]
    curves: Curves

    def record(self, pending: list[dict[str, Tensor]]) -> None:
        """Move the pending steps to the curves, unless one of them diverged."""
        for name in pending[0] if pending else ():
            values = torch.stack([step[name] for step in pending]).float()
            curve = self.curves.setdefault(name, [])
            if name == "loss" and not values.isfinite().all():
                first = int(values.isfinite().int().argmin())
                raise Diverged(
                    f"the loss is not finite ({values[first]}) at training step {len(curve) + first + 1}; "
                    "lower the learning rate, or look for extreme values in the data"
                )
            curve.extend(values.tolist())
        pending.clear()

    def save(self, path: Path, ended: bool) -> None:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        tensors |= {f"mean/{index}": mean for index, mean in enumerate(self.means)}
        for number, optimizer in enumerate(self.optimizers):
            for index, moments in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer{number}/{index}/{name}": value for name, value in moments.items()}
        tensors["random/cpu"] = torch.get_rng_state()
        if (device := next(self.model.parameters()).device).type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state(device)
        write_checkpoint(path, tensors, {"curves": self.curves, "ended": ended})

    def restore(self, path: Path, n_steps: int) -> int:
        """Return the step to go on from."""
        try:
            tensors, header = read_checkpoint(path)
        except InputError:  # absent or damaged: starting again gives the same result
            return 0

        def part(prefix: str) -> dict[str, Tensor]:
            return {key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)}

        self.model.load_state_dict(part("model/"))
        for index, mean in enumerate(self.means):
            mean.copy_(tensors[f"mean/{index}"])
        for number, optimizer in enumerate(self.optimizers):
            moments: dict[int, dict[str, Tensor]] = {}
            for key, value in part(f"optimizer{number}/").items():
                weight, name = key.split("/")
                moments.setdefault(int(weight), {})[name] = value
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        torch.set_rng_state(tensors["random/cpu"])
        if "random/cuda" in tensors:
            torch.cuda.set_rng_state(tensors["random/cuda"], next(self.model.parameters()).device)
        self.curves = header["curves"]
        return n_steps if header["ended"] else len(self.curves["loss"])


class Batches:
    """Full batches of indices, reshuffled every epoch, as a function of the step's number."""

    def __init__(self, n_items: int, batch_size: int) -> None:
        self.n_items = n_items
        self.size = min(batch_size, n_items)
        self.per_epoch = n_items // self.size
        self._seed = int(torch.randint(2**31, ()))
        self._epoch = -1

    def __call__(self, step: int) -> Tensor:
        epoch, index = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            generator = torch.Generator().manual_seed(self._seed + epoch)
            self._epoch, self._order = epoch, torch.randperm(self.n_items, generator=generator)
        return self._order[index * self.size : (index + 1) * self.size]
