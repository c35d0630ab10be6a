"""Classes as a user would write them. The saved models in `format-1-classifiers/` name them."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression


class Deviations:
    """An encoder with nothing but `fit` and `transform`."""

    def fit(self, X):
        return self

    def transform(self, X):
        return np.hstack([np.nanstd(X, axis=1), np.nanmax(X, axis=1)])


class SavedDeviations(Deviations):
    def save(self, path):
        Path(path).write_text("nothing was learnt")

    @classmethod
    def load(cls, path):
        return cls()


class WithReadout(SavedDeviations):
    def classification_readout(self):
        return LogisticRegression()


class NearestMean:
    """A classifier without a state or probabilities, which takes the user's units and one length."""

    wants_raw_values = True

    def fit(self, X, y):
        self.classes = np.unique(y)
        self.means = np.array([np.nan_to_num(X[y == one]).mean(axis=0) for one in self.classes])
        return self

    def predict(self, X):
        distances = np.abs(np.nan_to_num(X)[:, None] - self.means).sum(axis=(2, 3))
        return self.classes[distances.argmin(axis=1)]
