"""Run under release 0.2.0, this saves classifiers with their answers: `old_classifiers.py FOLDER METHOD...`.

The method `checkpoint` stands for a model that is built on one.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from timesurl import Classifier


def pumps(count, length, seed):
    """Three classes that overlap, in two channels of different units, with gaps."""
    generator = np.random.default_rng(seed)
    kinds = np.arange(count) % 3
    waves = kinds[:, None, None] * np.sin(np.arange(length))[:, None]
    values = (waves + generator.normal(size=(count, length, 2))) * [1, 30] + [0, 500]
    values[::4, 3, 0] = np.nan
    index = pd.MultiIndex.from_product([range(100, 100 + count), range(length)], names=["pump", "step"])
    return pd.DataFrame(values.reshape(-1, 2), index, ["flow", "heat"]), np.array(list("xyz"))[kinds]


def answers(model):
    """All that a model says, of series that are shorter and longer than those it learnt from too."""
    frames = [pumps(9, length, seed=1)[0] for length in (10, 12, 15)]
    return {
        "probabilities": [model.predict_proba(frame).to_numpy().tolist() for frame in frames],
        "predicted": [model.predict(frame).tolist() for frame in frames],
        "summary": model.summary(),
        "scores": model.scores_.to_dict(),
        "confusion": model.confusion.to_dict(),
    }


def save(folder, method):
    frame, kinds = pumps(15, 12, seed=0)
    params = {"method": method}
    if method == "checkpoint":
        from timesurl import TimesURL

        encoder = TimesURL(n_steps=1).fit(frame.to_numpy().reshape(15, 12, 2))
        encoder.save(folder / "encoder.safetensors")
        params = {"checkpoint": folder / "encoder.safetensors"}
    model = Classifier(n_steps=1, **params).fit(frame, kinds)
    model.save(folder / f"{method}.model")
    (folder / f"{method}.json").write_text(json.dumps(answers(model)) + "\n")


if __name__ == "__main__":
    for name in sys.argv[2:]:
        save(Path(sys.argv[1]), name)
