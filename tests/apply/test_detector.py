import numpy as np
import pandas as pd
import pytest

from tests.apply.made import daily_cycle, hourly, noise, persistent, shops, wave
from timesurl import Detector
from timesurl.apply.detection.windows import count_windows
from timesurl.errors import InputError

N = 960
T = np.arange(N)
CLEAN = {
    "a daily cycle": lambda seed: daily_cycle(N, seed),
    "noise": lambda seed: 0.2 * noise(N, seed),
    "a cycle of its own": lambda seed: 5 * wave(N, 23.1 + 7 * seed) + 0.2 * noise(N, seed),
    "quiet weekends": lambda seed: (
        (5 + 4 * wave(N)) * np.where(T // 24 % 7 > 4, 0.4, 1) + 0.2 * noise(N, seed)
    ),
    "a trend": lambda seed: daily_cycle(N, seed) + 0.02 * T,
    "growing swings": lambda seed: (1 + T / N) * (10 + 5 * wave(N)) * (1 + 0.01 * noise(N, seed)),
    "a wandering level": lambda seed: 5 * wave(N) + 0.2 * persistent(N, 1, seed),
    "counts that rest at night": lambda seed: np.random.default_rng(seed).poisson(wave(N).clip(0)) / 10,
    "whole degrees": lambda seed: np.round(20 + 2 * wave(N) + 0.2 * noise(N, seed)) / 4,
}


def alarms(y, **params):
    frame = hourly(y)
    return Detector(**{"method": "chart-ridge"} | params).fit(frame).predict(frame).alarm.to_numpy()


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_series_raise_at_most_one_alarm_in_two_thousand_rows(kind):
    assert sum(alarms(CLEAN[kind](seed)).sum() for seed in range(3)) <= 1


@pytest.mark.parametrize("kind", CLEAN)
def test_each_fault_is_flagged_while_it_lasts(kind):
    y = CLEAN[kind](0).astype(float)
    y[200] = -9999
    y[600] += 6
    y[700:740] += 12
    y[800:880] = y[800] + 0.01
    found = alarms(y)
    assert found[200] and found[600] and found[700:740].all() and found[840:880].all()
    assert np.delete(found, [200, 600, *range(700, 740), *range(800, 880)]).sum() <= 2


def test_a_shift_too_small_for_one_reading_is_found_and_ends():
    found = alarms(daily_cycle(N) + 0.5 * ((T >= 600) & (T < 800)))
    assert found[620:800].mean() > 0.9 and not found[:600].any() and not found[820:].any()


def test_a_drift_is_found_where_the_level_wanders():
    assert alarms(CLEAN["a wandering level"](0) + 0.3 * (T - 700).clip(0))[760:].all()


def test_a_lasting_fault_in_the_history_is_flagged_and_hides_nothing():
    found = alarms(daily_cycle(N) + 6 * ((T >= 200) & (T < 250)) + 2 * (T == 700))
    assert np.flatnonzero(found).tolist() == [*range(200, 250), 700]


def test_a_gap_raises_no_alarm_where_the_level_wanders():
    y = CLEAN["a wandering level"](1)
    y[600:700] = y[800:803] = np.nan
    assert not alarms(y).any()


def test_a_named_healthy_period_may_follow_the_fault():
    y = daily_cycle(N) + 3 * (T < 500)
    for healthy in (("2024-01-25", None), (pd.Timestamp("2024-01-25"), "2024-02")):
        assert np.flatnonzero(alarms(y, healthy=healthy)).tolist() == list(range(500))
    with pytest.raises(InputError, match="`healthy` must name times like '2024-01-01"):
        alarms(y, healthy=("01/02/2024", None))
    with pytest.raises(InputError, match="healthy period has fewer than 20"):
        alarms(y, healthy=(None, "2023"))


def test_sensitivity_moves_the_threshold():
    y = daily_cycle(N)
    y[700], y[800] = 20 + 5 * wave(N)[700] + 0.85, y[800] + 2
    found = [np.flatnonzero(alarms(y, sensitivity=one)[600:]).tolist() for one in (0.2, 1, 1.4)]
    assert found == [[], [200], [100, 200]]


@pytest.mark.parametrize("method", ["chart-plus", "timesurl-plus"])
def test_a_score_depends_on_no_later_reading(method):
    frame = hourly(CLEAN["a wandering level"](0) + 9 * (T >= 700))
    model = Detector(n_steps=2, method=method).fit(frame[:500])
    whole = model.predict(frame).score
    for end in (650, 701, 720):
        assert model.predict(frame[:end]).score.to_numpy() == pytest.approx(whole[:end].to_numpy(), abs=1e-4)


def test_seasons_follow_the_local_clock():
    times = pd.date_range("2024-02-20", periods=1300, freq="h", tz="Europe/Berlin")
    shifts = pd.Series(10.0 * ((times.hour >= 8) & (times.hour < 17)) + 0.2 * noise(1300), times)
    assert not Detector(method="chart-ridge").fit(shifts[:480]).predict(shifts[480:]).alarm.any()


def test_each_row_channel_and_id_gets_its_verdict():
    frame = shops()
    frame.iloc[200, 1] += 30
    shuffled = frame.sample(frac=1, random_state=0)
    found = Detector().fit(shuffled).predict(shuffled)
    assert found.index.equals(shuffled.index) and list(found)[2:] == ["y alarm", "z alarm", "score", "alarm"]
    assert found.index[found["z alarm"] == 1].tolist() == [frame.index[200]] and not found["y alarm"].any()


def test_windows_are_found_by_any_alarm_in_them_or_just_after():
    labels, raised = np.isin(T, [*range(10, 40), *range(60, 62), 90]), np.isin(T, [5, 30, 63, 200])
    assert count_windows(raised, labels, T, 3) == {"windows": 3, "found": 2, "early": 1, "false": 2}
