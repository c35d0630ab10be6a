"""From a suite to its cells. No data is read, and no method is imported."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from timesurl.bench.bundles import bundle
from timesurl.bench.plan import FILE_KEYS, VIEWS, Cell, Data, Plan
from timesurl.bench.schema import Forecasting, Suite, Transfer
from timesurl.bench.settings import Settings, suite_file
from timesurl.bench.source import check_class, code_hash, search_working_folder
from timesurl.bench.suite import Methods, read_suite
from timesurl.data.builtin.catalogue import CATALOGUE, archive, unavailable
from timesurl.errors import InputError, unknown
from timesurl.published import published_methods

_KINDS = {"forecasting": "long", "imputation": "long", "anomaly": "anomaly"}
_DEFAULT_HORIZONS = CATALOGUE["ETTh1"].horizons


def make_plan(settings: Settings) -> Plan:
    path = suite_file(settings.suite)
    suite = read_suite(path)
    search_working_folder()
    try:
        return _Planner(suite, settings).plan()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _Planner:
    def __init__(self, suite: Suite, settings: Settings) -> None:
        self.suite, self.settings, self.methods = suite, settings, Methods(suite.methods)
        self.datasets: dict[str, Data] = {}
        for name in suite.datasets.keys() & {*CATALOGUE, "UCR", "UEA"}:
            raise InputError(f"datasets.{name}: a built-in data set has this name; give yours another")

    def plan(self) -> Plan:
        sections = self.suite.sections()
        cells = [cell for task, section in sections.items() for cell in self._cells(task, section)]
        for path, params in {(cell.path, tuple(cell.params)) for cell in cells}:
            check_class(path, list(params))
            for name in {"random_state", "device"} & set(params):
                raise InputError(f"{path}: the run sets `{name}`, from `seeds` and `device`; remove it")
        published = self.suite.classification.published if self.suite.classification else []
        for name in set(published) - set(published_methods()):
            raise InputError(unknown("published method", name, published_methods()))
        names = dict.fromkeys(cell.method for cell in cells)
        tuning = read_suite(suite_file("dev")).sections()["classification"].datasets
        report = {
            "overrides": {name: changed for name in names if (changed := self.methods.overrides(name))},
            "options": {task: _options(section) for task, section in sections.items()},
            "published": published,
            "tuning_sets": tuning,
        }
        code = {VIEWS, *(cell.path for cell in cells), *(cell.evaluator for cell in cells)}
        costs = {name: self.methods.definition(name).cost for name in names}
        return Plan(
            name=self.settings.name,
            results=str(self.settings.folder.parent),
            device=self.settings.device,
            datasets=self.datasets,
            cells=cells,
            jobs=bundle(cells, self.datasets, costs),
            code={path: code_hash(path) for path in sorted(code)},
            report=report,
        )

    def _cells(self, task: str, section: Any) -> Iterator[Cell]:
        kind = _KINDS.get(task, "labelled")
        if isinstance(section, Transfer):
            sources, targets = self._data(section.sources, kind), self._data(section.targets, kind)
            # Each target is also pretrained on itself: the figure without transfer.
            pairs = [(source, target) for target in targets for source in {*sources, target}]
        else:
            pairs = [(data, data) for data in self._data(section.datasets, kind)]
        pairs.sort(key=lambda pair: [list(self.datasets).index(data) for data in pair[::-1]])
        limits = self._limits(task, section)
        for name in dict.fromkeys(section.methods):
            method = self.methods.definition(name)
            seeds = [0] if method.deterministic else dict.fromkeys(section.seeds or self.suite.seeds)
            for source, target in pairs:
                dataset = self.datasets[source].name
                if name in limits and dataset not in limits[name]:
                    continue
                params = self.methods.params(name, dataset, task)
                variants = [_options(section)]
                if isinstance(section, Forecasting):
                    entry = CATALOGUE.get(dataset)
                    horizons = sorted(
                        set(section.horizons or (entry.horizons if entry else _DEFAULT_HORIZONS))
                    )
                    parts = [[horizon] for horizon in horizons] if method.per_horizon else [horizons]
                    variants = [variants[0] | {"horizons": part} for part in parts]
                for seed, options in product(seeds, variants):
                    yield Cell(task, target, source, name, str(method.path), params, seed, options)

    def _limits(self, task: str, section: Any) -> dict[str, list[str]]:
        """The data sets of each method that does not run on all of the section's."""
        limits = {method: _expanded(names) for method, names in getattr(section, "only", {}).items()}
        for method, names in limits.items():
            if method not in section.methods:
                raise InputError(f"{task}.only: {method!r} is not among this section's methods")
            for name in set(names) - set(_expanded(section.datasets)):
                raise InputError(f"{task}.only.{method}: {name!r} is not among this section's data sets")
        return limits

    def _data(self, names: list[str], kind: str) -> list[str]:
        """The ids of the named sets and archives."""
        found = [self._one(name, kind) for name in _expanded(names)]
        self.datasets |= {data.id: data for data in found}
        return list(dict.fromkeys(data.id for data in found))

    def _one(self, name: str, kind: str) -> Data:
        if name in self.suite.datasets:
            spec = self.suite.datasets[name].model_dump(exclude_none=True)
            for key in ("train", "test") if kind == "labelled" else ("path",):
                if key not in spec:
                    raise InputError(f"datasets.{name} needs `{key}` for this task")
            for key in spec.keys() & FILE_KEYS:
                if not Path(spec[key]).is_file():
                    raise InputError(f"datasets.{name}.{key}: there is no file {spec[key]}")
            return Data(name, kind, "own", spec)
        if name not in CATALOGUE:
            raise InputError(unknown("data set", name, [*CATALOGUE, *self.suite.datasets, "UCR", "UEA"]))
        entry, folder = CATALOGUE[name], Path(self.settings.data).absolute()
        if entry.kind != kind:
            tasks = [task for task in _KINDS if _KINDS[task] == entry.kind] or ["classification"]
            raise InputError(f"{name} is a data set for {' and '.join(tasks)}, not for this section")
        return Data(name, kind, entry.group, {"folder": str(folder)}, unavailable(name, folder) or "")


def _expanded(names: list[str]) -> list[str]:
    archives = {"UCR": archive("UCR"), "UEA": archive("UEA")}
    return [one for name in names for one in archives.get(name, [name])]


def _options(section: Any) -> dict[str, Any]:
    return section.model_dump(include={"multivariate", "validation"})
