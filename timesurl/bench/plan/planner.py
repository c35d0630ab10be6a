"""From a suite to its cells. No data is read, and no method is imported."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from timesurl.bench.cells import FILE_KEYS, Cell, Data, Plan, within
from timesurl.bench.keys.fingerprints import current_fingerprints
from timesurl.bench.keys.revisions import keyed_as, other_spelling, revision
from timesurl.bench.keys.signatures import check_class, default_texts, defaults, parameters, readout_params
from timesurl.bench.plan.bundles import bundle
from timesurl.bench.plan.costs import capped_steps, estimate, shape_of
from timesurl.bench.plan.near_misses import near_misses
from timesurl.bench.plan.reuse import read_sources, reusable
from timesurl.bench.slurm.cluster import Cluster
from timesurl.bench.store import file_hash
from timesurl.bench.suite.reading import Methods, read_suite
from timesurl.bench.suite.schema import Cost, Method
from timesurl.bench.suite.selection import selected
from timesurl.bench.suite.settings import Settings, suite_file
from timesurl.data.builtin.catalogue import CATALOGUE, archive, unavailable
from timesurl.errors import InputError, missing_extra, unknown
from timesurl.methods.registry import search_working_folder
from timesurl.published import published_methods
from timesurl.shipped import method_definitions
from timesurl.tasks.table import TASKS, Task

_DEFAULT_HORIZONS = CATALOGUE["ETTh1"].horizons


# From a plan without jobs, and the positions of its selected cells: the positions of those to compute.
Unfinished = Callable[[Plan, list[int]], list[int]]


def make_plan(
    settings: Settings, cluster: Cluster | None = None, unfinished: Unfinished = lambda _, chosen: chosen
) -> Plan:
    path = suite_file(settings.suite)
    suite = read_suite(path)
    search_working_folder()
    try:
        return _Planner(suite, settings).plan(cluster or Cluster(settings, on_slurm=False), unfinished)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _Planner:
    def __init__(self, suite: Any, settings: Settings) -> None:
        self.suite, self.settings, self.methods = suite, settings, Methods(suite.methods)
        self.project = settings.folder.parents[1]
        self.datasets: dict[str, Data] = {}
        self.costs: dict[str, Cost] = {}
        self.named_files = cache(_checked_files)
        if archives := sorted(suite.datasets.keys() & {"UCR", "UEA"}):
            raise InputError(f"datasets.{archives[0]}: this name stands for an archive; give yours another")
        for name, method in suite.methods.items():
            if strangers := sorted(method.dataset_params.keys() - {*CATALOGUE, *suite.datasets}):
                message = unknown("data set", strangers[0], [*CATALOGUE, *suite.datasets])
                raise InputError(f"methods.{name}.dataset_params: {message}")

    def plan(self, cluster: Cluster, unfinished: Unfinished) -> Plan:
        sections = self.suite.sections()
        cells = [cell for task, section in sections.items() for cell in self._cells(TASKS[task], section)]
        code = {
            piece: revision(piece) for piece in sorted({piece for cell in cells for piece in cell.pieces})
        }
        plan = Plan(
            name=self.settings.name,
            results=str(self.settings.folder.parent),
            device=self.settings.device,
            datasets=self.datasets,
            cells=cells,
            jobs={},
            code=code,
            report=self._report(cells),
            suite=self.settings.suite_identity,
            former_code={piece: other for piece in code if (other := other_spelling(piece)) != code[piece]},
            limits=cluster.limits,
            slurm=cluster.slurm,
            data=within(self.project, self.settings.data),
        )
        if idle := self.methods.idle_keys():
            plan.notes.append(f"These keys have no effect in a suite: {', '.join(idle)}.")
        if sources := read_sources(plan, self.suite.reuse):
            classes = {path: default_texts(path) for path in {cell.path for cell in cells}}
            plan = replace(plan, reused=reusable(plan, sources), defaults=classes)
        left = unfinished(plan, selected(cells, self.datasets, self.settings))
        if sources:
            fingerprints = current_fingerprints(plan, needed=set(), store=False)
            plan.notes.extend(near_misses(plan, sources, left, fingerprints))
        return replace(plan, jobs=bundle(cells, left, self.datasets, self.costs, cluster.limits))

    def _report(self, cells: list[Cell]) -> dict[str, Any]:
        """The fields of `SuiteResults` that come from the suite file."""
        sections = self.suite.sections()
        published = self.suite.classification.published if self.suite.classification else []
        if strangers := [name for name in published if name not in published_methods()]:
            raise InputError(unknown("published method", strangers[0], published_methods()))
        names = dict.fromkeys(name for section in sections.values() for name in section.methods)
        tuning = read_suite(suite_file("dev")).sections()["classification"].datasets
        own, caps, planned = {}, {}, {cell.method for cell in cells}
        for name in names:
            method = self.methods.definition(name)
            for variant in (one for one in dict.fromkeys([name, *_grid(name, method)]) if one in planned):
                if name in self.methods.own or variant != name:
                    label = self.methods.own[name].label if name in self.methods.own else ""
                    own[variant] = label and label + variant.removeprefix(name)
                if method.cap_hours:
                    caps[variant] = method.cap_hours
        return {
            "overrides": {name: changed for name in names if (changed := self.methods.overrides(name))},
            "options": {task: _options(TASKS[task], section) for task, section in sections.items()},
            "published": published,
            "tuning_sets": [name for name in tuning if name not in self.suite.datasets],
            "own_methods": own,
            "cap_hours": caps,
        }

    def _cells(self, task: Task, section: Any) -> Iterator[Cell]:
        if task.has_sources:
            sources, targets = self._data(section.sources, task.kind), self._data(section.targets, task.kind)
            # Each target is also pretrained on itself: the figure without transfer.
            pairs = [(source, target) for target in targets for source in {*sources, target}]
        else:
            pairs = [(data, data) for data in self._data(section.datasets, task.kind)]
        pairs.sort(key=lambda pair: [list(self.datasets).index(data) for data in pair[::-1]])
        limits = self._limits(task.name, section)
        for name in dict.fromkeys(section.methods):
            method = self.methods.definition(name, task.name)
            if method.path is None:
                raise InputError(f"{task.name}.methods: {name} is not a method for this task")
            _check_selection(name, method, task, is_own=name in self.methods.own)
            lacking = missing_extra(method.extra) if method.extra else ""
            seeds = list(dict.fromkeys(section.seeds or self.suite.seeds))[: method.max_seeds]
            variants = _grid(name, method)
            self.costs |= dict.fromkeys([name, *variants], method.cost)
            gpu, path = self.settings.device != "cpu" and _uses_gpu(method), str(method.path)
            for source, target in pairs:
                data = self.datasets[source]
                if name in limits and data.name not in limits[name]:
                    continue
                params = self.methods.params(name, data.name, task.name, is_own_data=data.group == "own")
                for seed, options in product(
                    [0] if method.deterministic else seeds, _cell_options(task, section, method, data)
                ):
                    cell = Cell(
                        task.name,
                        target,
                        source,
                        name,
                        path,
                        params,
                        seed,
                        options,
                        gpu,
                        readout_params(path),
                        unavailable=lacking,
                        keyed_as=keyed_as(path),
                    )
                    cells = [self._variant(cell, method, *variant) for variant in variants.items()]
                    chosen = replace(cell, candidates=cells, oracle=method.select == "test")
                    yield from [chosen] if method.select else cells

    def _variant(self, cell: Cell, method: Method, name: str, swept: dict[str, Any]) -> Cell:
        params = cell.params | swept
        weights = str((defaults(cell.path) | params).get(method.weights, "")) if method.weights else ""
        files = self.named_files(cell.path, json.dumps(params), weights)
        return self._capped(replace(cell, method=name, params=params, files=files, weights=weights), method)

    def _capped(self, cell: Cell, method: Method) -> Cell:
        """An own data set's shape is unknown until it is read, and a stated `n_steps` is meant."""
        data = self.datasets[cell.source]
        if method.cap_hours is None or data.group == "own" or cell.params.get("n_steps") is not None:
            return cell
        if not method.cost.steps or "n_steps" not in (parameters(cell.path) or ["n_steps"]):
            raise InputError(
                f"methods.{cell.method}: `cap_hours` needs the parameter `n_steps`, and `steps` and `step` "
                "in its `cost`"
            )
        budget = estimate(cell, shape_of(data), shape_of(data), method.cost)
        if (steps := capped_steps(budget, method.cap_hours)) is None:
            return cell
        return replace(cell, params=cell.params | {"n_steps": steps}, steps_capped=[steps, budget.steps])

    def _limits(self, task: str, section: Any) -> dict[str, list[str]]:
        """The data sets of each method that does not run on all of the section's."""
        limits = {method: _expanded(names) for method, names in getattr(section, "only", {}).items()}
        for method, names in limits.items():
            if method not in section.methods:
                raise InputError(f"{task}.only: {method!r} is not among this section's methods")
            if others := sorted(set(names) - set(_expanded(section.datasets))):
                raise InputError(f"{task}.only.{method}: {others[0]!r} is not among this section's data sets")
        return limits

    def _data(self, names: list[str], kind: str) -> list[str]:
        """The ids of the named sets and archives."""
        archives = [name for name in names if name in ("UCR", "UEA")]
        if taken := [name for name in _expanded(archives) if name in self.suite.datasets]:
            raise InputError(
                f"datasets.{taken[0]}: the suite also runs the whole archive that has a set of this name; "
                "give yours another"
            )
        found = {
            data.id_in(self.project): data for data in (self._one(one, kind) for one in _expanded(names))
        }
        self.datasets |= found
        return list(found)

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
            tasks = dict.fromkeys(task.protocol for task in TASKS.values() if task.kind == entry.kind)
            raise InputError(f"{name} is a data set for {' and '.join(tasks)}, not for this section")
        return Data(name, kind, entry.group, {"folder": str(folder)}, unavailable(name, folder) or "")


