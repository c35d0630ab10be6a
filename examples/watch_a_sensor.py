"""Fit a detector once, and apply it to each day's readings as a daily job would."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from timesurl import Detector

generator = np.random.default_rng(0)
times = pd.date_range("2024-01-01", periods=17 * 24, freq="h", name="time")
flow = 20 + 5 * np.sin(2 * np.pi * times.hour / 24) + generator.normal(0, 0.2, len(times))
frame = pd.DataFrame({"flow": flow}, index=times)
frame.loc["2024-01-16 09:00":"2024-01-16 14:00", "flow"] -= 3  # a leak

with TemporaryDirectory() as folder:
    path = Path(folder) / "flow.model"
    Detector().fit(frame.loc[:"2024-01-14"]).save(path)

    for day in ("2024-01-15", "2024-01-16", "2024-01-17"):
        model = Detector.load(path)
        today = frame.loc[day]
        print(f"{day}: {model.predict(today)['alarm'].sum()} alarms")
        model.update(today).save(path)  # so that tomorrow's rows continue from today's
