"""Showing how far a training is. This is apart from the trainer, so that it needs no torch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import trange

SHOWN = ContextVar("progress", default=False)
_LISTENER: ContextVar[Callable[[int, int], None]] = ContextVar("listener", default=lambda done, total: None)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Let a training inside this block draw a progress bar, if it has a terminal to draw on."""
    token = SHOWN.set(True)
    try:
        yield
    finally:
        SHOWN.reset(token)


@contextmanager
def reporting_steps(listener: Callable[[int, int], None]) -> Iterator[None]:
    """Call `listener(steps done, steps in all)` before each training step, and with zeros after the last."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def training_steps(first: int, n_steps: int) -> Iterator[int]:
    """The numbers of the steps that a training has left."""
    listener = _LISTENER.get()
    try:
        for step in trange(
            first, n_steps, desc="training", leave=False, disable=None if SHOWN.get() else True
        ):
            listener(step, n_steps)
            yield step
    finally:
        listener(0, 0)
