import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.apply.made import noise, wave
from tests.apply.old_classifiers import pumps
from timesurl import Classifier, TimesURL, read_table
from timesurl.data.sets import LabelledSet
from timesurl.errors import InputError
from timesurl.methods.spec import MethodSpec
from timesurl.tasks import classification
from timesurl.tasks.views import pretraining_input

KINDS = np.array(["left", "right"] * 8)
X = 0.3 * noise(16 * 20 * 2).reshape(16, 20, 2)
X[::2, :, 0] += 2 * wave(20, 5)
X[1::2, :, 1] += 2 * wave(20, 5)
INDEX = pd.MultiIndex.from_product([range(100, 116), range(20)], names=["pump", "t"])
LONG = pd.DataFrame(X.reshape(-1, 2), INDEX)
OWN_MODULE = "tests.apply.own_classifiers"
OWN = [f"{OWN_MODULE}.WithReadout", f"{OWN_MODULE}.NearestMean", "sklearn.linear_model.LogisticRegression"]


def overlapping(count, seed, length=12):
    frame, kinds = pumps(count, length, seed)
    return frame.to_numpy().reshape(count, length, 2), kinds


@pytest.fixture(scope="module")
def model():
    return Classifier(n_steps=2).fit(LONG[:240], pd.Series(KINDS, range(100, 116))[::-1])


def test_it_gives_probabilities_and_says_how_each_method_validated(model):
    chances = model.predict_proba(LONG[240:])
    assert chances.index.tolist() == [112, 113, 114, 115] and list(chances) == ["left", "right"]
    assert chances.sum(axis=1).to_numpy() == pytest.approx(1) and 0.7 < chances.left[112] < 1
    assert model.scores_["minirocket"] == 1 and "timesurl-plus" in model.summary()
    assert model.confusion.to_numpy().tolist() == [[6, 0], [0, 6]]


def test_channels_are_matched_by_name_even_when_the_names_are_numbers(model):
    for new in (LONG[240:], LONG[240:][[1, 0]], LONG[240:][[1, 0]].assign(more=1.0), X[12:]):
        assert model.predict(new).tolist() == KINDS[12:].tolist()
    with pytest.raises(InputError, match="'1' is absent"):
        model.predict(LONG[[0]])


def test_a_saved_classifier_gives_the_same_probabilities(model, tmp_path):
    model.save(tmp_path / "model")
    assert Classifier.load(tmp_path / "model").predict_proba(LONG).equals(model.predict_proba(LONG))


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_read_table_brings_the_classes(layout, tmp_path):
    long = LONG[[0]].assign(label=KINDS.repeat(20))
    wide = pd.DataFrame(X[:, :, 0]).add_prefix("t").assign(label=KINDS).rename_axis("pump")
    {"long": long, "wide": wide}[layout].to_csv(tmp_path / "pumps.csv")
    frame = read_table(tmp_path / "pumps.csv", id="pump")
    assert Classifier(method="minirocket").fit(frame).predict(frame).tolist() == KINDS.tolist()


@pytest.mark.parametrize("method", ["raw", "sklearn.linear_model.LogisticRegression"])
def test_other_methods_and_a_column_of_classes(method):
    model = Classifier(method=method).fit(LONG.assign(kind=np.tile([5, 9], 8).repeat(20)), "kind")
    assert model.predict(LONG).tolist() == [5, 9] * 8 and model.scores_[method] == 1


@pytest.mark.parametrize(
    "method", ["auto", "minirocket", "multirocket-hydra", "timesurl-plus", "ts2vec", "raw", "dtw", *OWN]
)
def test_a_name_means_what_it_means_in_a_suite(method):
    data = LabelledSet("set", *overlapping(18, seed=0), *overlapping(60, seed=1))
    suites = MethodSpec(method, n_steps=1).create("classification")
    if not classification.is_direct(suites):
        suites.fit(pretraining_input("classification", data, suites))
    outcome = classification.evaluate(suites, data, 0)
    expected = np.array(outcome.predictions["classes"])[outcome.predictions["indices"]]

    model = Classifier(method=method, n_steps=1).fit(data.train, data.train_labels)
    probabilities = model.predict_proba(data.test)
    assert model.predict(data.test).tolist() == expected.tolist()
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == expected.tolist()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert model.score(data.test, data.test_labels) == outcome.metrics[""]["accuracy"] < 1
    if method not in ("dtw", f"{OWN_MODULE}.NearestMean"):
        assert probabilities.min() > 0 and len(np.unique(probabilities)) > 60


APPLY_WITHOUT_FITTING = """
import sys
import numpy as np
from timesurl import Classifier

models = [Classifier.load(path) for path in sys.argv[1:]]

def refuse_fits(frame, event, argument):
    if event == "call" and frame.f_code.co_name in ("fit", "_fit", "fit_transform"):
        raise SystemExit(f"{frame.f_code.co_qualname} was called")

import baselines.multirocket, timesurl.plus.estimator  # which would be slow under a profiler
sys.setprofile(refuse_fits)
np.save("found.npy", [model.predict_proba(np.load("new.npy")) for model in models])
"""


