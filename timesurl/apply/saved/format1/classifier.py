"""The migration of a saved `Classifier` of format 1.

Such a model read any vectors with a kernel ridge, so it becomes an `AutoClassifier` with those `features`.
A method that classified series itself was kept as its training series, and stays so.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from timesurl.methods.classification.auto import MINIROCKET, ClassifierMember
from timesurl.methods.classification.features import TASK, EncoderVectors, MiniRocketVectors
from timesurl.methods.classification.fitted import DirectClassifier, FittedClassifier, LabelledFitCall
from timesurl.methods.classification.kernel_ridge import KernelRidgeReadout
from timesurl.methods.classification.minirocket import MiniRocketFeatures
from timesurl.methods.classification.validation import Validation
from timesurl.methods.fitted import FittedMethod, Pretrained
from timesurl.methods.registry import AUTO, PLUS
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.labelled_view import LabelledView

RENAMED = {MINIROCKET: "minirocket-kernel-ridge", PLUS: "timesurl-plus-kernel-ridge"}


def _encoded(pretrained: Pretrained, scaling: list[np.ndarray] | None) -> EncoderVectors:
    return EncoderVectors(pretrained, LabelledView(scaling))


def _rocket(parameters: list[np.ndarray], length: int, scaling: list[np.ndarray]) -> MiniRocketVectors:
    n_channels = len(scaling[0])
    return MiniRocketVectors(MiniRocketFeatures(parameters, length, n_channels), LabelledView(scaling))


def _borrowed(recipe: MethodSpec, X: np.ndarray, codes: np.ndarray) -> DirectClassifier:
    fitted = FittedMethod(recipe, TASK, {}, call=LabelledFitCall([X, codes], {}, {}))
    return DirectClassifier(fitted, LabelledView.of(X, length=X.shape[1]))


BUILDERS: dict[str, Callable[..., Any]] = {
    "Encoded": _encoded,
    "Rocket": _rocket,
    "Readout": KernelRidgeReadout,
    "BorrowedClassifier": _borrowed,
}


def upgrade(params: dict[str, Any], fitted: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    validation = Validation(fitted["weights_"], fitted["validation_"], fitted["confusion_"])
    model, readout = next(iter(fitted["parts_"].values()))
    if readout is not None:
        model = _as_auto(params, fitted["parts_"], validation)
    if params["checkpoint"] is None:
        params = params | {"method": RENAMED.get(params["method"], params["method"])}

    upgraded = {
        "channels_": fitted["channels_"],
        "class_list_": fitted["classes_"],
        "classifier_": FittedClassifier(model, validation),
    }
    if "reading_" in fitted:
        upgraded["reading_"] = fitted["reading_"]
    return params, upgraded


def _as_auto(params: dict[str, Any], parts: dict[str, list[Any]], validation: Validation) -> DirectClassifier:
    """From the vectors and the kernel ridge of each part."""
    spec = MethodSpec(AUTO, params["n_steps"], params["random_state"], params["device"])
    members = {name: ClassifierMember(vectors, readout) for name, (vectors, readout) in parts.items()}
    features = [
        one.vectors.kept.spec if isinstance(one.vectors, EncoderVectors) else spec.named(MINIROCKET)
        for one in members.values()
    ]
    codes = np.arange(len(validation.confusion))
    state = {"classes_": codes, "members_": members, "validation_": validation}
    fitted = FittedMethod(spec, TASK, {"features": features}, state=state)
    return DirectClassifier(fitted, LabelledView(statistics=None))
