"""Any method for classification, fitted as a suite fits it, in the form that a saved model keeps.

Series are (series, time, channels) in the user's units, and classes are codes from 0. The protocol is
imported where it is needed, since it brings scikit-learn.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from timesurl.errors import InputError
from timesurl.methods import registry
from timesurl.methods.classification.calibration import best_sharpness
from timesurl.methods.classification.features import TASK, EncoderVectors
from timesurl.methods.classification.validation import Validation, held_out
from timesurl.methods.creating import seed_globals
from timesurl.methods.fitted import FitCall, FittedMethod
from timesurl.methods.spec import MethodSpec
from timesurl.methods.suitability import is_direct
from timesurl.tasks.interfaces import checked
from timesurl.tasks.labelled_view import LabelledView
from timesurl.tasks.state import stored

UNVALIDATED_SHARPNESS = 4.0  # a ridge's or an SVM's scores are about 1 for the right class, and else -1


@stored
class LabelledFitCall(FitCall):
    """Its `args` are the series in the user's units and their codes. The method is shown its own view."""

    def fit(self, method: Any) -> None:
        X, codes = self.args
        method.fit(LabelledView.of(X).shown_to(method, X), codes.copy())


@stored
class DirectClassifier:
    """A method that classifies series itself."""

    fitted: FittedMethod
    view: LabelledView

    @classmethod
    def fit(cls, spec: MethodSpec, X: np.ndarray, codes: np.ndarray) -> Self:
        fitted = FittedMethod.fit(spec, TASK, LabelledFitCall([X.copy(), codes], {}, {}))
        any_length = getattr(fitted.method, "takes_any_length", False)
        return cls(fitted, LabelledView.of(X, length=None if any_length else X.shape[1]))

    @property
    def classifier(self) -> Any:
        return self.fitted.method

    def inputs(self, X: np.ndarray) -> np.ndarray:
        """What `classifier` takes."""
        return self.view.shown_to(self.classifier, X)


@stored
class EncoderClassifier:
    """An encoder, with its own read-out or else the protocol's probe.

    The read-out is saved as its state. One without `get_state` is saved as the call that fitted it.
    """

    vectors: EncoderVectors
    seed: int
    n_features: int
    state: dict[str, Any] | None = None
    call: FitCall | None = None

    @classmethod
    def fit(cls, vectors: EncoderVectors, seed: int, rows: np.ndarray, codes: np.ndarray) -> Self:
        """`rows` are the training series' vectors."""
        fitted = cls(vectors, seed, rows.shape[1], call=FitCall([rows, codes], {}, {}))
        readout = fitted.classifier
        if hasattr(readout, "get_state"):
            fitted.state, fitted.call = readout.get_state(), None
        return fitted

    @cached_property
    def classifier(self) -> Any:
        from timesurl.tasks.classification import new_readout

        encoder = self.vectors.encoder
        if registry.is_import_path(self.vectors.kept.spec.name):
            seed_globals(self.seed)
        readout = new_readout(encoder)
        if self.call is None:
            readout.set_state(self.state)
        else:
            self.call.fit(readout)
        return readout

    def inputs(self, X: np.ndarray) -> np.ndarray:
        """What `classifier` takes."""
        rows = self.vectors.transform(X)
        if rows.shape[1] != self.n_features:
            raise InputError(
                f"the encoder gives these series {rows.shape[1]:,} features, and gave the training series "
                f"{self.n_features:,}; make the series equally long"
            )
        return rows


@stored
class FittedClassifier:
    """A fitted method, how it validated, and what makes probabilities of its answers."""

    model: DirectClassifier | EncoderClassifier
    validation: Validation
    sharpness: float | None = None  # for a classifier's `class_scores`; None leaves them unused

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """(series, time, channels) -> (series, classes)."""
        n_classes = len(self.validation.confusion)
        return _probabilities(self.model.classifier, self.model.inputs(X), n_classes, self.sharpness)


def fit_classifier(spec: MethodSpec, X: np.ndarray, codes: np.ndarray) -> FittedClassifier:
    """Fit the method that `spec` names. One that does not validate itself is tried on a held-out quarter."""
    method = spec.create(TASK)
    if not is_direct(spec, method, TASK):
        vectors = EncoderVectors.pretrain(spec, method, X)
        return fit_readout(spec.name, vectors, X, codes, spec.random_state)

    model = DirectClassifier.fit(spec, X, codes)
    own_validation = getattr(model.classifier, "validation_", None)
    if isinstance(own_validation, Validation):
        return FittedClassifier(model, own_validation)

    def trial(held: np.ndarray) -> tuple[Any, np.ndarray]:
        without = DirectClassifier.fit(spec, X[~held], codes[~held])
        return without.classifier, without.inputs(X[held])

    return _validated(spec.name, model, trial, codes, spec.random_state)


def fit_readout(
    name: str, vectors: EncoderVectors, X: np.ndarray, codes: np.ndarray, seed: int
) -> FittedClassifier:
    """Classify with an encoder that is pretrained already. It saw no labels, so the trial can share it."""
    rows = vectors.transform(X)

    def trial(held: np.ndarray) -> tuple[Any, np.ndarray]:
        return EncoderClassifier.fit(vectors, seed, rows[~held], codes[~held]).classifier, rows[held]

    return _validated(name, EncoderClassifier.fit(vectors, seed, rows, codes), trial, codes, seed)


def _validated(
    name: str,
    model: DirectClassifier | EncoderClassifier,
    trial: Callable[[np.ndarray], tuple[Any, np.ndarray]],
    codes: np.ndarray,
    seed: int,
) -> FittedClassifier:
    """`trial` fits a classifier without the series that a mask holds out, and returns it and their inputs."""
    n_classes = codes.max() + 1
    held = held_out(codes, seed)
    sharpness = UNVALIDATED_SHARPNESS if hasattr(model.classifier, "class_scores") else None
    probabilities = np.empty((0, n_classes))
    if held.any():
        classifier, inputs = trial(held)
        if sharpness is not None:
            sharpness = best_sharpness(_class_scores(classifier, inputs, n_classes), codes[held])
        probabilities = _probabilities(classifier, inputs, n_classes, sharpness)
    return FittedClassifier(model, Validation.of({name: 1.0}, {name: probabilities}, codes[held]), sharpness)


def _probabilities(
    classifier: Any, inputs: np.ndarray, n_classes: int, sharpness: float | None
) -> np.ndarray:
    """The classifier's own, or else its calibrated scores, or else 1 for the class that it predicts."""
    if hasattr(classifier, "predict_proba"):
        return checked(classifier.predict_proba(inputs), (len(inputs), n_classes), "predict_proba")
    if sharpness is not None:
        return softmax(sharpness * _class_scores(classifier, inputs, n_classes), axis=1)
    predicted = np.asarray(classifier.predict(inputs), dtype=int).reshape(len(inputs))
    return np.eye(n_classes)[predicted]


def _class_scores(classifier: Any, inputs: np.ndarray, n_classes: int) -> np.ndarray:
    return checked(classifier.class_scores(inputs), (len(inputs), n_classes), "class_scores").astype(float)
