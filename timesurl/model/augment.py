"""FTAug: two overlapping crops of each series, and frequency mixing."""

import torch
from torch import Tensor

from timesurl.model.windows import take_windows

KEPT_COMPONENTS = 3


def random_partners(n: int, device: torch.device) -> Tensor:
    """A permutation that gives each of `n` > 1 items a uniformly drawn partner other than itself."""
    order = torch.rand(n, device=device).argsort()
    return torch.empty_like(order).scatter_(0, order, order.roll(1))


def overlapping_crops(x: Tensor, n_sizes: int | None) -> tuple[Tensor, Tensor, int]:
    """Return two crops of (series, time, channels), and how many steps end the first and begin the second.

    Lengths come from at most `n_sizes` evenly spaced values, so that the kernels compiled for one shape
    are used again. None allows every length.
    """
    length = x.shape[1]
    grain = 1 if n_sizes is None else -(-(length - 1) // n_sizes)

    def up_to(limit: int) -> int:
        return grain * int(torch.randint(limit // grain + 1, ()))

    slack = up_to(length - 2)
    overlap, room_left = length - slack, up_to(slack)
    left, right = up_to(room_left), up_to(slack - room_left)
    starts = torch.randint(slack - left - right + 1, (len(x),), device=x.device)
    both = take_windows(x, torch.arange(len(x), device=x.device), starts, left + overlap + right)
    return both[:, : left + overlap], both[:, left:], overlap


def frequency_mix(x: Tensor, share: float) -> Tensor:
    """Replace `share` of each channel's frequency components, never the strongest, by another series'."""
    n_components = x.shape[1] // 2 + 1
    count = min(round(share * n_components), n_components - KEPT_COMPONENTS)
    if len(x) == 1 or count <= 0:
        return x
    spectrum = torch.fft.rfft(x.nan_to_num(0.0).transpose(1, 2))  # (series, channels, components)
    strongest = spectrum.abs().topk(KEPT_COMPONENTS, sorted=False).indices
    lots = torch.rand(spectrum.shape, device=x.device).scatter_(2, strongest, -1.0)
    chosen = lots.topk(count, sorted=False).indices
    spectrum.scatter_(2, chosen, spectrum[random_partners(len(x), x.device)].gather(2, chosen))
    return torch.fft.irfft(spectrum, x.shape[1]).transpose(1, 2).masked_fill(x.isnan(), torch.nan)
