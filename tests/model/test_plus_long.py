"""TimesURL+'s objectives for long series."""

import numpy as np
import pytest
import torch

from timesurl import TimesURLPlus
from timesurl.errors import InputError
from timesurl.model.arrays import interpolate
from timesurl.plus.hidden_cells import season
from timesurl.plus.muon import Muon
from timesurl.plus.parts import interpolated


def series(length, period=24, seed=0):
    """Two channels that share their noise, in units far from standard."""
    noise = np.random.default_rng(seed).normal(size=length)
    wave = np.sin(2 * np.pi * np.arange(length) / period)
    return np.column_stack([100 + 10 * wave + noise, 0.1 * noise])[None]


def holed(X, share=0.2):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


@pytest.fixture(scope="module")
def model():
    return TimesURLPlus(150, objective="both", precision="float32").fit(holed(series(2000), 0.02))


def test_hidden_cells_are_restored_from_the_other_channel(model):
    truth = series(500, seed=1)
    hidden = np.isnan(given := holed(truth))
    own, plain = (np.square(one - truth)[hidden].mean() for one in (model.restore(given), interpolate(given)))
    assert own < 0.6 * plain


def test_the_next_steps_are_predicted_with_the_size_of_their_errors(model):
    truth = series(600, seed=1)
    forecasts, spreads = (one[0, 200:-12, 11, 0] for one in model.look_ahead(truth, 12))
    errors = np.abs(forecasts - truth[0, 212:, 0])
    assert errors.mean() < 1.6 and 0.5 < np.median(errors / spreads) < 1  # the last value is off by 13


def test_a_causal_vector_reads_only_its_context(model):
    X, changed = series(300), series(300)
    changed[0, 30] += 5
    for context, mask_last in [(200, False), (4, False), (4, True)]:
        before, after = (model.encode_causal(one, context, mask_last)[0] for one in (X, changed))
        moved = np.flatnonzero(np.abs(after - before).max(axis=1))
        assert moved.tolist() == list(range(30 + mask_last, 31 + context))


def test_a_forecast_and_an_anomaly_score_read_nothing_later():
    x, changed = series(400)[0, :, 0], series(400)[0, :, 0]
    changed[350:] += 50
    for n_steps in (0, 3):
        readout = (
            TimesURLPlus(n_steps, objective="next-steps").fit(x[None, :300]).anomaly_readout().fit(x[:300])
        )
        np.testing.assert_allclose(readout.predict(x)[:350], readout.predict(changed)[:350], rtol=1e-4)
        assert readout.predict(changed)[350] > readout.predict(x)[50:].max()


def test_a_network_learns_the_same_whether_or_not_the_other_learns():
    X = holed(series(300))
    both, cells, steps = (
        TimesURLPlus(3, objective=one).fit(X) for one in ("both", "hidden-cells", "next-steps")
    )
    assert np.array_equal(both.restore(X), cells.restore(X))
    assert np.array_equal(both.encode_causal(X), steps.encode_causal(X))
    with pytest.raises(InputError, match="objective='hidden-cells' or 'both'"):
        steps.restore(X)


def test_a_checkpoint_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    loaded, X = TimesURLPlus.load(tmp_path / "model.safetensors"), holed(series(100))
    for call in ("restore", "encode", "encode_causal", "transform"):
        assert np.array_equal(getattr(loaded, call)(X), getattr(model, call)(X))
    assert len(loaded.get_feature_names_out()) == loaded.transform(X).shape[1]


@pytest.mark.parametrize("X", [np.ones((1, 300, 2)), np.arange(2.0)[None], holed(series(300), 0.95)])
def test_flat_short_and_sparse_series_give_finite_answers(X):
    model = TimesURLPlus(3, objective="both").fit(X)
    assert all(np.isfinite(one).all() for one in (model.restore(X), *model.look_ahead(X, 2), model.encode(X)))


@pytest.mark.parametrize("period", [7, 12, 24, 48])
def test_the_season_is_found(period):
    assert season(torch.from_numpy(series(2000, period)[..., :1]).float()) == pytest.approx(period, rel=0.07)


def test_a_walk_has_no_season_however_smooth():
    steps = torch.randn(1, 3000, 2, generator=torch.Generator().manual_seed(0))
    assert season(steps.cumsum(dim=1)) == season(steps.cumsum(dim=1).cumsum(dim=1)) == 0


def test_interpolation_is_numpys():
    X = holed(np.random.default_rng(0).normal(size=(5, 9, 3)), 0.6)
    X[0, :, 0] = np.nan
    np.testing.assert_allclose(interpolated(torch.from_numpy(X)), interpolate(X), atol=1e-6)


def test_muon_moves_each_matrix_as_torchs_does():
    start, *gradients = torch.randn(4, 2, 12, 4, generator=torch.Generator().manual_seed(0))
    stack, each = start.clone(), list(start.clone())
    ours, theirs = Muon([stack], 0.05, torch.float32), torch.optim.Muon(each, 0.01, 0.05)
    for gradient in gradients:
        stack.grad, each[0].grad, each[1].grad = gradient.clone(), *gradient.clone()
        ours.move(0.01)
        theirs.step()
    torch.testing.assert_close(stack - start, torch.stack(each) - start, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"objective": "next"}, "objective"),
        ({"without": "signs"}, "a list"),
        ({"without": ["sign"]}, "'signs'"),
    ],
)
def test_wrong_settings_are_explained(params, message):
    with pytest.raises(InputError, match=message):
        TimesURLPlus(0, **params).fit(series(50))
