"""Running a release's code, which is taken from this checkout's git history."""

import os
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASES = {"0.1.0": "bb9e0d5", "0.2.0": "24dfb2e"}


def unpack_release(version, folder):
    """Skips the test in a copy of the project that lacks the history."""
    command = ["git", "-C", CHECKOUT, "archive", RELEASES[version]]
    archive = subprocess.run(command, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"the git history does not reach release {version}")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def run_with(code_folder, script, cwd):
    """Run Python code in a fresh process that imports the package from `code_folder`."""
    environment = os.environ | {"PYTHONPATH": str(code_folder)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
