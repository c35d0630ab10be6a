"""The methods that fill gaps, by themselves and in the protocol."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from baselines.controls import Interpolation
from tests.apply.made import daily_cycle, noise, persistent, wave
from tests.tasks.synthetic import LONG, pretrained
from timesurl import Imputer, TimesURLPlus
from timesurl.data.sets import LongSeries
from timesurl.methods.fitted import Pretrained
from timesurl.methods.imputation import auto
from timesurl.methods.imputation.auto import AutoImputer
from timesurl.methods.imputation.classical import GapRegression, GapRegressionPlus, SeasonalImputer
from timesurl.methods.imputation.encoder import EncoderImputer
from timesurl.methods.imputation.features import own_features
from timesurl.methods.imputation.gaps import Gaps, bridged_windows, random_gaps
from timesurl.methods.imputation.holdout import held_out_from
from timesurl.methods.imputation.limits import ValueLimits
from timesurl.methods.spec import MethodSpec
from timesurl.model.arrays import interpolate
from timesurl.tasks import imputation
from timesurl.tasks.clock import Clock
from timesurl.tasks.views import imputation_view

HOURLY = Clock(0, [24.0, 168.0])


@pytest.fixture(autouse=True)
def few_windows(monkeypatch):
    monkeypatch.setattr(imputation, "TRAINING_WINDOWS", 4)


@pytest.fixture
def network_is_used(monkeypatch):
    """Two steps of pretraining would not earn it a weight."""
    monkeypatch.setattr(auto, "_weight", lambda of_rules, of_network: 0.5)


def holed(X, share=0.3):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


def related(n_rows):
    driver = persistent(n_rows, 0.9)
    return np.column_stack([daily_cycle(n_rows) + driver, 3 * driver + 0.1 * noise(n_rows, 1)])


def test_bridged_windows_are_interpolated_each_by_itself():
    y = holed(noise(300).reshape(30, 10), 0.7)
    y[4] = np.nan
    np.testing.assert_allclose(bridged_windows(y), interpolate(y[..., None])[..., 0])


def test_features_are_those_of_a_literal_version():
    z, persistence = holed(noise(120).reshape(2, 60)), 0.6
    gaps, expected = Gaps.of(z), []
    for y, filled in zip(z, interpolate(z[..., None])[..., 0], strict=True):
        known = np.flatnonzero(~np.isnan(y))
        for step in sorted(set(range(known[0], known[-1])) - set(known)):
            before, after = known[known < step].max(), known[known > step].min()
            share, row = (step - before) / (after - before), []
            for reach in (2, 4, 8, 24, 96):
                left = filled[: before + 1][-reach:].mean() - y[before]
                right = filled[after:][:reach].mean() - y[after]
                near = left * (1 - share) * (1 - persistence ** (step - before))
                near += right * share * (1 - persistence ** (after - step))
                row += [near, (left + right) * share * (1 - share)]
            for lag in (7, 14, 21):
                bends = [
                    filled[step + shift]
                    - (1 - share) * filled[before + shift]
                    - share * filled[after + shift]
                    for shift in (-lag, lag)
                    if before + shift >= 0 and after + shift < len(y)
                ]
                row.append(sum(bends) / 2)
            expected.append(row)
    np.testing.assert_allclose(own_features(z, gaps, [7], persistence), expected, atol=1e-12)


@pytest.mark.parametrize(
    "method", [GapRegression(), GapRegressionPlus(n_steps=2), AutoImputer(fewest_rows=100, n_steps=2)]
)
def test_many_windows_at_once_get_what_each_gets_alone(method, network_is_used):
    """Overlapping windows hold each other's answers."""
    values, starts = related(600), np.arange(400, 500, 9)
    method.fit(values[None, :400], HOURLY)
    X, clocks = holed(values[starts[:, None] + np.arange(96)], 0.5), [HOURLY[start:] for start in starts]
    X[3, :, 0] = np.nan
    alone = [method.impute(window[None], [clock])[0] for window, clock in zip(X, clocks, strict=True)]
    together = method.impute(X, clocks)
    np.testing.assert_allclose(together, alone, atol=1e-4)
    assert np.isfinite(together).all() and (together == X)[~np.isnan(X)].all()


def test_the_edges_of_a_short_window_follow_its_season_trend_and_level():
    y = 5 * wave(900) + np.arange(900) / 10 + 0.05 * noise(900)
    method = SeasonalImputer().fit(y[None, :500, None], HOURLY)
    window = y[None, 707:803, None].copy()
    window[:, :6] = window[:, -9:] = np.nan
    assert np.abs(method.impute(window, [HOURLY[707:]]).ravel() - y[707:803]).max() < 0.4


