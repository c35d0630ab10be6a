"""`Classifier`."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from timesurl.apply.base import LOG, Model, listed_scores
from timesurl.apply.channels import channel_order, model_channels
from timesurl.apply.classification.features import BorrowedClassifier, Encoded, Rocket
from timesurl.apply.classification.inputs import held_out, labelled, series_of
from timesurl.apply.classification.readout import Readout
from timesurl.data.collection import Collection
from timesurl.data.files.reading import FRAME
from timesurl.errors import InputError
from timesurl.methods.fitted import Pretrained, load_encoder
from timesurl.methods.registry import AUTO, PLUS
from timesurl.model.arrays import channel_statistics, standardise

ROCKET = "minirocket"


@dataclass(eq=False)
class Classifier(Model):
    """Learns the classes of whole series, with the methods that best predict each one when it is left out.

    Parameters
    ----------
    checkpoint : the file of an encoder to use in place of pretraining one.
    method : "auto" combines TimesURL+ and MiniRocket by how they validate. A method's name forces that one.
    n_steps : the pretraining steps of an encoder.
    """

    checkpoint: str | PathLike[str] | None = None

    KIND = "Classifier"
    TASK = "classification"
    METHODS = (PLUS, ROCKET)

    def fit(self, X: Any, y: Any = None) -> Self:
        """`X` is a frame with (id, time) as its index, a frame with a series to a row, or an array.

        `y` gives the classes: by id, in the order of the series, or as the name of a column. A frame from
        `read_table` brings its own.
        """
        self.check()
        self._forget()
        series, labels = labelled(X, y)
        codes, classes = pd.factorize(labels, sort=True)
        if len(classes) < 2:
            raise InputError(f"there is only one class, {str(classes[0])!r}; classifying needs two")
        if series.values.shape[1] < 2:
            raise InputError("the series are too short: each has one time step.")
        self.channels_, self.classes_ = series.channels, classes.tolist()
        parts, validated, judged = dict[str, Any](), {}, np.bincount(codes)[codes] > 1
        for name, features in self._features(series, codes).items():
            if isinstance(features, BorrowedClassifier):
                parts[name], judged = [features, None], held_out(codes, self.random_state)
                trial = replace(features, X=features.X[~judged], codes=codes[~judged])
                validated[name] = (
                    trial.probabilities(features.X[judged]) if judged.any() else np.empty((0, len(classes)))
                )
            else:
                readout, left_out = Readout.fit(
                    features(self._values(series)), codes, name != ROCKET, self.random_state
                )
                parts[name], validated[name] = [features, readout], left_out[judged]
        self._weigh(validated, codes[judged])
        self.parts_ = {name: parts[name] for name in self.weights_}
        LOG.info("%s", self.summary())
        return self

    def predict_proba(self, X: Any) -> pd.DataFrame:
        """A row for each series, and a column for each class."""
        self._require_fitted()
        series, ids = series_of(X)
        values, total = self._values(series), 0.0
        for name, (features, readout) in self.parts_.items():
            total += self.weights_[name] * (
                readout(features(values)) if readout else features.probabilities(values)
            )
        return pd.DataFrame(total, ids, self.classes_)

    def predict(self, X: Any) -> pd.Series:
        """The likeliest class of each series."""
        return self.predict_proba(X).idxmax(axis=1).rename("predicted")

    @property
    def scores_(self) -> pd.Series:
        """Each method's accuracy on training series that were left out."""
        return pd.Series(self.validation_, dtype=float, name="accuracy")

    @property
    def confusion(self) -> pd.DataFrame:
        """How many of those series of each class (the rows) were given each class (the columns)."""
        return pd.DataFrame(self.confusion_, self.classes_, self.classes_)

    def summary(self) -> str:
        """What was chosen, and how well each method did."""
        self._require_fitted()
        chosen = " + ".join(
            name + f" {weight:.0%}" * (len(self.weights_) > 1) for name, weight in self.weights_.items()
        )
        scores = f" Accuracy on training series that were left out: {listed_scores(self.validation_)}."
        return f"The classifier uses {chosen}." + scores * bool(self.validation_)

    def _features(self, series: Collection, codes: np.ndarray) -> dict[str, Any]:
        from timesurl.tasks.classification import is_direct

        if self.checkpoint is not None:
            recipe, encoder = load_encoder(Path(self.checkpoint), self._recipe())
            self.channels_ = model_channels(encoder)
            return {"your model": Encoded(Pretrained.of(recipe, encoder), None)}
        found, X, recipe = dict[str, Any](), series.values, self._recipe()
        scaling = list(channel_statistics(X))
        if self.method != ROCKET:
            if is_direct(method := recipe.create("classification")):
                return {self.method: BorrowedClassifier(recipe, X, codes)}
            raw = getattr(method, "wants_raw_values", False)
            method.fit(X.copy() if raw else standardise(X, *scaling))
            found[recipe.name] = Encoded(Pretrained.of(recipe, method), None if raw else scaling)
        if self.method in (AUTO, ROCKET):
            found[ROCKET] = Rocket.fit(X, scaling, self.random_state)
        return found

    def _weigh(self, validated: dict[str, np.ndarray], codes: np.ndarray) -> None:
        """By their squared errors in probability, which tell methods apart where accuracies are level."""
        truth = np.eye(len(self.classes_))[codes]
        errors = {name: np.square(found - truth).sum() + 1 for name, found in validated.items()}
        weights = {
            name: (min(errors.values()) / errors[name]) ** 2
            for name in sorted(errors, key=errors.__getitem__)
        }
        weights = {name: weight for name, weight in weights.items() if weight > 0.25}
        self.weights_ = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        combined = np.sum([weight * validated[name] for name, weight in self.weights_.items()], axis=0)
        validated |= {"combined": combined} if len(weights) > 1 else {}
        self.validation_ = {
            name: float(np.mean(one.argmax(axis=1) == codes)) for name, one in validated.items() if len(one)
        }
        self.confusion_ = (truth.T @ np.eye(len(self.classes_))[combined.argmax(axis=1)]).astype(int)

    def _values(self, series: Collection) -> np.ndarray:
        return series.values[:, :, channel_order(series.channels, self.channels_, FRAME, "the model")]

    def _encoder(self) -> Pretrained | None:
        return next((one.pretrained for one, _ in self.parts_.values() if hasattr(one, "pretrained")), None)
