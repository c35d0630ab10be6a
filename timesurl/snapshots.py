"""Saving unfinished work now and then, so that a later process continues it to the same result."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from timesurl.files import atomic


@dataclass
class Snapshots:
    """The files of one `resumable` block. Each piece of work takes the next, so the order must repeat."""

    stem: Path
    every_seconds: float
    taken: list[Path] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)
    saved_at: float = field(default_factory=time.monotonic)

    def next_file(self, suffix: str) -> Path:
        self.taken.append(self.stem.with_name(f"{self.stem.name}-{len(self.taken)}{suffix}"))
        return self.taken[-1]

    def due(self) -> bool:
        """Whether to save now. The caller then does."""
        if time.monotonic() - self.saved_at < self.every_seconds:
            return False
        self.saved_at = time.monotonic()
        return True

    def worth_keeping(self) -> bool:
        """Whether the block has run for so long that a finished piece should be saved too."""
        return time.monotonic() - self.began >= self.every_seconds


_current: ContextVar[Snapshots | None] = ContextVar("snapshots", default=None)


def current_snapshots() -> Snapshots | None:
    return _current.get()


@contextmanager
def resumable(stem: Path | None, every_seconds: float = 300.0) -> Iterator[None]:
    """Let the work inside save to, and continue from, files whose names begin with `stem`.

    They belong to one method, seed and data set, and are removed when the block succeeds. None switches
    an enclosing block off, for work whose state is not all saved.
    """
    snapshots = None if stem is None else Snapshots(stem, every_seconds)
    token = _current.set(snapshots)
    try:
        yield
    finally:
        _current.reset(token)
    for path in snapshots.taken if snapshots else ():
        path.unlink(missing_ok=True)


def in_parts(compute: Callable[[slice], np.ndarray], count: int, size: int) -> np.ndarray:
    """Join the numbers that `compute` gives for `count` independent rows, `size` of them at a time."""
    snapshots, parts = current_snapshots(), []
    path = snapshots.next_file(".npz") if snapshots else None
    if path:
        # A zip has checksums. Where it is absent or damaged, starting again gives the same result.
        with suppress(OSError, ValueError, EOFError, KeyError, BadZipFile), np.load(path) as saved:
            parts.append(saved["rows"])
    for start in range(sum(map(len, parts)), count, size):
        parts.append(compute(slice(start, min(start + size, count))))
        if snapshots and path and snapshots.due():
            with atomic(path) as scratch:
                np.savez(scratch, rows=np.concatenate(parts))
    return np.concatenate(parts)
