"""Ranks and tests against their definitions."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import friedmanchisquare, wilcoxon

from timesurl.report import stats
from timesurl.report.figures.examples import smooth


@pytest.mark.parametrize("seed", range(5))
def test_ranks_and_friedman_with_ties(seed):
    scores = np.random.default_rng(seed).integers(0, 4, (9, 5)) / 4
    ranks = [[sum(row > own) + (sum(row == own) + 1) / 2 for own in row] for row in scores]
    assert stats.average_ranks(scores) == pytest.approx(np.mean(ranks, axis=0))
    assert stats.friedman(scores) == pytest.approx(friedmanchisquare(*scores.T).pvalue)


@pytest.mark.parametrize("seed", range(5))
def test_different_pairs_are_those_of_holms_procedure(seed):
    scores = np.random.default_rng(seed).normal([0, 0.1, 0.8, 1.2, 3], 1, (25, 5))
    tests = sorted((wilcoxon(scores[:, a], scores[:, b]).pvalue, a, b) for a, b in combinations(range(5), 2))
    rejected = next(place for place, (p, _, _) in enumerate(tests) if p > 0.05 / (len(tests) - place))
    assert rejected and stats.different_pairs(scores) == {frozenset(pair) for _, *pair in tests[:rejected]}


def test_few_data_sets_or_all_ties_separate_nothing():
    assert stats.different_pairs(np.tile([1.0, 0.0], (5, 1))) == set()
    assert stats.different_pairs(np.tile([1.0, 0.0], (6, 1))) == {frozenset((0, 1))}
    assert stats.different_pairs(np.ones((30, 3))) == set()
    assert stats.different_pairs(np.tile([1.0, 1.0, 0.0], (30, 1))) == {frozenset((0, 2)), frozenset((1, 2))}


def test_a_bar_never_spans_a_pair_that_differs():
    different = {frozenset(pair) for pair in [(3, 0), (3, 2), (1, 2)]}
    assert stats.cliques([3, 1, 0, 2], different) == [(0, 1), (1, 2), (2, 3)]
    assert stats.cliques([3, 1, 0, 2], set()) == [(0, 3)]


def test_smoothing_keeps_the_level_at_the_ends_and_over_gaps():
    assert smooth([0.5] * 30 + [None] + [0.5] * 30) == pytest.approx([0.5] * 61)
    assert smooth([0.3]) == pytest.approx([0.3])
    assert np.ptp(smooth([0, 1] * 100)) < 0.11
