"""Letting SQLite lock MLflow's file on a file system that has no locks."""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import Engine, event

from timesurl.locks import has_locks

ABANDONED_SECONDS = 60  # SQLite holds its lock for one statement or transaction, which is far shorter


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
