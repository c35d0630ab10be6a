"""Small made-up data sets of each kind, for the protocols' tests."""

import numpy as np
import pandas as pd

from timesurl import TimesURL
from timesurl.data.sets import LabelledSet, LongSeries, MonitoredSeries
from timesurl.tasks.views import pretraining_input

GENERATOR = np.random.default_rng(0)
STEPS = np.arange(700)
VALUES = np.column_stack([np.sin(STEPS / 4), np.cos(STEPS / 4) * 9 + 50]) + GENERATOR.normal(
    0, 0.05, (700, 2)
)
LONG = LongSeries("long", VALUES, ("a", "b"), "b", pd.date_range("2020", periods=700, freq="h"), 420, 560)
SPIKES = np.isin(STEPS, [450, 600])
MONITORED = MonitoredSeries("spiky", STEPS, VALUES[:, 0] + 15 * SPIKES, SPIKES)
CLASSES = np.array(["a", "b"] * 10)
SERIES = np.random.default_rng(1).normal(size=(20, 9, 2)) + 9 * (CLASSES == "a")[:, None, None]
LABELLED = LabelledSet("set", SERIES[:10], CLASSES[:10], SERIES[10:], CLASSES[10:])


def pretrained(view, data, encoder=TimesURL):
    model = encoder(n_steps=2, max_length=32)
    return model.fit(pretraining_input(view, data, model))
