"""One task's scores, indexed for the tables."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import TypeVar

import numpy as np

from timesurl import published
from timesurl.report.methods import PUBLISHED_MARK, as_shown, in_table_order, published_name, role
from timesurl.report.table import Entry, Number
from timesurl.results import SuiteResults
from timesurl.tasks.metrics import Metric
from timesurl.tasks.table import TASKS, Task

Unit = tuple[str, str]  # (data set, setting): what one score is about
T = TypeVar("T")

GROUPS = ("UEA", "UCR", "built-in", "own")
STATUS_WORDS = {
    "failed": "failed",
    "unavailable": "not available",
    "unsupported": "unsupported",
    "pending": "pending",
}


def unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int = 6) -> str:
    names = unique(names)
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class Scores:
    def __init__(self, results: SuiteResults, task: Task) -> None:
        self.results, self.task = results, task
        self.cells = [cell for cell in results.cells if cell.task == task.name]
        self.options = results.options.get(task.name, {})
        # Whether these are scores of the paper's kind: on test data and, for forecasts, univariate.
        self.as_published = not (self.options.get("multivariate") or self.options.get("validation"))
        borrowed = [name + PUBLISHED_MARK for name in results.published if task.name == published.RANKED_TASK]
        everyone = in_table_order(
            [*unique(cell.method for cell in self.cells), *(borrowed if self.as_published else ())], task.name
        )
        # An oracle has seen the test scores, so it stays out of every table and rank but its own.
        self.oracles = [method for method in everyone if role(method) == "oracle"]
        self.methods = [method for method in everyone if method not in self.oracles]
        self.datasets = unique(cell.dataset for cell in self.cells)
        self.metrics, self.metric = task.metrics, task.metrics[0]  # the first one ranks
        # (method, metric) -> unit -> seed -> value
        self._values: dict[tuple[str, str], dict[Unit, dict[int, float]]] = defaultdict(dict)
        self._statuses: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        self._settings: dict[str, dict[str, None]] = {dataset: {} for dataset in self.datasets}
        self._capped: set[tuple[str, Unit]] = set()
        for cell in self.cells:
            self._statuses[cell.method, cell.dataset, cell.source].add(cell.status)
            if cell.source:
                self._settings[cell.dataset][cell.source] = None
            for setting, metrics in cell.metrics.items() if cell.status == "done" else ():
                self._settings[cell.dataset][setting] = None
                if cell.steps_capped:
                    self._capped.add((cell.method, (cell.dataset, setting)))
                for name, value in metrics.items():
                    if value is not None and math.isfinite(value):
                        runs = self._values[cell.method, name].setdefault((cell.dataset, setting), {})
                        runs[cell.seed] = float(value)
        # Every published column can be read like a method's scores, whether or not the tables show it.
        for (name, metric), column in published.figures(task.name).items() if self.as_published else ():
            self._values[name + PUBLISHED_MARK, metric] = {
                unit: {0: value} for unit, value in column.items() if self.is_built_in(unit)
            }
        self._means = {
            key: {unit: fmean(runs.values()) for unit, runs in units.items()}
            for key, units in self._values.items()
        }

    def group(self, dataset: str) -> str:
        return self.results.groups.get(dataset, "own")

    def is_built_in(self, unit: Unit) -> bool:
        """Its data set, and any source of transfer. A user's own may have a built-in one's name."""
        return self.group(unit[0]) != "own" and self.results.groups.get(unit[1]) != "own"

    def units(self, datasets: Iterable[str]) -> list[Unit]:
        """The data sets' units. One without any score yet still has one, so that it keeps its row."""
        return [
            (d, setting)
            for d in datasets
            for setting in sorted(self._settings[d], key=_setting_order) or [""]
        ]

    def runs(self, method: str, metric: Metric | None = None) -> dict[Unit, dict[int, float]]:
        return self._values.get((method, (metric or self.metric).name), {})

    def means(self, method: str, metric: Metric | None = None) -> dict[Unit, float]:
        """Each unit's mean over the seeds that finished."""
        return self._means.get((method, (metric or self.metric).name), {})

    def counterpart(self, method: str) -> str:
        """The method that holds its published figures. A user's file under a built-in name has none."""
        return published_name(method) + PUBLISHED_MARK

    def shared(self, methods: Iterable[str], units: Iterable[Unit]) -> list[Unit]:
        columns = [self.means(method) for method in methods]
        return [unit for unit in units if all(unit in column for column in columns)]

    def is_capped(self, method: str, units: Iterable[Unit]) -> bool:
        return any((method, unit) in self._capped for unit in units)

    def summary(self, method: str, units: Sequence[Unit], metric: Metric | None = None) -> Number | None:
        """The mean over units, and its spread over the seeds that finished all of them."""
        runs, means = self.runs(method, metric), self.means(method, metric)
        if not units or any(unit not in runs for unit in units):
            return None
        seeds = sorted(set.intersection(*(set(runs[unit]) for unit in units)))
        by_seed = [fmean(runs[unit][seed] for unit in units) for seed in seeds]
        spread = float(np.std(by_seed, ddof=1)) if len(seeds) > 1 else None
        mean = fmean(means[unit] for unit in units)
        return Number(mean, spread, (metric or self.metric).digits, capped=self.is_capped(method, units))

    def entry(self, method: str, units: Sequence[Unit], metric: Metric | None = None) -> Entry:
        return self.summary(method, units, metric) or self.why_missing(method, units)

    def seeds(self, method: str, units: Sequence[Unit]) -> str:
        counts = [len(self.runs(method)[unit]) for unit in units]
        return " to ".join(map(str, unique([min(counts), max(counts)])))

    def plans(self, method: str, unit: Unit) -> bool:
        """Whether the suite runs the method there, with or without a result so far."""
        return bool(self._statuses_at(method, unit))

    def _statuses_at(self, method: str, unit: Unit) -> set[str]:
        dataset, setting = unit
        return self._statuses.get((method, dataset, setting if self.task.has_sources else ""), set())

    def why_missing(self, method: str, units: Iterable[Unit]) -> str:
        """A word or two for a table's entry. The notes give the reasons in full."""
        if role(method) == "published":
            return "not published"
        statuses = {status for unit in units for status in self._statuses_at(method, unit)}
        words = [word for status, word in STATUS_WORDS.items() if status in statuses]
        return ", ".join(words) or ("undefined" if statuses else "not run")

    def array(self, methods: Sequence[str], units: Sequence[Unit]) -> np.ndarray:
        """(units, methods), higher being better, rounded so that equal scores tie.

        Beside published accuracies that means their three digits, or 0.987 would beat 74 out of 75.
        """
        digits = self.metric.digits if any(method.endswith(PUBLISHED_MARK) for method in methods) else 9
        return self.metric.sign * np.array(
            [[round(self.means(m)[u], digits) for m in methods] for u in units]
        )


def datasets_of(units: Iterable[Unit]) -> list[str]:
    return unique(dataset for dataset, _ in units)


def by_task(results: SuiteResults) -> dict[str, Scores]:
    planned, shown = {cell.task for cell in results.cells}, as_shown(results)
    return {name: Scores(shown, task) for name, task in TASKS.items() if name in planned}


def _setting_order(setting: str) -> tuple[float, str]:
    """Numbers by their value, and then names."""
    return float(setting) if setting.replace(".", "", 1).isdecimal() else math.inf, setting