@pytest.mark.parametrize("sign", [1, -1])
def test_a_meter_never_turns_whatever_is_estimated(sign):
    readings = sign * np.abs(noise(400)).cumsum()
    y = holed(readings.reshape(8, 50), 0.7)
    filled = ValueLimits.fit(readings).apply(readings.reshape(8, 50) + 5 * noise(400, 1).reshape(8, 50), y)
    assert (sign * np.diff(filled) >= 0).all() and (filled == y)[~np.isnan(y)].all()


def test_the_networks_estimates_keep_to_what_a_channel_can_be(network_is_used):
    counts = np.random.default_rng(0).poisson((30 * wave(400)).clip(0))
    values = np.column_stack([counts, wave(400) > 0.1, counts.cumsum()]).astype(float)
    method = AutoImputer(fewest_rows=100, n_steps=5).fit(values[None], HOURLY)
    count, on, meter = method.impute(holed(values[None]), [HOURLY])[0].T
    assert method.network_ is not None
    assert count.min() >= 0 and set(on) == {0, 1} and (np.diff(meter) >= 0).all()


def test_auto_gives_what_the_registered_method_that_it_names_gives():
    values = np.column_stack([related(800)[:, 1], related(800)[:, 0], noise(800, 5).cumsum()])
    X = values[None].copy()
    X[0, 300:303, [0, 2]] = np.nan
    method = AutoImputer().fit(X, HOURLY)
    for channel, name in [(0, "gap-regression"), (2, "interpolation")]:
        named = MethodSpec(name).create("imputation")
        named.fit(X, HOURLY) if name != "interpolation" else named.fit(X)
        assert method.channel_scores_[channel].chosen == name
        np.testing.assert_allclose(method.impute(X)[..., channel], named.impute(X)[..., channel])


def test_the_networks_weight_is_the_best_one_or_none():
    first, second = noise(2000), noise(2000, 1)
    assert auto._weight(first, second) == pytest.approx(0.5, abs=0.05)
    assert auto._weight(2 * first, second) == pytest.approx(0.8, abs=0.05)
    assert auto._weight(first, first + second) == auto._weight(first, first) == 0
    assert auto._weight(first[:0], second[:0]) == 0


def test_auto_uses_a_network_that_learns_what_the_regression_cannot():
    """The second channel repeats the first two steps later, and the regression reads only the same step."""
    first = noise(1500)
    values = np.column_stack([first.cumsum(), np.roll(first.cumsum(), 2)])
    method = AutoImputer(fewest_rows=1000, n_steps=100).fit(values[None, :1200])
    X = values[None, 1200:].copy()
    X[0, 5:-5:7, 0] = np.nan
    errors = [np.mean((one - values[1200:]) ** 2) for one in (method.impute(X), interpolate(X))]
    assert method.channel_scores_[0].errors["timesurl-plus"] > 0 and errors[0] < 0.6 * errors[1]


@pytest.mark.parametrize("shape", [(2999, 1), (3000, 33)])
def test_a_short_or_wide_series_gets_no_network(shape):
    assert AutoImputer().fit_shared([np.zeros(shape)], [HOURLY]) == [[]]


def test_the_network_learns_nothing_from_the_rows_that_it_is_judged_on():
    values = related(400)
    changed = values.copy()
    changed[300:] = changed[300:][::-1]  # the same mean and deviation
    assert held_out_from(values) == 300
    method, X = AutoImputer(fewest_rows=100, n_steps=2), holed(values[None, :96])
    first, second = (method.fit_shared([one], [HOURLY])[0][0].impute(X, None) for one in (values, changed))
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_auto_does_not_lose_to_interpolation_on_walks_counts_and_resets():
    generator = np.random.default_rng(0)
    total = generator.gamma(2, 1, 3000).cumsum()
    resets = total - np.maximum.accumulate(np.where(generator.random(3000) < 0.01, total, 0))
    walks = noise(3000, 1).cumsum(), generator.standard_t(3, 3000).cumsum()
    values = np.column_stack([*walks, generator.poisson(0.3, 3000), total, resets])
    method, truth = AutoImputer().fit(values[None, :1000], HOURLY), values[1000:]
    masks = np.stack([random_gaps(2000, *lengths, generator) for lengths in [(1, 3), (5, 48)]])
    X = np.where(masks[..., None], np.nan, truth)
    answers = method.impute(X, [HOURLY[1000:]] * 2), interpolate(X)
    errors, of_lines = (((one - truth) ** 2).sum(axis=1) for one in answers)
    assert (errors < 1.02 * of_lines).all()


