"""Run under release 0.2.0, this saves forecasters with their answers: `old_forecasters.py FOLDER CASE...`.

A case is one of `tables` for the default, or else the method that is forced.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from timesurl import Forecaster

HORIZON, LATER = 4, 12  # the model is fitted without the last rows, and then meets them


def tables(case):
    """The table, and the covariates."""
    n_rows = {"long": 1150, "corrected": 520}.get(case, 90)
    generator, steps = np.random.default_rng(0), np.arange(n_rows)
    y = (50 + 0.3 * steps) * (1 + 0.3 * np.sin(steps * np.pi / 6)) * generator.lognormal(0, 0.03, n_rows)
    frame = pd.DataFrame({"y": y}, pd.date_range("2024-03-28", periods=n_rows, freq="2h", tz="Europe/Paris"))
    if case in ("covariates", "corrected"):
        price = generator.normal(size=n_rows)
        frame = frame.assign(y=y - 20 * price, price=price)
    frame.iloc[[20, 21, 40, -3], 0] = [np.nan, np.nan, -9999, np.nan]
    if case == "ids":
        frame = frame.reset_index(drop=True).assign(z=generator.normal(size=n_rows))
        frame = pd.concat({"a": frame[30:], "b": frame * 3}, names=["id", "row"])
    return frame, ["price"] if "price" in frame else []


def parted(frame):
    """The rows that are fitted, and the later ones."""
    is_later = frame.index.get_level_values(-1) >= frame.index.get_level_values(-1)[-LATER]
    return frame[~is_later], frame[is_later]


def answers(model, case):
    """All that a model says. It is updated on the way."""
    frame, _ = tables(case)
    later = parted(frame)[1]
    open_ended = later.copy()
    open_ended.iloc[-5:, 0] = np.nan  # a gap at the end, or rows of future covariates
    forecasts = [
        model.predict(),
        model.predict(interval=0.8, horizon=11),
        model.predict(frame, interval=0.9),
        model.predict(frame[:7]),
        model.predict(open_ended, interval=0.9, horizon=7),
        model.update(later).predict(interval=0.5),
    ]
    return {
        "forecasts": [one.to_numpy().tolist() for one in forecasts],
        "labels": [[*one.columns, str(one.index[0]), str(one.index[-1])] for one in forecasts],
        "summary": model.summary(),
        "scores": model.scores_.to_csv(),
    }


def save(folder, case):
    frame, covariates = tables(case)
    method = "auto" if case in ("default", "long", "corrected", "covariates", "ids") else case
    if case == "corrected":  # the default takes its encoder, however little that helps
        sys.modules["timesurl.apply.forecasting.backtest"].CLEAR_GAIN = 100
    model = Forecaster(HORIZON, covariates, method=method, n_steps=2).fit(parted(frame)[0])
    model.save(folder / f"{case}.model")
    (folder / f"{case}.json").write_text(json.dumps(answers(model, case)) + "\n")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        save(Path(sys.argv[1]), name)
