"""Ranks and tests against scipy and statsmodels."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import friedmanchisquare, rankdata, wilcoxon
from statsmodels.stats.multitest import multipletests

from timesurl.report import stats
from timesurl.report.examples import smooth


@pytest.mark.parametrize("seed", range(5))
def test_ranks_and_friedman_match_scipy_with_ties(seed):
    scores = np.random.default_rng(seed).integers(0, 4, (9, 5)) / 4
    assert stats.average_ranks(scores) == pytest.approx(rankdata(-scores, axis=1).mean(axis=0))
    assert stats.friedman(scores) == pytest.approx(friedmanchisquare(*scores.T).pvalue)


@pytest.mark.parametrize("seed", range(5))
def test_different_pairs_are_those_of_holms_procedure(seed):
    scores = np.random.default_rng(seed).normal([0, 0.1, 0.8, 1.2, 3], 1, (25, 5))
    pairs = list(combinations(range(5), 2))
    rejected = multipletests([wilcoxon(scores[:, a], scores[:, b]).pvalue for a, b in pairs], method="holm")[
        0
    ]
    assert 0 < rejected.sum() < len(pairs)
    assert stats.different_pairs(scores) == {frozenset(p) for p, r in zip(pairs, rejected, strict=True) if r}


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
