"""Fitting and checking the cost formulas of `workflow/methods.yaml`.

`python -m benchmarks.costs fit SUITE DATA [METHOD ...]` tries each of a suite's cells briefly, and prints
each method's formulas with the numbers that fit those trials best.
`python -m benchmarks.costs check SUITE DATA RESULTS` compares the estimates with the cells that have run.
"""

import ast
import sys
from collections import defaultdict
from typing import Any

import numpy as np
from scipy.optimize import nnls

from benchmarks.common import header, in_fresh_process, row
from timesurl.bench.cells import Cell, Plan
from timesurl.bench.keys.fingerprints import read_data
from timesurl.bench.plan.costs import Estimate, estimate, evaluate, names_of, shape_of
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.plan.states import cell_states
from timesurl.bench.slurm.requests import SPARE_MEMORY_MB, first_memory_mb
from timesurl.bench.store import Store
from timesurl.bench.suite.reading import Methods, read_suite
from timesurl.bench.suite.schema import Cost
from timesurl.bench.suite.settings import Settings, suite_file

SHORTEST_SECONDS = 10  # a shorter cell is mostly start-up


def planned(suite: str, data: str, results: str = "results") -> tuple[Plan, dict[str, Cost]]:
    plan, methods = make_plan(Settings(suite, data, results)), Methods(read_suite(suite_file(suite)).methods)
    return plan, {name: methods.definition(name).cost for name in {cell.method for cell in plan.cells}}


def estimated(plan: Plan, cell: Cell, cost: Cost) -> Estimate:
    return estimate(cell, shape_of(plan.datasets[cell.source]), shape_of(plan.datasets[cell.data]), cost)


def trials_on(plan: Plan, key: str, cells: list[Cell], precision: str) -> list[tuple[Cell, Any]]:
    from benchmarks.trial import try_cell  # loads torch, which only the fresh process needs

    data = read_data(plan.datasets[key])
    return [(cell, try_cell(cell, data, precision)) for cell in cells]


def refitted(formula: float | str, names: list[dict[str, Any]], seconds: list[float]) -> str:
    """A sum of terms that each begin with a number, with the numbers of least relative error."""
    terms = [term.partition(" * ")[2] or "1" for term in _terms(ast.parse(str(formula), mode="eval").body)]
    table = np.array([[evaluate(term, one) for term in terms] for one in names], dtype=float)
    table /= np.maximum(seconds, 1e-3)[:, None]
    scale = np.maximum(table.max(axis=0), 1e-300)
    numbers = nnls(table / scale, np.ones(len(table)))[0] / scale
    ratios = table @ numbers
    text = " + ".join(
        f"{n:.2g} * {term}".removesuffix(" * 1") for n, term in zip(numbers, terms, strict=True)
    )
    return f"{text}  # {ratios.min():.2f} to {ratios.max():.2f} times what was measured"


def _terms(node: ast.expr) -> list[str]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [*_terms(node.left), ast.unparse(node.right)]
    return [ast.unparse(node)]


def fit(suite: str, data: str, *methods: str) -> None:
    plan, costs = planned(suite, data)
    found = defaultdict(list)
    header(
        "method", "data set", "steps", "estimated", "step", "estimated", "fixed", "score", "estimated", "MB"
    )
    for key, dataset in plan.datasets.items():
        cells = [cell for cell in plan.cells if cell.data == key and cell.method in (methods or costs)]
        for cell, trial in in_fresh_process(trials_on, plan, key, cells, "auto") if cells else ():
            found[cell.method].append((names_of(cell, shape_of(dataset), costs[cell.method]), trial))
            guess = estimated(plan, cell, costs[cell.method])
            seconds = (trial.step, guess.step_seconds, trial.fixed, trial.score, guess.score_seconds)
            label = f"{dataset.name} {' '.join(map(str, cell.options.get('horizons', '')))}"
            row(
                [
                    cell.method,
                    label,
                    trial.steps,
                    guess.steps,
                    *(f"{s:.3g}" for s in seconds),
                    round(trial.peak_mb),
                ]
            )
    for method, pairs in found.items():
        print(f"{method}:")
        for name in ("step", "fixed", "score"):
            if formula := getattr(costs[method], name):
                measured = [getattr(trial, name) for _, trial in pairs]
                print(f"  {name}: {refitted(formula, [names for names, _ in pairs], measured)}")


def check(*runs: str) -> None:
    """Takes one or more triples of suite, data folder and results folder."""
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    shares: dict[str, list[float]] = defaultdict(list)
    for suite, data, results in zip(runs[::3], runs[1::3], runs[2::3], strict=True):
        plan, costs = planned(suite, data, results)
        for state in (state for state in cell_states(plan) if state.status == "done"):
            parts = [state.record, Store(plan.results).pretrainings.get(state.record["pretraining"]) or {}]
            seconds, guess = (
                sum(part.get("cpu_seconds", 0) for part in parts),
                estimated(plan, state.cell, costs[state.cell.method]),
            )
            peak = max(part.get("peak_memory_mb", 0) for part in parts) + SPARE_MEMORY_MB
            shares[state.cell.method].append(peak / first_memory_mb(guess.memory_mb))
            if seconds > SHORTEST_SECONDS:
                ratios[state.cell.method][state.key] = (guess.fit_seconds + guess.score_seconds) / seconds
    header(
        "method",
        "cells over 10 s",
        "within a factor of 2",
        "estimate / measured",
        "most memory, of the request",
    )
    ratios["all"] = {key: ratio for found in ratios.values() for key, ratio in found.items()}
    shares["all"] = [max(found) for found in shares.values()]
    for method, memory in shares.items():
        found = np.array([*ratios[method].values()])
        spread = f"{found.min():.2f} to {found.max():.2f}" if len(found) else ""
        row([method, len(found), np.sum((found >= 0.5) & (found <= 2)), spread, f"{max(memory):.0%}"])


if __name__ == "__main__":
    {"fit": fit, "check": check}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
