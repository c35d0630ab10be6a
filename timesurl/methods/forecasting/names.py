"""The registered forecasters that `auto` creates by name."""

ETS, THETA, AUTOREGRESSION = "ets", "theta", "autoregression"
AUTOREGRESSION_PLUS = "autoregression-plus"
SEASONAL_NAIVE, LAST_VALUE = "seasonal-naive", "last-value"

CLASSICAL = (ETS, THETA, AUTOREGRESSION)
NAIVE = (SEASONAL_NAIVE, LAST_VALUE)
