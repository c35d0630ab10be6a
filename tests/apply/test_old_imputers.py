"""Imputers that release 0.2.0 saved give the answers that they gave. `old_imputers.py` saves them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.apply.old_imputers import answers, plants
from tests.history import unpack_release
from timesurl import Imputer

HERE = Path(__file__).parent
RENAMED = {"linear": "gap-regression", "timesurl-plus": "gap-regression-plus"}


def check(path, tmp_path):
    """Also once it has been saved again, in today's format."""
    expected, method = json.loads(path.with_suffix(".json").read_text()), RENAMED.get(path.stem, path.stem)
    for old_name, name in RENAMED.items():
        expected["summary"] = expected["summary"].replace(old_name, name)
    model = Imputer.load(path, method=method)
    model.save(tmp_path / "again")
    for one in (model, Imputer.load(tmp_path / "again", method=method)):
        found = answers(one)
        filled, before = (np.array(each["filled"], float) for each in (found, expected))
        np.testing.assert_allclose(filled, before, rtol=1e-6, atol=1e-4)
        assert found["summary"] == expected["summary"] and one.method == method
    return model


@pytest.mark.parametrize("path", sorted(HERE.glob("format-1-imputers/*.model")), ids=lambda path: path.stem)
def test_small_models(path, tmp_path):
    check(path, tmp_path)


def test_models_with_an_encoder_and_the_other_methods(tmp_path):
    unpack_release("0.2.0", tmp_path)
    methods = ["seasonal", "linear", "timesurl-plus", "ts2vec"]
    subprocess.run(
        [sys.executable, "-P", HERE / "old_imputers.py", tmp_path, *methods],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        check=True,
    )
    models = {method: check(tmp_path / f"{method}.model", tmp_path) for method in methods}
    frame = plants(0, 160)
    before = models["linear"].predict(frame).flow  # today's name means what the old one did
    np.testing.assert_allclose(models["linear"].fit(frame).predict(frame).flow, before, atol=1e-3)
