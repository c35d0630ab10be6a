"""Taking turns at a file, even on a file system that has no locks, as Lustre and NFS are often mounted."""

import errno
import fcntl
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
LEASE_SECONDS = 90.0  # a network file system may show a renewal a minute late
PATIENCE_SECONDS = 10  # before a waiting process says what it is waiting for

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
