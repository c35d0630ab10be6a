"""Forecasters that release 0.2.0 saved give the answers that they gave. `old_forecasters.py` saves them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.apply.old_forecasters import answers
from tests.history import unpack_release
from timesurl import Forecaster
from timesurl.errors import InputError

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def own_classes(monkeypatch):
    monkeypatch.syspath_prepend(HERE)


def check(path, tmp_path, encoder="timesurl-plus", tolerance=1e-9):
    """Also once it has been saved again, in today's format."""
    case, expected = path.stem, json.loads(path.with_suffix(".json").read_text())
    for text in ("summary", "scores"):
        expected[text] = expected[text].replace(encoder, "autoregression-plus")
        expected[text] = expected[text].replace("linear", "autoregression")
    forecasts = expected.pop("forecasts")
    method = case if "." in case else "auto"
    model = Forecaster.load(path, method=method)
    model.save(tmp_path / "again")
    for one in (model, Forecaster.load(tmp_path / "again", method=method)):
        found = answers(one, case)
        for forecast, old in zip(found.pop("forecasts"), forecasts, strict=True):
            np.testing.assert_allclose(forecast, old, rtol=tolerance, atol=tolerance)
        assert found == expected
    return model


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("format-1-forecasters/*.model")), ids=lambda path: path.stem
)
def test_small_models(path, tmp_path):
    model = check(path, tmp_path, tolerance=1e-6 if "." in path.stem else 1e-9)
    assert (model.method == "autoregression") == (path.stem == "linear")


def test_models_with_an_encoder(tmp_path):
    unpack_release("0.2.0", tmp_path)
    encoders = ["timesurl-plus", "own_forecasters.Encoder"]
    subprocess.run(
        [sys.executable, HERE / "old_forecasters.py", tmp_path, *encoders, "corrected"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        check=True,
    )
    for name in encoders:
        assert check(tmp_path / f"{name}.model", tmp_path, name, 1e-4).method == "autoregression-plus"
    assert (
        "autoregression-plus"
        in check(tmp_path / "corrected.model", tmp_path, tolerance=1e-4).scores_.chosen.y
    )
    with pytest.raises(InputError, match=r"set `method` to 'own_forecasters\.Encoder'"):
        Forecaster.load(tmp_path / "own_forecasters.Encoder.model")
