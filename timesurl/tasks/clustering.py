"""Clustering: k-means on the training split's vectors, scored against the test split's classes."""

from typing import Any, Protocol, Self

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from timesurl.data.sets import LabelledSet
from timesurl.errors import Unsupported
from timesurl.tasks.interfaces import Encoder, Outcome, checked, choose_readout, is_supervised
from timesurl.tasks.views import labelled_view

STARTS = 10


class ClusteringReadout(Protocol):
    """From `clustering_readout()`."""

    def fit(self, vectors: np.ndarray, *, n_clusters: int, seed: int) -> Any:
        """Learn from the training series' vectors, (series, features). `n_clusters` counts their classes."""

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        """(series, features) -> the number of each one's cluster."""


class KMeansProbe:
    def fit(self, vectors: np.ndarray, *, n_clusters: int, seed: int) -> Self:
        self.kmeans_ = KMeans(n_clusters, n_init=STARTS, random_state=seed).fit(vectors)
        return self

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        return self.kmeans_.predict(vectors)


def is_direct(method: Any) -> bool:
    if not isinstance(method, Encoder) or is_supervised(method):
        raise Unsupported("clustering needs an encoder, with `fit` and `transform`")
    return False


def evaluate(method: Any, data: LabelledSet, seed: int) -> Outcome:
    splits = labelled_view(data.train, data.test, method)
    train, test = (checked(method.transform(X), (len(X), None), "transform") for X in splits)
    readout: ClusteringReadout = choose_readout(method, "clustering_readout", KMeansProbe())
    readout.fit(train, n_clusters=len(np.unique(data.train_labels)), seed=seed)
    clusters = checked(readout.predict(test), (len(test),), "clustering_readout().predict")
    ari = adjusted_rand_score(data.test_labels, clusters)
    nmi = normalized_mutual_info_score(data.test_labels, clusters)
    return Outcome({"": {"ari": float(ari), "nmi": float(nmi)}})
