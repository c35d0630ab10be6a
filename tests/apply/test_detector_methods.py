"""A method's name means the same detector on a user's table as in a suite, and in a saved model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score

from tests.apply.made import daily_cycle, hourly, noise, persistent
from tests.history import CHECKOUT, run_with, unpack_release
from timesurl import Detector
from timesurl.data.sets import AnomalySet, MonitoredSeries
from timesurl.errors import InputError
from timesurl.methods.detection.auto import AutoDetector
from timesurl.methods.spec import MethodSpec
from timesurl.tasks import anomaly
from timesurl.tasks.views import pretraining_input

STEPS = np.arange(600)
FAULTS = np.isin(STEPS, [400, 401, 530])
VALUES = daily_cycle(600) + 8 * FAULTS


def monitored(kept=STEPS):
    return MonitoredSeries("y", STEPS[kept], VALUES[kept], FAULTS[kept])


def test_auto_in_a_suite_gives_the_default_detectors_scores_across_gaps():
    kept = np.delete(STEPS, [100, 101, 450, 451])
    in_suite = anomaly.detect(AutoDetector(), monitored(kept), delay=0)
    series = pd.Series(VALUES[kept], STEPS[kept])
    on_table = Detector().fit(series.iloc[:298]).predict(series.iloc[298:])
    # The table's first rows also have the remembered ones before them.
    np.testing.assert_allclose(in_suite.scores[64:], on_table.score[64:], atol=1e-9)
    assert in_suite.alarms.tolist() == FAULTS[kept][298:].tolist()


@pytest.mark.parametrize("name", ["timesurl", "timesurl-plus"])
def test_an_encoder_on_a_table_has_the_suites_readout_and_threshold(name):
    encoder = MethodSpec(name, n_steps=2).create("anomaly")
    encoder.fit(pretraining_input("anomaly", AnomalySet("set", (monitored(),), 0), encoder))
    in_suite = anomaly.detect(encoder, monitored(), delay=0)
    on_table = Detector(method=name, n_steps=2).fit(series := pd.Series(VALUES)).predict(series)
    np.testing.assert_allclose(on_table.score[300:], in_suite.scores / in_suite.threshold, atol=1e-3)


def test_auto_learns_nothing_from_the_scored_half():
    changed = replace(monitored(), values=np.where(STEPS >= 500, 3 * VALUES, VALUES))
    first, second = (anomaly.detect(AutoDetector(), one, delay=0).scores for one in (monitored(), changed))
    np.testing.assert_array_equal(first[:200], second[:200])
    assert (second[200:] > 1).all()


def test_a_method_of_another_task_is_refused_with_those_that_detect():
    with pytest.raises(InputError, match=r"linear is not a method for this task.*auto.*chart-ridge"):
        Detector(method="linear").fit(hourly(VALUES))


def test_channels_share_one_saved_encoder(tmp_path):
    frame = pd.DataFrame({name: persistent(200, 0.5, seed) for seed, name in enumerate("abcd")})
    sizes = []
    for columns in (["a"], list(frame)):
        Detector(method="chart-plus", n_steps=1).fit(frame[columns]).save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]


def test_the_detector_is_a_scikit_learn_estimator():
    frame, folds = hourly(VALUES), TimeSeriesSplit(2)
    assert clone(Detector(sensitivity=2)).get_params()["sensitivity"] == 2
    assert cross_val_score(Detector(), frame, FAULTS, cv=folds).tolist() == [1, 1]
    search = GridSearchCV(Detector(), {"sensitivity": [0.01, 1, 10]}, cv=folds).fit(frame, FAULTS)
    assert search.best_params_ == {"sensitivity": 1}


RELEASED = """
import pandas as pd
from timesurl import Detector
frame = pd.read_pickle("frame.pickle")
for name in {names}:
    model = Detector(method=name, n_steps=2).fit(frame[:500])
    model.save(name)
    model.predict(frame[480:]).to_pickle(name + ".pickle")
"""


def test_models_of_release_0_2_give_the_verdicts_that_they_gave(tmp_path):
    names = [
        "auto",
        "seasonal",
        "last-value",
        "linear",
        "timesurl-plus",
        "ts2vec",
        "sr",
        "baselines.spot.SPOT",
    ]
    frame = hourly(VALUES).assign(z=persistent(600, 0.7)).mask(noise(1200).reshape(-1, 2) > 2.5)
    frame.to_pickle(tmp_path / "frame.pickle")
    run_with(unpack_release("0.2.0", tmp_path / "code"), RELEASED.format(names=names), tmp_path)
    for name in names:
        method = name if "." in name else "auto"
        Detector.load(tmp_path / name, method=method).save(tmp_path / "again")
        model = Detector.load(tmp_path / "again", method=method)
        expected = pd.read_pickle(tmp_path / f"{name}.pickle")
        pd.testing.assert_frame_equal(model.predict(frame[480:]), expected, atol=1e-4)
        assert "'z' uses" in model.summary()


def test_a_fresh_process_applies_a_saved_chart_without_the_slow_libraries(tmp_path):
    Detector().fit(hourly(VALUES)[:390]).save(tmp_path / "model")
    hourly(VALUES)[390:].to_pickle(tmp_path / "frame.pickle")
    script = """
import sys, pandas as pd
from timesurl import Detector
print(Detector.load("model").predict(pd.read_pickle("frame.pickle")).alarm.sum())
print(sorted({"torch", "sklearn"} & set(sys.modules)))
"""
    assert run_with(CHECKOUT, script, tmp_path) == "3\n[]\n"
