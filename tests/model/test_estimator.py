import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from torch import nn

from timesurl import TimesURL, TimesURLPlus
from timesurl.errors import Diverged, InputError
from timesurl.model import trainer
from timesurl.model.checkpoint import read_checkpoint, write_checkpoint
from timesurl.model.objective import Objective
from timesurl.snapshots import resumable

X = np.random.default_rng(0).normal(size=(12, 30, 2)).cumsum(axis=1)
ANY_LENGTH = "a column is a time step, and a fitted model takes series of any length"
NOT_APPLICABLE = {"check_n_features_in_after_fitting": ANY_LENGTH, "check_transformer_general": ANY_LENGTH}


@pytest.fixture(scope="module")
def model():
    return TimesURL(n_steps=4).fit(X)


@parametrize_with_checks(
    [TimesURL(n_steps=1)], expected_failed_checks=lambda _: NOT_APPLICABLE, xfail_strict=True
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


# Not strict, since rounding varies with the processor. `test_a_vector_ignores_its_batch` checks the same.
ROUNDING = {"check_methods_subset_invariance": "1e-7 is below float32's rounding"}


@parametrize_with_checks(
    [TimesURLPlus(n_steps=1)], expected_failed_checks=lambda _: NOT_APPLICABLE | ROUNDING
)
def test_scikit_learn_checks_of_plus(estimator, check):
    check(estimator)


def test_pipeline_in_a_grid_search():
    labels = np.arange(12) % 2
    pipeline = make_pipeline(TimesURL(), RidgeClassifier())
    search = GridSearchCV(pipeline, {"timesurl__n_steps": np.arange(2)}, cv=2)
    assert search.fit(X + 50 * labels[:, None, None], labels).best_score_ == 1


def test_shapes_and_pooling(model):
    assert model.encode(X).shape == model.encode_causal(X, context=5).shape == (12, 30, 320)
    np.testing.assert_allclose(model.transform(X), model.encode(X).max(axis=1))


def test_a_seed_repeats_and_leaves_global_generators_alone(model):
    state = torch.get_rng_state()
    np.testing.assert_array_equal(TimesURL(n_steps=4).fit(X).transform(X), model.transform(X))
    assert not np.allclose(TimesURL(n_steps=4, random_state=1).fit(X).transform(X), model.transform(X))
    assert torch.equal(state, torch.get_rng_state())


def test_units_do_not_matter():
    raw = X * [1e-3, 1e4] + [5, 1e9]
    vectors = [TimesURL(n_steps=2, precision="float32").fit(values).transform(values) for values in (X, raw)]
    np.testing.assert_allclose(*vectors, atol=2e-3)


def test_unequal_lengths_ignore_padding_and_neighbours():
    series = [row[: 10 + index] for index, row in enumerate(X)]
    fitted = TimesURL(n_steps=2).fit(series)
    padded = np.pad(series[3], ((7, 40), (0, 0)), constant_values=np.nan)
    np.testing.assert_allclose(fitted.transform([padded])[0], fitted.transform(series)[3], atol=1e-5)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_training_lowers_the_loss(precision):
    fitted = TimesURL(n_steps=40, precision=precision).fit(X[:, :12])
    assert fitted.precision_ == precision
    assert np.mean(fitted.curves_["loss"][-10:]) < 0.8 * np.mean(fitted.curves_["loss"][:10])


def test_weights_end_as_their_running_mean():
    layer = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(layer.weight)
    descent = torch.optim.SGD(layer.parameters(), 1.0)
    trainer.train(layer, lambda _: {"loss": -layer.weight.sum()}, descent, 4, average=layer)
    assert layer.weight.item() == pytest.approx(np.mean([0, 1, 2, 3, 4]))


def test_an_interrupted_training_resumes_to_the_same_result(tmp_path, monkeypatch):
    expected = TimesURL(n_steps=7).fit(X)
    forward, calls = Objective.forward, []

    def interrupted(self, batch):
        calls.append(1)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return forward(self, batch)

    monkeypatch.setattr(Objective, "forward", interrupted)
    with pytest.raises(KeyboardInterrupt), resumable(tmp_path / "snapshot", every_seconds=0):
        TimesURL(n_steps=7).fit(X)
    with pytest.raises(KeyboardInterrupt), resumable(tmp_path / "snapshot", every_seconds=0):
        TimesURL(n_steps=7).fit(X)
        raise KeyboardInterrupt  # after the training, before its result is stored
    with resumable(tmp_path / "snapshot", every_seconds=0):
        resumed = TimesURL(n_steps=7).fit(X)
    assert len(calls) == 6 + 2 and not list(tmp_path.iterdir())
    assert resumed.curves_ == expected.curves_
    np.testing.assert_array_equal(resumed.transform(X), expected.transform(X))


def test_a_loss_that_is_not_finite_leaves_no_model():
    diverging = TimesURL(n_steps=10, learning_rate=1e12)
    with pytest.raises(Diverged, match=r"loss is not finite .* at training step \d"):
        diverging.fit(X)
    with pytest.raises(ValueError, match="not fitted"):
        diverging.transform(X)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (X[..., :1], "2 channel"),
        (np.full_like(X, np.inf), "infinity"),
        (X * np.nan, "no observed value"),
        (X[None], "shape"),
    ],
)
def test_bad_arrays(model, values, message):
    with pytest.raises(ValueError, match=message):
        model.transform(values)


