"""Opening MLflow's store, and saying why it cannot be used."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from timesurl.bench.suite.settings import tracking_file, tracking_uri
from timesurl.errors import TimesURLError
from timesurl.files import atomic
from timesurl.locks import locked
from timesurl.tracking.locks import prepare_sqlite

logging.getLogger("mlflow").setLevel(logging.WARNING)


def store_uri() -> str:
    """With a file's absolute path, since MLflow keeps its connections by their address."""
    file = tracking_file()
    return tracking_uri() if file is None else f"sqlite:///{file.absolute()}"


@contextmanager
def connection() -> Iterator[MlflowClient]:
    """An SQLite file has one such connection at a time, and is created if it is missing."""
    file = tracking_file()
    try:
        if file is None:
            yield MlflowClient(store_uri())
            return
        with locked(Path(f"{file}.writer")):
            if not file.exists():
                _create(file)
            prepare_sqlite(file)
            yield MlflowClient(store_uri())
    except (MlflowException, SQLAlchemyError) as error:
        advice = "Check that the server is running, and run again."
        if file:
            advice = "Run again, or set MLFLOW_TRACKING_URI to another SQLite file, which is then filled."
        raise TimesURLError(
            f"MLflow's store ({file or 'MLFLOW_TRACKING_URI'}) cannot be used: {str(error).splitlines()[0]}\n"
            f"No result is lost. {advice}"
        ) from None


def _create(file: Path) -> None:
    """A schema that was half created when its process died could never be opened again."""
    with atomic(file.absolute()) as scratch:
        prepare_sqlite(scratch)
        MlflowClient(f"sqlite:///{scratch}")
