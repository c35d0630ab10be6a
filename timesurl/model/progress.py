"""Whether a training may draw a progress bar. It is apart from the trainer, so that it needs no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import trange

SHOWN = ContextVar("progress", default=False)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Let a training inside this block draw a progress bar, if it has a terminal to draw on."""
    token = SHOWN.set(True)
    try:
        yield
    finally:
        SHOWN.reset(token)


def training_steps(first: int, n_steps: int) -> Iterator[int]:
    """The numbers of the steps that a training has left."""
    yield from trange(first, n_steps, desc="training", leave=False, disable=None if SHOWN.get() else True)
