"""Users' classes as release 0.2.0 documents them: they have no state, and know nothing of clocks."""

import numpy as np


class Mixer:
    """Its answer depends on what it was fitted on, and on every channel that it is given."""

    def fit(self, X):
        assert X.dtype == np.float32 and len(X) == 1
        self.level = np.nanmean(X[0, :50, 0])
        return self

    def impute(self, X):
        return np.where(np.isnan(X), self.level + 0.3 * np.nan_to_num(X).sum(axis=2, keepdims=True), X)


class Offset:
    """A read-out that adds the mean of what it was shown to each step's vector."""

    def fit(self, train, valid, *, seed):
        self.offset = np.nanmean(train.holed) + np.nanmean(valid.holed)

    def predict(self, holed, vectors):
        return vectors + self.offset


class Zeros:
    """An encoder with that read-out."""

    def fit(self, X):
        return self

    def transform(self, X):
        return self.encode(X).mean(axis=1)

    def encode(self, X):
        return np.nan_to_num(X)

    def imputation_readout(self):
        return Offset()

    def save(self, path):
        path.write_text("no weights")

    @classmethod
    def load(cls, path):
        return cls()
