"""A run's disk: saying so when it is full, and removing what killed writers left on it."""

import atexit
import logging
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from timesurl.errors import TimesURLError

LEAST_FREE_BYTES = 2**20
# A younger scratch file may belong to a cluster job that has outlived its driver.
ABANDONED_SECONDS = 24 * 3600


def require_space(*folders: Path) -> None:
    if message := _full(folders):
        raise TimesURLError(message)


def watch_space(*folders: Path) -> None:
    """Refuse to start on a full disk, and name one that has filled as the run's last words."""
    require_space(*folders)
    # Snakemake logs to that disk too, and every line that it cannot write would print a traceback.
    logging.raiseExceptions = False

    @atexit.register
    def last_words() -> None:
        if message := _full(folders):
            print(f"error: {message}", file=sys.stderr)


def _full(folders: tuple[Path, ...]) -> str:
    for folder in folders:
        if folder.is_dir() and shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
            return f"the disk that holds {folder} is full. Free some space and run again; no result is lost."
    return ""


def remove_abandoned(*folders: Path) -> None:
    """Delete the old scratch files of `files.atomic` in and under these folders."""
    for path in (path for folder in folders for path in folder.rglob(".partial-*")):
        with suppress(FileNotFoundError):  # its writer has just renamed it
            age = time.time() - path.stat().st_mtime
            if re.match(r"\.partial-[0-9a-f]{32}", path.name) and age > ABANDONED_SECONDS:
                path.unlink()
