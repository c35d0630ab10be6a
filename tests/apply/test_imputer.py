import numpy as np
import pandas as pd
import pytest

from tests.apply.made import daily_cycle, hourly, noise, persistent, shops, wave
from timesurl import Imputer


def filled(frame, **params):
    return Imputer(n_steps=2, **params).fit(frame).predict(frame)


@pytest.mark.parametrize("length", [1, 7, 60, 400])
def test_a_gap_of_any_length_joins_both_its_ends(length):
    y = 5 * wave(1000) + 0.3 * persistent(1000, 1)
    y[300 + length :] += length / 20
    holed = hourly(y)
    holed.iloc[300 : 300 + length] = np.nan
    found = filled(holed).y.to_numpy()
    assert np.abs(np.diff(found[299 : 301 + length])).max() < 2
    assert (
        length < 48
        or np.corrcoef(np.diff(found[300 : 300 + length]), np.diff(wave(1000)[300 : 300 + length]))[0, 1]
        > 0.9
    )


def test_other_channels_help_where_they_are_known_and_do_no_harm_where_they_are_not():
    driver = persistent(480, 0.9)
    whole = hourly(3 * driver + 0.1 * noise(480, 1)).assign(driver=driver)
    holed = whole.copy()
    holed.iloc[100:130, 0] = holed.iloc[300:303] = np.nan
    errors, lines = (filled(holed) - whole).abs().y, (holed.interpolate() - whole).abs().y
    assert errors[100:130].mean() < 0.3 < 2 < lines[100:130].mean()
    assert errors[300:303].mean() < 1.3 * lines[300:303].mean()


def test_known_values_stay_and_absent_rows_are_added_for_each_id():
    whole = shops()
    holed = whole.drop(index=whole.index[[30, 31, 150]])
    holed.iloc[[0, 50, 200], 0] = np.nan
    found = filled(holed)
    assert found.index.equals(whole.index) and not found.isna().any(axis=None)
    pd.testing.assert_frame_equal(found.loc[holed.index].where(holed.notna()), holed, check_exact=True)
    assert (found.y / whole.y - 1).abs().max() < 0.05


def test_estimates_keep_to_what_a_channel_can_be():
    counts = np.random.default_rng(0).poisson((30 * wave(400)).clip(0)).astype(float)
    whole = hourly(counts).assign(on=1.0 * (wave(400) > 0.1), meter=counts.cumsum(), fixed=1.5)
    found = filled(whole.mask(noise(1600).reshape(400, 4) > 0.7))
    assert found.y.min() >= 0 and set(found.on) == {0, 1} and set(found.fixed) == {1.5}
    assert found.meter.is_monotonic_increasing


def test_an_error_code_beside_a_gap_is_kept_but_not_joined():
    y = daily_cycle(300)
    holed = hourly(np.where(np.arange(300) // 5 == 20, np.nan, y))
    holed.iloc[99] = -9999
    found = filled(holed).y
    assert found.iloc[99] == -9999 and np.abs(found - y)[100:105].max() < 1


@pytest.mark.parametrize("method", ["interpolation", "baselines.controls.Interpolation"])
def test_forced_interpolation_is_pandas(method):
    holed = hourly(np.where(noise(200) > 1, np.nan, daily_cycle(200)))
    pd.testing.assert_frame_equal(
        filled(holed, method=method), holed.interpolate(limit_direction="both"), check_freq=False
    )
