"""The files of the report's run, which MLflow calls its artifacts."""

import logging
from contextlib import chdir
from pathlib import Path, PurePosixPath

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from timesurl.bench.cells import digest
from timesurl.bench.store import file_hash
from timesurl.bench.suite.settings import tracking_file

ARTIFACTS = "mlartifacts"  # the folder beside the SQLite file
FILES_TAG = "timesurl.files"  # the digest of what was last copied in
FOLDERS = ("tables", "figures")  # the report's; a user's files elsewhere in the run stay
# MLflow makes a relative path absolute, which would not survive a move of the project. This one does.
WORKING_FOLDER = Path("/proc/self/cwd")

logger = logging.getLogger(__name__)


def artifact_location() -> str | None:
    """For a new experiment. A server chooses its own."""
    if (file := tracking_file()) is None:
        return None
    folder = file.absolute().parent
    return str((WORKING_FOLDER if folder == Path.cwd() and WORKING_FOLDER.exists() else folder) / ARTIFACTS)


def copy_files(client: MlflowClient, run: Run, files: dict[str, Path]) -> None:
    """Let the run hold these files, given by their paths in it."""
    if _belongs_to_another_folder(run):
        logger.warning(
            "The report's files are not in MLflow, which would keep them where this project was, in %s.",
            run.info.artifact_uri,
        )
        return
    files = {name: path.absolute() for name, path in files.items()}
    content, file = digest({name: file_hash(path) for name, path in files.items()}), tracking_file()
    with chdir(file.parent if file else Path.cwd()):  # where a relative address starts
        repository = get_artifact_repository(run.info.artifact_uri, client.tracking_uri)
        present = {one.path for folder in (None, *FOLDERS) for one in repository.list_artifacts(folder)}
        if run.data.tags.get(FILES_TAG) == content and files.keys() <= present:
            return
        for name in present - files.keys():
            if PurePosixPath(name).parent.name in FOLDERS:
                repository.delete_artifacts(name)
        for name, path in files.items():
            repository.log_artifact(str(path), PurePosixPath(name).parent.name or None)
    client.set_tag(run.info.run_id, FILES_TAG, content)


def _belongs_to_another_folder(run: Run) -> bool:
    """An earlier release's experiment keeps new files in `mlruns/`, wherever its project was at first."""
    file, address = tracking_file(), Path(run.info.artifact_uri)
    if file is None or not address.match(f"mlruns/{run.info.experiment_id}/*/artifacts"):
        return False
    return address.parents[3] not in (Path.cwd(), file.absolute().parent)
