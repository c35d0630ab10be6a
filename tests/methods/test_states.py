"""A saved model of any built-in method is loaded without fitting anything again."""

import numpy as np
import pandas as pd
import pytest

from tests.apply.made import daily_cycle, hourly
from timesurl import Classifier, Detector, Forecaster
from timesurl.methods import registry
from timesurl.methods.creating import method_class
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.table import TASKS


def test_every_built_in_class_has_a_state_or_a_checkpoint():
    layers = [registry.layers(name) for name in registry.built_in_names()]
    paths = {registry.class_path(definitions, task) for definitions in layers for task in TASKS} - {None}
    classes = {path: method_class(path) for path in paths}
    assert [path for path, cls in classes.items() if not {"get_state", "save"} & set(dir(cls))] == []


SMALL = {
    "informer": {"width": 16, "n_heads": 2, "feed_forward": 16, "lengths": {4: [24, 12]}},
    "logtrans": {"width": 32, "lookback": 24},
    "donut": {"n_samples": 8},
}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((Forecaster, name) for name in ("informer", "logtrans", "nbeats", "tcn")),
        *((Detector, name) for name in ("spot", "dspot", "sr", "donut", "random")),
        (Classifier, "dtw"),
    ],
)
def test_a_loaded_baseline_answers_without_a_fit(kind, name, tmp_path, monkeypatch):
    monkeypatch.setattr(MethodSpec, "params", lambda spec, task: SMALL.get(spec.name, {}))
    model, data = kind(method=name, n_steps=2), hourly(daily_cycle(160))
    if kind is Classifier:
        model.fit(data := daily_cycle(160).reshape(16, 10), np.arange(16) % 2)
    else:
        model.set_params(**{"horizon": 4} if kind is Forecaster else {}).fit(data)
    model.save(tmp_path / "model")
    expected = model.predict(data)
    monkeypatch.setattr(MethodSpec(name).method_class(kind.TASK), "fit", None)
    found = kind.load(tmp_path / "model").predict(data)
    pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected), check_exact=True)
