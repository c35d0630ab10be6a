"""The classical forecasters, and `auto`, which backtests forecasters and combines them."""
