"""What a running job is doing, for its log and for `timesurl status`.

A job renews a note on its cell every few seconds. A killed job cannot take the note back, so an old one
counts for nothing.
"""

import math
import signal
import socket
import time
from contextlib import suppress
from multiprocessing.sharedctypes import RawArray

from timesurl.bench.store import Shelf, Store

BEAT_SECONDS = 15
LOG_SECONDS = 60
SILENCE_SECONDS = 120  # a network file system may show a note a minute late


class Training:
    """How far a worker's training is, in memory that it shares with the process that forked it."""

    def __init__(self) -> None:
        self._shared = RawArray("d", 3)  # steps done, steps in all, and seconds a step
        self._timed_from: tuple[int, float] | None = None

    def note(self, done: int, total: int) -> None:
        """Before each step; zeros end a training. The first step, which compiles, is not timed."""
        pace, now = 0.0, time.monotonic()
        if not (total and self._shared[1]) or done <= self._shared[0]:
            self._timed_from = None
        elif self._timed_from is None:
            self._timed_from = done, now
        else:
            pace = (now - self._timed_from[1]) / (done - self._timed_from[0])
        self._shared[:] = [done, total, pace]

    def __str__(self) -> str:
        done, total, pace = self._shared[:]
        if not total:
            return ""
        left = f", about {_duration((total - done) * pace)} left" if pace else ""
        return f"training step {done + 1:,.0f} of {total:,.0f}{left}"


class Activity:
    """Marks a cell as running for as long as `beat` is called."""

    def __init__(self, store: Store, key: str, training: Training) -> None:
        self.notes, self.key, self.training = _notes(store), key, training
        self.began = time.monotonic()
        self.noted, self.logged = -math.inf, self.began - LOG_SECONDS + BEAT_SECONDS

    def __enter__(self) -> "Activity":
        self.training.note(0, 0)  # a worker may have died in the middle of one
        self._handler = signal.signal(signal.SIGTERM, self._terminated)
        self.beat()
        return self

    def __exit__(self, *_: object) -> None:
        signal.signal(signal.SIGTERM, self._handler)
        self.notes.discard(self.key)

    def _terminated(self, *_: object) -> None:
        """SLURM ends a job with this signal. An exception would not do: one raised during a fork is lost."""
        with suppress(OSError):
            self.notes.discard(self.key)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    def beat(self) -> None:
        now, training = time.monotonic(), str(self.training)
        with suppress(OSError):  # a full disk or a passing fault must not cost the cell's work
            if training and now - self.logged >= LOG_SECONDS:
                self.logged = now
                print(f"  {training}", flush=True)
            if now - self.noted >= BEAT_SECONDS:
                self.noted = now
                text = f"For {_duration(now - self.began)} on {socket.gethostname()}"
                self.notes.put(
                    self.key, {"at": time.time(), "text": f"{text}: {training}" if training else text}
                )


def running_cells(store: Store) -> dict[str, str]:
    """A sentence on each cell that a job is computing, by the key of its record."""
    notes = _notes(store).items()
    return {key: f"{note['text']}." for key, note in notes if time.time() - note["at"] < SILENCE_SECONDS}


def _notes(store: Store) -> Shelf:
    return Shelf(store.root / "running")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
