"""What the four models share: the choice of method, saving and loading, and saying what was chosen."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Integral
from os import PathLike
from pathlib import Path
from re import fullmatch
from typing import Any, ClassVar, Self

from timesurl.apply.methods import PLUS, Pretrained, Recipe, is_import_path
from timesurl.apply.storage import read_model, write_model
from timesurl.errors import InputError

LOG = logging.getLogger("timesurl.apply")  # what was chosen, and as a warning what got no answer
AUTO = "auto"


@dataclass(eq=False, kw_only=True)
class Model:
    """A constructor only stores its parameters, and what `fit` learns ends in an underscore."""

    method: str = AUTO
    n_steps: int | None = None
    random_state: int = 0
    device: str = "auto"

    METHODS: ClassVar[tuple[str, ...]]  # those that the default chooses among

    def check(self) -> None:
        """Refuse wrong parameters. It is quick, so that it can come before a file is read."""
        check_count("random_state", self.random_state, 0)
        if self.n_steps is not None:
            check_count("n_steps", self.n_steps, 0)
        if not fullmatch(r"auto|cpu|cuda(:\d+)?", str(self.device)):
            raise InputError(f"`device` must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {self.device!r}.")
        if not isinstance(self.method, str):
            raise InputError(f"`method` must be a name or an import path, not {self.method!r}.")
        if self.method not in (AUTO, *self.METHODS):
            self._recipe().check(AUTO, *self.METHODS)

    def save(self, path: str | PathLike[str]) -> None:
        """Write everything that `predict` needs into one file."""
        self._require_fitted()
        if (encoder := self._encoder()) is not None and encoder.checkpoint is None:
            raise InputError(f"{encoder.recipe.name} has no `save` and `load`, so the model cannot be saved.")
        params = {field.name: getattr(self, field.name) for field in fields(self)}
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        write_model(Path(path), {"kind": self._kind(), "params": params, "fitted": fitted})

    @classmethod
    def load(cls, path: str | PathLike[str], *, method: str = AUTO, device: str = "auto") -> Self:
        """A model of your own class opens only if `method` names it, so a file cannot name code to run."""
        content, built = read_model(Path(path))
        if content["kind"] != cls._kind():
            raise InputError(f"{path}: this is a saved {content['kind']}, not a {cls._kind()}.")
        model = cls(**content["params"] | {"device": device})
        vars(model).update(content["fitted"])
        recipes = [one for one in built if isinstance(one, Recipe)]
        names = dict.fromkeys([model.method, *(recipe.name for recipe in recipes)])
        for name in (name for name in names if name != method and is_import_path(name)):
            raise InputError(f"{path}: the model uses the class {name}. To run it, set `method` to {name!r}.")
        if method not in (AUTO, *names):
            raise InputError(
                f"{path}: it was fitted with the method {model.method!r}, so leave out `method`."
            )
        for recipe in recipes:
            recipe.device = device
        model.check()
        return model

    def _recipe(self) -> Recipe:
        """Of the method that is forced, or else of the default's encoder."""
        return Recipe(
            PLUS if self.method == AUTO else self.method, self.n_steps, self.random_state, self.device
        )

    def _forced(self) -> str | None:
        return None if self.method == AUTO else self.method

    def _encoder(self) -> Pretrained | None:
        raise NotImplementedError

    def _require_fitted(self) -> None:
        if not hasattr(self, "parts_"):
            raise InputError(f"this {type(self).__name__} is not fitted yet; call `fit` or `load` first.")

    def _forget(self) -> None:
        """A fit that fails must not leave parts of an earlier one."""
        for name in vars(self).keys() - {field.name for field in fields(self)}:
            delattr(self, name)

    @classmethod
    def _kind(cls) -> str:
        return next(base.__name__ for base in cls.__mro__ if "METHODS" in vars(base))


def check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"`{name}` must be a whole number from {least} up, not {value!r}.")


def listed_scores(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {score:.4g}" for name, score in scores.items())


def tally(names: Iterable[str]) -> str:
    return ", ".join(f"{name} for {count:,}" for name, count in Counter(names).most_common())
