"""Rough time and memory of a cell, from the size of its data. They shape jobs, never results."""

from pathlib import Path
from typing import NamedTuple

from timesurl.bench.plan import FILE_KEYS, Cell, Data
from timesurl.bench.schema import Cost
from timesurl.data.builtin.catalogue import CATALOGUE

_PROBE_SECONDS = {"classification": 0.2, "forecasting": 5.0, "imputation": 15.0, "anomaly": 5.0}


class Size(NamedTuple):
    train: int  # time steps, over all series
    test: int
    length: int
    channels: int


class Estimate(NamedTuple):
    fit_seconds: float
    score_seconds: float
    memory_mb: int


def size_of(data: Data) -> Size:
    if data.group == "own":  # the shape is unknown until the files are read
        values = sum(Path(data.spec[key]).stat().st_size for key in data.spec.keys() & FILE_KEYS) // 16 + 1
        return Size(values, values, min(int(values**0.5) + 1, 3000), 1)
    entry = CATALOGUE[data.name]
    length = entry.length if entry.kind == "labelled" else entry.length // 2
    return Size(entry.n_train * length, entry.n_test * length, length, entry.channels)


def estimate(cell: Cell, source: Size, target: Size, cost: Cost) -> Estimate:
    channels = source.channels
    if cell.protocol == "forecasting" and not cell.options["multivariate"]:
        channels = 8
    usual_steps = cost.steps or (200 if source.train * channels <= 100_000 else 600)
    steps = cell.params.get("n_steps")
    steps = steps if isinstance(steps, int) else usual_steps
    limit = cell.params.get("max_length")
    window = min(source.length, limit if isinstance(limit, int) else 3000)
    fit = steps * (cost.window * window + cost.window_squared * window**2)
    fit += (cost.fixed + cost.train * source.train) * steps / usual_steps
    score = _PROBE_SECONDS[cell.protocol] * min(1.0, cost.fixed) + cost.every * (target.train + target.test)
    score += cost.pairs * target.train * target.channels * target.test
    memory = cost.memory_mb + window + 6e-5 * (target.train + target.test) * target.channels
    if cell.protocol == "classification":
        cases = min(target.train // target.length, 10_000)
        score, memory = score + 3e-6 * cases**2, memory + 4e-5 * cases**2
    elif cell.protocol == "forecasting":
        memory += 0.02 * (target.train + target.test)
        score *= target.channels if cell.options["multivariate"] else 1
    return Estimate(fit, score, int(memory))
