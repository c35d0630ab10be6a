"""How to make a method outside a suite: a built-in one by its name, or a user's class by its import path."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from timesurl.errors import InputError, unknown
from timesurl.methods import registry
from timesurl.methods.creating import method_class, seed_globals
from timesurl.tasks.calling import call_with
from timesurl.tasks.state import stored


@stored
class MethodSpec:
    """A method's name, and the settings that every method is offered."""

    name: str
    n_steps: int | None = None
    random_state: int = 0
    device: str = "auto"

    def named(self, name: str) -> "MethodSpec":
        """Another method with the same settings."""
        return replace(self, name=name)

    def check(self) -> None:
        """Refuse a misspelt name, before anything slow is imported."""
        known = registry.built_in_names()
        if not registry.is_import_path(self.name) and self.name not in known:
            raise InputError(unknown("method", self.name, known))

    def params(self, task: str) -> dict[str, Any]:
        """What the registry sets for this task. A user's subclass gets what its built-in parent does."""
        if not registry.is_import_path(self.name):
            return registry.class_params(registry.layers(self.name), task)
        for base in self.method_class(task).__mro__:
            parent = registry.name_of_class(base.__name__)
            if parent and registry.is_shipped(base.__module__):
                return registry.class_params(registry.layers(parent), task)
        return {}

    def create(self, task: str, **defaults: Any) -> Any:
        """An unfitted method. `defaults` go to the parameters of those names, if the class has them."""
        cls, params = self.method_class(task), self.params(task)
        offered = defaults | {"random_state": self.random_state, "device": self.device}
        if self.n_steps is not None:
            offered["n_steps"] = self.n_steps
        if registry.is_import_path(self.name):
            params, offered = {}, params | offered  # it need not take its parent's parameters
            seed_globals(self.random_state)  # the built-in methods leave the caller's generators alone
        return call_with(cls, params=params, **offered)

    def load(self, path: Path) -> Any:
        """An encoder from its checkpoint."""
        cls = self.method_class("classification")
        if not hasattr(cls, "load"):
            raise InputError(f"{self.name} has no `load`, so it cannot read {path}")
        return call_with(cls.load, str(path), params={}, device=self.device)

    def method_class(self, task: str) -> Any:
        if registry.is_import_path(self.name):
            return _own_class(self.name)
        path = registry.class_path(registry.layers(self.name), task)
        if path is None:
            raise InputError(f"{self.name} is not a method for this task; see `timesurl list methods`")
        return method_class(path)


def _own_class(path: str) -> type[Any]:
    registry.search_working_folder()
    if not all(part.isidentifier() for part in path.split(".")):
        raise InputError(f"`method` {path}: an import path looks like my_module.MyClass")
    try:
        cls = method_class(path)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"`method` {path}: its module cannot be imported: {error}") from error
    if not isinstance(cls, type):
        raise InputError(f"`method` {path}: this is not a class; an import path looks like my_module.MyClass")
    return cls
