"""`auto` for classification."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from timesurl.errors import InputError, unknown
from timesurl.methods import registry
from timesurl.methods.classification.estimator import ClassifierEstimator
from timesurl.methods.classification.features import TASK, EncoderVectors, MiniRocketVectors
from timesurl.methods.classification.kernel_ridge import KernelRidgeReadout
from timesurl.methods.classification.validation import Validation, can_be_left_out
from timesurl.methods.spec import MethodSpec
from timesurl.model.arrays import as_series
from timesurl.tasks.state import stored

MINIROCKET = "minirocket"
LEAST_RELATIVE_WEIGHT = 0.25  # of a member that is kept, beside the best one's


@stored
class ClassifierMember:
    """One kind of vectors, and the kernel ridge that reads them."""

    vectors: EncoderVectors | MiniRocketVectors
    readout: KernelRidgeReadout

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.readout.predict_proba(self.vectors.transform(X))


class AutoClassifier(ClassifierEstimator):
    """A kernel ridge on each of several kinds of vectors, weighted by how well each predicts.

    Each ridge is judged by leaving out every training series in turn.

    Parameters
    ----------
    features : sequence, default ("timesurl-plus", "minirocket")
        The kinds of vectors: "minirocket" for its features, or a built-in encoder's name. Your own encoder
        needs a `MethodSpec`, so that mere text in a saved model cannot name code to run.
    n_steps : int, optional
        The pretraining steps of an encoder.
    random_state : int, default 0
        The seed.
    device : str, default "auto"
        Where an encoder runs.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    members_ : dict
        The vectors and the ridge of each kind that has a weight, by name.
    validation_ : Validation
        The weights, and the accuracies on the series that were left out.
    """

    wants_raw_values = True  # each member standardises for itself
    takes_any_length = True

    def __init__(
        self,
        features: Sequence[str | MethodSpec] = (registry.PLUS, MINIROCKET),
        n_steps: int | None = None,
        random_state: int = 0,
        device: str = "auto",
    ) -> None:
        self.features = features
        self.n_steps = n_steps
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from series, (series, time, channels), and the class of each."""
        X = as_series(X)
        classes, codes = np.unique(y, return_inverse=True)
        judged = can_be_left_out(codes)

        members, left_out = {}, {}
        for spec in self._specs():
            vectors = _fit_vectors(spec, X)
            # MiniRocket has so many features that a linear kernel is enough.
            readout, probabilities = KernelRidgeReadout.fit(
                vectors.transform(X), codes, gaussian=spec.name != MINIROCKET, seed=self.random_state
            )
            members[spec.name] = ClassifierMember(vectors, readout)
            left_out[spec.name] = probabilities[judged]

        weights = _weights(left_out, np.eye(len(classes))[codes[judged]])
        self.classes_ = classes
        self.members_ = {name: members[name] for name in weights}
        self.validation_ = Validation.of(weights, left_out, codes[judged])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each series, and a column for each of `classes_`."""
        X = as_series(X)
        weights = self.validation_.weights
        return np.sum([weights[name] * one.predict_proba(X) for name, one in self.members_.items()], axis=0)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each series."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _specs(self) -> list[MethodSpec]:
        if isinstance(self.features, str) or not self.features:
            raise InputError(f"`features` must be a list of at least one name, not {self.features!r}")
        specs = []
        for one in self.features:
            if isinstance(one, MethodSpec):
                specs.append(one)
            elif one in registry.built_in_names():
                specs.append(MethodSpec(one, self.n_steps, self.random_state, self.device))
            else:
                raise InputError(f"`features`: {unknown('encoder', str(one), registry.built_in_names())}")
        return specs


def _fit_vectors(spec: MethodSpec, X: np.ndarray) -> EncoderVectors | MiniRocketVectors:
    if spec.name == MINIROCKET:
        return MiniRocketVectors.fit(X, spec.random_state)
    encoder = spec.create(TASK)
    if not hasattr(encoder, "transform"):
        raise InputError(f"`features`: {spec.name} is not an encoder")
    return EncoderVectors.pretrain(spec, encoder, X)


def _weights(probabilities: dict[str, np.ndarray], targets: np.ndarray) -> dict[str, float]:
    """The largest first. They follow the Brier scores, which tell members apart where accuracies are level.

    A member's weight is the inverse square of its error, and one with twice the best one's error gets none.
    """
    # Adding 1 keeps the weights close where all are nearly perfect.
    errors = {name: np.square(found - targets).sum() + 1 for name, found in probabilities.items()}
    least_error = min(errors.values())
    weights = {}
    for name in sorted(errors, key=lambda name: errors[name]):
        weight = float((least_error / errors[name]) ** 2)
        if weight > LEAST_RELATIVE_WEIGHT:
            weights[name] = weight
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items()}
