"""Reading a suite file, with the suite that it extends and the built-in methods."""

import re
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import ValidationError

from timesurl.bench.cells import FILE_KEYS
from timesurl.bench.keys.signatures import defaults
from timesurl.bench.suite.schema import Cost, Method, Suite
from timesurl.bench.suite.settings import suite_file
from timesurl.errors import InputError, unknown
from timesurl.methods.registry import class_params, class_path
from timesurl.shipped import method_definitions
from timesurl.tasks.table import TASKS

_BUILT_IN_KEYS = ("role", "published_as", "removes")


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:  # PyYAML would silently keep the last
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# PyYAML reads 1e-3 as text, because it has no decimal point.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), "-+.0123456789"
)


def read_suite(path: Path) -> Any:
    try:
        suite = Suite.model_validate(_extended(path, ()))
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {_explain(one)}" for one in error.errors())) from None
    if not suite.sections():
        raise InputError(f"{path}: the suite has no section to run, such as `classification`")
    return suite


def built_in_methods() -> dict[str, Method]:
    return {name: Method.model_validate(definition) for name, definition in method_definitions().items()}


class Methods:
    """The built-in methods, with a suite's additions and changes.

    An entry with a class, or with `like`, is the suite's own method. If a built-in one has its name, that is
    hidden, and gives it nothing. Any other entry changes a built-in method.
    """

    def __init__(self, entries: dict[str, Method]) -> None:
        self.built_in = built_in_methods()
        self.own = {name: one for name, one in entries.items() if one.path or one.task_classes or one.like}
        self.changes = {name: one for name, one in entries.items() if name not in self.own}
        if strangers := [name for name in self.changes if name not in self.built_in]:
            name = strangers[0]
            raise InputError(f"methods.{name} needs a `class`, or: {unknown('method', name, self.built_in)}")
        for name, method in entries.items():
            if tasks := sorted(method.task_params.keys() - TASKS.keys()):
                raise InputError(f"methods.{name}.task_params: {unknown('task', tasks[0], TASKS)}")

    def layers(self, name: str, visited: tuple[str, ...] = ()) -> list[Method]:
        """The definitions that make up a method. Later ones win."""
        if name not in self.own:
            return self._built_in_layers(name)
        if name in visited:
            raise InputError(f"methods.{name}: `like` goes round in a circle")
        method = self.own[name]
        if method.like == name and name in self.built_in:
            return [*self._built_in_layers(name), method]
        return [*(self.layers(method.like, (*visited, name)) if method.like else []), method]

    def _built_in_layers(self, name: str) -> list[Method]:
        if name not in self.built_in:
            raise InputError(unknown("method", name, self.built_in | self.own))
        layers = [table[name] for table in (self.built_in, self.changes) if name in table]
        return (self._built_in_layers(layers[0].like) if layers[0].like else []) + layers

    def definition(self, name: str, task: str = "classification") -> Method:
        layers = self.layers(name)
        given = {key: getattr(layer, key) for layer in layers for key in layer.model_fields_set}
        given["path"] = class_path(_written(layers), task)
        costs = [layer.cost for layer in layers if "cost" in layer.model_fields_set] or [layers[0].cost]
        cost = {key: getattr(one, key) for one in costs for key in one.model_fields_set}
        # A method with another class keeps the formulas of the one that it is like, and so needs their names.
        assumed = {k: v for layer in layers if layer.path for k, v in defaults(layer.path).items()}
        cost |= {"defaults": assumed | cost.get("defaults", {})}
        given["cost"] = Cost.model_construct(**cost)
        return Method.model_construct(**given)

    def params(
        self, name: str, dataset: str = "", task: str = "classification", is_own_data: bool = False
    ) -> dict[str, Any]:
        """The built-in settings for a data set do not apply to a user's own set of that name."""
        layers = self.layers(name)
        written = _written(layers)
        for layer, entry in zip(layers, written, strict=True):
            if is_own_data and any(layer is one for one in self.built_in.values()):
                entry.pop("dataset_params", None)
        return class_params(written, task, dataset)

    def overrides(self, name: str) -> dict[str, Any]:
        """What the suite changed of a built-in method."""
        changed: dict[str, Any] = {}
        for layer in self.layers(name) if name not in self.own else ():
            if any(layer is change for change in self.changes.values()):
                changed |= layer.params | layer.long_series_params | layer.task_params | layer.dataset_params
        return changed

    def idle_keys(self) -> list[str]:
        """Those that the suite sets, but that only `workflow/methods.yaml` can."""
        return [
            f"methods.{name}.{key}"
            for name, entry in (self.own | self.changes).items()
            for key in (*_BUILT_IN_KEYS, *([] if name in self.own else ["label"]))
            if key in entry.model_fields_set
        ]


def _written(layers: list[Method]) -> list[dict[str, Any]]:
    """As they stand in their files."""
    return [layer.model_dump(by_alias=True, exclude_unset=True) for layer in layers]


def _mapping(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: this is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: a suite is a mapping of sections, such as `classification: ...`")
    return content


def _extended(path: Path, visited: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in visited:
        raise InputError(f"{path}: `extends` goes round in a circle")
    content = _mapping(path)
    datasets = content.get("datasets")
    for spec in datasets.values() if isinstance(datasets, dict) else ():
        for key in FILE_KEYS:
            if isinstance(spec, dict) and isinstance(spec.get(key), str):
                spec[key] = str((path.parent / Path(spec[key]).expanduser()).absolute())
    if isinstance(content.get("reuse"), list):
        content["reuse"] = [
            one if one == "reference" else str((path.parent / Path(str(one)).expanduser()).absolute())
            for one in content["reuse"]
        ]
    if not isinstance(content.get("extends"), str):
        return content
    base = _extended(suite_file(content["extends"], path.parent), (*visited, path.resolve()))
    if isinstance(base.get("methods"), dict) and isinstance(content.get("methods"), dict):
        # What the base changes of a built-in method is not meant for an own one that takes its name.
        for name in base["methods"].keys() & content["methods"].keys() & method_definitions().keys():
            if _defines(content["methods"][name]) and not _defines(base["methods"][name]):
                del base["methods"][name]
    return _merged(base, content)


def _defines(entry: Any) -> bool:
    return isinstance(entry, dict) and any(entry.get(key) for key in ("class", "task_classes", "like"))


def _merged(base: Any, changes: Any) -> Any:
    """Mappings merge key by key. Anything else, a list or null too, replaces."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def _explain(error: Any) -> str:
    place = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"{place}: {unknown('key', str(error['loc'][-1]), _keys_at(error['loc'][:-1]))}"
    return f"{place}: {error['msg']}"


def _keys_at(place: tuple[Any, ...]) -> set[str]:
    """The keys that the mapping at this place in a suite may have."""
    kind: Any = Suite
    for key in place:
        kind = get_args(kind)[1] if get_origin(kind) is dict else kind.model_fields[key].annotation
        if type(None) in get_args(kind):  # a section that may be left out
            kind = get_args(kind)[0]
    return {field.alias or name for name, field in kind.model_fields.items()} - set(_BUILT_IN_KEYS)
