"""Peak resident memory of a whole process, imports included: `python -m benchmarks.memory`."""

import numpy as np

from benchmarks.common import header, in_fresh_process, peak_gb, random_walks, row
from timesurl import TimesURL
from timesurl.data.sets import MonitoredSeries
from timesurl.tasks.anomaly import detect

STEPS = 4


def long_series(precision: str) -> float:
    X = random_walks(8, 18_000, 6)
    # With one crop size every step is the largest possible: both crops are the whole window.
    TimesURL(STEPS, crop_sizes=1, precision=precision, device="cpu").fit(X).transform(X)
    return peak_gb()


def million_steps() -> float:
    values = random_walks(1, 1_000_000, 1)
    series = MonitoredSeries(
        "walk", np.arange(values.size), values.ravel(), np.zeros(values.size, dtype=bool)
    )
    detect(TimesURL(STEPS, max_length=256, device="cpu").fit(values), series, delay=7)
    return peak_gb()


def main() -> None:
    header("work", "peak memory")
    for precision in ("auto", "float32"):
        work = f"fit and transform 8 series of 18,000 steps and 6 channels, precision {precision}"
        row([work, f"{in_fresh_process(long_series, precision):.2f} GB"])
    row(["score a million steps for anomalies", f"{in_fresh_process(million_steps):.2f} GB"])


if __name__ == "__main__":
    main()
