import numpy as np
import pytest
from aeon.distances import dtw_pairwise_distance

from baselines import dtw
from baselines.dtw import DTW
from timesurl.errors import InputError
from timesurl.snapshots import resumable


@pytest.fixture(autouse=True, params=["short", "long"])
def either_precision(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(dtw, "LONG", 0)


def walks(count, lengths, channels, seed):
    generator = np.random.default_rng(seed)
    sizes = generator.integers(*lengths, count, endpoint=True)
    return [generator.normal(size=(size, channels)).cumsum(axis=0) for size in sizes]


def found(train, test):
    return DTW().fit(train, np.arange(len(train))).predict(test)


def expected(train, test):
    return dtw_pairwise_distance(*([one.T.copy() for one in part] for part in (test, train))).argmin(axis=1)


@pytest.mark.parametrize("channels", [1, 3, 40])
@pytest.mark.parametrize(("count", "lengths"), [(1, (5, 5)), (16, (1, 6)), (50, (33, 33)), (70, (2, 60))])
def test_the_neighbours_are_aeons(count, lengths, channels):
    train, test = walks(count, lengths, channels, 0), walks(40, lengths, channels, 1)
    np.testing.assert_array_equal(found(train, test), expected(train, test))


@pytest.mark.parametrize(("channels", "unit"), [(1, 1), (2, 1), (1, 0.1)])
def test_ties_fall_as_in_aeon(channels, unit):
    train, test = ([unit * one.round() for one in walks(150, (2, 6), channels, seed)] for seed in (0, 1))
    np.testing.assert_array_equal(found(2 * train, test), expected(2 * train, test))


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e4, 1), (0, 1e-30), (0, 1e30)])
@pytest.mark.parametrize("noise", [1e-5, 1e-7, 1e-9])
def test_series_that_float32_cannot_tell_apart(offset, unit, noise):
    (shape,), others = walks(1, (50, 50), 2, 0), walks(10, (50, 50), 2, 1)
    twins = [shape + noise * one for one in walks(60, (50, 50), 2, 2)]
    train, test = ([offset + unit * one for one in part] for part in (twins[:40], twins[40:] + others))
    np.testing.assert_array_equal(found(train, test), expected(train, test))


def test_constant_training_series_and_queries_beyond_float32():
    train, test = walks(20, (3, 9), 1, 0), walks(5, (3, 9), 1, 1)
    for known, queries in [([0 * one for one in train], test), (train, [1e45 * one for one in test])]:
        np.testing.assert_array_equal(found(known, queries), expected(known, queries))


def test_long_series_that_are_close_need_no_second_look(monkeypatch):
    noise, calls = np.random.default_rng(0).normal(size=(17, 2100, 1)), []
    noise[:16] = noise[0] * (1 + 1e-4 * np.arange(16)[:, None, None])
    monkeypatch.setattr(dtw, "distance", lambda *pair: calls.append(1) or 0.0)
    assert found(noise[:16], noise[16:]).tolist() in ([0], [15]) and not calls


def test_padding_is_dropped_and_gaps_are_interpolated():
    nan = np.nan
    train = np.array([[0, 0, 4, 4, 4], [nan, 0, nan, 4, nan], [0, 2, 4, nan, nan], [nan] * 5])
    assert found(train, np.array([[nan, 0, 2, 4], [0, 4, nan, nan], [0, nan, nan, 0]])).tolist() == [1, 0, 3]


def test_other_channels_are_refused():
    with pytest.raises(InputError, match="2 channels, and these 3"):
        found(np.zeros((4, 5, 2)), np.zeros((4, 5, 3)))


def test_a_prediction_that_is_cut_off_continues(tmp_path, monkeypatch):
    train, test = walks(32, (10, 10), 1, 0), walks(20, (10, 10), 1, 1)
    monkeypatch.setattr(dtw, "PART_WORK", 3 * 32 * 10 * 10 * 4)
    sizes, screen = [], dtw.screen

    def cut_off_once(steps, edges, *rest):
        sizes.append(len(edges) - 1)
        if len(sizes) == 3:
            raise KeyboardInterrupt
        return screen(steps, edges, *rest)

    monkeypatch.setattr(dtw, "screen", cut_off_once)
    with pytest.raises(KeyboardInterrupt), resumable(tmp_path / "cell", every_seconds=0):
        found(train, test)
    with resumable(tmp_path / "cell", every_seconds=0):
        np.testing.assert_array_equal(found(train, test), expected(train, test))
    assert sizes[3:] == [3, 3, 3, 3, 2] and not list(tmp_path.iterdir())
