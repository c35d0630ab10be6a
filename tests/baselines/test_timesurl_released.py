import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines import timesurl_released as released
from baselines.timesurl_released import ReleasedTimesURL


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_subsamples_share_out_the_steps_in_order():
    x = torch.arange(100.0).expand(50, -1)[..., None]
    (first, counts), (second, rest) = released.subsamples(x)
    assert 30 <= counts.min() < 40 and 60 < counts.max() < 70
    for one, count, other, others in zip(first[..., 0], counts, second[..., 0], rest, strict=True):
        assert one[count:].isnan().all() and other[others:].isnan().all()
        assert (one[:count].diff() > 0).all() and (other[:others].diff() > 0).all()
        assert sorted([*one[:count].tolist(), *other[:others].tolist()]) == list(range(100))


def test_each_channel_hides_three_disjoint_segments_of_its_subsample():
    x = torch.ones(2, 100, 40)
    x[0, 60:], x[1, 2:] = torch.nan, torch.nan
    hidden = released.hidden_segments(x, torch.tensor([60, 2]))
    assert (hidden[0].sum(dim=0) == 9).all() and not (hidden & x.isnan()).any()
    assert (hidden[0].int().diff(dim=0).clamp(min=0).sum(dim=0) <= 3).all()
    assert len(hidden[0].unique(dim=1).T) > 30


def test_mixing_gives_a_modulus_with_parts_of_other_series():
    x = torch.randn(8, 32, 2)
    torch.testing.assert_close(released.mixed(x[:1]), x[:1].abs())
    assert not torch.allclose(released.mixed(x), x.abs(), atol=0.1)


def literal_contrast(z):
    """z is (groups, 2, items, features), and each Universum is made as a vector."""
    n = z.shape[2]
    if n == 1:
        return 0.0
    universums = [0.2 * z[:, view] + 0.8 * z[:, view, torch.randperm(n)] for view in (0, 1)]
    losses = []
    for keys in torch.cat([z[:, 0], z[:, 1], *universums], dim=1):
        for i in range(2 * n):
            others = torch.cat([keys[:i], keys[i + 1 :]])
            losses.append((others @ keys[i]).logsumexp(0) - keys[(i + n) % (2 * n)] @ keys[i])
    return torch.stack(losses).mean()


@pytest.mark.parametrize("n_series", [1, 3])
def test_the_contrast_is_the_literal_one(n_series):
    z = level = torch.randn(2, n_series, 7, 5)
    torch.manual_seed(1)
    expected = []
    for _ in range(3):
        instance, temporal = (
            literal_contrast(level.permute(2, 0, 1, 3)),
            literal_contrast(level.transpose(0, 1)),
        )
        expected.append(0.8 * instance + 0.2 * temporal)
        level = F.max_pool2d(level, (2, 1)) if level.shape[2] > 1 else level
    torch.manual_seed(1)
    torch.testing.assert_close(released.hierarchical_contrast(z), sum(expected) / 3)


def test_the_decoder_cannot_see_the_cells_that_it_is_scored_on():
    encoder, read = released.DilatedEncoder(1).eval(), []

    def decoder(vectors):
        read.append(vectors)
        return torch.zeros(len(vectors), 1)

    hidden = (torch.arange(12) % 2 == 0).expand(2, -1)[..., None]
    errors = []
    for value in (1.0, 3.0):
        torch.manual_seed(0)
        x = torch.ones(2, 12, 1).masked_fill(hidden, value)
        errors.append(released.subsample_losses(encoder, decoder, x, hidden, None)[1].item())
    torch.testing.assert_close(read[:2], read[2:])
    assert errors == pytest.approx([1, 9])


@pytest.mark.parametrize(("series", "rate", "steps"), [(500, 1e-4, 200), (501, 1e-4, 600), (500, 1e-5, 240)])
def test_the_budget_counts_a_channel_of_times(series, rate, steps):
    assert ReleasedTimesURL(learning_rate=rate)._budget(torch.zeros(series, 100, 1)) == steps


def test_a_gap_counts_as_the_mean():
    X = np.random.default_rng(0).normal(size=(4, 12, 1))
    model = ReleasedTimesURL(n_steps=1).fit(X)
    holed, filled = X.copy(), X.copy()
    holed[:, 5], filled[:, 5] = np.nan, model.mean_
    np.testing.assert_array_equal(model.transform(holed), model.transform(filled))
