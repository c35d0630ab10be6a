import numpy as np
import pytest
import torch

from baselines import infots
from baselines.infots import (
    AUGMENTATIONS,
    InfoTS,
    MetaLearner,
    draw_pieces,
    information_bound,
    local_contrast,
)

RAMP = torch.arange(1.0, 202)[None, :, None].expand(50, -1, 2)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("augment", AUGMENTATIONS)
@pytest.mark.parametrize("length", [2, 8, 201])
def test_augmentations_keep_the_shape_and_stay_finite(augment, length):
    view = augment(RAMP[:, :length])
    assert view.shape == (50, length, 2) and view.isfinite().all()


def test_cutout_and_subsequence_zero_or_keep_one_stretch():
    removed, kept = infots.cutout(RAMP)[:, :, 0] == 0, infots.subsequence(RAMP)[:, :, 0] != 0
    assert (removed.sum(dim=1) == 20).all() and (kept.sum(dim=1) >= 2).all()
    for stretch in (removed, kept):
        assert (torch.nn.functional.pad(stretch, (1, 1)).diff().sum(dim=1) == 2).all()


def test_warps_change_the_speed_as_described():
    warped, sliced, windowed = (augment(RAMP)[:, :, 0].diff() for augment in AUGMENTATIONS[4:])
    for speeds in (warped, windowed):
        np.testing.assert_allclose(speeds.sum(dim=1), 200, rtol=1e-4)
    ratios = warped.amax(dim=1) / warped.amin(dim=1)
    assert ratios.min() > 5 and ratios.max() <= 10
    np.testing.assert_allclose(sliced, 0.5, atol=1e-4)
    np.testing.assert_allclose(windowed.amax(dim=1) / windowed.amin(dim=1), 2, rtol=1e-3)


def test_gates_choose_the_augmentations_and_gaps_stay():
    meta, x = MetaLearner(4, 50), RAMP.clone()
    x[:, 0, 0] = torch.nan
    meta.logits.data.fill_(-30)
    torch.testing.assert_close(meta(x, 0.1), x, equal_nan=True)
    meta.logits.data[AUGMENTATIONS.index(infots.jitter)] = 30
    assert (meta(x, 0.1) - x)[:, 1:].std().item() == pytest.approx(0.3 / 7, rel=0.05)


@pytest.mark.parametrize(("length", "size", "count"), [(3, 1, 3), (16, 2, 8), (27, 3, 8)])
def test_pieces_tile_each_series_around_equal_segments_at_any_offset(length, size, count):
    offsets = set()
    for _ in range(40):
        spans, segments = draw_pieces(2, length, 8)
        series, starts, lengths = spans.unbind(2)
        assert (torch.arange(2) == series.T).all() and (lengths > 0).all()
        assert (starts == lengths.cumsum(1) - lengths).all() and (lengths.sum(1) == length).all()
        assert lengths[:, segments].tolist() == [[size] * count] * 2
        offsets.add(int(starts[0, segments][0]))
    assert offsets == set(range(length - size * count + 1))


def test_local_contrast_equals_a_loop_over_segments():
    steps = torch.randn(3, 16, 4)
    terms = []
    for series in steps:
        segments = [part.amax(dim=0) for part in series.split(2)]
        for i, anchor in enumerate(segments):
            positive = (anchor @ segments[i + 1 if i < 7 else 6]).exp()
            negatives = sum((anchor @ segments[j]).exp() for j in range(8) if abs(i - j) > 1)
            terms.append(-(positive / (positive + negatives)).log())
    torch.testing.assert_close(
        local_contrast(steps.unflatten(1, (8, 2)).amax(dim=2)), torch.stack(terms).mean()
    )


def test_information_bound_leaves_the_own_view_out():
    originals, views = torch.randn(2, 4, 3)
    scores = (originals @ views.T).exp()
    expected = (scores.diagonal() / (scores.sum(dim=1) - scores.diagonal())).log().mean()
    torch.testing.assert_close(information_bound(originals, views), expected)


def test_the_mix_is_learnt_in_every_second_epoch():
    X = np.random.default_rng(0).normal(size=(8, 12, 1))
    start, first, second, third, fourth = (
        InfoTS(n_steps, 4, device="cpu").fit(X).augmentation_probabilities_ for n_steps in (1, 2, 4, 6, 8)
    )
    assert start == first
    assert all(a != b for a, b in zip(first, second, strict=True))
    assert np.abs(np.subtract(fourth, start)).max() > np.abs(np.subtract(third, start)).max()
