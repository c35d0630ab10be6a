"""Fitted methods and pretrained encoders, in the form that a saved model keeps them in."""

from copy import deepcopy
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from timesurl.errors import InputError
from timesurl.methods import registry
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.calling import call_with
from timesurl.tasks.state import stored


@stored
class FitCall:
    """The arguments of a call of `fit`."""

    args: list[Any]
    params: dict[str, Any]  # those by keyword that the contract requires
    offered: dict[str, Any]  # those that a method gets only if it has a parameter for them

    def fit(self, method: Any) -> None:
        # Copies, since a method may change its input in place.
        call_with(method.fit, *deepcopy(self.args), params=self.params, **self.offered)


@stored
class FittedMethod:
    """A method that does its task itself.

    It is saved as its state. A user's class without `get_state` is saved as the call that fitted it, which
    is repeated when the loaded method is first used.
    """

    spec: MethodSpec
    task: str
    defaults: dict[str, Any]  # for the constructor, beside the registry's parameters
    state: dict[str, Any] | None = None
    call: FitCall | None = None

    @classmethod
    def fit(cls, spec: MethodSpec, task: str, call: FitCall, **defaults: Any) -> Self:
        method = spec.create(task, **defaults)
        call.fit(method)
        if hasattr(method, "get_state"):
            fitted = cls(spec, task, defaults, state=method.get_state())
        else:
            fitted = cls(spec, task, defaults, call=call)
        fitted.method = method
        return fitted

    @cached_property
    def method(self) -> Any:
        method = self.spec.create(self.task, **self.defaults)
        if self.call is None:
            method.set_state(self.state)
        else:
            self.call.fit(method)
        return method


@stored
class Pretrained:
    """An encoder, which is saved as the bytes of its checkpoint."""

    spec: MethodSpec
    checkpoint: np.ndarray | None  # None if the class has no `save`

    @classmethod
    def of(cls, spec: MethodSpec, encoder: Any) -> Self:
        pretrained = cls(spec, None)
        pretrained.encoder = encoder
        if hasattr(encoder, "save") and hasattr(encoder, "load"):
            with TemporaryDirectory() as folder:
                path = Path(folder) / "encoder.safetensors"
                encoder.save(path)
                pretrained.checkpoint = np.fromfile(path, np.uint8)
        return pretrained

    @cached_property
    def encoder(self) -> Any:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "encoder.safetensors"
            np.asarray(self.checkpoint).tofile(path)
            return self.spec.load(path)


def load_encoder(path: Path, spec: MethodSpec) -> tuple[MethodSpec, Any]:
    """The class is the one that `spec` names or a built-in one, so a checkpoint cannot name code to run."""
    from timesurl.model.checkpoint import read_checkpoint

    if not registry.is_import_path(spec.name):
        _, header = read_checkpoint(path)
        class_name = str(header.get("class"))
        name = registry.name_of_class(class_name)
        if name is None:
            raise InputError(
                f"{path}: this is a checkpoint of {class_name}, which is not a built-in method; "
                "give the class's import path with `method`"
            )
        spec = MethodSpec(name, device=spec.device)
    return spec, spec.load(path)
