import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist

from timesurl import TimesURLPlus
from timesurl.errors import InputError
from timesurl.plus.summary import WIDTHS, Projection, pool

X = np.random.default_rng(0).normal(size=(12, 30, 2)).cumsum(axis=1)


@pytest.fixture(scope="module")
def model():
    return TimesURLPlus(n_steps=2).fit(X)


def test_statistics_skip_missing_steps():
    steps = torch.tensor([9.0, 1, 3, -2, 0, 9, 4, 6, 8, 4])[None, :, None]
    observed = (steps != 9)[..., 0]
    values = np.array([1, 3, -2, 0, 4, 6, 8, 4])
    above, *tails = (np.clip((values - edge) / (0.25 * 4.5), -1, 1).mean() for edge in (2, 6.5, -2.5))
    variation = (2 + 5 + 2 + 4 + 2 + 2 + 4) / 7
    expected = [8, -2, 3, values.std(), above, *(3, 0, 6, 8), *(2, -1, 5, 6), *tails, variation]
    pooled = pool(steps, observed, torch.tensor([2.0]), torch.tensor([4.5]), list(WIDTHS))
    np.testing.assert_allclose(pooled.flatten(), expected, rtol=1e-6)


@pytest.mark.parametrize("squash", [False, True])
def test_without_whitening_the_projection_keeps_standardised_distances(squash):
    pooled = torch.randn(9, 3, 20, generator=torch.Generator().manual_seed(0))
    projection, importance = Projection(60, 30, squash), torch.tensor([1, 0.5, 1])
    projection.fit(pooled, importance, whitening=0)
    rows = (pooled - pooled.mean(0)) / pooled.std(0, correction=0)
    rows = ((rows.asinh() if squash else rows) * importance[:, None]).flatten(1)
    ratios = pdist(projection(pooled)) / pdist(rows)
    np.testing.assert_allclose(ratios, ratios.mean(), rtol=1e-3)
    assert projection(pooled).square().sum(1).mean() == pytest.approx(1, rel=1e-4)


def test_the_pooled_steps_start_with_the_encoders_output(model):
    with torch.no_grad():
        steps = model.network_.all_steps(torch.from_numpy(model._prepare(X)))
    assert steps.shape == (12, 30, 320 + 6 * 64)
    np.testing.assert_allclose(steps[..., :320], model.encode(X), atol=1e-5)


def test_new_series_use_more_directions_than_there_were_training_series(model):
    vectors = model.transform(np.random.default_rng(1).normal(size=(40, 17, 2)))
    assert np.linalg.matrix_rank(vectors) == 40 and (vectors[:, -1] == model.offset).all()


def test_a_model_of_one_series_tells_others_apart():
    assert pdist(TimesURLPlus(n_steps=0).fit(X[:1]).transform(X)).min() > 1e-2


def test_the_difference_does_not_widen_the_context(model):
    changed = X[:1].copy()
    changed[0, 10] += 5
    moved = np.abs(model.encode_causal(changed, context=4) - model.encode_causal(X[:1], context=4)).max(
        axis=2
    )
    assert np.flatnonzero(moved[0]).tolist() == [10, 11, 12, 13, 14]


def test_a_vector_ignores_its_batch(model):
    alone = np.vstack([model.transform(series[None]) for series in X])
    np.testing.assert_allclose(alone, model.transform(X), atol=5e-5)


@pytest.mark.parametrize(
    ("names", "message"), [(["maxx"], "did you mean 'max'"), ("max", "a list"), ([], "a list")]
)
def test_wrong_statistics_are_explained(names, message):
    with pytest.raises(InputError, match=message):
        TimesURLPlus(n_steps=0, statistics=names).fit(X)
