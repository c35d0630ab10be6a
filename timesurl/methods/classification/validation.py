"""Judging a classifier on training series that it did not learn from.

Here a class is a `code`: its number, from 0, among the sorted classes.
"""

from typing import Self

import numpy as np

from timesurl.tasks.state import stored

COMBINED = "combined"


@stored
class Validation:
    """What a classifier is made of, and how well it did."""

    weights: dict[str, float]  # of the methods that it uses, the largest first
    accuracies: dict[str, float]  # of all that were tried; empty if no series could be left out
    confusion: np.ndarray  # how many series of each class (the rows) were given each class (the columns)

    @classmethod
    def of(cls, weights: dict[str, float], probabilities: dict[str, np.ndarray], codes: np.ndarray) -> Self:
        """From each method's probabilities, (series, classes), for series whose true classes are `codes`."""
        combined = np.sum([weight * probabilities[name] for name, weight in weights.items()], axis=0)
        if len(weights) > 1:
            probabilities = probabilities | {COMBINED: combined}

        accuracies = {}
        if len(codes):
            for name, found in probabilities.items():
                accuracies[name] = float(np.mean(found.argmax(axis=1) == codes))

        n_classes = combined.shape[1]
        confusion = np.zeros((n_classes, n_classes), dtype=int)
        np.add.at(confusion, (codes, combined.argmax(axis=1)), 1)
        return cls(weights, accuracies, confusion)


def can_be_left_out(codes: np.ndarray) -> np.ndarray:
    """Which series share their class with another. A class's only series cannot be right when left out."""
    return np.bincount(codes)[codes] > 1


def held_out(labels: np.ndarray, seed: int) -> np.ndarray:
    """Which series to hold out: a quarter of each class, but never its only one."""
    generator = np.random.default_rng(seed)
    held = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = generator.permutation(np.flatnonzero(labels == label))
        quarter = (len(members) + 2) // 4  # rounded to the nearest
        held[members[:quarter]] = True
    return held
