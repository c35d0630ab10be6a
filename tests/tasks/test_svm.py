"""The search's short cuts for a hard margin that converges slowly or never, at scaled-down limits."""

from itertools import product

import numpy as np
import pytest
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from timesurl.tasks.probes import svm

pytestmark = pytest.mark.filterwarnings("ignore:Solver terminated early", "ignore:The least populated")
LIMIT = 20_000


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(svm, "FIRST_TRIES", (60, 600))
    monkeypatch.setattr(svm, "MAX_ITERATIONS", LIMIT)


def crowded(seed, classes, noise, twins=0, cases=120):
    """A few outliers set the kernel's width, so the other cases need a large C."""
    generator, y = np.random.default_rng(seed), np.arange(cases) % classes
    X = generator.normal(size=(classes, 6))[y] + noise * generator.normal(size=(cases, 6))
    X[::12] *= 10 ** (1 + seed % 4)
    X[1 : 1 + twins] = X[2 + twins * classes : 2 + twins * classes + twins]
    return X, y


def literal_choice(X, y):
    distances, accuracy = euclidean_distances(X, squared=True), np.zeros((len(svm.PENALTIES), 5))
    for fold, (train, held_out) in enumerate(StratifiedKFold(5).split(X, y)):
        train = train[y[train].argsort(kind="stable")]
        kernel = np.exp(distances[:, train] * (-1 / (X.shape[1] * X[train].var())))
        for index, penalty in enumerate(svm.PENALTIES):
            try:
                model = SVC(C=penalty, kernel="precomputed", max_iter=LIMIT).fit(kernel[train], y[train])
            except ValueError:  # the hard margin overflowed
                accuracy[index] = -np.inf
                break
            accuracy[index:, fold] = model.score(kernel[held_out], y[held_out])
            if np.abs(model.dual_coef_).max() < penalty:
                break
    return svm.PENALTIES[accuracy.mean(axis=1).argmax()]


def first_votes(X, y):
    train, held_out = next(StratifiedKFold(5).split(X, y))
    fold = svm._Fold(euclidean_distances(X, squared=True), X, y, train, held_out)
    return fold, fold.score(np.zeros(len(svm.PENALTIES)))


def test_the_choice_is_that_of_solving_every_pair_to_the_limit():
    sets = [crowded(seed, 2, 1.0, twins) for seed in range(4) for twins in (0, 3)]
    sets += [crowded(seed, 4, 1.0) for seed in (1, 3)]
    chosen = [svm.KernelSVM().fit(X, y).penalty_ for X, y in sets]
    assert chosen == [literal_choice(X, y) for X, y in sets]
    assert np.inf in chosen and min(chosen) < np.inf


@pytest.mark.parametrize("classes", [2, 5])
def test_pairs_solved_apart_vote_as_in_one_fit(classes):
    X, y = crowded(1, classes, 2.0, twins=2)
    y = y + 1
    y[0] = 0  # a class that the fold never trains on
    fold, votes = first_votes(X, y)
    hoped = votes.most_right(votes.unfinished)
    for pair in np.flatnonzero(votes.unfinished):
        votes.solve(pair, LIMIT)
    kernel, held_out_kernel = fold.kernels(fold.train)
    whole = svm._fit(kernel, y[fold.train], np.inf, LIMIT)
    margins = whole.decision_function(held_out_kernel).reshape(len(fold.held_out), -1).T
    np.testing.assert_array_equal(votes.first_wins, margins > 0 if classes > 2 else margins < 0)
    right = np.sum(whole.predict(held_out_kernel) == y[fold.held_out])
    assert hoped > votes.most_right(votes.unfinished) == right


def test_no_way_of_voting_beats_the_bound():
    _, votes = first_votes(*crowded(1, 4, 2.0))
    free = np.arange(6) % 2 == 0
    bound = votes.most_right(free)
    for ballot in product([False, True], repeat=3):
        votes.first_wins[free] = np.array(ballot)[:, None]
        assert votes.most_right(np.zeros(6, bool)) <= bound < len(votes.fold.held_out)


def test_only_the_pair_that_shares_a_vector_counts_as_diverged(monkeypatch):
    monkeypatch.setattr(svm, "FIRST_TRIES", (10_000,))
    X, y = crowded(0, 4, 0.5)
    X[101] = X[103]
    _, votes = first_votes(X, y)
    assert votes.pairs[votes.diverged].tolist() == [[1, 3]]


def test_a_diverged_hard_margin_that_is_far_behind_is_not_run_to_the_limit(monkeypatch):
    monkeypatch.setattr(svm, "FIRST_TRIES", (2000,))
    X, y = crowded(0, 2, 0.7, twins=20, cases=400)
    limits, fit = [], svm._fit
    monkeypatch.setattr(svm, "_fit", lambda *call: limits.append(call[2:]) or fit(*call))
    assert svm.KernelSVM().fit(X, y).penalty_ == literal_choice(X, y)
    assert (np.inf, 2000) in limits and (np.inf, LIMIT) not in limits


@pytest.mark.parametrize(("classes", "twins", "cases"), [(2, 3, 40), (2, 0, 120), (7, 3, 45), (5, 0, 120)])
def test_the_kept_coefficients_vote_as_libsvm_does(classes, twins, cases):
    """Twins make a hard margin diverge, and noise makes the votes of many classes run in circles."""
    X, y = crowded(0, classes, 3.0, twins, cases)
    new = np.vstack([X, 3 * np.random.default_rng(1).normal(size=(2500, 6))])
    probe = svm.KernelSVM()
    probe.set_state(svm.KernelSVM().fit(X, y).get_state())
    libsvm = svm._fit(svm._kernel(euclidean_distances(X, squared=True), X), y, probe.penalty_, LIMIT)
    kernel = svm._kernel(euclidean_distances(new, X, squared=True), X)
    np.testing.assert_array_equal(probe.predict(new), libsvm.predict(kernel))
    circles = probe.class_scores(new).max(axis=1) == svm.LEAST_WINNING_SCORE
    assert classes == 2 or circles.any()
