import sys
from pathlib import Path

import numpy as np
import pytest

from timesurl.bench.keys import revisions, signatures, source

TOYS = '''
import os
import time
from pathlib import Path

import numpy as np
from toy_parts import features


class Toy:
    """Notes each fit in a file, and obeys a script."""

    def __init__(self, width=4, script="", random_state=0):
        self.width, self.script, self.random_state = width, script, random_state

    def fit(self, X):
        with open("fits.log", "a") as log:
            log.write(f"{type(self).__name__} {self.width}\\n")
        exec(self.script)
        self.weights = np.random.default_rng(self.random_state).normal(size=(X.shape[1], self.width))
        return self

    def transform(self, X):
        return features(X) @ self.weights

    def save(self, path):
        with open(path, "wb") as file:
            np.save(file, self.weights)

    @classmethod
    def load(cls, path):
        model = cls()
        model.weights = np.load(path)
        return model
'''


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Creating MLflow's tables takes seconds, so tests copy this."""
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("mlflow") / "empty.db"
    MlflowClient(f"sqlite:///{path}")
    return path


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A working folder with a user's method and two small data sets, `a` and `b`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    fill_lab()
    yield tmp_path
    forget_code()


def fill_lab():
    Path("toys.py").write_text(TOYS)
    Path("toy_parts.py").write_text("def features(X):\n    return X[:, :, 0]\n")
    generator, labels = np.random.default_rng(0), np.arange(30) % 2
    for name in ("a_TRAIN", "a_TEST", "b_TRAIN", "b_TEST"):
        rows = np.column_stack([labels, generator.normal(size=(30, 10)) + labels[:, None]])
        np.savetxt(f"{name}.tsv", rows, delimiter="\t", fmt="%.4g")
    forget_code()


def forget_code():
    """As a new process would."""
    for module in (source, signatures, revisions):
        for value in vars(module).values():
            getattr(value, "cache_clear", lambda: None)()
    for name in ("toys", "toy_parts"):
        sys.modules.pop(name, None)
    sys.path_importer_cache.clear()
