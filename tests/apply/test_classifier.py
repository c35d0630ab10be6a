import numpy as np
import pandas as pd
import pytest

from tests.apply.made import noise, wave
from timesurl import Classifier, read_table
from timesurl.apply.classification import readout
from timesurl.errors import InputError

KINDS = np.array(["left", "right"] * 8)
X = 0.3 * noise(16 * 20 * 2).reshape(16, 20, 2)
X[::2, :, 0] += 2 * wave(20, 5)
X[1::2, :, 1] += 2 * wave(20, 5)
INDEX = pd.MultiIndex.from_product([range(100, 116), range(20)], names=["pump", "t"])
LONG = pd.DataFrame(X.reshape(-1, 2), INDEX)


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


@pytest.mark.parametrize("gaussian", [False, True])
def test_leaving_each_series_out_at_once_is_fitting_without_each(gaussian, monkeypatch):
    monkeypatch.setattr(readout, "PENALTIES", [0.1])
    monkeypatch.setattr(readout, "SHARPNESS", [1.0])
    vectors, codes = noise(12 * 30).reshape(12, 30), np.arange(12) % 3
    fitted, left_out = readout.Readout.fit(vectors, codes, gaussian, 0)
    rows = fitted._standardised(vectors)
    kernel = readout._gaussian(rows, rows) if gaussian else rows @ rows.T

    def literal(kept, row):
        system = np.pad(kernel[np.ix_(kept, kept)] + 0.1 * np.eye(len(kept)), (0, 1), constant_values=1)
        system[-1, -1] = 0
        scores = np.append(kernel[row, kept], 1) @ np.linalg.solve(
            system, np.pad(np.eye(3)[codes[kept]], ((0, 1), (0, 0)))
        )
        return np.exp(scores) / np.exp(scores).sum()

    assert left_out == pytest.approx(
        np.array([literal(np.delete(np.arange(12), row), row) for row in range(12)])
    )
    assert fitted(vectors)[0] == pytest.approx(literal(np.arange(12), 0))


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
