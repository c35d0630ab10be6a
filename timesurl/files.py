"""Writing files safely: whole or not at all, and with text that stays text."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

# A signed number, with either decimal mark, grouped thousands or an exponent; or dashes for a missing one.
_NO_FORMULA = re.compile(r"(?i)[-+]([\d.,][\d.,' \u2019\u00a0\u202f]*(e[-+]?\d+)?|inf(inity)?)|--?")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def spreadsheet_text(item: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers stay as they are."""
    risky = isinstance(item, str) and re.match(r"\s*[-=+@]", item) and not _NO_FORMULA.fullmatch(item)
    return f"'{item}" if risky else item
