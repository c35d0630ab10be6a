"""The tables are built on a file system that has no locks, for which the C library's calls are replaced."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.bench.helpers import TIMESURL, call, compute, metrics
from tests.tracking.helpers import runs, write_sweep

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc"
)
WRITE = "import sqlite3; sqlite3.connect('plain.db', timeout=0).execute('CREATE TABLE t (x)')"


def report_without_locks(refusal):
    source, library = Path(__file__).with_name("no_locks.c"), str(Path("no_locks.so").absolute())
    call("cc", "-shared", "-fPIC", f"-DREFUSAL={refusal}", "-o", library, source, "-ldl")
    write_sweep(widths=[4], datasets="a")
    plan, _ = compute()
    plan.write(plan.folder / "work" / "plan.json")
    plain_sqlite = call(sys.executable, "-c", WRITE, ok=False, LD_PRELOAD=library)
    said = call(*TIMESURL, "report", "--suite=suite.yaml", LD_PRELOAD=library)
    assert said.startswith("Wrote") and len(metrics()) == len(runs("evaluate")) == 1
    return plain_sqlite


def test_a_database_is_created_where_locks_are_not_implemented(lab):
    Path("mlflow.db.lock").touch()  # an earlier release left it
    assert "disk I/O error" in report_without_locks("ENOSYS")


def test_a_killed_writers_lock_is_cleared_where_no_locks_are_available(project):
    Path("mlflow.db.lock").mkdir()
    os.utime("mlflow.db.lock", (0, 0))
    assert "database is locked" in report_without_locks("ENOLCK")
