"""`Forecaster`, the methods that it chooses among, and their backtest."""
