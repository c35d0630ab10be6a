"""What the commands answer with their default settings, and with a model that was saved the day before."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.apply.made import daily_cycle, hourly, noise, shops, wave
from timesurl.cli import app
from timesurl.errors import InputError

T = np.arange(1200)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, frame, **writing):
    frame.to_csv("in.csv", **writing)
    result = CliRunner().invoke(
        app, [*shlex.split(command), "in.csv", "-o", "out.csv"], catch_exceptions=False
    )
    assert result.exit_code == 0 and not result.stderr, result.output
    return result.stdout, pd.read_csv("out.csv")


def holed(y, *spans):
    y = y.copy()
    for start, stop in spans:
        y[start:stop] = np.nan
    return hourly(y)


def dated(y, frequency):
    return pd.DataFrame({"y": y}, pd.date_range("2000-01-01", periods=len(y), freq=frequency, name="date"))


def test_a_meters_long_gap_lies_between_its_neighbours():
    meter = 1000 + np.random.default_rng(0).uniform(0, 2, 1200).cumsum()
    found = run("impute", holed(meter, (850, 1018)).dropna())[1].y
    assert found[850:1018].between(meter[849], meter[1018]).all() and found.is_monotonic_increasing


def test_a_gap_over_the_last_fifth_is_filled():
    assert np.abs(run("impute", holed(daily_cycle(), (940, 1200)))[1].y - daily_cycle()).max() < 1


def test_a_gap_at_the_end_is_bridged_and_mentioned():
    y = daily_cycle(2024) + 0.05 * np.arange(2024)
    said, out = run("forecast", holed(y[:2000], (1750, 2000)))
    assert "bridges a gap at the end of 'y' (250 steps)" in said and np.abs(out.y - y[2000:]).max() < 1.5


def test_growth_that_has_ended_is_not_continued():
    y = np.minimum(100 + 2 * np.arange(80), 220) + np.tile([10, -10, -5, 5], 20)
    assert run("forecast --horizon 8", dated(y, "QS"))[1].y.tolist() == [230, 210, 215, 225] * 2


def test_five_years_of_months_are_enough():
    y = 100 + np.arange(72) + 10 * wave(72, 12)
    said, out = run("forecast --horizon 12 --interval 0.9 --plot", dated((y + noise(72))[:60], "MS"))
    assert np.abs(out.y - y[60:]).max() < 3 and list(out) == ["date", "y", "y_lower", "y_upper"]
    assert "'y' uses " in said and "seasonal-naive 1" in said and Path("out.png").exists()


def test_counts_stay_above_zero():
    counts = np.random.default_rng(0).poisson(np.where(T[:240] % 24 // 9 == 1, 30, 0.05))
    assert run("forecast --interval 0.99", hourly(counts))[1].iloc[:, 1:].min().min() == 0


def test_rows_with_covariates_but_no_target_are_the_forecast():
    drive = noise(1224)
    frame = holed(drive[:-24] + 0.1 * noise(1200, 1), (1176, 1200)).assign(drive=drive[24:])
    out = run("forecast --target y --covariate drive", frame)[1]
    assert out.time.tolist() == frame.index[-24:].astype(str).tolist() and list(out) == ["time", "y"]
    assert np.abs(out.y - drive[1176:1200]).mean() < 0.1


def alarms(frame, options=""):
    return np.flatnonzero(run(f"detect {options}", frame)[1].alarm).tolist()


def test_a_wild_value_does_not_hide_a_spike():
    assert alarms(hourly(np.where(T == 300, -9999, daily_cycle() + 6 * (T == 900)))) == [300, 900]


def test_gaps_raise_no_alarm():
    assert alarms(holed(daily_cycle(), (700, 710), (850, 860), (1000, 1010)).dropna()) == []


def test_a_stuck_sensor_is_flagged_until_it_moves():
    found = alarms(hourly(np.where((T >= 800) & (T < 950), 24.7, daily_cycle())))
    assert 800 <= found[0] < 810 and found == list(range(found[0], 950))


def test_a_drift_is_flagged_to_the_end():
    found = alarms(hourly(daily_cycle() + 0.05 * (T - 800).clip(0)), "--plot")
    assert found[0] >= 800 and set(range(850, 1200)) <= set(found)


def test_an_alarm_inside_a_labelled_window_finds_it():
    frame = pd.DataFrame({"load": wave(600, 31.4) + 0.05 * noise(600) + 3 * (T[:600] == 450)})
    said = run("detect --label fault --plot", frame.assign(fault=1 * (abs(T[:600] - 450) < 30)), index=False)[
        0
    ]
    assert "Found 1 of 1 labelled windows, 0 of them within 7 steps of their start. 0 alarms" in said


def test_a_healthy_period_and_a_sensitivity():
    frame = hourly(daily_cycle(480) + 3 * (T[:480] < 300))
    assert alarms(frame, "--healthy 2024-01-14..") == list(range(300))
    assert alarms(frame, "--healthy 2024-01-14..2024-01-20 --sensitivity 0.1") == []


@pytest.mark.parametrize(
    ("command", "method"),
    [
        ("forecast", "autoregression"),
        ("impute", "gap-regression"),
        ("detect", "chart-ridge"),
    ],
)
def test_tomorrows_file_needs_no_options_and_gets_the_whole_files_answer(command, method):
    frame = shops(800).drop(columns="z").round(2).reset_index().sort_values("time", kind="stable")
    frame.loc[frame.index[-40], "y"] = np.nan
    today, european = frame.time < "2024-02-02", {"date_format": "%d/%m/%Y %H:%M", "sep": ";", "index": False}
    fitted = run(f"{command} --id shop --method {method} --save model", frame[today], **european)[1]
    assert run(f"{command} --model model", frame[today], **european)[1].equals(fitted)
    whole = run(f"{command} --model model", frame, **european)[1]
    for day in (2, 3):
        found = run(
            f"{command} --model model --save model --plot",
            frame[frame.time.dt.strftime("%m-%d") == f"02-0{day}"],
            **european,
        )[1]
    pd.testing.assert_frame_equal(found, whole[whole.time >= "2024-02-03"].reset_index(drop=True))


def test_one_new_row_is_enough():
    frame = dated(np.arange(40.0), "D")
    run("forecast --horizon 1 --save model", frame[:39])
    assert run("forecast --model model --horizon 2", frame[39:])[1].y.round(3).tolist() == [40, 41]


def test_a_saved_classifier_takes_swapped_channels_and_an_empty_label_column():
    index = pd.MultiIndex.from_product([range(12), range(20)], names=["id", "time"])
    loud, kinds = 3 * wave(240, 5), np.tile(["first", "second"], 6).repeat(20)
    frame = pd.DataFrame({"0": loud * (kinds == "first"), "1": loud * (kinds != "first")}, index)
    frame += noise(480).reshape(-1, 2)
    run("classify --label kind --save model --steps 2", frame.assign(kind=kinds))
    for new in (
        frame[["1", "0"]].assign(kind=""),
        frame,
        frame.assign(kind=np.where(kinds == "first", kinds, "")),
    ):
        said, out = run("classify --model model --plot", new)
        assert out.predicted.tolist() == kinds[::20].tolist() and (out["probability first"][::2] > 0.5).all()
    assert "On 6 held-out series: accuracy 1" in said


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("forecast --interval 90", "--interval is a share"),
        ("detect --healthy 2024-01-02", "a first and a last time"),
        ("detect --sensitivity 0", "--sensitivity must be"),
        ("impute --device gpu", "--device must be"),
        ("detect --model model", "a saved Forecaster, not a Detector"),
        ("forecast --model model --covariate y", "--covariate cannot change it"),
        ("forecast --model model --method ets", "leave out --method"),
        ("forecast --model out.csv", "would overwrite"),
        ("forecast --save in.csv", "would overwrite an input"),
        ("forecast --save in.csv/model", "no file can be written"),
    ],
)
def test_refusals(command, message):
    run("forecast --save model", frame := hourly(noise(50)))
    with pytest.raises(InputError, match=message):
        run(command, frame)


def test_a_mistake_is_reported_before_anything_slow_is_imported():
    hourly(noise(3)).to_csv("in.csv")
    code = """
import sys
from timesurl.cli import app
for command in ("classify", "forecast", "impute --method=linaer", "detect"):
    try:
        app([*command.split(), "in.csv", "-o", "out.csv"])
    except ValueError:
        print("refused")
print(sorted({"torch", "sklearn", "statsmodels", "matplotlib"} & set(sys.modules)))
"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert said.count("refused") == 4 and said.endswith("[]\n")