def test_a_fresh_process_applies_saved_models_without_fitting_anything(tmp_path):
    (train, kinds), (new, _) = overlapping(18, seed=0), overlapping(6, seed=1, length=14)
    TimesURL(n_steps=1).fit(train).save(tmp_path / "encoder.safetensors")
    models = {
        name: Classifier(method=name, n_steps=1)
        for name in ("auto", "minirocket", "multirocket-hydra", "timesurl-plus", "raw")
    }
    models["checkpoint"] = Classifier(tmp_path / "encoder.safetensors")
    for name, model in models.items():
        model.fit(train, kinds).save(tmp_path / name)
    (tmp_path / "encoder.safetensors").unlink()
    np.save(tmp_path / "new.npy", new)
    subprocess.run([sys.executable, "-c", APPLY_WITHOUT_FITTING, *models], cwd=tmp_path, check=True)
    expected = [model.predict_proba(new) for model in models.values()]
    np.testing.assert_allclose(np.load(tmp_path / "found.npy"), expected, rtol=1e-4)


@pytest.mark.parametrize("method", OWN)
def test_a_class_or_readout_without_a_state_is_fitted_again_after_loading(method, tmp_path):
    (train, kinds), (new, _) = overlapping(18, seed=0), overlapping(9, seed=1, length=14)
    model = Classifier(method=method).fit(train, kinds)
    train += 9
    model.save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model", method=method)
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    with pytest.raises(InputError, match="set `method` to"):
        Classifier.load(tmp_path / "model")


def test_an_encoder_that_cannot_be_saved_still_classifies(tmp_path):
    model = Classifier(method=f"{OWN_MODULE}.Deviations").fit(X, KINDS)
    assert model.score(X, KINDS) == 1
    with pytest.raises(InputError, match="has no `save` and `load`"):
        model.save(tmp_path / "model")


def test_a_checkpoint_gets_the_probe_and_must_be_of_the_method_that_is_named(tmp_path):
    (train, kinds), (new, _) = overlapping(18, seed=0), overlapping(30, seed=1)
    encoder = TimesURL(n_steps=1).fit(train)
    encoder.save(path := tmp_path / "encoder.safetensors")
    expected = classification.predict(encoder, train, kinds, new)
    assert Classifier(path, method="timesurl").fit(train, kinds).predict(new).tolist() == expected.tolist()
    with pytest.raises(InputError, match="a checkpoint of timesurl, not of dtw"):
        Classifier(path, method="dtw").fit(train, kinds)


@pytest.mark.parametrize("method", ["auto", "minirocket", "raw"])
def test_one_series_of_each_class_is_enough(method):
    model = Classifier(method=method, n_steps=0).fit(X[:2], KINDS[:2])
    assert model.scores_.empty and "Accuracy" not in model.summary()
    assert model.predict(X[:2]).tolist() == ["left", "right"]


def test_a_method_for_another_task_is_refused_with_those_that_classify():
    with pytest.raises(InputError, match=r"linear is not a method for this task.*auto, .*dtw") as refusal:
        Classifier(method="linear").fit(X, KINDS)
    assert "informer" not in str(refusal.value)


WIDE = pd.DataFrame(X[:, :, 0], [f"pump {number}" for number in range(16)])


@pytest.mark.parametrize(
    ("series", "kinds"),
    [
        (X, KINDS),
        (X[:, :, 0], np.arange(16) % 2 == 0),
        (WIDE, pd.Series(KINDS, WIDE.index)),
        (WIDE, pd.Series(np.tile([9, 5], 8))),
        (WIDE, pd.Series(KINDS, dtype="category")),
    ],
)
def test_scikit_learn_cross_validates_it(series, kinds):
    model = Classifier(method="raw")
    assert is_classifier(model)
    for scoring in (None, "accuracy", "f1_macro", "roc_auc"):
        scores = cross_val_score(model, series, kinds, cv=2, scoring=scoring, error_score="raise")
        assert scores.tolist() == [1, 1]
    assert cross_val_score(model, series, kinds, cv=2, scoring="neg_log_loss").min() > -0.5
    assert cross_val_predict(model, series, kinds, cv=2).tolist() == list(kinds)
    probabilities = cross_val_predict(model, series, kinds, cv=2, method="predict_proba")
    assert np.unique(kinds)[probabilities.argmax(axis=1)].tolist() == list(kinds)


def test_a_grid_search_over_a_pipeline_chooses_a_method():
    pipeline = make_pipeline(FunctionTransformer(), Classifier(n_steps=0))
    grid = {"classifier__method": ["sklearn.dummy.DummyClassifier", "auto"]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise").fit(X, KINDS)
    assert search.best_params_ == {"classifier__method": "auto"}
    assert search.classes_.tolist() == ["left", "right"] and search.predict(X).tolist() == KINDS.tolist()


def test_answers_take_the_form_of_the_input():
    model = Classifier(method="raw")
    assert not hasattr(model, "classes_")
    model.fit(WIDE, dict(zip(WIDE.index[::-1], KINDS[::-1], strict=True)))
    assert model.predict(WIDE).equals(pd.Series(KINDS, WIDE.index))
    assert isinstance(model.predict_proba(WIDE), np.ndarray)
    assert isinstance(model.predict(WIDE.to_numpy()), np.ndarray)
    assert model.predict(LONG[[0]]).index.tolist() == list(range(100, 116))
    assert model.score(LONG[[0]].assign(kind="left"), "kind") == 0.5


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "no classes"),
        (KINDS[:5], "5 classes for 16 series"),
        (["a"] * 16, "only one class"),
        ({100: "a", 101: "b"}, "series '102' has no class"),
        (pd.Series(np.arange(320), INDEX), "two classes"),
    ],
)
def test_refusals(y, message):
    with pytest.raises(InputError, match=message):
        Classifier().fit(LONG, y)
