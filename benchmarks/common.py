"""Measuring on one core, in a fresh process, so that no cached kernel or freed memory carries over."""

import inspect
import json
import os
import resource
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASE = "bb9e0d5"  # the commit that speed-ups are measured against
AS_IN_A_JOB = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}
# What torch, oneDNN, MKL, OpenBLAS and numba would use on a processor with AVX2 and nothing newer.
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
}


def in_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    os.environ.update(AS_IN_A_JOB)
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def cpu_seconds(function: Callable[..., Any], *args: Any, **options: Any) -> float:
    start = time.process_time()
    function(*args, **options)
    return time.process_time() - start


def peak_flop_per_second(precision: str) -> float:
    """The best rate of a large matrix product in oneDNN, which is the fastest that torch has."""
    import torch

    from timesurl.model.convolutions import affine
    from timesurl.model.hardware import resolve_precision

    x = torch.randn(1024, 1024).to(resolve_precision(precision, torch.device("cpu")))
    with torch.no_grad():
        return 2 * len(x) ** 3 / min(cpu_seconds(affine, x, x.T) for _ in range(20))


def peak_gb() -> float:
    """Of this process, on Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def random_walks(n_series: int, length: int, channels: int) -> np.ndarray:
    walks = np.random.default_rng(0).normal(size=(n_series, length, channels)).cumsum(axis=1)
    return (walks / walks.std()).astype(np.float32)


def peer(channels: int) -> Any:
    """The TS2Vec authors' code: `pip install --no-deps ts2vec==0.1`."""
    import torch
    from ts2vec import TS2Vec

    np.random.seed(0)
    torch.manual_seed(0)
    return TS2Vec(channels, device="cpu", batch_size=8)


def header(*names: str) -> None:
    row(names)
    row(["---"] * len(names))


def row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


@contextmanager
def released_code() -> Iterator[Path]:
    """A temporary copy of the code at `RELEASE`, taken from this checkout's history."""
    archive = subprocess.run(
        ["git", "-C", CHECKOUT, "archive", RELEASE, "timesurl", "baselines", "workflow"],
        check=True,
        capture_output=True,
    )
    with TemporaryDirectory() as folder:
        with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        (Path(folder) / "benchmarks").symlink_to(CHECKOUT / "benchmarks")
        yield Path(folder)


def with_code(folder: Path, function: Callable[..., Any], *args: Any) -> Any:
    """Call a benchmark's function in a fresh process that imports the package from `folder`.

    The function's module must import the package inside its functions, and only names that both versions
    have. Arguments and result pass as JSON.
    """
    module = Path(inspect.getfile(function)).relative_to(CHECKOUT).with_suffix("")
    call = f"from {'.'.join(module.parts)} import {function.__name__} as f"
    call += "; import json, sys; print(json.dumps(f(*json.loads(sys.argv[1]))))"
    done = subprocess.run(
        [sys.executable, "-c", call, json.dumps(args)],
        cwd=folder,
        env=os.environ | AS_IN_A_JOB,
        check=True,
        stdout=subprocess.PIPE,
    )
    return json.loads(done.stdout.splitlines()[-1])
