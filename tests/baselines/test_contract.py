"""One contract for every built-in method, at the demo suite's parameters and two training steps."""

import numpy as np
import pytest
from sklearn.base import clone

from timesurl.bench.suite.reading import Methods, read_suite
from timesurl.bench.suite.settings import suite_file
from timesurl.methods.creating import method_class
from timesurl.tasks.calling import call_with
from timesurl.tasks.causal import causal_vectors, past_windows

METHODS = Methods(read_suite(suite_file("demo")).methods)
# The others change only a parameter of one of these, or need weights: test_chronos.py has those.
NAMES = [name for name, method in METHODS.built_in.items() if method.path and not method.weights]
GENERATOR = np.random.default_rng(0)


def create(name, seed=0):
    params = METHODS.params(name)
    params |= {"n_steps": min(params["n_steps"], 2)} if "n_steps" in params else {}
    cls = method_class(METHODS.definition(name).path)
    return call_with(cls, params=params, n_steps=2, random_state=seed, device="cpu")


def offering(call):
    return [name for name in NAMES if hasattr(method_class(METHODS.definition(name).path), call)]


def collection(length, channels):
    """With gaps and unequal lengths."""
    X = GENERATOR.normal(size=(10, length, channels)).astype(np.float32)
    X[0, 2:4], X[1, 3, 0], X[2, -2:] = np.nan, np.nan, np.nan
    return X


def long_series(length, channels):
    wave = np.sin(np.arange(length) / 3)[:, None]
    return (wave + GENERATOR.normal(0, 0.2, (length, channels))).astype(np.float32)


def test_every_method_is_covered_and_says_whether_it_is_random():
    detectors = set(offering("score")) - set(offering("predict"))
    covered = detectors.union(*map(offering, ("transform", "predict", "forecast", "forecast_from", "impute")))
    assert covered == set(NAMES)
    for name in METHODS.built_in:
        assert METHODS.definition(name).deterministic == ("random_state" not in create(name).get_params())


@pytest.mark.parametrize(("length", "channels"), [(8, 2), (45, 1)])
@pytest.mark.parametrize("name", [name for name in offering("transform") if name != "raw"])
def test_encoder(name, length, channels, tmp_path):
    X, new = collection(length, channels), collection(length, channels)
    model, before = create(name).fit(X), X.copy()
    vectors = model.transform(new)
    assert vectors.shape == (10, 320) and np.isfinite(vectors).all() and vectors.std(axis=0).max() > 0
    np.testing.assert_array_equal(X, before)
    np.testing.assert_array_equal(clone(model).fit(X).transform(new), vectors)
    assert not np.allclose(create(name, seed=1).fit(X).transform(new), vectors)
    # A series' vector depends on no other test series, and encoding changes nothing that was fitted.
    np.testing.assert_allclose(model.transform(new[2:3])[0], vectors[2], atol=1e-3)
    model.save(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(
        type(model).load(tmp_path / "model.safetensors", "cpu").transform(new), vectors
    )


@pytest.mark.parametrize("name", offering("encode"))
def test_step_encoder_is_causal(name):
    x = long_series(300, 2)
    x[20:23] = np.nan
    model, later = create(name).fit(x[None]), x[:40].copy()
    assert model.encode(x[None, :40]).shape == (1, 40, 320)
    later[30:] += 5
    vectors, changed = causal_vectors(model, x[:40]), causal_vectors(model, later)
    assert np.isfinite(vectors).all() and not np.allclose(vectors[30], changed[30])
    np.testing.assert_array_equal(vectors[:30], changed[:30])


@pytest.mark.parametrize(
    ("name", "length", "channels"),
    [(name, 8, 2) for name in offering("predict")]
    # aeon would compile MultiRocket again for one channel, which takes half a minute.
    + [(name, 45, 1) for name in offering("predict") if name != "multirocket-hydra"],
)
def test_classifier(name, length, channels):
    labels = np.array(["a", "b"] * 5)
    shape = np.where(labels == "a", 9, 0)[:, None, None] * (-1.0) ** np.arange(length)[:, None]
    X, new = collection(length, channels) + shape, collection(length, channels) + shape
    model = create(name).fit(X, labels)
    np.testing.assert_array_equal(model.predict(new), labels)
    assert model.predict(new[3:4]) == labels[3]


@pytest.mark.parametrize(("n_targets", "calendar"), [(1, 7), (2, 0)])
@pytest.mark.parametrize("name", offering("forecast"))
def test_forecaster(name, n_targets, calendar):
    x = long_series(500, n_targets + calendar)
    x[[50, 310, 420], :n_targets] = np.nan
    models = [create(name).fit(x[:300], x[300:400], horizon=6, n_targets=n_targets) for _ in range(2)]
    past = past_windows(x, getattr(models[0], "lookback_", 201))[[3, 420, 450]]
    future = GENERATOR.normal(size=(3, 6, calendar)).astype(np.float32)
    forecast = models[0].forecast(past, future)
    assert forecast.shape == (3, 6, n_targets) and np.isfinite(forecast).all()
    np.testing.assert_array_equal(models[1].forecast(past, future), forecast)
    past[2] += 5  # a later origin in the same call
    np.testing.assert_allclose(models[0].forecast(past, future)[:2], forecast[:2], atol=1e-6)


@pytest.mark.parametrize("name", offering("impute"))
def test_imputer(name):
    X = collection(30, 2)
    filled = create(name).fit(long_series(200, 2)[None]).impute(X)
    assert np.isfinite(filled).all()
    np.testing.assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])


@pytest.mark.parametrize("name", sorted(set(offering("score")) - set(offering("predict"))))
def test_detector(name):
    x, labels = long_series(1000, 1)[:, 0], np.arange(800) % 100 == 0
    model, later = create(name).fit(x[:800], labels), x[800:].copy()
    later[120:] += 9
    scores = model.score(x[800:])
    assert scores.shape == (200,) and np.isfinite(scores).all()
    np.testing.assert_array_equal(model.score(later)[:120], scores[:120])
    np.testing.assert_array_equal(create(name).fit(x[:800], labels).score(x[800:]), scores)
