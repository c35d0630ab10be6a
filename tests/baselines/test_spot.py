import numpy as np
import pytest
from scipy import stats

from baselines.spot import DSPOT, SPOT, Tail
from timesurl.errors import InputError, Unsupported


def literal_threshold(excesses, n_seen, risk):
    shape, _, scale = stats.genpareto.fit(excesses, floc=0)
    return stats.genpareto.isf(risk * n_seen / len(excesses), shape, scale=scale)


@pytest.mark.parametrize("shape", [-0.3, 0.0, 0.25])
def test_the_threshold_matches_a_known_tail_and_scipys_fit(shape):
    x = stats.genpareto.rvs(shape, size=100_000, random_state=0)
    tail = Tail(x, level=0.98, risk=1e-4)
    assert tail.threshold == pytest.approx(stats.genpareto.isf(1e-4, shape), rel=0.1)
    expected = literal_threshold(x[x > tail.start] - tail.start, len(x), 1e-4)
    assert tail.threshold - tail.start == pytest.approx(expected, rel=0.01)


def test_the_stream_equals_refitting_from_scratch():
    x = np.random.default_rng(0).standard_t(6, size=4400)
    x[4100], x[4200] = 40, -40
    centred = x - np.median(x[:4000])
    normal, expected = list(centred[:4000]), []
    starts = {sign: np.quantile(sign * centred[:4000], 0.98) for sign in (1, -1)}

    def refit(sign):
        excesses = sign * np.array(normal) - starts[sign]
        return starts[sign] + literal_threshold(excesses[excesses > 0], len(normal), 1e-4)

    thresholds = {sign: refit(sign) for sign in starts}
    for value in centred[4000:]:
        sign = np.sign(value)
        expected.append(abs(value) / thresholds[sign])
        if expected[-1] <= 1:
            normal.append(value)
            if abs(value) > starts[sign]:
                thresholds[sign] = refit(sign)
    model = SPOT(risk=1e-4).fit(x[:4000])
    scores = model.score(x[4000:])
    np.testing.assert_allclose(scores, expected, rtol=0.005)
    assert np.flatnonzero(scores > model.threshold_).tolist() == [100, 200]
    np.testing.assert_array_equal(model.score(x[4000:4300]), scores[:300])


def test_normal_points_alarm_at_about_the_risk():
    x = np.random.default_rng(0).normal(size=60_000)
    assert np.mean(SPOT(risk=1e-3).fit(x[:20_000]).score(x[20_000:]) > 1) == pytest.approx(2e-3, rel=0.6)


def test_dspot_is_spot_on_the_difference_from_the_last_normal_points():
    x = np.random.default_rng(0).normal(size=4000) + 0.02 * np.arange(4000)
    x[3500] += 30
    scores = DSPOT(risk=1e-4).fit(x[:3000]).score(x[3000:])
    normal = np.concatenate([np.ones(3000, bool), scores <= 1])
    residuals = np.array([x[t] - x[:t][normal[:t]][-10:].mean() for t in range(10, 4000)])
    np.testing.assert_allclose(
        scores, SPOT(risk=1e-4).fit(residuals[:-1000]).score(residuals[-1000:]), rtol=1e-6
    )
    assert scores[500] > 1 and (scores > 1).sum() < 5
    assert (SPOT(risk=1e-4).fit(x[:3000]).score(x[3000:]) > 1).sum() > 25  # the drift alone sets SPOT off


@pytest.mark.parametrize("detector", [SPOT, DSPOT])
@pytest.mark.parametrize("train", [np.zeros(200), np.arange(200) % 2, np.r_[np.nan, np.sin(np.arange(40))]])
def test_ties_gaps_and_short_spans_give_finite_scores(detector, train):
    scores = detector().fit(train).score(np.array([train[-10:].mean(), np.nan, 50]))
    assert np.isfinite(scores).all()
    assert (scores > 1).tolist() == [False, False, True]


def test_refuses_what_cannot_be_calibrated():
    with pytest.raises(Unsupported, match="more than 10"):
        DSPOT(risk=1e-4).fit(np.zeros(10))
    with pytest.raises(InputError, match="risk"):
        SPOT(risk=0.5).fit(np.zeros(10))
