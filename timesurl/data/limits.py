"""How much input is accepted, checked before the memory for it is asked for."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timesurl.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
MAX_CELLS = 500_000_000  # 4 GB as float64; the largest UEA split has 110 million
MAX_GRID_STRETCH = 100  # grid steps per row of the file; beyond it a timestamp is probably mistyped
MIN_STEPS = 10  # of a series that is split in time


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: there is no permission to read the file.")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path}: the file is empty.")
    check_bytes(size, path)


def check_bytes(size: int, path: Path) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")


def check_cells(cells: int, source: Path | str, what: str) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{source}: {what} would hold {cells:,} values, and the limit is {MAX_CELLS:,}.")


@contextmanager
def within_memory(source: Path | str) -> Iterator[None]:
    """A machine can run out of memory well below the limits."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch reports it as a RuntimeError.
        if isinstance(error, RuntimeError) and not re.search("allocate memory|out of memory", str(error)):
            raise
        raise InputError(
            f"{source}: there is not enough memory for this file. Use part of it, or a machine with more."
        ) from None
