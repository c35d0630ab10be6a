"""Fitting today, and applying tomorrow."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.apply.made import daily_cycle, hourly, noise, shops, wave
from timesurl import Classifier, Detector, Forecaster, Imputer
from timesurl.errors import InputError

KINDS = [Forecaster, Imputer, Detector]


def reloaded(model, tmp_path, **options):
    model.save(tmp_path / "model")
    return type(model).load(tmp_path / "model", **options)


def same(left, right):
    pd.testing.assert_frame_equal(left, right, check_freq=False, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["auto", "timesurl-plus"])
def test_a_saved_model_gives_the_same_output(kind, method, tmp_path):
    frame = shops().mask(noise(460).reshape(-1, 2) > 1.5)
    model = kind(method=method, n_steps=2).fit(frame)
    loaded = reloaded(model, tmp_path)
    assert loaded.predict(frame).equals(model.predict(frame)) and loaded.summary() == model.summary()


@pytest.mark.parametrize(("kind", "method"), [(Forecaster, "baselines.controls.Linear"), (Detector, "sr")])
def test_a_method_of_the_benchmark_is_saved_too(kind, method, tmp_path):
    model = kind(method=method).fit(frame := hourly(daily_cycle(200)))
    assert reloaded(model, tmp_path, method=method).predict(frame).equals(model.predict(frame))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("frequency", ["h", "D", "B", "ME", "SMS"])
def test_new_rows_continue_the_history_from_the_first(kind, frequency, tmp_path):
    times = pd.date_range("2001-01-01", periods=150, freq=frequency, tz="Europe/Paris")
    frame = pd.DataFrame({"a": 9 * wave(150, 12) + noise(150), "b": noise(150, 1)}, times)
    frame.iloc[140, 0], frame.iloc[140, 1] = np.nan, 50
    model = reloaded(kind().fit(frame[:140]), tmp_path)
    for end in (141, 150):
        found = model.predict(frame[140:end][["b", "a"]])
        same(found, model.predict(frame[:end])[-len(found) :])
    assert kind is not Detector or found.alarm.iloc[0] == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_that_is_updated_each_day_needs_only_that_days_rows(kind, tmp_path):
    frame = hourly(daily_cycle(312))
    frame.iloc[250:300] = frame.iloc[250]
    frame.iloc[288] = np.nan
    model = kind().fit(frame[:240])
    expected = model.predict(frame)[-24:]
    for day in (frame[240:264], frame[264:288]):
        model = reloaded(model.update(day), tmp_path)
    same(model.predict(frame[288:]), expected)


def test_days_that_were_skipped_keep_the_season_in_phase():
    frame = hourly(daily_cycle(500))
    assert not Detector().fit(frame[:240]).predict(frame[407:431]).alarm.any()
    assert np.abs(Forecaster().fit(frame[:240]).predict(frame[407:410]).y - frame.y).max() < 1


def test_rows_without_times_continue_the_history_unless_they_are_the_history():
    y = pd.Series(daily_cycle(260), name="y")
    model = Detector().fit(y[:235])
    same(model.predict(y[235:].reset_index(drop=True)).set_axis(y.index[235:]), model.predict(y)[235:])
    assert not model.predict(y).alarm.any()


def test_a_table_that_does_not_suit_the_model_is_refused_or_named(caplog):
    frame = shops()
    model = Forecaster(2).fit(frame)
    assert len(model.predict(frame.rename(index={3: 4}))) == 2 and "No answer for '4'" in caplog.text
    minutes = frame.loc[[7]].rename(
        lambda time: pd.Timestamp(2025, 1, 1) + (time - pd.Timestamp(2024, 1, 1)) / 60, level=1
    )
    for table, message in [
        (frame[["y"]], "'z' is absent"),
        (frame.loc[7], "with an id"),
        (frame.loc[[3]].rename(index={3: 4}), "knows '7', '3', not '4'"),
        (minutes, "its step is 1 min, and the model's is 1 h. Set `step` to '1h'"),
        (frame[::3], "its step is 3 h"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(table)


def rewritten(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    arrays["timesurl"] = np.frombuffer(change(arrays["timesurl"].tobytes()), np.uint8)
    with path.open("wb") as stream:
        np.savez(stream, **arrays)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "not a whole saved model"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"parts_", b"parts?")), "damaged"),
        (
            lambda path: rewritten(path, lambda tree: tree.replace(b'version": 2', b'version": 3')),
            "newer release",
        ),
        (lambda path: rewritten(path, lambda tree: tree.replace(b'"History"', b'"Path"')), "damaged"),
        (lambda path: Imputer().fit(hourly(noise(30))).save(path), "a saved Imputer, not a Forecaster"),
        (lambda path: path.unlink(), "no such file"),
    ],
)
def test_a_file_that_is_not_this_model_is_named(spoil, message, tmp_path):
    Forecaster().fit(hourly(noise(30))).save(path := tmp_path / "model")
    spoil(path)
    with pytest.raises(InputError, match=f"model: .*{message}"):
        Forecaster.load(path)


def test_a_file_cannot_name_code_to_run(tmp_path, monkeypatch):
    (tmp_path / "guessing.py").write_text("from baselines.controls import LastValue as Guess")
    monkeypatch.syspath_prepend(tmp_path)
    Forecaster(2, method="guessing.Guess").fit(hourly(noise(40))).save(path := tmp_path / "model")
    del sys.modules["guessing"]
    with pytest.raises(InputError, match=r"set `method` to 'guessing\.Guess'"):
        Forecaster.load(path)
    rewritten(path, lambda tree: tree.replace(b'["method", "guessing.Guess"]', b'["method", "auto"]'))
    with pytest.raises(InputError, match=r"set `method` to 'guessing\.Guess'"):
        Forecaster.load(path)
    assert "guessing" not in sys.modules


@pytest.mark.parametrize("kind", [*KINDS, Classifier])
@pytest.mark.parametrize("version", [1, 2])
def test_models_of_each_format_give_the_answers_that_they_gave(kind, version):
    folder = Path(__file__).with_name(f"format-{version}")
    frame = shops(150).mask(noise(580).reshape(-1, 2) > 1.5)
    model = kind.load(folder / f"{kind.__name__}.model")
    found = model.predict_proba(frame) if kind is Classifier else model.predict(frame)
    expected = json.loads((folder / "answers.json").read_text())[kind.__name__]
    assert found.sum().tolist() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_built_in_method_leaves_the_callers_random_numbers_alone(kind, tmp_path):
    frame, before = hourly(daily_cycle(100)), np.random.get_state()[1].copy()
    reloaded(kind().fit(frame), tmp_path).predict(frame)
    np.testing.assert_array_equal(np.random.get_state()[1], before)
