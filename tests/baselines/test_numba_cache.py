"""Compiled code is cached for each user apart, and runs where nothing can be cached."""

import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from unittest.mock import Mock

import pytest

from timesurl.model.kernels import compiling
from timesurl.numba_cache import use_own_numba_cache

NAME = f"timesurl-numba-{os.getuid()}"


@pytest.fixture
def places(tmp_path, monkeypatch):
    """A file in a folder's place stands for a folder that cannot be written, even by root."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def chosen():
    use_own_numba_cache()
    return Path(os.environ["NUMBA_CACHE_DIR"])


def test_the_cache_is_in_the_home_and_stays_there(places):
    assert chosen() == chosen() == places / "home" / ".cache" / NAME
    assert chosen().stat().st_mode & 0o077 == 0


def test_a_folder_that_the_user_names_is_used(places, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(places / "mine"))
    assert chosen() == places / "mine"


def test_without_a_home_the_cache_is_a_temporary_folder(places):
    (places / "home").touch()
    assert chosen() == places / NAME


def test_another_users_folder_is_never_used(places, monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 54321)  # so every folder here is someone else's
    folder = chosen()
    assert folder.parent == places and folder.name != "timesurl-numba-54321"


def doubled(x):
    return 2 * x


@pytest.mark.parametrize("fault", [PermissionError, NotImplementedError, None])
def test_a_kernel_is_saved_under_a_lock_or_runs_unsaved(fault, tmp_path, monkeypatch):
    monkeypatch.setattr(compiling.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(doubled, "__qualname__", "doubled")
    lock = Mock(side_effect=fault or compiling.FileLock)
    monkeypatch.setattr(compiling, "FileLock", lock)
    assert compiling.compiled()(doubled)(2) == 4
    assert lock.call_count == 1
    assert len(list(tmp_path.rglob("*.nbc"))) == (fault is None)


PROGRAM = """
import sys
sys.dont_write_bytecode = True
import numpy as np
from baselines.kernels.dtw import distance
from library import cached
print(distance(np.zeros((2, 1)), np.ones((3, 1))), cached(), len(distance.stats.cache_hits))
"""
LIBRARY = """
import numba

@numba.njit(cache=True)  # as aeon's functions are
def cached():
    return 7
"""


def open_to_all(path):
    return path and all(folder.stat().st_mode & stat.S_IXOTH for folder in Path(path).resolve().parents)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can run a program as other users")
def test_two_users_share_an_install_and_one_has_no_home():
    libraries = sysconfig.get_path("purelib")
    systems = shutil.which(f"python{sysconfig.get_python_version()}", path=os.defpath)
    python = next(filter(open_to_all, [sys.executable, systems]), None)
    if not (python and open_to_all(libraries)):
        pytest.skip("other users cannot run this Python")
    with tempfile.TemporaryDirectory() as name:
        install, checkout = Path(name), Path(__file__).parents[2]
        for package in ("timesurl", "baselines"):
            shutil.copytree(
                checkout / package, install / package, ignore=shutil.ignore_patterns("__pycache__")
            )
        (install / "library.py").write_text(LIBRARY)
        for folder in ("__pycache__", "baselines/kernels/__pycache__", "home", "tmp"):
            (install / folder).mkdir()
            (install / folder).chmod(0o777)
        install.chmod(0o755)

        def run(user, home):
            environment = {"HOME": str(home), "TMPDIR": str(install / "tmp"), "PYTHONPATH": libraries}
            options = {"user": user, "group": 54320, "extra_groups": [], "umask": 0o077, "env": environment}
            return subprocess.check_output([python, "-c", PROGRAM], cwd=install, text=True, **options)

        assert run(54321, install / "home") == "3.0 7 0\n"
        assert run(54322, install / "no-home") == "3.0 7 0\n"
        assert run(54322, install / "no-home") == "3.0 7 1\n"
