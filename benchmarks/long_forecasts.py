"""The default forecast on the benchmark's long series, beside the reference run's TimesURL+.

    python -m benchmarks.long_forecasts --data data [ETTh1 ...]

It scores the method `auto` by the suite's protocol. A test shows that `Forecaster` gives the same forecasts.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import header, in_fresh_process, peak_gb, row

DATASETS = ("ETTh1", "ETTh2", "ETTm1", "Weather")


def reference_errors(dataset: str) -> pd.Series:
    """TimesURL+'s mean squared error at each horizon, as the mean over its seeds."""
    from timesurl.shipped import REFERENCE_RESULTS

    wanted = {"task": "forecasting", "dataset": dataset, "method": "timesurl-plus"}
    records = map(json.loads, REFERENCE_RESULTS.read_text().splitlines())
    seeds = [
        {int(horizon): scores["mse"] for horizon, scores in record["metrics"].items()}
        for record in records
        if all(record.get(key) == value for key, value in wanted.items())
    ]
    return pd.DataFrame(seeds).mean().sort_index()


def measure(dataset: str, folder: Path) -> None:
    from timesurl.data.builtin.load import load_dataset
    from timesurl.data.sets import LongSeries
    from timesurl.methods.spec import MethodSpec
    from timesurl.tasks.forecasting import evaluate

    data, reference = load_dataset(dataset, folder), reference_errors(dataset)
    assert isinstance(data, LongSeries)
    errors = []
    for horizon, theirs in reference.items():
        start = time.process_time()
        outcome = evaluate(MethodSpec("auto").create("forecasting"), data, 0, horizons=[horizon])
        errors.append(outcome.metrics[str(horizon)]["mse"])
        cost = [f"{time.process_time() - start:.0f}", f"{peak_gb():.1f}"]
        row([dataset, horizon, *compared(errors[-1], theirs), *cost])
    row([dataset, "mean", *compared(float(np.mean(errors)), reference.mean()), "", ""])


def compared(ours: float, theirs: float) -> list[str]:
    return [f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=DATASETS)
    parser.add_argument("--data", type=Path, default=Path("data"))
    arguments = parser.parse_args()
    header("data set", "horizon", "MSE of `auto`", "of `timesurl-plus`", "ratio", "seconds", "peak GB")
    for dataset in arguments.datasets:
        in_fresh_process(measure, dataset, arguments.data)


if __name__ == "__main__":
    main()
