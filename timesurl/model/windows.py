"""Drawing training batches: random windows of the observed part of each series."""

import torch
from torch import Tensor

from timesurl.model.trainer import Batches


def take_windows(x: Tensor, rows: Tensor, starts: Tensor, length: int) -> Tensor:
    """`x[row, start : start + length]` for each pair of row and start."""
    steps = (rows * x.shape[1] + starts)[:, None] + torch.arange(length, device=x.device)
    return x.flatten(0, 1).index_select(0, steps.flatten()).unflatten(0, steps.shape)


class Windows:
    """An epoch draws from each series as many windows as would tile it. Series are centred in `x`."""

    def __init__(self, x: Tensor, max_length: int, batch_size: int) -> None:
        self.x = x.contiguous()
        self.length = min(max_length, x.shape[1])
        observed = (~x.isnan().all(dim=2)).byte()
        spans = x.shape[1] - observed.argmax(dim=1) - observed.flip(1).argmax(dim=1)
        covered = spans.clamp(min=self.length)
        self._first = (x.shape[1] - covered) // 2
        self._choices = covered - self.length + 1
        self._rows = torch.repeat_interleave(-(-spans // self.length))
        self._batches = Batches(len(self._rows), batch_size)
        self.per_epoch = self._batches.per_epoch

    def __call__(self, step: int) -> Tensor:
        """(batch, length, channels)."""
        rows = self._rows[self._batches(step).to(self.x.device, non_blocking=True)]
        offsets = torch.randint(2**62, rows.shape, device=rows.device) % self._choices[rows]
        return take_windows(self.x, rows, self._first[rows] + offsets, self.length)
