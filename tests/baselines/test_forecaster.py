import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines.forecaster import Convolution, Dropout, fill_forward
from baselines.informer import Informer
from baselines.logtrans import LogTrans
from baselines.nbeats import NBeats
from baselines.tcn import TCN
from timesurl.errors import InputError, Unsupported
from timesurl.snapshots import resumable

SMALL = {
    "informer": lambda **more: Informer({4: (24, 8)}, width=16, n_heads=2, feed_forward=32, **more),
    "logtrans": lambda **more: LogTrans(24, width=16, n_heads=2, n_layers=2, kernel_size=3, **more),
    "nbeats": lambda **more: NBeats(24, width=16, **more),
    "tcn": lambda **more: TCN(24, width=16, depth=3, **more),
}


def waves(length, n_channels=1):
    return np.sin(np.arange(length)[:, None] * np.pi / 6 + np.arange(n_channels)).astype(np.float32)


def cut(series, origins, n_targets=1):
    past = np.stack([series[origin - 24 : origin] for origin in origins])
    future = np.stack([series[origin : origin + 4] for origin in origins])
    return past, future[:, :, n_targets:], future[:, :, :n_targets]


@pytest.mark.parametrize("name", SMALL)
def test_learns_two_waves_through_gaps(name):
    series = waves(900, 2)
    gappy = np.where(np.random.default_rng(0).random(series.shape) < 0.03, np.nan, series)
    model = SMALL[name](n_steps=100, learning_rate=1e-2, batch_size=8, precision="float32")
    model.fit(gappy[:840], gappy[840:860], horizon=4, n_targets=2)
    past, calendar, truth = cut(series, range(860, 896), n_targets=2)
    assert np.mean((model.forecast(past, calendar) - truth) ** 2) < 0.1  # the mean scores 0.5


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", SMALL)
def test_a_forecast_depends_on_its_own_window_alone(name, precision):
    series = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    model = SMALL[name](n_steps=2, precision=precision)
    model.fit(series[:12], series[12:14], horizon=4, n_targets=1)  # both spans are very short
    past, calendar, _ = cut(series, range(30, 50))
    past[5, :10] = np.nan
    together = model.forecast(past, calendar)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(model.forecast(past[3:7], calendar[3:7]), together[3:7], atol=1e-6)


def test_stops_early_and_keeps_the_best_epoch():
    noise = np.random.default_rng(0).normal(size=(160, 1)).astype(np.float32)
    model = SMALL["nbeats"](learning_rate=1e-2, batch_size=16, patience=3)
    model.fit(noise[:100], noise[100:], horizon=4, n_targets=1)
    assert 4 * 4 <= len(model.curves_["loss"]) < 4 * model.max_epochs
    past, calendar, truth = cut(noise, range(100, 157))
    assert np.mean((model.forecast(past, calendar) - truth) ** 2) == pytest.approx(model.validation_loss_)


def test_validation_values_never_reach_the_gradient():
    series = waves(160)
    curves = [
        SMALL["nbeats"](n_steps=5).fit(series[:100], valid, horizon=4, n_targets=1).curves_
        for valid in (series[100:], series[100:] + 9)
    ]
    assert curves[0] == curves[1]


def test_an_interrupted_training_resumes_with_its_best_weights(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).normal(size=(160, 1)).astype(np.float32)
    past, calendar, _ = cut(noise, range(100, 157))

    def fit():
        model = SMALL["nbeats"](learning_rate=1e-2, batch_size=16, patience=8)
        return model.fit(noise[:100], noise[100:], horizon=4, n_targets=1)

    def interrupt(self, epoch):
        if epoch == 7:
            raise KeyboardInterrupt
        return 1.0

    whole = fit()
    with (
        monkeypatch.context() as patch,
        pytest.raises(KeyboardInterrupt),
        resumable(tmp_path / "snapshot", every_seconds=0),
    ):
        patch.setattr(NBeats, "_rate", interrupt)
        fit()
    assert list(tmp_path.iterdir())
    with resumable(tmp_path / "snapshot", every_seconds=0):
        resumed = fit()
    assert resumed.curves_ == whole.curves_
    np.testing.assert_array_equal(resumed.forecast(past, calendar), whole.forecast(past, calendar))


@pytest.mark.parametrize("train", [waves(4), np.full((50, 1), np.nan)])
def test_a_span_without_a_window_is_unsupported(train):
    with pytest.raises(Unsupported, match="horizon of 4"):
        NBeats().fit(train, waves(20), horizon=4, n_targets=1)


def test_refuses_a_past_of_another_length():
    model = SMALL["nbeats"](n_steps=1).fit(waves(50), waves(20), horizon=4, n_targets=1)
    with pytest.raises(InputError, match="shapes"):
        model.forecast(np.zeros((2, 23, 1)), np.zeros((2, 4, 0)))


def test_gaps_are_filled_from_the_past_only():
    x = torch.tensor([torch.nan, 2, torch.nan, torch.nan, 5])
    assert fill_forward(x[None, :, None]).flatten().tolist() == [0, 2, 2, 2, 5]


@pytest.mark.parametrize(("length", "stride"), [(3, 1), (3, 2), (10, 1), (10, 2)])
def test_convolution_equals_torchs(length, stride):
    torch.manual_seed(0)
    layer, x = Convolution(4, 5, 3, stride), torch.randn(2, length, 4)
    expected = F.conv1d(x.mT, layer.weight.view(5, 3, 4).mT, layer.bias, stride).mT
    torch.testing.assert_close(layer(x), expected)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    layer, x = Dropout(0.2), torch.ones(50_001, 4)
    y = layer(x)
    assert y.unique().tolist() == [0, 1.25]
    np.testing.assert_allclose((y == 0).float().mean(dim=0), 0.2, atol=0.01)
    assert torch.equal(layer.eval()(x), x)
