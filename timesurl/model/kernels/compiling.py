"""Compiling a kernel once, into a cache that a cluster's jobs can share."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba import config, njit
from numba.core.caching import FunctionCache

from timesurl.numba_cache import use_own_numba_cache

LOCK_SECONDS = 10

use_own_numba_cache()
config.reload_config()  # the user's program may have imported numba already


@cache
def _sources(folder: Path) -> int:
    """numba notices a change to a kernel's own file, but not to the others that it was compiled from."""
    paths = {*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")}
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(paths)))


class _SharedCache(FunctionCache):
    """numba has no public way to change how it saves, so this class rests on its internals."""

    def save_overload(self, sig: Any, data: Any) -> None:
        """Two jobs that saved different variants at once would give them one file name.

        On a full disk, or a file system without locks, the kernel is not saved and still runs.
        """
        lock = Path(self.cache_path) / "kernels.lock"
        with suppress(OSError, NotImplementedError), FileLock(lock, timeout=LOCK_SECONDS):
            super().save_overload(sig, data)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Any) -> Any:
        folder = Path(inspect.getfile(function)).parent
        function.__qualname__ += f"_{_sources(folder):08x}"  # the cache's files are named after this
        kernel: Any = njit(**options)(function)
        kernel._cache = _SharedCache(function)
        return kernel

    return decorate
