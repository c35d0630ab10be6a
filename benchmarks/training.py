"""TimesURL's whole fit beside the peer's, and where its time goes.

`python -m benchmarks.training [--avx2] [short] [long]`
"""

import argparse
import os
from importlib import import_module
from statistics import geometric_mean

from benchmarks.common import AVX2, cpu_seconds, header, in_fresh_process, peer, random_walks, row
from benchmarks.step import LOADING, PARTS, STEPS, timed_fit

SHAPES = {"short": [(24, 1), (100, 6), (150, 1), (427, 1)], "long": [(1460, 1)]}


def peer_seconds(length: int, channels: int) -> float:
    import_module("torch._dynamo")  # every optimiser imports it on first use; imports are not timed
    return cpu_seconds(peer(channels).fit, random_walks(64, length, channels), n_iters=STEPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["short"])
    parser.add_argument("--avx2", action="store_true", help="imitate a processor that has only AVX2")
    options = parser.parse_args()
    os.environ.update(AVX2 if options.avx2 else {})
    first = in_fresh_process(timed_fit, 4, 1, 1)  # it compiles the kernels, unless they are cached
    print(f"In {first.precision}. The first loading of the kernels took {first.parts[LOADING]:.1f} s.\n")
    header("length x channels", "peer", "timesurl", "speed-up", "GFLOP/s", *PARTS, LOADING, "the rest")
    ratios = []
    for shape in (shape for size in options.sizes for shape in SHAPES[size]):
        theirs, ours = in_fresh_process(peer_seconds, *shape), in_fresh_process(timed_fit, *shape)
        ratios.append(theirs / ours.seconds)
        rate = ours.flop / ours.seconds
        shares = [seconds / ours.seconds for seconds in ours.parts.values()]
        times = [f"{theirs:.1f} s", f"{ours.seconds:.1f} s", f"{ratios[-1]:.2f}"]
        of_peak = f"{rate / 1e9:.0f} of {ours.peak / 1e9:.0f} ({rate / ours.peak:.0%})"
        row(
            [
                " x ".join(map(str, shape)),
                *times,
                of_peak,
                *(f"{one:.0%}" for one in [*shares, 1 - sum(shares)]),
            ]
        )
    print(f"\nThe geometric mean of the speed-ups is {geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    main()
