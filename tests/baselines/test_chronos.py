"""All but the first test need the optional extra `chronos`, which `make chronos` installs."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from baselines.chronos import Chronos2, ChronosBolt
from tests.baselines import tiny_chronos
from tests.baselines.test_contract import collection, long_series
from timesurl.errors import InputError, TimesURLError
from timesurl.tasks.causal import past_windows

CLASSES = {"chronos-2": Chronos2, "chronos-bolt": ChronosBolt}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {name: tiny_chronos.save(name, tmp_path_factory.mktemp(name)) for name in CLASSES}


@pytest.fixture(params=CLASSES)
def model(request, folders):
    return CLASSES[request.param](folders[request.param], lookback=64, precision="float32", device="cpu")


def packages_median(model, series, horizon):
    """(time, channels) -> (horizon, channels), straight from the package."""
    x = torch.tensor(series.T)
    if isinstance(model, Chronos2):
        return model.pipeline_.predict(x[None], horizon)[0][:, 4].T.numpy()
    return model.pipeline_.predict(x, horizon)[:, 4].T.numpy()


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(TimesURLError, match=r"pip install -e '\.\[chronos\]'"):
        Chronos2().fit(collection(20, 1))


def test_a_forecast_is_the_packages_median_from_that_origin_alone(model):
    x = long_series(200, 2 + 7) + 30
    x[95, 0] = np.nan
    model.fit(x[:50], x[50:60], horizon=6, n_targets=2)
    origins = [19, 99, 150]
    forecasts = model.forecast(past_windows(x, model.lookback_)[origins], np.zeros((3, 6, 7)))
    for origin, forecast in zip(origins, forecasts, strict=True):
        np.testing.assert_allclose(forecast, packages_median(model, x[: origin + 1][-64:, :2], 6), atol=1e-3)


def test_a_long_forecast_continues_from_its_own_median(model):
    x = long_series(64, 1)
    forecast = model.fit(x, x, horizon=19, n_targets=1).forecast(x[None], np.zeros((1, 19, 0)))[0]
    for horizon in (8, 8, 3):
        x = np.vstack([x, packages_median(model, x[-64:], horizon)])
    np.testing.assert_allclose(forecast, x[64:], atol=1e-3)


def test_bfloat16_keeps_the_shape_of_a_forecast_far_from_zero(model):
    x = long_series(64, 1) + 1000
    exact, rounded = (
        model.set_params(precision=name).fit(x, x, horizon=4, n_targets=1).forecast(x[None], x[None, :4])
        for name in ("float32", "bfloat16")
    )
    assert 0 < np.abs(exact - rounded).max() < 0.2


def test_a_past_without_values_gives_a_finite_forecast(model):
    past = np.full((1, 64, 1), np.nan, dtype=np.float32)
    assert np.isfinite(model.fit(past[0], past[0], horizon=3, n_targets=1).forecast(past, past[:, :3])).all()


def test_a_vector_depends_on_neither_padding_nor_other_series(model):
    X = collection(21, 2)
    vectors = model.fit(X).transform(X)
    assert vectors.shape == (10, 2 * tiny_chronos.WIDTH) and np.isfinite(vectors).all()
    assert not np.allclose(vectors[3], vectors[4], atol=1e-3)
    np.testing.assert_allclose(model.transform(X[2:3, :-2])[0], vectors[2], atol=1e-4)
    np.testing.assert_allclose(model.transform(X[3:4])[0], vectors[3], atol=1e-4)


def test_a_name_is_loaded_from_the_cache_without_the_network(folders, tmp_path, monkeypatch):
    cached = tmp_path / "models--someone--tiny"
    shutil.copytree(folders["chronos-2"], cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("0" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("socket.getaddrinfo", lambda host, *_: pytest.fail(f"it asked for {host}"))
    assert Chronos2("someone/tiny").download().model_prediction_length == tiny_chronos.OWN_HORIZON


def test_a_folder_of_something_else_is_named(folders, tmp_path):
    with pytest.raises(InputError, match="this is a ChronosBoltPipeline"):
        Chronos2(folders["chronos-bolt"]).download()
    for name in ("empty", "absent", "cut"):
        folder = tmp_path / name
        if name == "cut":
            (Path(shutil.copytree(folders["chronos-2"], folder)) / "model.safetensors").write_bytes(b"cut")
        elif name == "empty":
            folder.mkdir()
        with pytest.raises(InputError, match=f"{folder}: no Chronos model"):
            Chronos2(str(folder)).download()


@pytest.mark.skipif(not os.getenv("CI"), reason="it downloads 35 MB of weights; set CI=true")
def test_the_smallest_published_model_continues_a_cycle():
    pytest.importorskip("chronos")
    x = np.sin(2 * np.pi * np.arange(264) / 24).astype(np.float32)[:, None]
    model = ChronosBolt("amazon/chronos-bolt-tiny", lookback=240, precision="float32", device="cpu")
    forecast = model.fit(x[:200], x[200:240], horizon=24, n_targets=1).forecast(
        x[None, :240], np.zeros((1, 24, 0))
    )
    assert np.abs(forecast[0] - x[240:]).mean() < 0.15  # repeating the last value gives 0.66
