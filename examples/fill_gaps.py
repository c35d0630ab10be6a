"""Fill a sensor's gaps with the help of its neighbour, and compare that with straight lines."""

import numpy as np
import pandas as pd

from timesurl import Imputer

generator = np.random.default_rng(0)
times = pd.date_range("2024-01-01", periods=18 * 24, freq="h", name="time")
weather = 4 * np.sin(2 * np.pi * times.hour / 24) + generator.normal(0, 0.5, len(times)).cumsum()
truth = pd.DataFrame({"north": 8 + weather, "south": 11 + 1.2 * weather}, index=times)
truth += generator.normal(0, 0.1, truth.shape)

frame = truth.copy()
frame.loc["2024-01-06 04:00":"2024-01-06 18:00", "north"] = np.nan
frame.loc["2024-01-12 20:00":"2024-01-13 03:00", "south"] = np.nan
missing = frame.isna().to_numpy()

model = Imputer().fit(frame)
print(model.summary())
for name, filled in {"straight lines": frame.interpolate(), "Imputer": model.predict(frame)}.items():
    print(f"Mean absolute error of {name}: {(filled - truth).abs().to_numpy()[missing].mean():.2f}")
