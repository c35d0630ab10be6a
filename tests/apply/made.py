"""Series whose right answers are known."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def hourly(values, name="y", start="2024-01-01"):
    return pd.DataFrame({name: values}, pd.date_range(start, periods=len(values), freq="h", name="time"))


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def wave(n, period=24):
    return np.sin(2 * np.pi * np.arange(n) / period)


def daily_cycle(n=1200, seed=0):
    return 20 + 5 * wave(n) + 0.2 * noise(n, seed)


def persistent(n, share, seed=0):
    return lfilter([1], [1, -share], noise(n, seed))


def shops(n=120):
    """Two ids, of which the second starts later, with two channels."""
    frames = {
        7: hourly(daily_cycle(n)).assign(z=100 + noise(n, 1)),
        3: hourly(10 * daily_cycle(n, 2)).assign(z=noise(n, 3))[10:],
    }
    return pd.concat(frames, names=["shop"])
