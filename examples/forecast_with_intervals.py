"""Forecast two days of hourly demand, with a 90 % interval and a known promotion."""

import numpy as np
import pandas as pd

from timesurl import Forecaster

generator = np.random.default_rng(0)
times = pd.date_range("2024-01-01", periods=20 * 24, freq="h", name="time")
promotion = np.isin(times.day, [3, 8, 12, 16, 20]).astype(float)
demand = 100 + 20 * np.sin(2 * np.pi * times.hour / 24) + 30 * promotion + generator.normal(0, 3, len(times))
frame = pd.DataFrame({"demand": demand, "promotion": promotion}, index=times)

# The last two days hold only the promotion, so those are the rows that get a forecast.
truth = frame["demand"].iloc[-48:].copy()
frame.loc[truth.index, "demand"] = np.nan

model = Forecaster(covariates=["promotion"]).fit(frame)
forecast = model.predict(frame, interval=0.9)

print(model.summary())
print(forecast.head(3).round(1))
print(f"Mean absolute error: {(forecast['demand'] - truth).abs().mean():.1f}")