class Restoring(TimesURLPlus):
    def __init__(self, objective="hidden-cells", **params):
        super().__init__(objective=objective, **params)


def test_an_encoder_fills_a_window_as_in_a_suite_and_draws_a_line_across_a_gap_that_fits_in_none():
    encoder, view = pretrained("imputation", LONG, Restoring), imputation_view(LONG)
    imputer = EncoderImputer(Pretrained.of(MethodSpec("timesurl-plus"), encoder), {}, None)
    X = holed(imputation.disjoint_windows(view.values))
    in_a_suite = imputation.fit_filler(encoder, view, lambda windows, _: holed(windows), 0)(X, None)
    np.testing.assert_allclose(imputer.impute(X), np.where(np.isnan(X), in_a_suite, X), atol=1e-6)
    X = view.values[None].copy()
    X[0, 100:200] = X[0, 300:350] = np.nan
    departs = (imputer.impute(X) != interpolate(X)).all(axis=2)[0]
    assert np.flatnonzero(departs).tolist() == list(range(300, 350))


def long_series(n_rows, train_end, valid_end):
    times = pd.date_range("2020", periods=n_rows, freq="h")
    return LongSeries("long", related(n_rows), ("a", "b"), "b", times, train_end, valid_end)


@pytest.mark.parametrize(
    ("name", "train_end"), [("auto", 3000), ("auto", 400), ("gap-regression", 400), ("interpolation", 400)]
)
def test_a_suite_and_an_imputer_run_the_same_algorithm(name, train_end, network_is_used):
    data = long_series(train_end + 200, train_end, train_end + 100)
    in_a_suite = imputation.evaluate(MethodSpec(name, n_steps=2).create("imputation"), data, 0)
    frame, view = pd.DataFrame(data.values, data.times, ["a", "b"]), imputation_view(data)
    model = Imputer(method=name, n_steps=2).fit(frame[:train_end])
    # The suite shows a method one window, so the model must not add the rows that it remembers.
    model.histories_[""].stop += 10**6
    model.histories_[""].last += pd.Timedelta(hours=10**6)

    def fill(holed, starts):
        window = frame[starts[0] :][:96].mask(np.isnan(holed[0]))
        return (model.predict(window).to_numpy()[None] - view.mean) / view.scale

    on_a_file, _ = imputation.score(fill, view, lambda X, generator: imputation.hide(X, generator, 0.25))
    assert on_a_file == pytest.approx(in_a_suite.metrics["0.25"], rel=1e-5)
    assert ("timesurl-plus" in model.scores_) == (train_end == 3000)


def test_the_protocol_offers_clocks_and_own_units_and_nothing_of_the_hidden_or_later_values():
    seen = {"fit": [], "impute": []}

    class Watched(Interpolation):
        wants_own_units = True

        def fit(self, X, clock):
            seen["fit"].append((X, clock))

        def impute(self, X, clocks):
            seen["impute"].append((X, clocks))
            return super().impute(X)

    data = long_series(700, 400, 500)
    found, plain = (imputation.evaluate(one, data, 0).metrics for one in (Watched(), Interpolation()))
    assert found["0.5"] == pytest.approx(plain["0.5"], rel=1e-5)
    [(train, clock)] = seen["fit"]
    assert (train[0] == data.values[:400]).all() and clock.times.equals(data.times[:400])
    X, clocks = seen["impute"][-1]
    assert [one.start for one in clocks] == [500, 596] and clocks[1].times.equals(data.times[596:692])
    np.testing.assert_array_equal(X, holed(data.values[500:692].reshape(2, 96, 2), 0.5))


def test_auto_learns_the_same_whatever_follows_the_training_span(network_is_used):
    data = long_series(700, 400, 500)
    other = replace(data, values=np.where(np.arange(700)[:, None] < 400, data.values, 99))
    X, method = holed(imputation_view(data).values[None, :96]), AutoImputer(fewest_rows=100, n_steps=2)
    fills = [imputation.fit_direct(method, one, imputation_view(one)) for one in (data, other)]
    np.testing.assert_array_equal(*(fill(X, np.array([0])) for fill in fills))
