"""The classification probe: an RBF SVM whose C is chosen by cross-validation."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from sklearn.utils import gen_batches, resample

from timesurl.tasks.state import PlainState

PENALTIES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4, np.inf)
MAX_CASES = 10_000
MAX_ITERATIONS = 10_000_000  # a hard margin never converges on equal vectors of different classes
FIRST_TRIES = (200_000, 1_000_000)  # lower limits, at which the search sees whether the rest can matter
DIVERGED = 1e10  # a coefficient that makes libsvm's float32 rounding of the kernel far larger than the margin
# Going on to the limit only reshuffles a diverged pair's votes. Of n cases that they get wrong, it is taken
# to win back at most LUCK * sqrt(n) more than it loses. The search assumes nothing else.
LUCK = 5.0
LEAST_WINNING_SCORE = 1e-6


class KernelSVM(PlainState):
    """scikit-learn's grid search over `SVC(gamma="scale")`, with the distances computed once.

    The fitted SVM is kept as its coefficients. Like libsvm, it has a margin for each pair of classes, and
    predicts the class that wins most pairs.
    """

    def fit(self, vectors: np.ndarray, labels: np.ndarray) -> Self:
        searched = len(labels) >= 50 and len(labels) // len(np.unique(labels)) >= 5
        if len(labels) > MAX_CASES:
            vectors, labels = resample(
                vectors, labels, n_samples=MAX_CASES, replace=False, stratify=labels, random_state=0
            )
        self.vectors_ = np.asarray(vectors, dtype=np.float64)
        distances = euclidean_distances(self.vectors_, squared=True)
        with config_context(assume_finite=True, skip_parameter_validation=True):  # checked just above
            self.penalty_ = _search(distances, self.vectors_, labels) if searched else np.inf
        svm = _fit(_kernel(distances, self.vectors_), labels, self.penalty_, MAX_ITERATIONS)

        self.classes_ = svm.classes_
        sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn flips libsvm's for two classes
        # For each class: the rows of its support vectors, and their coefficients against each other class.
        class_starts = np.cumsum(svm.n_support_)[:-1]
        self.support_ = np.split(svm.support_, class_starts)
        self.coefficients_ = np.split(sign * svm.dual_coef_.T, class_starts)
        self.intercepts_ = sign * svm.intercept_
        return self

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        return self.classes_[self.class_scores(vectors).argmax(axis=1)]

    def class_scores(self, vectors: np.ndarray) -> np.ndarray:
        """(series, classes): each class's worst margin against another. The predicted class scores most."""
        return np.concatenate([self._scores(margins) for margins in self._margins(vectors)])

    def _margins(self, vectors: np.ndarray) -> Iterator[np.ndarray]:
        """For each batch of vectors, (pairs, series), positive where the pair's first class wins.

        The terms are added one by one in libsvm's order. A hard margin's coefficients can be so large that
        another order's rounding would change a vote.
        """
        vectors = np.asarray(vectors, dtype=np.float64)
        pairs = _class_pairs(len(self.classes_))
        for rows in gen_batches(len(vectors), 2048):
            distances = euclidean_distances(vectors[rows], self.vectors_, squared=True)
            kernel = _kernel(distances, self.vectors_)
            margins = np.zeros((len(pairs), len(kernel)))
            for code, support in enumerate(self.support_):
                its_pairs = (pairs == code).any(axis=1)
                sums = margins[its_pairs]
                for weights, similarities in zip(self.coefficients_[code], kernel.T[support], strict=True):
                    sums += weights[:, None] * similarities
                margins[its_pairs] = sums
            yield margins + self.intercepts_[:, None]

    def _scores(self, margins: np.ndarray) -> np.ndarray:
        """(pairs, series) -> (series, classes)."""
        shape = (len(self.classes_), margins.shape[1])
        votes, scores = np.zeros(shape, dtype=int), np.full(shape, np.inf)
        for (first, second), margin in zip(_class_pairs(shape[0]), margins, strict=True):
            votes[first] += margin > 0
            votes[second] += margin <= 0
            scores[first] = np.minimum(scores[first], margin)
            scores[second] = np.minimum(scores[second], -margin)
        # A class that wins all its pairs has the only positive score. Where none does, the votes decide.
        winners, series = votes.argmax(axis=0), np.arange(shape[1])
        scores[winners, series] = np.maximum(scores[winners, series], LEAST_WINNING_SCORE)
        return scores.T


@dataclass
class _Fold:
    distances: np.ndarray
    vectors: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    held_out: np.ndarray

    def kernels(self, cases: np.ndarray) -> list[np.ndarray]:
        """Of some training cases with each other, and of the held-out cases with them."""
        blocks = (self.distances[np.ix_(rows, cases)] for rows in (cases, self.held_out))
        return [_kernel(block, self.vectors[self.train]) for block in blocks]

    def score(self, accuracy: np.ndarray) -> "_Votes | None":
        """Fill in each penalty's accuracy. Return the hard margin's votes if its accuracy is still open."""
        kernel, held_out_kernel = self.kernels(self.train)
        for index, penalty in enumerate(PENALTIES):
            limit = MAX_ITERATIONS if penalty < np.inf else FIRST_TRIES[0]
            try:
                svm = _fit(kernel, self.labels[self.train], penalty, limit)
            except ValueError:
                if penalty < np.inf:
                    raise
                accuracy[index] = -np.inf  # its coefficients overflowed, which rules it out
                break
            if penalty == np.inf and svm.fit_status_:
                return _Votes(self, svm, held_out_kernel)
            accuracy[index:] = np.mean(svm.predict(held_out_kernel) == self.labels[self.held_out])
            if np.abs(svm.dual_coef_).max() < penalty:
                break  # the bound holds nothing back, so every larger C has this solution
        return None