def _expanded(names: list[str]) -> list[str]:
    archives = {"UCR": archive("UCR"), "UEA": archive("UEA")}
    return [one for name in names for one in archives.get(name, [name])]


def _check_selection(name: str, method: Method, task: Task, is_own: bool) -> None:
    if method.select and not (method.grid and "validation" in task.options):
        lack = f"{task.name} has no validation" if method.grid else "it has no `grid` to select from"
        raise InputError(f"methods.{name} has `select`, but {lack}")
    # The report knows an oracle by its built-in name, and would rank any other.
    oracles = [one for one, entry in method_definitions().items() if entry.get("role") == "oracle"]
    if method.select == "test" and (is_own or name not in oracles):
        raise InputError(
            f"methods.{name}: only {' and '.join(oracles)} may select by test score; use `select: validation`"
        )


def _grid(name: str, method: Method) -> dict[str, dict[str, Any]]:
    """Each combination of the swept values, under a name such as `mine[mix_share=0.1]`."""
    combinations = [dict(zip(method.grid, values, strict=True)) for values in product(*method.grid.values())]
    texts = [
        ",".join(
            f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in one.items()
        )
        for one in combinations
    ]
    return {f"{name}[{text}]" if text else name: one for text, one in zip(texts, combinations, strict=True)}


