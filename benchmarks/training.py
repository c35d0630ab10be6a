"""A whole 200-step fit at batch 8, beside the peer: `python -m benchmarks.training [short|long]`."""

import sys
from importlib import import_module
from statistics import geometric_mean

from baselines.ts2vec import TS2Vec
from benchmarks.common import cpu_seconds, header, in_fresh_process, peer, random_walks, row
from timesurl import TimesURL

STEPS = 200
SHAPES = {"short": [(24, 1), (100, 6), (150, 1), (427, 1)], "long": [(1460, 1)]}
METHODS = {
    "timesurl": TimesURL(STEPS, device="cpu"),
    "timesurl, float32": TimesURL(STEPS, precision="float32", device="cpu"),
    "ts2vec": TS2Vec(STEPS, device="cpu"),
    "ts2vec, float32": TS2Vec(STEPS, precision="float32", device="cpu"),
}


def fit_seconds(name: str, length: int, channels: int) -> float:
    import_module("torch._dynamo")  # every optimiser imports it on first use; imports are not timed
    X = random_walks(64, length, channels)
    if name == "peer":
        return cpu_seconds(peer(channels).fit, X, n_iters=STEPS)
    return cpu_seconds(METHODS[name].fit, X)


def main(size: str = "short") -> None:
    names = [name for name in METHODS if size == "short" or name.startswith("timesurl")]
    header("length x channels", "peer", *names)
    ratios = []
    for shape in SHAPES[size]:
        theirs, *ours = (in_fresh_process(fit_seconds, name, *shape) for name in ["peer", *names])
        ratios.append([theirs / seconds for seconds in ours])
        row(
            [" x ".join(map(str, shape)), f"{theirs:.1f} s", *(f"{s:.1f} s, {theirs / s:.2f}x" for s in ours)]
        )
    row(["geometric mean", "", *(f"{geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True))])


if __name__ == "__main__":
    main(*sys.argv[1:])
