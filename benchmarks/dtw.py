"""DTW's nearest neighbours beside aeon's, on real sets: `python -m benchmarks.dtw DATA [SET ...]`.

Each set's test cases are thinned evenly to a few seconds of aeon's work. Our time includes `fit`.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from baselines.dtw import DTW, LONG
from benchmarks.common import header, in_fresh_process, row
from timesurl.data.builtin.load import load
from timesurl.data.sets import LabelledSet
from timesurl.model.arrays import interpolate, observed_spans

SETS = {
    "short": ["ItalyPowerDemand", "Crop", "SwedishLeaf"],
    "long": ["ACSF1", "CinCECGTorso", "Rock"],
    "multivariate": ["LSST", "NATOPS", "Handwriting"],
    "unequal lengths": ["PLAID", "AllGestureWiimoteX", "JapaneseVowels"],
}
AEON_WORK = 6e9  # cells of cost matrices times (channels + 3)


def aeon_neighbours(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, float]:
    """And the seconds that aeon's own function takes."""
    from aeon.distances import dtw_pairwise_distance

    def unpadded(X: np.ndarray) -> list[np.ndarray]:
        rows = zip(interpolate(X), *observed_spans(X), strict=True)
        return [np.array(series[start:][:span].T, dtype=float, order="C") for series, start, span in rows]

    queries, known, began = unpadded(test), unpadded(train), time.process_time()
    return dtw_pairwise_distance(queries, known).argmin(axis=1), time.process_time() - began


def our_neighbours(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, float]:
    began = time.process_time()
    return DTW().fit(train, np.zeros(len(train))).neighbours(test), time.process_time() - began


def compare(folder: Path, names: list[str]) -> bool:
    header("set", "training series", "test cases", "aeon", "ours", "ratio", "same neighbours")
    for search in (aeon_neighbours, our_neighbours):
        for length in (9, LONG + 1):  # compiles both variants
            search(np.zeros((2, length, 1)), np.zeros((1, length, 1)))
    agreed = []
    for name in names:
        data = load(name, folder)
        assert isinstance(data, LabelledSet)
        cells = observed_spans(data.train)[1].sum() * observed_spans(data.test)[1].sum()
        test = data.test[:: int(np.ceil(cells * (data.test.shape[2] + 3) / AEON_WORK))]
        (expected, slow), (found, fast) = aeon_neighbours(data.train, test), our_neighbours(data.train, test)
        agreed.append(np.array_equal(found, expected))
        shape, times = " x ".join(map(str, data.train.shape)), [f"{slow:.2f} s", f"{fast:.3f} s"]
        row([name, shape, len(test), *times, f"{slow / fast:.0f}x", "yes" if agreed[-1] else "NO"])
    return all(agreed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=[name for names in SETS.values() for name in names])
    options = parser.parse_args()
    if not in_fresh_process(compare, options.data, options.sets):
        raise SystemExit("the neighbours differ from aeon's")


if __name__ == "__main__":
    main()
