"""`--method` takes the import path of a user's class."""

import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from timesurl.cli import app
from timesurl.errors import InputError
from timesurl.methods.spec import MethodSpec

MODULE = """
from timesurl import TimesURL

class Flipped(TimesURL):
    def __init__(self, factor=-1.0, **params):
        super().__init__(**params)
        self.factor = factor

    def augment(self, x):
        return self.factor * x
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("flipping.py").write_text(MODULE)
    np.save("series.npy", np.random.default_rng(0).normal(size=(4, 12, 2)))
    yield
    sys.modules.pop("flipping", None)


def timesurl(line):
    CliRunner().invoke(app, [*line.split(), "--steps=2"], catch_exceptions=False)


def test_a_checkpoint_of_ones_own_class_opens_only_when_the_class_is_named():
    timesurl("fit series.npy -o own.safetensors --method flipping.Flipped")
    timesurl("embed series.npy -o fresh.npy --method flipping.Flipped")
    del sys.modules["flipping"]
    with pytest.raises(InputError, match=r"checkpoint of Flipped.*--method"):
        timesurl("embed series.npy -o loaded.npy --model own.safetensors")
    assert "flipping" not in sys.modules
    timesurl("embed series.npy -o loaded.npy --model own.safetensors --method flipping.Flipped")
    np.testing.assert_array_equal(np.load("loaded.npy"), np.load("fresh.npy"))


def test_a_subclass_gets_its_parents_settings_for_the_task():
    own, parent = (
        MethodSpec(name, random_state=3).create("anomaly") for name in ("flipping.Flipped", "timesurl")
    )
    assert own.get_params() == parent.get_params() | {"factor": -1.0}


@pytest.mark.parametrize("path", ["flipping.Flopped", "absent.Flipped", "./flipping.py", "os.getcwd"])
def test_a_wrong_import_path_is_named(path):
    with pytest.raises(InputError, match=path):
        timesurl(f"fit series.npy -o own.safetensors --method {path}")
