"""`Forecaster`, which applies the forecasting methods to tables."""
