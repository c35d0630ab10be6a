"""`timesurl fit` and `timesurl embed` with an encoder that has only what the contract requires."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.apply import own_classifiers
from timesurl.cli import app
from timesurl.errors import InputError

SERIES = np.random.default_rng(0).normal(size=(6, 12, 2))
PLAIN, SAVED = (f"{own_classifiers.__name__}.{name}" for name in ("Deviations", "SavedDeviations"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("series.npy", SERIES)


def timesurl(line):
    CliRunner().invoke(app, line.split(), catch_exceptions=False)


def forbid_training(monkeypatch):
    monkeypatch.setattr(own_classifiers.Deviations, "fit", lambda *args: pytest.fail("it was trained"))


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (PLAIN, own_classifiers.Deviations().transform(SERIES)),
        ("raw", SERIES.reshape(6, -1)),
        ("sklearn.preprocessing.Binarizer", SERIES.reshape(6, -1) > 0),
    ],
)
def test_an_encoder_without_save_embeds(method, expected):
    timesurl(f"embed series.npy -o vectors.csv --method {method}")
    np.testing.assert_allclose(pd.read_csv("vectors.csv", index_col="id"), expected)


def test_fit_says_before_training_that_it_cannot_be_saved(monkeypatch):
    forbid_training(monkeypatch)
    with pytest.raises(InputError, match="Deviations has no `save`, so it cannot be saved"):
        timesurl(f"fit series.npy -o own.safetensors --method {PLAIN}")


def test_a_checkpoint_needs_neither_curves_nor_a_count_of_channels():
    timesurl(f"fit series.npy -o own.safetensors --method {SAVED} --plot")
    timesurl(f"embed series.npy -o vectors.npy --model own.safetensors --method {SAVED}")
    np.testing.assert_allclose(np.load("vectors.npy"), own_classifiers.Deviations().transform(SERIES))
    Path("kinds.txt").write_text("a\nb\n" * 3)
    timesurl(f"classify series.npy --labels kinds.txt -o out.csv --model own.safetensors --method {SAVED}")
    assert list(pd.read_csv("out.csv"))[-2:] == ["probability a", "probability b"]


def test_one_series_is_refused_before_training_an_encoder_of_whole_series(monkeypatch):
    forbid_training(monkeypatch)
    pd.DataFrame({"time": pd.date_range("2024", periods=12), "y": SERIES[0, :, 0]}).to_csv(
        "one.csv", index=False
    )
    with pytest.raises(InputError, match=r"one\.csv: .* has no per-step vectors"):
        timesurl(f"embed one.csv -o vectors.npy --method {PLAIN}")


@pytest.mark.parametrize("method", ["dtw", "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"])
def test_a_classifier_is_not_an_encoder(method):
    with pytest.raises(InputError, match="is not an encoder"):
        timesurl(f"embed series.npy -o vectors.npy --method {method}")
