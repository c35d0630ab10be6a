"""LogTrans's step-by-step forecast, beside the release's.

`python -m benchmarks.prediction [--precision float32] [--origins N] [HORIZON ...]`
"""

import argparse

from benchmarks.common import (
    CHECKOUT,
    RELEASE,
    cpu_seconds,
    header,
    random_walks,
    released_code,
    row,
    with_code,
)


def origin_seconds(horizon: int, precision: str, origins: int) -> float:
    """On ETTh1's shape. A short forecast first loads libraries and compiles kernels."""
    from baselines.logtrans import LogTrans

    series = random_walks(1, 8640, 8)[0]
    for steps, count in ((2, 1), (horizon, origins)):
        model = LogTrans(n_steps=0, precision=precision, device="cpu")
        model.fit(series, series[:0], horizon=steps, n_targets=1)
        windows = random_walks(count, model.lookback_ + steps, 8)
        seconds = cpu_seconds(model.forecast, windows[:, :-steps], windows[:, -steps:, 1:])
    return seconds / origins


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("horizons", nargs="*", type=int, default=[720])
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--origins", type=int, default=288, help="288 are whole batches for both at 720")
    options = parser.parse_args()
    header("horizon", f"{RELEASE}, per origin", "now", "ratio")
    with released_code() as release:
        for horizon in options.horizons:
            before, now = (
                with_code(code, origin_seconds, horizon, options.precision, options.origins)
                for code in (release, CHECKOUT)
            )
            row(
                [horizon, *(f"{seconds * 1000:,.1f} ms" for seconds in (before, now)), f"{before / now:.1f}x"]
            )


if __name__ == "__main__":
    main()
