"""Ranks and tests over a (data sets, methods) array of scores, where higher is better.

SciPy and statsmodels are slow to import, so each function imports what it needs.
"""

from collections.abc import Sequence
from itertools import combinations, compress

import numpy as np

ALPHA = 0.05


def average_ranks(scores: np.ndarray) -> np.ndarray:
    """Each method's mean rank, 1 being the best. Tied methods share the mean of their places."""
    return _ranks(scores).mean(axis=0)


def _ranks(scores: np.ndarray) -> np.ndarray:
    others, own = scores[:, None, :], scores[:, :, None]
    return (others > own).sum(axis=2) + ((others == own).sum(axis=2) + 1) / 2


def friedman(scores: np.ndarray) -> float:
    """Friedman's p-value, corrected for ties. Unlike scipy's it accepts two methods, and all ties."""
    from scipy.special import chdtrc

    methods = scores.shape[1]
    centred = _ranks(scores) - (methods + 1) / 2
    if not centred.any():
        return 1.0
    return float(chdtrc(methods - 1, (methods - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()))


def _wilcoxon(differences: np.ndarray) -> float:
    from scipy.stats import wilcoxon

    differences = differences.round(9)
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    # With ties, scipy's default would enumerate permutations, which takes seconds over all pairs.
    return float(wilcoxon(differences, method="exact" if len(differences) <= 50 else "auto").pvalue)


def can_separate(datasets: int, methods: int) -> bool:
    """Whether a clean sweep of this many data sets would pass Holm's first threshold."""
    return 2.0 ** (1 - datasets) <= ALPHA / (methods * (methods - 1) / 2)


def different_pairs(scores: np.ndarray) -> set[frozenset[int]]:
    """The pairs of methods that differ: Friedman's test, then Wilcoxon's with Holm's correction."""
    if not can_separate(*scores.shape) or friedman(scores) > ALPHA:
        return set()
    from statsmodels.stats.multitest import multipletests

    pairs = list(combinations(range(scores.shape[1]), 2))
    rejected = multipletests([_wilcoxon(scores[:, a] - scores[:, b]) for a, b in pairs], ALPHA, "holm")[0]
    return {frozenset(pair) for pair in compress(pairs, rejected)}


def cliques(order: Sequence[int], different: set[frozenset[int]]) -> list[tuple[int, int]]:
    """The longest runs of `order` in which no pair differs, as (first, last) positions."""
    runs: list[tuple[int, int]] = []
    for first in range(len(order)):
        last = first
        while last + 1 < len(order) and not any(
            frozenset((member, order[last + 1])) in different for member in order[first : last + 1]
        ):
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs


def win_tie_loss(differences: Sequence[float] | np.ndarray) -> str:
    signs = np.sign(np.round(differences, 9))
    return " / ".join(str((signs == sign).sum()) for sign in (1, 0, -1))


def half_interval(differences: Sequence[float], alpha: float = ALPHA) -> float | None:
    """Half the width of the mean's t interval, if the values can give one.

    Two values can agree by luck, and small test sets often give equal ones. So it takes three, and equal
    values count only if they are enough for a sign test.
    """
    count = len(differences)
    if count < 3 or (np.ptp(differences) < 1e-9 and 2.0 ** (1 - count) > alpha):
        return None
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 1 - alpha / 2) * np.std(differences, ddof=1) / count**0.5)
