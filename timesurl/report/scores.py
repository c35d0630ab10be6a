"""One task's scores, indexed for the tables, and the choice of what can be compared with what."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

import numpy as np

from timesurl import published
from timesurl.report.methods import PUBLISHED_MARK, published_name
from timesurl.report.table import Number
from timesurl.results import SuiteResults
from timesurl.tasks.metrics import Metric
from timesurl.tasks.table import TASKS, Task

Unit = tuple[str, str]  # (data set, setting): what one score is about
T = TypeVar("T")

GROUPS = ("UCR", "UEA", "built-in", "own")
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


def common(finished: Mapping[str, Collection[T]], planned: Sequence[T]) -> tuple[list[str], list[T]]:
    """The methods to compare, and the planned items that all of them finished.

    Methods join from the most complete down, and one that would leave nothing in common stays out.
    """
    done = {method: {item for item in planned if item in items} for method, items in finished.items()}
    shared, joined = set(planned), set()
    for method in sorted(done, key=lambda method: -len(done[method])):
        if shared & done[method]:
            shared &= done[method]
            joined.add(method)
    return [m for m in finished if m in joined], [item for item in planned if joined and item in shared]


@dataclass(frozen=True)
class Comparison:
    """Methods that all have a score on every one of the units."""

    key: str  # the group or data set
    label: str  # the same, with how much of it is covered
    methods: list[str]
    units: list[Unit]
    left_out: dict[str, str]  # method -> why


class Scores:
    def __init__(self, results: SuiteResults, task: Task) -> None:
        self.results, self.task = results, task
        self.cells = [cell for cell in results.cells if cell.task == task.name]
        self.methods = unique(cell.method for cell in self.cells)
        self.datasets = unique(cell.dataset for cell in self.cells)
        self.metrics, self.metric = task.metrics, task.metrics[0]  # the first one ranks
        self.options = results.options.get(task.name, {})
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
        self.borrowed = results.published if task.name == published.RANKED_TASK else []
        for name in self.borrowed:
            self.methods.append(name + PUBLISHED_MARK)
            for metric in self.metrics:
                values = self.reported(name, metric)
                self._values[name + PUBLISHED_MARK, metric.name] = {
                    unit: {0: values[unit]} for unit in values
                }
        self._means = {
            key: {unit: fmean(runs.values()) for unit, runs in units.items()}
            for key, units in self._values.items()
        }

    def group(self, dataset: str) -> str:
        return self.results.groups.get(dataset, "own")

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

    def reported(self, name: str, metric: Metric | None = None) -> dict[Unit, float]:
        """A published column, where it is about the same data: a user's file may share a built-in's name."""
        if self.options.get("multivariate") or self.options.get("validation"):
            return {}
        column = published.figures(self.task.name).get((name, (metric or self.metric).name), {})
        return {unit: value for unit, value in column.items() if self.group(unit[0]) != "own"}

    def counterpart(self, method: str, metric: Metric | None = None) -> dict[Unit, float]:
        """The published figures of a method that was run."""
        return self.reported(published_name(method), metric)

    def summary(self, method: str, units: Sequence[Unit], metric: Metric | None = None) -> Number | None:
        """The mean over units, and its spread over the seeds that finished all of them."""
        runs, means = self.runs(method, metric), self.means(method, metric)
        if not units or any(unit not in runs for unit in units):
            return None
        seeds = sorted(set.intersection(*(set(runs[unit]) for unit in units)))
        by_seed = [fmean(runs[unit][seed] for unit in units) for seed in seeds]
        spread = float(np.std(by_seed, ddof=1)) if len(seeds) > 1 else None
        capped = any((method, unit) in self._capped for unit in units)
        return Number(
            fmean(means[unit] for unit in units), spread, (metric or self.metric).digits, capped=capped
        )

    def seeds(self, method: str, units: Sequence[Unit]) -> str:
        counts = [len(self.runs(method)[unit]) for unit in units]
        return " to ".join(map(str, unique([min(counts), max(counts)])))

    def why_missing(self, method: str, units: Iterable[Unit]) -> str:
        """A word or two for a table's entry. The notes give the reasons in full."""
        if method.endswith(PUBLISHED_MARK) and method.removesuffix(PUBLISHED_MARK) in self.borrowed:
            return "not published"
        statuses: set[str] = set()
        for dataset, setting in units:
            statuses |= self._statuses.get((method, dataset, setting if self.task.has_sources else ""), set())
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

    def compare(self, key: str, datasets: Sequence[str], among: Sequence[str] = ()) -> Comparison:
        planned, among = self.units(datasets), among or self.methods
        methods, units = common({method: self.means(method) for method in among}, planned)
        left_out = {method: self.why_missing(method, planned) for method in among if method not in methods}
        return Comparison(key, self._label(key, len(units), len(planned)), methods, units, left_out)

    def comparisons(self, key: str, datasets: Sequence[str]) -> list[Comparison]:
        """All methods on what they share; then, if that covers more, the most complete ones on their own.

        Without the second, one method with few results would hide most of the others' results.
        """
        units = self.units(datasets)
        finished = {method: sum(unit in self.means(method) for unit in units) for method in self.methods}
        most = max(finished[cell.method] for cell in self.cells)
        everyone = self.compare(key, datasets)
        complete = self.compare(key, datasets, [m for m in self.methods if finished[m] >= most])
        return [everyone, complete] if len(complete.units) > len(everyone.units) else [everyone]

    def by_group(self) -> dict[str, list[str]]:
        groups = {group: [d for d in self.datasets if self.group(d) == group] for group in GROUPS}
        return {group: datasets for group, datasets in groups.items() if datasets}

    def comparisons_by_group(self) -> dict[str, list[Comparison]]:
        return {group: self.comparisons(group, datasets) for group, datasets in self.by_group().items()}

    def _label(self, key: str, covered: int, planned: int) -> str:
        if self.task.setting:
            noun = self.task.setting.split()[-1].lower()
            share = "" if covered == planned else f"{covered} of "
            return f"{key} ({share}{count(planned, noun)})" if covered else key
        if self.task.kind != "labelled" and key in self.datasets:
            return key
        return f"{key} ({covered} of {count(published.ARCHIVE_SIZES.get(key, planned), 'set')})"


def by_task(results: SuiteResults) -> dict[str, Scores]:
    planned = {cell.task for cell in results.cells}
    return {name: Scores(results, task) for name, task in TASKS.items() if name in planned}


def _setting_order(setting: str) -> tuple[float, str]:
    """Numbers by their value, and then names."""
    return float(setting) if setting.replace(".", "", 1).isdecimal() else math.inf, setting
