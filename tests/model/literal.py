"""The recipe as the paper states it, with no thought for speed."""

import torch
from torch.nn import functional as F


def encode(encoder, x, keep=None):
    """(series, time, channels) -> (series, time, features), from the encoder's weights."""

    def conv(h, weight, bias, dilation):
        return F.conv1d(h, weight.permute(2, 1, 0), bias, padding=dilation, dilation=dilation)

    missing = x.isnan().all(dim=2)
    latent = torch.where(x.isnan(), 0, x) @ encoder.input.weight.T + encoder.input.bias
    zeroed = missing if keep is None else missing | ~keep
    h = torch.where(zeroed[..., None], 0, latent).transpose(1, 2)
    for i in range(encoder.depth):
        inner = conv(F.gelu(h), encoder.weight[2 * i], encoder.bias[2 * i], 2**i)
        h = h + conv(F.gelu(inner), encoder.weight[2 * i + 1], encoder.bias[2 * i + 1], 2**i)
    inner = conv(F.gelu(h), encoder.widen_weight, encoder.widen_bias, 2**encoder.depth)
    out = conv(F.gelu(inner), encoder.out_weight, encoder.out_bias, 2**encoder.depth)
    return out.transpose(1, 2) + h.transpose(1, 2) @ encoder.skip_weight + encoder.skip_bias


def group_loss(first, second, share=None, partner=None):
    """Equations 1-4 for one group of items in two views, averaged over its anchors."""
    universums = []
    if share is not None:
        for view in (first, second):
            universums += [share * view[i] + (1 - share) * view[partner[i]] for i in range(len(view))]
    terms = []
    for own, other in ((first, second), (second, first)):
        for i, anchor in enumerate(own):
            negatives = [view[j] for view in (own, other) for j in range(len(own)) if j != i]
            logits = torch.stack([other[i], *negatives, *universums]) @ anchor
            terms.append(logits.logsumexp(0) - logits[0])
    return torch.stack(terms).mean()


def contrast(first, second, universums):
    """Equation 5 at every level of max pooling. The views are (series, time, features)."""
    levels = []
    while True:
        level, (n_series, n_steps, _) = len(levels), first.shape
        mix = (universums.instance.share[level], universums.instance.partner) if universums.instance else ()
        loss = sum(group_loss(first[:, t], second[:, t], *mix) for t in range(n_steps)) / n_steps / 2
        if n_steps == 1:
            return (sum(levels) + loss) / (level + 1)
        mix = universums.temporal[level] if universums.temporal else ()
        levels.append(
            loss + sum(group_loss(first[i], second[i], *mix) for i in range(n_series)) / n_series / 2
        )
        first, second = (F.max_pool1d(view.mT, 2).mT for view in (first, second))


def reconstruction(objective, vectors, targets, hidden):
    """Equation 6: mean squared error on the cells that were observed, then hidden."""
    decoded = objective.output_layer(F.gelu(objective.hidden_layer(vectors)))
    scored = hidden & ~targets.isnan()
    return (decoded[scored] - targets[scored]).square().mean()


def causal(encoder, x, context, mask_last=False, lags=1):
    """Encode each window of (time, channels) by itself."""
    padded = torch.cat([torch.full((context, x.shape[1]), torch.nan), x])
    windows = torch.stack([padded[t : t + context + 1] for t in range(len(x))])
    if mask_last:
        windows[:, -1] = torch.nan
    return encode(encoder, windows)[:, -lags:]
