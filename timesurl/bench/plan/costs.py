"""A cell's time and memory, from the shape of its data and the formulas of its method and task."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from timesurl.bench.cells import FILE_KEYS, Cell, Data
from timesurl.bench.suite.schema import Cost
from timesurl.data.builtin.catalogue import CATALOGUE
from timesurl.errors import InputError

CALENDAR_CHANNELS = 7
# Reading a data set, and the standardised copies that a task makes of it.
SECONDS_PER_VALUE, MB_PER_VALUE = 1.2e-7, 3e-5


class Shape(NamedTuple):
    """The names that a formula can use, beside the method's parameters."""

    series: int  # for training
    test_series: int
    length: int  # of a training series, or of the training span
    channels: int
    points: int  # time steps in all the data
    classes: int


class Estimate(NamedTuple):
    steps: int
    step_seconds: float
    fit_seconds: float
    score_seconds: float
    memory_mb: int
    checkpoint_mb: float


def _entry(table: dict[Any, Any], key: int) -> Any:
    """The value of the first key at or above this one, or else of the last."""
    keys = sorted(table, key=int)
    return table[next((one for one in keys if int(one) >= key), keys[-1])]


_FUNCTIONS = {"min": min, "max": max, "ceil": math.ceil, "log2": math.log2, "entry": _entry}


def shape_of(data: Data) -> Shape:
    if data.group == "own":  # the shape is unknown until the files are read
        values = sum(Path(data.spec[key]).stat().st_size for key in data.spec.keys() & FILE_KEYS) // 8 + 2
        series = int((values / 2) ** 0.5) if data.kind == "labelled" else 1
        return Shape(series, series, values // (2 * series), 1, values, 2)
    entry = CATALOGUE[data.name]
    if entry.kind == "labelled":
        points = (entry.n_train + entry.n_test) * entry.length
        return Shape(entry.n_train, entry.n_test, entry.length, entry.channels, points, entry.classes)
    length = entry.length * 6 // 10 if entry.kind == "long" else entry.length // 2
    return Shape(entry.n_train, entry.n_test, length, entry.channels, entry.n_train * entry.length, 0)


def names_of(cell: Cell, shape: Shape, cost: Cost) -> dict[str, Any]:
    """Everything that the cell's formulas can use."""
    horizons = cell.options.get("horizons") or [0]
    targets = shape.channels if cell.options.get("multivariate", True) else 1
    names = cost.defaults | cell.params | shape._asdict() | _FUNCTIONS
    names |= {"task": cell.definition.protocol, "targets": targets}
    names |= {"horizons": horizons, "horizon": max(horizons)}
    if "horizons" in cell.options:
        names["channels"] = targets + CALENDAR_CHANNELS
    for name, formula in {"encoded": cell.definition.encoded, **cost.let}.items():
        names[name] = evaluate(formula, names)
    return names


def estimate(cell: Cell, source: Shape, target: Shape, cost: Cost) -> Estimate:
    """`source` is the shape that is pretrained on, and `target` the one that is scored."""
    if cell.candidates:
        parts = [estimate(one, source, target, cost) for one in cell.candidates]
        fit, score = sum(part.fit_seconds for part in parts), sum(part.score_seconds for part in parts)
        # The best is scored a second time, and a method that is no encoder is fitted a second time too.
        score += (score + fit * cost.direct) / len(parts)
        return Estimate(
            0, 0, fit, score, max(p.memory_mb for p in parts), sum(p.checkpoint_mb for p in parts)
        )
    task = cell.definition
    try:
        fitting = names_of(cell, source, cost)
        scoring = fitting if source == target else names_of(cell, target, cost)
        steps = cell.params.get("n_steps")
        steps = steps if isinstance(steps, int) else int(evaluate(cost.steps, fitting))
        step = evaluate(cost.step, fitting) if steps else 0.0
        fit = evaluate(cost.fixed, fitting) + steps * step
        score = evaluate(cost.score, scoring) + evaluate(task.scoring_seconds, scoring)
        score += 0 if cost.direct else evaluate(task.probe_seconds, scoring)
        memory = max(evaluate(cost.memory_mb, names) for names in (fitting, scoring))
        memory += evaluate(task.memory_mb, scoring) + MB_PER_VALUE * target.points * target.channels
        return Estimate(steps, step, fit, score, int(memory), evaluate(cost.checkpoint_mb, fitting))
    except InputError as error:
        raise InputError(f"methods.{cell.method}.cost: {error}") from None


def capped_steps(budget: Estimate, hours: float) -> int | None:
    """The steps, to two digits, that take about `hours`. None if the whole budget fits."""
    if budget.steps * budget.step_seconds <= hours * 3600:
        return None
    steps = max(1, int(hours * 3600 / budget.step_seconds))
    return steps - steps % 10 ** max(0, len(str(steps)) - 2)


def evaluate(formula: float | str, names: dict[str, Any]) -> Any:
    if not isinstance(formula, str):
        return formula
    try:
        value = _compiled(formula)(names)
        if not isinstance(value, list) and not 0 <= value < math.inf:
            raise ValueError(f"it gives {value}")
    except (TemplateError, TypeError, ValueError, ArithmeticError, LookupError) as error:
        raise InputError(f"{formula!r} cannot be computed: {error}") from None
    return value


@cache
def _compiled(formula: str) -> Callable[[dict[str, Any]], Any]:
    environment = SandboxedEnvironment(undefined=StrictUndefined)
    return environment.compile_expression(formula, undefined_to_none=False)