class _Votes:
    """A hard margin's votes on a fold's held-out cases, one for each pair of classes.

    libsvm solves each pair by itself, so one that is unfinished can be solved again without the others.
    """

    def __init__(self, fold: _Fold, svm: SVC, held_out_kernel: np.ndarray) -> None:
        self.fold, self.classes = fold, svm.classes_
        self.pairs = _class_pairs(len(self.classes))
        self.first_wins, self.unfinished, self.diverged = self._read(svm, held_out_kernel)

    def solve(self, pair: int, limit: int) -> None:
        fold, place = self.fold, slice(pair, pair + 1)
        cases = fold.train[np.isin(fold.labels[fold.train], self.classes[self.pairs[pair]])]
        kernel, held_out_kernel = fold.kernels(cases)
        svm = _fit(kernel, fold.labels[cases], np.inf, limit)
        self.first_wins[place], self.unfinished[place], self.diverged[place] = self._read(
            svm, held_out_kernel
        )

    def most_right(self, free: np.ndarray) -> int:
        """How many cases can be right at most, however the `free` pairs vote."""
        truth = self.fold.labels[self.fold.held_out]
        tally = np.zeros((len(self.classes), len(truth)), int)
        for pair, first_wins, is_free in zip(self.pairs, self.first_wins, free, strict=True):
            tally[pair] += self.classes[pair, None] == truth if is_free else [first_wins, ~first_wins]
        return int(np.sum(self.classes[tally.argmax(axis=0)] == truth))

    @staticmethod
    def _read(svm: SVC, held_out_kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        margins = svm.decision_function(held_out_kernel)
        first_wins = margins.T > 0 if margins.ndim == 2 else margins[None] < 0  # two classes flip the sign
        unfinished = (svm.n_iter_ >= svm.max_iter) & (svm.max_iter < MAX_ITERATIONS)
        starts = np.cumsum(svm.n_support_) - svm.n_support_
        largest = np.maximum.reduceat(np.abs(svm.dual_coef_), starts, axis=1)  # (opponent, class)
        return first_wins, unfinished, unfinished & (largest[np.triu_indices(len(starts), 1)] > DIVERGED)


def _search(distances: np.ndarray, vectors: np.ndarray, labels: np.ndarray) -> float:
    labels = np.unique(labels, return_inverse=True)[1]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        folds = list(StratifiedKFold(5).split(distances, labels))
        accuracy, undecided = np.zeros((len(PENALTIES), len(folds))), {}
        for index, (train, held_out) in enumerate(folds):
            if len(np.unique(labels[train])) < 2:
                continue
            train = train[labels[train].argsort(kind="stable")]  # libsvm's order, so it reads rows in turn
            if votes := _Fold(distances, vectors, labels, train, held_out).score(accuracy[:, index]):
                undecided[index] = votes
        return np.inf if _hard_margin_wins(accuracy, undecided) else PENALTIES[_best(accuracy[:-1])]


def _hard_margin_wins(accuracy: np.ndarray, undecided: dict[int, _Votes]) -> bool:
    """Solve its unfinished pairs, the diverged ones last, only for as long as it can still win."""

    def can_win() -> bool:
        at_stake, sizes = np.zeros(accuracy.shape[1]), np.ones(accuracy.shape[1])
        for fold, votes in undecided.items():
            right = votes.most_right(votes.unfinished & ~votes.diverged)
            sizes[fold], at_stake[fold] = len(votes.fold.held_out), votes.most_right(votes.unfinished) - right
            accuracy[-1, fold] = right / sizes[fold]
        accuracy[-1] += at_stake / sizes * min(1.0, LUCK / np.sqrt(max(at_stake.sum(), 1)))
        return _best(accuracy) == len(PENALTIES) - 1

    rounds = [(limit, False) for limit in (*FIRST_TRIES[1:], MAX_ITERATIONS)] + [(MAX_ITERATIONS, True)]
    for limit, diverged in rounds:
        for votes in undecided.values():
            for pair in np.flatnonzero(votes.unfinished & (votes.diverged == diverged)):
                if not can_win():
                    return False
                try:
                    votes.solve(pair, limit)
                except ValueError:  # as in `_Fold.score`
                    return False
    return can_win()


def _class_pairs(n_classes: int) -> np.ndarray:
    """(pairs, 2), in libsvm's order."""
    return np.column_stack(np.triu_indices(n_classes, 1))


def _best(accuracy: np.ndarray) -> int:
    """The smallest penalty among the most accurate."""
    return int(accuracy.mean(axis=1).argmax())


def _kernel(distances: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Overwrites the squared distances."""
    distances *= -1 / (train.shape[1] * train.var() or 1.0)
    return np.exp(distances, out=distances)


def _fit(kernel: np.ndarray, labels: np.ndarray, penalty: float, limit: int) -> SVC:
    svm = SVC(C=penalty, kernel="precomputed", max_iter=limit, decision_function_shape="ovo")
    return svm.fit(kernel, labels)
