"""The SVM search, causal encoding, and how `transform` scales: `python -m benchmarks.inference`."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks.common import cpu_seconds, header, in_fresh_process, peer, random_walks, row
from timesurl import TimesURL
from timesurl.tasks.probes.svm import MAX_ITERATIONS, PENALTIES, KernelSVM


def svm_search(cases: int, n_steps: int) -> str:
    X = random_walks(cases + 500, 50, 1)
    vectors = TimesURL(n_steps).fit(X[:cases]).transform(X)
    labels = np.digitize(X[:, -1, 0] - X[:, 25, 0], [-1, -0.3, 0.3, 1])
    plain = GridSearchCV(SVC(gamma="scale", max_iter=MAX_ITERATIONS), {"C": PENALTIES}, cv=5)
    fast = KernelSVM()
    theirs, ours = (cpu_seconds(model.fit, vectors[:cases], labels[:cases]) for model in (plain, fast))
    same = np.sum(plain.predict(vectors[cases:]) == fast.predict(vectors[cases:]))
    return f"{theirs / ours:.1f}x ({theirs:.1f} s against {ours:.2f} s), {same} of 500 predictions equal"


def causal_encoding() -> str:
    X, sample = random_walks(1, 50_000, 8), 1024
    sliding = {"causal": True, "sliding_length": 1, "sliding_padding": 200, "batch_size": 256}
    theirs = cpu_seconds(peer(8).encode, X[:, :sample], **sliding) / sample
    ours = cpu_seconds(TimesURL(n_steps=0).fit(X).encode_causal, X) / X.shape[1]
    return f"{theirs / ours:.0f}x ({theirs * 1e6:.0f} against {ours * 1e6:.1f} microseconds a step)"


def scaling(small: tuple[int, int], large: tuple[int, int]) -> str:
    inputs = [random_walks(*shape, 6) for shape in (small, large)]
    model = TimesURL(n_steps=0).fit(inputs[0])
    rounds = [[cpu_seconds(model.transform, X) for X in inputs] for _ in range(5)]
    first, second = np.median(rounds, axis=0)
    return f"{second / first:.1f} times the time"


def main() -> None:
    header("work", "result")
    for cases, n_steps in ((1000, 200), (3000, 200), (1000, 0)):
        work = f"SVM search against `GridSearchCV`, {cases:,} vectors after {n_steps} training steps"
        row([work, in_fresh_process(svm_search, cases, n_steps)])
    row(["`encode_causal` against the peer's sliding encoding", in_fresh_process(causal_encoding)])
    for small, large in (
        ((100, 150), (1000, 150)),
        ((80, 150), (80, 1500)),
        ((4, 1800), (4, 18_000)),
        ((1, 6000), (1, 60_000)),
    ):
        work = f"`transform`, from {small[0]:,} series of {small[1]:,} steps to {large[0]:,} of {large[1]:,}"
        row([work, in_fresh_process(scaling, small, large)])


if __name__ == "__main__":
    main()
