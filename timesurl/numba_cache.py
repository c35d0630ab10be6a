"""Giving each user a cache of their own for the code that numba compiles, aeon's included.

By default numba writes beside the source. In a shared install one user's files then shut out the next, and
with a read-only install and a read-only home it refuses to run.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


def use_own_numba_cache() -> None:
    """Point `NUMBA_CACHE_DIR` to a folder that belongs to this user. Call it before numba is imported."""
    for folder in _candidates():
        if _is_own(folder):
            break
    else:
        folder = Path(tempfile.mkdtemp(prefix="timesurl-numba-"))
    os.environ["NUMBA_CACHE_DIR"] = str(folder)


def _candidates() -> Iterator[Path]:
    name = f"timesurl-numba-{os.getuid()}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        yield Path(chosen, name)  # a site may name one folder for all its users
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if Path(caches).is_absolute():  # a user without a home keeps the "~"
        yield Path(caches, name)
    yield Path(tempfile.gettempdir(), name)


def _is_own(folder: Path) -> bool:
    """numba runs what it finds there, so a folder that another user made will not do."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder.lstat().st_uid == folder.stat().st_uid == os.getuid()
    except OSError:
        return False
