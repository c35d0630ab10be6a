"""`Classifier`."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

import timesurl.methods.classification.auto  # noqa: F401 (a saved model may hold its classes)
from timesurl.apply.base import LOG, Model, listed_scores
from timesurl.apply.channels import channel_order, model_channels
from timesurl.apply.classification.inputs import is_long_frame, labelled, series_of
from timesurl.data.collection import Collection
from timesurl.data.files.reading import FRAME
from timesurl.errors import InputError
from timesurl.methods.classification.estimator import ClassifierEstimator
from timesurl.methods.classification.features import EncoderVectors
from timesurl.methods.classification.fitted import FittedClassifier, fit_classifier, fit_readout
from timesurl.methods.classification.validation import Validation
from timesurl.methods.fitted import load_encoder
from timesurl.methods.registry import AUTO

CHECKPOINT_NAME = "your model"  # what the summary calls an encoder that came from a checkpoint


@dataclass(eq=False)
class Classifier(ClassifierEstimator, Model):
    """Learns the classes of whole series. It is a scikit-learn classifier.

    Series can be given in three forms. NaN is a missing value in each.

    - A frame with (id, time) as its index and a column for each channel, as `read_table` returns it.
    - A frame with a series to a row.
    - An array of (series, time) or (series, time, channels), or a list of arrays that differ in length.

    scikit-learn's cross-validation splits rows, so it needs one of the last two.

    Parameters
    ----------
    checkpoint : str or path, optional
        The file of an encoder that is pretrained already. The classifier is then that encoder with its
        read-out, or else with the benchmark's SVM.
    method : str, default "auto"
        "auto" combines TimesURL+ and MiniRocket by how well they validate. The name of another method, or
        the import path of your own class, forces that one. It is the algorithm that a suite runs by that
        name.
    n_steps : int, optional
        The pretraining steps of an encoder. By default the encoder chooses.
    random_state : int, default 0
        The seed.
    device : str, default "auto"
        Where a neural network runs: "auto", "cpu", "cuda" or "cuda:N".

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    channels_ : list of str
        The names of the channels that it reads.
    weights_ : dict
        The weight of each method that it uses.
    scores_ : pandas.Series
        The accuracy of each method that was tried, on training series that were left out.
    confusion : pandas.DataFrame
        How many of those series of each class (the rows) were given each class (the columns).

    Examples
    --------
    >>> import numpy as np
    >>> from timesurl import Classifier
    >>> kinds = np.array(["steady", "shaking"] * 6)
    >>> X = np.random.default_rng(0).normal(size=(12, 30))
    >>> X[kinds == "shaking"] += 5 * np.sin(np.arange(30))
    >>> model = Classifier(n_steps=2).fit(X[:8], kinds[:8])
    >>> model.predict(X[8:]).tolist()
    ['steady', 'shaking', 'steady', 'shaking']
    >>> model.score(X[8:], kinds[8:])
    1.0
    """

    checkpoint: str | PathLike[str] | None = None

    KIND = "Classifier"
    TASK = "classification"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : frame, array or list of arrays
            The series.
        y : array, Series, dict or str, optional
            The classes: in the order of the series, by id, or as the name of a column of `X`. A frame from
            `read_table` brings its own.

        Returns
        -------
        Classifier
            The fitted model.
        """
        self.check()
        self._forget()
        series, labels = labelled(X, y)
        codes, classes = pd.factorize(labels, sort=True)
        if len(classes) < 2:
            raise InputError(f"there is only one class, {str(classes[0])!r}; classifying needs two")
        if series.values.shape[1] < 2:
            raise InputError("the series are too short: each has one time step.")

        if self.checkpoint is None:
            channels, classifier = series.channels, fit_classifier(self._spec(), series.values, codes)
        else:
            channels, classifier = self._fit_on_checkpoint(Path(self.checkpoint), series, codes)
        self.channels_ = channels
        self.class_list_ = pd.Index(classes).tolist()
        self.classifier_ = classifier
        LOG.info("%s", self.summary())
        return self

    def predict(self, X: Any) -> pd.Series | np.ndarray:
        """The likeliest class of each series.

        Parameters
        ----------
        X : frame, array or list of arrays
            The series. Channels are matched by name.

        Returns
        -------
        pandas.Series or ndarray
            For a frame, a Series with the ids as its index. Otherwise an array.
        """
        series, ids = series_of(X)
        predicted = self._predicted(series)
        if isinstance(X, pd.DataFrame | pd.Series):
            return pd.Series(predicted, ids, name="predicted")
        return predicted

    def predict_proba(self, X: Any) -> pd.DataFrame | np.ndarray:
        """The probability of each class, for each series.

        Parameters
        ----------
        X : frame, array or list of arrays
            The series. Channels are matched by name.

        Returns
        -------
        pandas.DataFrame or ndarray
            A row for each series, and a column for each of `classes_`. It is a frame, with the ids as its
            index, if `X` has (id, time) as its index. Otherwise it is an array, as scikit-learn needs.
        """
        series, ids = series_of(X)
        probabilities = self._probabilities(series)
        if is_long_frame(X):
            return pd.DataFrame(probabilities, ids, self.class_list_)
        return probabilities

    def score(self, X: Any, y: Any = None) -> float:
        """The accuracy.

        Parameters
        ----------
        X : frame, array or list of arrays
            The series.
        y : array, Series, dict or str, optional
            Their true classes, in any form that `fit` takes.

        Returns
        -------
        float
            The share of the series whose class is predicted rightly.
        """
        series, labels = labelled(X, y)
        return float(np.mean(self._predicted(series) == labels))

    def summary(self) -> str:
        """What was chosen, and how well each method did.

        Returns
        -------
        str
            One or two sentences.
        """
        weights, accuracies = self._validation().weights, self._validation().accuracies
        if len(weights) == 1:
            chosen = next(iter(weights))
        else:
            chosen = " + ".join(f"{name} {weight:.0%}" for name, weight in weights.items())
        summary = f"The classifier uses {chosen}."
        if accuracies:
            summary += f" Accuracy on training series that were left out: {listed_scores(accuracies)}."
        return summary

    @property
    def classes_(self) -> np.ndarray:
        """The classes, sorted."""
        self._require_fitted()
        return pd.Index(self.class_list_).to_numpy()

    @property
    def weights_(self) -> dict[str, float]:
        """The weight of each method that it uses."""
        return dict(self._validation().weights)

    @property
    def scores_(self) -> pd.Series:
        """Each method's accuracy on training series that were left out."""
        return pd.Series(self._validation().accuracies, dtype=float, name="accuracy")

    @property
    def confusion(self) -> pd.DataFrame:
        """How many of those series of each class (the rows) were given each class (the columns)."""
        return pd.DataFrame(self._validation().confusion, self.class_list_, self.class_list_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classifier_")

    def _fit_on_checkpoint(
        self, path: Path, series: Collection, codes: np.ndarray
    ) -> tuple[list[str], FittedClassifier]:
        """The channels that the checkpoint's encoder reads, and a classifier of its vectors."""
        spec, encoder = load_encoder(path, self._spec())
        if self.method != AUTO and self._spec().method_class(self.TASK) is not spec.method_class(self.TASK):
            raise InputError(
                f"{path}: this is a checkpoint of {spec.name}, not of {self.method}; leave out `method`."
            )
        channels = model_channels(encoder, otherwise=series.channels)
        vectors = EncoderVectors.of_checkpoint(spec, encoder)
        values = _values_of(series, channels)
        return channels, fit_readout(CHECKPOINT_NAME, vectors, values, codes, self.random_state)

    def _probabilities(self, series: Collection) -> np.ndarray:
        self._require_fitted()
        return self.classifier_.predict_proba(_values_of(series, self.channels_))

    def _predicted(self, series: Collection) -> np.ndarray:
        return self.classes_[self._probabilities(series).argmax(axis=1)]

    def _validation(self) -> Validation:
        self._require_fitted()
        return self.classifier_.validation


def _values_of(series: Collection, channels: list[str]) -> np.ndarray:
    """(series, time, channels), with these channels in this order."""
    return series.values[:, :, channel_order(series.channels, channels, FRAME, "the model")]
