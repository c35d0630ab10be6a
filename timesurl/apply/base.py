"""What the four models share: the choice of method, saving and loading, and saying what was chosen."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from re import fullmatch
from typing import Any, ClassVar, Self

from timesurl.apply.saved.archive import read_model, write_model
from timesurl.errors import InputError, NotFitted
from timesurl.methods.registry import AUTO, is_import_path
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.estimator import Estimator

LOG = logging.getLogger("timesurl.apply")  # what was chosen, and as a warning what got no answer


@dataclass(eq=False, kw_only=True)
class Model(Estimator):
    """A method, and what it takes to apply that method to a user's tables."""

    method: str = AUTO
    n_steps: int | None = None
    random_state: int = 0
    device: str = "auto"

    KIND: ClassVar[str]  # the public class's name, which a saved model holds
    TASK: ClassVar[str]

    def check(self) -> None:
        """Refuse wrong parameters. `fit` does so too, but this is quick, and can come before a file is read.

        Raises
        ------
        InputError
            If a parameter has a wrong value.
        """
        check_count("random_state", self.random_state, 0)
        if self.n_steps is not None:
            check_count("n_steps", self.n_steps, 0)
        if not fullmatch(r"auto|cpu|cuda(:\d+)?", str(self.device)):
            raise InputError(f"`device` must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {self.device!r}.")
        if not isinstance(self.method, str):
            raise InputError(f"`method` must be a name or an import path, not {self.method!r}.")
        self._spec().check()

    def save(self, path: str | PathLike[str]) -> None:
        """Write everything that `predict` needs into one file, which holds no pickle.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced only once the new one is whole.
        """
        self._require_fitted()
        write_model(Path(path), self.KIND, self.get_params(), self.get_state())

    @classmethod
    def load(cls, path: str | PathLike[str], *, method: str = AUTO, device: str = "auto") -> Self:
        """Read a model that `save` wrote, with this release or an earlier one.

        Parameters
        ----------
        path : str or path
            The file.
        method : str, optional
            The import path of your own class, if the model uses one. Without it such a model is refused,
            so that a file cannot make the program import code.
        device : str, default "auto"
            Where its neural networks run.

        Returns
        -------
        model
            The fitted model.
        """
        saved = read_model(Path(path), cls.KIND)
        model = cls(**saved.params).set_params(device=device)
        model.set_state(saved.fitted)
        names = [model.method, *(spec.name for spec in saved.specs)]
        unnamed = [name for name in names if is_import_path(name) and name != method]
        if unnamed:
            raise InputError(
                f"{path}: the model uses the class {unnamed[0]}. To run it, set `method` to {unnamed[0]!r}."
            )
        forced = [name for name in names if model.method != AUTO or is_import_path(name)]
        if method not in (AUTO, *forced):
            raise InputError(
                f"{path}: it was fitted with the method {model.method!r}, so leave out `method`."
            )
        for spec in saved.specs:
            spec.device = device
        model.check()
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "parts_")

    def _spec(self) -> MethodSpec:
        return MethodSpec(self.method, self.n_steps, self.random_state, self.device)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFitted(f"this {type(self).__name__} is not fitted yet; call `fit` or `load` first.")

    def _forget(self) -> None:
        """A fit that fails must not leave parts of an earlier one."""
        for name in self.get_state():
            delattr(self, name)


def check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"`{name}` must be a whole number from {least} up, not {value!r}.")


def listed_scores(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {score:.4g}" for name, score in scores.items())


def tally(names: Iterable[str]) -> str:
    return ", ".join(f"{name} for {count:,}" for name, count in Counter(names).most_common())
