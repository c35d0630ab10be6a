"""Methods by name or import path, and from a checkpoint."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from timesurl.bench.methods import call_with, method_class
from timesurl.bench.source import is_shipped, search_working_folder
from timesurl.bench.suite import Methods
from timesurl.cli.options import Common
from timesurl.errors import InputError
from timesurl.model.checkpoint import read_checkpoint


def create(common: Common, name: str, task: str = "classification") -> Any:
    methods = Methods({})
    offered = {"random_state": common.seed, "device": common.device}
    if name == common.method and common.steps is not None:
        offered["n_steps"] = common.steps
    if _is_import_path(name):
        cls = _own_class(name)
        # A subclass gets the settings that its built-in parent has for this task.
        parents = [_built_in(base.__name__) for base in cls.__mro__ if is_shipped(base.__module__)]
        inherited = next((methods.params(parent, task=task) for parent in parents if parent), {})
        return call_with(cls, params={}, **inherited | offered)
    cls = method_class(str(methods.definition(name).path))
    return call_with(cls, params=methods.params(name, task=task), **offered)


def with_controls(common: Common, *controls: str) -> Iterator[str]:
    """The chosen method, then its controls."""
    names = list(dict.fromkeys([common.method, *controls]))
    yield from tqdm(names, desc="methods", leave=False, disable=None)


def load_model(path: Path, common: Common) -> Any:
    """The class is that of `--method` or a built-in one, so a checkpoint cannot name code to run."""
    if _is_import_path(common.method):
        cls = _own_class(common.method)
        if not hasattr(cls, "load"):
            raise InputError(f"{common.method} has no `load`, so it cannot read {path}")
        return call_with(cls.load, str(path), params={}, device=common.device)
    name = str(read_checkpoint(path)[1].get("class"))
    if not (method := _built_in(name)):
        raise InputError(
            f"{path}: this is a checkpoint of {name}, which is not a built-in method; "
            "give the class's import path with --method"
        )
    return method_class(str(Methods({}).definition(method).path)).load(path, device=common.device)


def _is_import_path(name: str) -> bool:
    return "." in name and name not in Methods({}).built_in


def _built_in(class_name: str) -> str:
    """The first built-in method with a class of this name, if any."""
    methods = Methods({}).built_in.items()
    return next((name for name, one in methods if one.path and one.path.endswith(f".{class_name}")), "")


def _own_class(path: str) -> type[Any]:
    search_working_folder()
    if not all(part.isidentifier() for part in path.split(".")):
        raise InputError(f"--method {path}: an import path looks like my_module.MyClass")
    try:
        cls = method_class(path)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"--method {path}: its module cannot be imported: {error}") from error
    if not isinstance(cls, type):
        raise InputError(f"--method {path}: this is not a class; an import path looks like my_module.MyClass")
    return cls
