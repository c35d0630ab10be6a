"""Measuring on one core, in a fresh process, so that no cached kernel or freed memory carries over."""

import os
import resource
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np


def in_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    os.environ.update(
        OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", NUMBA_NUM_THREADS="1"
    )
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def cpu_seconds(function: Callable[..., Any], *args: Any, **options: Any) -> float:
    start = time.process_time()
    function(*args, **options)
    return time.process_time() - start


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
