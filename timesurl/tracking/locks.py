"""Taking turns at MLflow's file and at a suite's outputs, even on a file system that has no locks.

Lustre and NFS are often mounted that way. There, a lock is a file or folder that exists while it is held.
"""

import fcntl
import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout
from sqlalchemy import Engine, event

from timesurl.bench.run_lock import LEASE_SECONDS, NO_LOCKS

PATIENCE_SECONDS = 10  # before a waiting process says what it is waiting for
ABANDONED_SECONDS = 60  # SQLite holds its lock for one statement or transaction, which is far shorter

logger = logging.getLogger(__name__)


def has_locks(folder: Path) -> bool:
    """Whether both kinds work there: `flock`, which is ours, and `lockf`, which is SQLite's."""
    with tempfile.TemporaryFile(dir=folder) as probe:
        try:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.flock(probe, fcntl.LOCK_UN)
            fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            return False
    return True


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process holds the lock of this name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock: BaseFileLock = FileLock(path)
    if not has_locks(path.parent):  # a file that its holder keeps renewing, so a dead holder loses it
        renewal = LEASE_SECONDS / 9
        lock = SoftFileLease(f"{path}.lease", lease_duration=LEASE_SECONDS, heartbeat_interval=renewal)
    try:
        lock.acquire(timeout=PATIENCE_SECONDS)
    except Timeout:
        logger.warning("Waiting for another process, which holds %s.", lock.lock_file)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def prepare_sqlite(database: Path) -> None:
    """Where the file system has no locks, let SQLite lock this file by making a folder beside it."""
    if has_locks(database.parent):
        return
    _use_lock_folder(database.absolute())
    _clear_abandoned(Path(f"{database}.lock"))


@cache
def _use_lock_folder(database: Path) -> None:
    @event.listens_for(Engine, "do_connect")
    def choose_locking(dialect: Any, record: Any, arguments: list[str], options: dict[str, Any]) -> None:
        if arguments and Path(arguments[0]) == database:
            arguments[0] = f"file:{quote(str(database))}?vfs=unix-dotfile"
            options["uri"] = True


def _clear_abandoned(lock: Path) -> None:
    """A process that is killed in a transaction leaves its folder. SQLite then undoes that transaction."""
    if lock.is_file():  # releases up to 0.2.0 left their own lock under this name
        lock.unlink()
    with suppress(FileNotFoundError):
        taken, deadline = lock.stat().st_mtime, time.monotonic() + ABANDONED_SECONDS
        while lock.stat().st_mtime == taken:
            if time.time() > taken + ABANDONED_SECONDS or time.monotonic() > deadline:
                lock.rmdir()
            time.sleep(0.1)
