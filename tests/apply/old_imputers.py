"""Saves imputers and their answers. Run it with release 0.2.0 and then this checkout on the path.

python -P tests/apply/old_imputers.py FOLDER METHOD...
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from timesurl import Imputer


def plant(n_rows, seed):
    """Channels of every kind, with scattered gaps, long ones, gaps at both edges and an error code."""
    generator = np.random.default_rng(seed)
    wave, drift = np.sin(np.arange(n_rows) * np.pi / 12), 0.3 * generator.normal(size=n_rows).cumsum()
    channels = {
        "flow": 20 + 5 * wave + drift + 0.1 * generator.normal(size=n_rows),
        "drift": 2 * drift + 0.1 * generator.normal(size=n_rows),
        "meter": generator.poisson((20 * wave).clip(0.1)).cumsum(),
        "on": wave > 0.1,
    }
    frame = pd.DataFrame(channels, pd.date_range("2024-03-01", periods=n_rows, freq="h"), dtype=float)
    frame = frame.mask(generator.random(frame.shape) < 0.06)
    frame.iloc[:3, 0] = frame.iloc[40:58, 0] = frame.iloc[80:85] = frame.iloc[-2:] = np.nan
    frame.iloc[79, 1] = -9999
    return frame


def plants(start, stop):
    """Two ids, of which the second lacks a channel."""
    frames = {7: plant(200, 1), 3: plant(200, 2).assign(drift=np.nan)}
    return pd.concat({key: frame[start:stop] for key, frame in frames.items()}, names=["plant", "time"])


def answers(model):
    """The filled cells of the fitted table and of later ones, and what the model says of itself."""

    def filled(frame):
        values = model.predict(frame).to_numpy()[frame.isna()]
        return [None if np.isnan(value) else float(f"{value:.8g}") for value in values]

    found = filled(plants(0, 200)) + filled(plants(180, 200)) + filled(plants(0, 20).assign(flow=np.nan))
    model.update(plants(160, 180))
    return {"filled": found + filled(plants(180, 200)), "summary": model.summary()}


if __name__ == "__main__":
    for method in sys.argv[2:]:
        path = Path(sys.argv[1]) / f"{method}.model"
        Imputer(method=method, n_steps=2).fit(plants(0, 160)).save(path)
        path.with_suffix(".json").write_text(json.dumps(answers(Imputer.load(path, method=method))))
