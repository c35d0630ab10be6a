"""The default forecast on real series, beside seasonal-naive and exponential smoothing alone.

    python -m benchmarks.forecasts Weekly-train.csv

Besides what `public_series` needs, it takes `pip install statsforecast`.
"""

import argparse
import logging
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import header, in_fresh_process, row
from benchmarks.public_series import Case, cases

LEVEL = 90
RATIO_LIMITS = (0.01, 100)  # seasonal-naive is exact on a few series


def default(case: Case) -> np.ndarray:
    """(3, horizon): the forecast, and the ends of its interval."""
    from timesurl import Forecaster

    return Forecaster(len(case.future)).fit(case.history).predict(interval=LEVEL / 100).to_numpy().T


def auto_ets(case: Case) -> np.ndarray:
    from statsforecast.models import AutoETS

    found = AutoETS(case.period).forecast(
        case.history.interpolate().to_numpy(), len(case.future), level=[LEVEL]
    )
    return np.array([found["mean"], found[f"lo-{LEVEL}"], found[f"hi-{LEVEL}"]])


def damped_ets(case: Case) -> np.ndarray:
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    y, seasonal = (
        case.history.interpolate().reset_index(drop=True),
        "add" if len(case.history) >= 2 * case.period else None,
    )
    fitted = ETSModel(y, trend="add", damped_trend=True, seasonal=seasonal, seasonal_periods=case.period).fit(
        disp=False
    )
    found = fitted.get_prediction(len(y), len(y) + len(case.future) - 1).summary_frame(alpha=1 - LEVEL / 100)
    return found[["mean", "pi_lower", "pi_upper"]].to_numpy().T


def measure(m4_weekly: Path, half: int) -> pd.DataFrame:
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    methods, rows = (
        {"default": default, "statsforecast's AutoETS": auto_ets, "statsmodels' damped ETS": damped_ets},
        [],
    )
    everything = list(cases(m4_weekly, half))
    for name, method in methods.items():
        method(max(everything, key=lambda case: len(case.history)))  # its imports are not timed
        for case in everything:
            naive = np.resize(case.history.ffill().to_numpy()[-case.period :], len(case.future))
            start, (forecast, lower, upper) = time.process_time(), method(case)
            ratio = np.abs(forecast - case.future).mean() / (np.abs(naive - case.future).mean() + 1e-12)
            inside = np.mean((lower <= case.future) & (case.future <= upper))
            rows.append(
                (
                    name,
                    case.frequency,
                    np.log(np.clip(ratio, *RATIO_LIMITS)),
                    inside,
                    time.process_time() - start,
                )
            )
    return pd.DataFrame(rows, columns=["method", "series", "ratio", "inside", "seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("m4_weekly", type=Path)
    parser.add_argument(
        "--half", type=int, choices=(0, 1), default=1, help="0 is the one to settle a design on"
    )
    table = in_fresh_process(measure, *vars(parser.parse_args()).values())
    header(
        "series", "method", "MAE over seasonal-naive's", f"inside the {LEVEL} % interval", "seconds a series"
    )
    for (series, method), one in pd.concat([table, table.assign(series="all")]).groupby(
        ["series", "method"], sort=False
    ):
        ratio, inside, seconds = one[["ratio", "inside", "seconds"]].mean()
        row(
            [
                f"{series} ({len(one)})",
                method,
                f"{np.exp(ratio):.3f}",
                f"{100 * inside:.1f} %",
                f"{seconds:.2f}",
            ]
        )
    ratios = {name: one.ratio.to_numpy() for name, one in table.groupby("method")}
    for name in ratios.keys() - {"default"}:
        gains = ratios["default"] - ratios[name]
        low, high = np.exp(gains.mean() + np.array([-1.96, 1.96]) * gains.std() / len(gains) ** 0.5)
        print(
            f"The default's MAE over that of {name}: {np.exp(gains.mean()):.3f}, "
            f"95 % interval {low:.3f} to {high:.3f}"
        )


if __name__ == "__main__":
    main()
