"""A sweep to track, and MLflow as a user's own script sees it."""

import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import ViewType

from tests.bench.helpers import DATASETS, TIMESURL, compute, planned
from timesurl.results import SuiteResults
from timesurl.tracking.update import update_outputs

NOTE = "mlflow.note.content"
CURVES = "self.curves_ = {'loss': [3, 2, 1]}"


def write_sweep(widths=(4, 6), datasets="ab", script=CURVES, more=""):
    Path("suite.yaml").write_text(f"""
methods:
  toy: {{class: toys.Toy, params: {{script: "{script}"}}, grid: {{width: {list(widths)}}}}}
datasets: {DATASETS}
classification: {{datasets: {list(datasets)}, methods: [toy]}}
{more}
""")


def run_suite(**settings):
    update_outputs(plan := compute(**settings)[0])
    return plan


def report_again(**settings):
    update_outputs(plan := planned(**settings))
    return plan


def cells(plan):
    return SuiteResults.read(plan.folder / "results.jsonl").cells


def client():
    return MlflowClient(os.getenv("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('mlflow.db').absolute()}")


def all_runs(search=""):
    """Deleted ones too."""
    experiment = client().get_experiment_by_name("suite").experiment_id
    return client().search_runs([experiment], search, ViewType.ALL)


def runs(stage):
    """By name, which no two of them share."""
    found = all_runs(f"tags.stage = '{stage}'")
    assert len({run.info.run_name for run in found}) == len(found)
    return {run.info.run_name: run for run in found}


def snapshot(search=""):
    return {run.info.run_id: repr(run.to_dictionary()) for run in all_runs(search)}


def copy_project(source, target):
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.lock"))


@contextmanager
def serving(folder, program=TIMESURL):
    """Yield the address of `timesurl ui`, which is an MLflow server too, and the file of its messages."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, log = f"http://127.0.0.1:{port}", Path(folder) / "ui.log"
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    with log.open("w") as output:
        server = subprocess.Popen(
            [*program, "ui", f"--port={port}"],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        while not _answers(address):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield address, log
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _answers(address):
    with suppress(OSError), urllib.request.urlopen(f"{address}/health", timeout=5):
        return True
    return False
