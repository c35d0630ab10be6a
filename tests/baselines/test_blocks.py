import torch

from baselines.blocks import max_over_time, paired_contrast


def test_max_over_time_is_the_maximum():
    z = torch.randn(7, 3, 5, generator=torch.Generator().manual_seed(0)).transpose(0, 1)
    assert torch.equal(max_over_time(z), z.amax(dim=1))


def test_paired_contrast_equals_a_loop_over_anchors():
    z = torch.randn(2, 6, 4, generator=torch.Generator().manual_seed(0))
    terms = []
    for group in z:
        for i in range(6):
            scores = {j: (group[i] @ group[j] / 0.5).exp() for j in range(6) if j != i}
            terms.append(-(scores[(i + 3) % 6] / sum(scores.values())).log())
    torch.testing.assert_close(paired_contrast(z, 0.5), torch.stack(terms).mean())
