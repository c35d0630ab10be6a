"""The benchmark's methods and a user's own class, by name, and what a saved model keeps of them."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from timesurl.apply.storage import stored
from timesurl.bench.methods import call_with, method_class, seed_globals
from timesurl.bench.source import is_shipped, search_working_folder
from timesurl.bench.suite import Methods
from timesurl.errors import InputError, unknown

PLUS = "timesurl-plus"


@stored
class Recipe:
    """How to make a method. `name` is a built-in one's, or the import path of a class."""

    name: str
    n_steps: int | None = None
    random_state: int = 0
    device: str = "auto"

    def check(self, *others: str) -> None:
        """Refuse a misspelt name, before anything slow is imported. `others` are right too."""
        if not is_import_path(self.name) and self.name not in (known := [*others, *Methods({}).built_in]):
            raise InputError(unknown("method", self.name, known))

    def create(self, task: str, **defaults: Any) -> Any:
        """`defaults` go to the parameters of those names, if the class has them."""
        methods, offered = Methods({}), defaults | {"random_state": self.random_state, "device": self.device}
        offered |= {} if self.n_steps is None else {"n_steps": self.n_steps}
        cls, params = self._class(), {} if is_import_path(self.name) else methods.params(self.name, task=task)
        if is_import_path(self.name):
            # A subclass gets the settings that its built-in parent has for this task.
            parents = [_built_in(base.__name__) for base in cls.__mro__ if is_shipped(base.__module__)]
            offered = next((methods.params(one, task=task) for one in parents if one), {}) | offered
        seed_globals(self.random_state)
        return call_with(cls, params=params, **offered)

    def load(self, path: Path) -> Any:
        if not hasattr(cls := self._class(), "load"):
            raise InputError(f"{self.name} has no `load`, so it cannot read {path}")
        return call_with(cls.load, str(path), params={}, device=self.device)

    def _class(self) -> Any:
        if is_import_path(self.name):
            return _own_class(self.name)
        return method_class(str(Methods({}).definition(self.name).path))


@stored
class Pretrained:
    """An encoder, which is kept as the bytes of its checkpoint."""

    recipe: Recipe
    checkpoint: np.ndarray | None  # None if the class has no `save`

    @classmethod
    def of(cls, recipe: Recipe, encoder: Any) -> "Pretrained":
        kept = cls(recipe, None)
        vars(kept)["encoder"] = encoder
        if hasattr(encoder, "save") and hasattr(encoder, "load"):
            with TemporaryDirectory() as folder:
                encoder.save(path := Path(folder) / "encoder.safetensors")
                kept.checkpoint = np.fromfile(path, np.uint8)
        return kept

    @cached_property
    def encoder(self) -> Any:
        with TemporaryDirectory() as folder:
            np.asarray(self.checkpoint).tofile(path := Path(folder) / "encoder.safetensors")
            return self.recipe.load(path)


def load_encoder(path: Path, recipe: Recipe) -> tuple[Recipe, Any]:
    """The class is the recipe's or a built-in one, so a checkpoint cannot name code to run."""
    from timesurl.model.checkpoint import read_checkpoint

    if not is_import_path(recipe.name):
        name = str(read_checkpoint(path)[1].get("class"))
        if not (method := _built_in(name)):
            raise InputError(
                f"{path}: this is a checkpoint of {name}, which is not a built-in method; "
                "give the class's import path with `method`"
            )
        recipe = Recipe(method, device=recipe.device)
    return recipe, recipe.load(path)


def is_import_path(name: str) -> bool:
    return "." in name and name not in Methods({}).built_in


def _built_in(class_name: str) -> str:
    """The first built-in method with a class of this name, if any."""
    methods = Methods({}).built_in.items()
    return next((name for name, one in methods if one.path and one.path.endswith(f".{class_name}")), "")


def _own_class(path: str) -> type[Any]:
    search_working_folder()
    if not all(part.isidentifier() for part in path.split(".")):
        raise InputError(f"`method` {path}: an import path looks like my_module.MyClass")
    try:
        cls = method_class(path)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"`method` {path}: its module cannot be imported: {error}") from error
    if not isinstance(cls, type):
        raise InputError(f"`method` {path}: this is not a class; an import path looks like my_module.MyClass")
    return cls
