import shutil

import pytest

from tests.bench.conftest import empty_database, lab  # noqa: F401


@pytest.fixture
def project(lab, empty_database):  # noqa: F811
    """The working folder, with MLflow's file."""
    shutil.copy(empty_database, lab / "mlflow.db")
    return lab


@pytest.fixture
def without_tables(monkeypatch):
    """Drawing the report takes longer than all the tracking."""
    monkeypatch.setattr("timesurl.tracking.update.build", lambda results, folder: None)
