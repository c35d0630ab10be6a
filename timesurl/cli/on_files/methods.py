"""Built-in methods, by name or from a checkpoint."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from timesurl.bench.methods import call_with, method_class
from timesurl.bench.suite import Methods
from timesurl.cli.options import Common
from timesurl.errors import InputError
from timesurl.model.checkpoint import read_checkpoint


def create(common: Common, name: str, task: str = "classification") -> Any:
    methods = Methods({})
    offered = {"random_state": common.seed, "device": common.device}
    if name == common.method and common.steps is not None:
        offered["n_steps"] = common.steps
    cls = method_class(str(methods.definition(name).path))
    return call_with(cls, params=methods.params(name, task=task), **offered)


def with_controls(common: Common, *controls: str) -> Iterator[str]:
    """The chosen method, then its controls."""
    names = list(dict.fromkeys([common.method, *controls]))
    yield from tqdm(names, desc="methods", leave=False, disable=None)


def load_model(path: Path, device: str) -> Any:
    """Only built-in classes are considered, so a checkpoint cannot name code to run."""
    name = read_checkpoint(path)[1].get("class")
    for method in Methods({}).built_in.values():
        if method.path and method.path.rpartition(".")[2] == name:
            return method_class(method.path).load(path, device=device)
    raise InputError(f"{path}: this is a checkpoint of {name}, which is not a built-in method")
