"""Whether a training may draw a progress bar. It is apart from the trainer, so that it needs no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

SHOWN = ContextVar("progress", default=False)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Let a training inside this block draw a progress bar, if it has a terminal to draw on."""
    token = SHOWN.set(True)
    try:
        yield
    finally:
        SHOWN.reset(token)
