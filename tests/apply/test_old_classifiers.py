"""Classifiers that release 0.2.0 saved give the answers that they gave. `old_classifiers.py` saves them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.apply.old_classifiers import answers, pumps
from tests.history import unpack_release
from timesurl import Classifier
from timesurl.numba_cache import use_own_numba_cache

HERE = Path(__file__).parent


def check(path, tmp_path):
    """Also once it has been saved again, in today's format."""
    expected = json.loads(path.with_suffix(".json").read_text())
    probabilities = expected.pop("probabilities")
    method = "auto" if path.stem == "checkpoint" else path.stem
    model = Classifier.load(path, method=method)
    model.save(tmp_path / "again")
    for one in (model, Classifier.load(tmp_path / "again", method=method)):
        found = answers(one)
        np.testing.assert_allclose(found.pop("probabilities"), probabilities, atol=1e-4)
        assert found == expected
    return model


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("format-1-classifiers/*.model")), ids=lambda path: path.stem
)
def test_small_models(path, tmp_path):
    check(path, tmp_path)


def test_models_with_an_encoder_or_minirocket(tmp_path):
    unpack_release("0.2.0", tmp_path)
    today = {
        "auto": "auto",
        "minirocket": "minirocket-kernel-ridge",
        "timesurl-plus": "timesurl-plus-kernel-ridge",
    }
    use_own_numba_cache()  # or the release would compile MiniRocket once more
    subprocess.run(
        [sys.executable, "-P", HERE / "old_classifiers.py", tmp_path, *today, "checkpoint"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        check=True,
    )
    check(tmp_path / "checkpoint.model", tmp_path)
    for old_name, name in today.items():
        model = check(tmp_path / f"{old_name}.model", tmp_path)
        before = answers(model)
        refitted = answers(model.fit(*pumps(15, 12, seed=0)))
        assert model.method == name and refitted["scores"].keys() == before["scores"].keys()
        if old_name == "minirocket":  # a network's training rounds differently from one release to the next
            np.testing.assert_allclose(refitted["probabilities"], before["probabilities"], atol=1e-6)
