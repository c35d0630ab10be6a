"""Running a piece's samples on one thread, and comparing their outputs with recorded ones."""

import math
import multiprocessing
import os
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from types import FrameType
from typing import Any
from unittest.mock import patch

import numpy as np
from numba.core import event

from timesurl.bench.cells import digest
from timesurl.bench.keys.revisions import closure, code_hash, named_methods
from timesurl.bench.keys.source import imports, source_file, tree
from timesurl.bench.renew import samples
from timesurl.bench.store import Record, Shelf, file_hash
from timesurl.errors import Unsupported
from timesurl.methods.creating import seed_globals
from timesurl.shipped import WORKFLOW_ROOT
from timesurl.tasks.table import TASKS

CACHE = Shelf(WORKFLOW_ROOT / ".samples_cache")
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
PROJECTIONS = 8
LEAST_TOLERANCE = 2e-4  # of an output's size, for another processor's rounding
MARGIN = 8  # times the distance by which a disturbed input moved the output

# An array as its number of values, and then random projections of them, which keep distances.
Sketch = list[float]


@contextmanager
def workers(count: int) -> Iterator[ProcessPoolExecutor]:
    """New processes, since the libraries read their number of threads when they are imported."""
    with (
        patch.dict(os.environ, ONE_THREAD),
        ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool,
    ):
        yield pool


def run_samples(piece: str, method: str, *, slow: bool, calibrate: bool) -> Record:
    """The piece's defaults, and for each sample its `outputs` and the `lines` of each module that ran.

    `calibrate` adds each output's `tolerance`. Only torch's training amplifies rounding. Without `slow`,
    the samples that train for a whole budget are None.
    """
    modules = closure(piece)
    imported = {name.partition(".")[0] for one in modules for _, name in imports(one, tree(one))}
    trains = "torch" in imported or bool(named_methods(piece))
    found: dict[str, Record | None] = {}
    for sample in samples.samples(piece, method):
        if sample.slow and not slow:
            found[sample.name] = None
            continue
        disturbed = _run(piece, sample, sample.noise) if calibrate and trains else None
        found[sample.name] = run = _run(piece, sample, 0.0)
        if calibrate:
            others = (disturbed or run)["outputs"]
            run["tolerance"] = {
                name: _tolerance(one, others.get(name)) for name, one in run["outputs"].items()
            }
    return {"defaults": samples.default_settings(piece), "samples": found}


def distance(before: Sketch, now: Sketch | None) -> float:
    """As a share of the earlier output's size. Arrays of different sizes are infinitely far apart."""
    if now is None or now[0] != before[0]:
        return math.inf
    return math.dist(before[1:], now[1:]) / (math.hypot(*before[1:]) or 1.0)


def _tolerance(output: Sketch, disturbed: Sketch | None) -> float | None:
    """None where rounding decides even the output's size, as it can with early stopping."""
    moved = distance(output, disturbed)
    return None if moved == math.inf else float(f"{max(LEAST_TOLERANCE, MARGIN * moved):.2g}")


def _run(piece: str, sample: samples.Sample, noise: float) -> Record:
    """Cached, so that asking again, with a reason or for fewer pieces, costs nothing."""
    files = {source_file(module): module for module in closure(piece)}
    # A read-out is sampled through its protocol, which is no part of its own code.
    protocols = [task.module for task in TASKS.values() if piece.endswith(f":{task.hook}")]
    sources = [*files, *(source_file(one) for path in protocols for one in closure(path)), samples.__file__]
    libraries = [version(name) for name in ("torch", "numpy", "scikit-learn")]
    hashes = [file_hash(Path(source)) for source in sources]
    hashes += [code_hash(piece)] if named_methods(piece) else []  # which covers the methods that it runs
    key = digest(piece, sample.name, noise, hashes, libraries)
    if record := CACHE.get(key):
        return record
    seed_globals(0)
    with warnings.catch_warnings(action="ignore"), _lines_run({} if noise else files) as lines:
        try:
            outputs = sample.run(samples.Inputs(sample.large, noise))
        except Unsupported:
            outputs = {"unsupported": np.ones(1)}
    record = {
        "outputs": {name: _sketch(array) for name, array in outputs.items()},
        "lines": {module: sorted(numbers) for module, numbers in lines.items()},
    }
    CACHE.put(key, record)
    return record


def _sketch(array: np.ndarray) -> Sketch:
    values = np.nan_to_num(np.asarray(array, dtype=np.float64).ravel(), nan=-7.0, posinf=9.0, neginf=-9.0)
    generator = np.random.default_rng(0)
    projections = [generator.normal(size=len(values)) @ values for _ in range(PROJECTIONS)]
    return [len(values), *(float(f"{value:.6g}") for value in projections)]


@contextmanager
def _lines_run(files: dict[str, str]) -> Iterator[dict[str, set[int]]]:
    """By module, for these files. The lines of a compiled kernel are never among them."""
    lines: dict[str, set[int]] = {module: set() for module in files.values()}

    def note(frame: FrameType, event: str, argument: Any) -> Any:
        if (module := files.get(frame.f_code.co_filename)) is None:
            return None
        lines[module].add(frame.f_lineno or 0)
        return note

    earlier = sys.gettrace()
    sys.settrace(note if files else None)
    try:
        with event.install_listener("numba:compile", _Untraced()):
            yield lines
    finally:
        sys.settrace(earlier)


class _Untraced(event.Listener):
    """numba compiles in Python, and takes several times as long while calls are traced."""

    def __init__(self) -> None:
        self.tracers: list[Any] = []

    def on_start(self, _: event.Event) -> None:
        self.tracers.append(sys.gettrace())
        sys.settrace(None)

    def on_end(self, _: event.Event) -> None:
        sys.settrace(self.tracers.pop())