def _options(task: Task, section: Any) -> dict[str, Any]:
    """Those that hold for all of the section's cells."""
    return {
        name: value
        for name, option in task.options.items()
        if name != "horizons" and ((value := getattr(section, name)) != option.default or not option.implied)
    }


def _cell_options(task: Task, section: Any, method: Method, data: Data) -> list[dict[str, Any]]:
    """The options of each cell that a method has on one data set, for one seed."""
    if "horizons" not in task.options:
        return [_options(task, section)]
    entry = None if data.group == "own" else CATALOGUE[data.name]
    horizons = sorted(set(section.horizons or (entry.horizons if entry else _DEFAULT_HORIZONS)))
    parts = [[horizon] for horizon in horizons] if method.per_horizon else [horizons]
    return [_options(task, section) | {"horizons": part} for part in parts]


def _uses_gpu(method: Method) -> bool:
    """Where the source does not show the class's parameters, it may take a device."""
    known = parameters(str(method.path))
    return (known is None or "device" in known) if method.gpu is None else method.gpu


def _checked_files(path: str, params_json: str, weights: str) -> dict[str, str]:
    """Check a method's parameters, and return the hash of each file, or folder of weights, that they name."""
    params = json.loads(params_json)
    check_class(path, params)
    if reserved := sorted({"random_state", "device"} & set(params)):
        raise InputError(f"{path}: the run sets `{reserved[0]}`, from `seeds` and `device`; remove it")
    files = {}
    for text in _texts(params):
        with suppress(OSError, RuntimeError):  # most texts are no file's name, and some could not be one
            place = Path(text).expanduser()
            if place.is_file() or (text and text == weights and place.is_dir()):
                files[text] = file_hash(Path(text))
    return files


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
