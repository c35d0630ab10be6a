"""The hierarchical contrastive loss with double Universums (equations 1-5).

The gradient is computed together with the value, by a CPU kernel where one applies. Elsewhere it goes
tile by tile: no similarity matrix is kept or computed twice, and memory is linear in length.
"""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from timesurl.model.augment import random_partners
from timesurl.model.kernels import has_products

# A CPU's tile stays in its cache. A GPU's is as large as memory easily allows, since every call costs time.
TILE_ANCHORS, TILE_LOGITS = 512, 2**19
GPU_TILE_LOGITS = 2**26
# The kernel holds all similarities of one series, 270 MB at this length.
LONGEST_IN_KERNEL = 4096


class Universum(NamedTuple):
    """Item i's Universum is `share * item[i] + (1 - share) * item[partner[i]]`, in each view."""

    share: Tensor  # lambda
    partner: Tensor  # a permutation without fixed points


class Universums(NamedTuple):
    instance: Universum | None = None  # one share per level
    temporal: list[Universum] | None = None  # for each level longer than one step


def level_lengths(n_steps: int) -> list[int]:
    return [n_steps >> level for level in range(n_steps.bit_length())]


def draw_universums(
    n_steps: int, n_series: int, device: torch.device, *, instance: bool, temporal: bool
) -> Universums:
    lengths = level_lengths(n_steps)
    shares = (1 - torch.rand(2, len(lengths), device=device)) / 2  # in (0, 0.5]
    drawn = Universums()
    if instance and n_series > 1:
        drawn = drawn._replace(instance=Universum(shares[0], random_partners(n_series, device)))
    if temporal:
        levels = zip(shares[1, :-1], lengths[:-1], strict=True)
        drawn = drawn._replace(temporal=[Universum(share, random_partners(n, device)) for share, n in levels])
    return drawn


def hierarchical_loss(z: Tensor, universums: Universums) -> tuple[Tensor, Tensor]:
    """The loss of z, (time, 2 views, series, features), and the proxy task's accuracy.

    That accuracy is the share of the finest level's temporal anchors whose positive beats every negative.
    """
    return _HierarchicalLoss.apply(z, universums)


class _HierarchicalLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, universums: Universums) -> tuple[Tensor, Tensor]:
        lengths, n_series = level_lengths(len(z)), z.shape[2]
        bounds = list(accumulate(lengths))[:-1]
        pyramid = z.new_empty(sum(lengths), *z.shape[1:])
        levels = pyramid.tensor_split(bounds)
        levels[0].copy_(z)
        for fine, coarse in pairwise(levels):
            torch.maximum(*_pairs(fine), out=coarse)
        # Each loss is a mean over a level's anchors, halved, and averaged over the levels.
        weights = [1 / (2 * n * n_series * 2 * len(lengths)) for n in lengths]

        def per_step(values: Any) -> Tensor:
            ones = [torch.ones(n, 1, 1, device=z.device) for n in lengths]
            return torch.cat([part * value for part, value in zip(ones, values, strict=True)])

        # Every step of every level is one group of the instance loss, so a single call does them all.
        universum = universums.instance
        if universum is not None:
            universum = Universum(per_step(universum.share), universum.partner)
        loss, grad = _instance_loss(pyramid, per_step(weights), universum)
        grads = grad.tensor_split(bounds)
        accuracy = loss.new_zeros(())
        for index in reversed(range(len(lengths) - 1)):
            universum = universums.temporal[index] if universums.temporal else None
            weight = loss.new_full((), weights[index])
            part, accuracy = _temporal_loss(levels[index], grads[index], weight, universum, rank=index == 0)
            loss += part
            _unpool(levels[index], grads[index], grads[index + 1])
        ctx.grad = grads[0]
        ctx.mark_non_differentiable(accuracy)
        return loss, accuracy

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor, None]:
        return ctx.grad * upstream, None


def _pairs(level: Tensor) -> tuple[Tensor, Tensor]:
    return level[: len(level) - 1 : 2], level[1::2]


def _in_kernels(z: Tensor) -> bool:
    return has_products(z, z.shape[-1])


