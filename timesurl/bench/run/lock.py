"""One run at a time on a store."""

import atexit
import sys
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from timesurl.bench.store import Store
from timesurl.errors import TimesURLError
from timesurl.locks import LEASE_SECONDS, NO_LOCKS


@cache
def lock_results(results: str) -> BaseFileLock:
    """Held until this process ends, however it ends."""
    root = Store(results).root
    try:
        try:
            lock = FileLock(root / "run.lock", thread_local=False, fallback_to_soft=False)
            lock.acquire(timeout=0)
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            return _lease(root / "run.lease")
    except Timeout:
        raise TimesURLError(
            f"another run is live in {results}; `timesurl status` shows how far it is"
        ) from None
    return lock


def _lease(path: Path) -> BaseFileLock:
    """A file that its holder keeps renewing. It passes on when that process is gone, or silent."""
    lease = SoftFileLease(
        path, lease_duration=LEASE_SECONDS, heartbeat_interval=LEASE_SECONDS / 9, thread_local=False
    )
    try:
        lease.acquire(timeout=LEASE_SECONDS / 90)
    except Timeout:
        print(
            f"Waiting {LEASE_SECONDS:.0f} seconds to see whether the run that holds {path} is alive.",
            file=sys.stderr,
        )
        lease.acquire(timeout=1.2 * LEASE_SECONDS, poll_interval=LEASE_SECONDS / 90)
    atexit.register(lease.release)
    return lease