@pytest.mark.parametrize(
    "params", [{"mix_share": 0.6}, {"n_steps": -1}, {"precision": "half"}, {"device": "tpu"}]
)
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        TimesURL(**params).fit(X)


@pytest.mark.parametrize("value", ["flase", "false", 0, None])
@pytest.mark.parametrize(("cls", "name"), [(TimesURL, "instance_universum"), (TimesURLPlus, "seasons")])
def test_a_switch_takes_only_true_or_false(cls, name, value):
    with pytest.raises(InputError, match=f"{name} must be true or false, got {value!r}"):
        cls(**{name: value}).fit(X)


def test_a_switch_takes_numpy_booleans():
    fits = [TimesURL(n_steps=1, instance_universum=value).fit(X) for value in (np.False_, False)]
    assert fits[0].curves_ == fits[1].curves_


def test_a_checkpoint_without_one_of_its_weights_is_refused(model, tmp_path):
    model.save(path := tmp_path / "model.safetensors")
    tensors, header = read_checkpoint(path)
    tensors.popitem()
    write_checkpoint(path, tensors, header)
    with pytest.raises(InputError, match="do not fit TimesURL's network"):
        TimesURL.load(path)


def test_damaged_and_foreign_checkpoints_are_refused(model, tmp_path):
    path = tmp_path / "model.safetensors"
    model.save(path)
    content = path.read_bytes()
    for damaged, message in (
        (content[:-9], "cannot be read"),
        (content[:-1] + bytes([content[-1] ^ 1]), "damaged"),
        (content.replace(b'"format_version":"2"', b'"format_version":"9"'), "newer release"),
        (content.replace(b'"format_version":"2"', b'"format_version":"0"'), "unknown checkpoint format '0'"),
        (content.replace(b'"format_version":"2"', b'"format_version":"x"'), "unknown checkpoint format 'x'"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=message):
            TimesURL.load(path)
    torch.save({"weights": 1}, path)
    with pytest.raises(InputError, match=r"model\.safetensors: cannot be read"):
        TimesURL.load(path)


def test_methods_and_tasks_import_no_workflow_tools():
    modules = "timesurl.model.timesurl, timesurl.tasks.anomaly, timesurl.tasks.imputation, baselines.tnc"
    code = (
        f"import sys, {modules}; print(*{{'aeon', 'mlflow', 'snakemake', 'statsmodels'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu_and_never_waits(tmp_path):
    fitted = TimesURL(n_steps=5, device="cuda").fit(X)
    fitted.save(tmp_path / "model.safetensors")
    on_cpu = TimesURL.load(tmp_path / "model.safetensors", device="cpu")
    np.testing.assert_allclose(fitted.encode_causal(X), on_cpu.encode_causal(X), atol=1e-3)
    step, batch = (
        Objective(fitted.network_, fitted._recipe(), fitted).cuda(),
        torch.randn(8, 64, 2, device="cuda"),
    )
    torch.cuda.set_sync_debug_mode("error")
    try:
        step(batch)["loss"].backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