def _instance_loss(z: Tensor, weight: Tensor, universum: Universum | None) -> tuple[Tensor, Tensor]:
    """Among the series at each step, and its gradient. z is (time, 2 views, series, features)."""
    if _in_kernels(z) and z.shape[2] <= LONGEST_IN_KERNEL:
        from timesurl.model.kernels.contrast import contrast

        grad = torch.empty_like(z)
        return contrast(z, grad, weight, universum, temporal=False)[0], grad
    loss, grad, _ = _contrast(z.flatten(1, 2), weight, universum)
    return loss, grad.view_as(z)


def _temporal_loss(
    z: Tensor, grad: Tensor, weight: Tensor, universum: Universum | None, rank: bool
) -> tuple[Tensor, Tensor]:
    """Among the steps of each series and, with `rank`, the accuracy. Its gradient is added to `grad`."""
    if _in_kernels(z) and len(z) <= LONGEST_IN_KERNEL:
        from timesurl.model.kernels.contrast import contrast

        return contrast(z, grad, weight, universum, temporal=True)
    groups = z.permute(2, 1, 0, 3).flatten(1, 2)  # (series, 2 * time, features)
    loss, group_grad, accuracy = _contrast(groups, weight, universum, rank)
    grad.add_(group_grad.unflatten(1, (2, -1)).permute(2, 1, 0, 3))
    return loss, accuracy


def _unpool(fine: Tensor, fine_grad: Tensor, coarse_grad: Tensor) -> None:
    """Max pooling hands the coarser level's gradient to the first of the larger steps."""
    if _in_kernels(fine):
        from timesurl.model.kernels.contrast import unpool

        unpool(fine, fine_grad, coarse_grad)
        return
    to_first = torch.ge(*_pairs(fine), out=torch.empty_like(coarse_grad)).mul_(coarse_grad)
    first, second = _pairs(fine_grad)
    first += to_first
    second += coarse_grad.sub_(to_first)


def _contrast(
    z: Tensor, weight: Tensor, universum: Universum | None, rank: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """The weighted sum of all anchors' cross-entropies, its gradient and, with `rank`, the accuracy.

    z is (groups, 2 * items, features), one view after the other. `weight` and the Universum's share are
    one number, or (groups, 1, 1).
    """
    n_groups, size, _ = z.shape
    if z.is_cpu:
        n_anchors, n_logits = min(size, TILE_ANCHORS), TILE_LOGITS
    else:
        n_anchors, n_logits = min(size, max(1, GPU_TILE_LOGITS // size)), GPU_TILE_LOGITS
    step = max(1, n_logits // (size * n_anchors))
    positives = torch.arange(size, device=z.device).roll(size // 2)
    weight = weight.expand(n_groups, 1, 1)
    if universum is not None:
        share = universum.share.to(z.dtype).expand(n_groups, 1, 1)
        partner = torch.cat([universum.partner, universum.partner + size // 2])
        inverse = partner.argsort()
    grad = torch.empty_like(z)
    loss = hits = torch.zeros((), device=z.device)
    for group in range(0, n_groups, step):
        groups = slice(group, group + step)
        keys, key_grad = z[groups], grad[groups]
        for first in range(0, size, n_anchors):
            anchors = keys[:, first : first + n_anchors]
            logits = keys @ anchors.mT  # (groups, keys, anchors)
            if universum is not None:
                # A Universum is a mix of two keys, so its logits are the same mix of theirs.
                logits = torch.cat([logits, logits.index_select(1, partner).lerp_(logits, share[groups])], 1)
            logits[:, :size].diagonal(-first, 1, 2).fill_(-torch.inf)
            log_p = logits.log_softmax(dim=1)
            where = positives[first : first + n_anchors].expand(len(keys), 1, -1)
            picked = log_p.gather(1, where)
            loss = loss - (picked * weight[groups]).sum()
            if rank:
                hits = hits + (picked >= log_p.amax(dim=1, keepdim=True)).sum()
            # The floor keeps denormal numbers, which are slow, out of the products below.
            slope = log_p.clamp_(min=-60).exp_().scatter_(1, where, picked.expm1())
            if universum is not None:
                mixed = slope[:, size:]
                slope = mixed.index_select(1, inverse).lerp_(mixed, share[groups]).add_(slope[:, :size])
            slope.mul_(weight[groups].to(z.dtype))
            if n_anchors == size:
                torch.bmm(slope + slope.mT, keys, out=key_grad)
            else:
                key_grad.baddbmm_(slope, anchors, beta=bool(first))
                key_grad[:, first : first + n_anchors].baddbmm_(slope.mT, keys)
    return loss, grad, hits / (n_groups * size)
