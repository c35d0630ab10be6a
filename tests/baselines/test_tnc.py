import numpy as np
import pytest
import torch
import torch.nn.functional as F
from statsmodels.tsa.stattools import adfuller

from baselines import tnc
from baselines.tnc import TNC, Discriminator, adf_p_values, draw_centres, neighbourhood, unlabelled_loss

pytestmark = pytest.mark.filterwarnings("ignore:adfuller currently returns")


def autoregressions(length, coefficients):
    x = np.random.default_rng(length).normal(size=(len(coefficients), length))
    for step in range(1, length):
        x[:, step] += coefficients * x[:, step - 1]
    return x


@pytest.mark.parametrize("length", [4, 8, 18, 51, 200])
def test_adf_equals_statsmodels(length):
    x = autoregressions(length, np.linspace(-0.9, 1.03, 12))
    np.testing.assert_allclose(adf_p_values(x), [adfuller(row)[1] for row in x], rtol=1e-6, atol=1e-12)


def test_degenerate_series_are_not_stationary():
    assert adf_p_values(np.stack([np.zeros(20), np.full(20, 0.3), np.arange(20.0)])).tolist() == [1, 1, 1]


def test_neighbourhood_ends_at_the_first_radius_that_is_not_stationary():
    x = autoregressions(120, np.linspace(-0.3, 0.9, 16)).reshape(8, 2, 120)
    x[1, :, :30] = x[1, :, :30].cumsum(axis=1) + 30

    def literal(series):
        for radius in (1, 2, 3):
            if np.mean([adfuller(row[60 - 20 * radius : 60 + 20 * radius])[1] for row in series]) >= 0.01:
                return radius
        return 3

    expected = [literal(series) for series in x]
    assert neighbourhood(x[:, :, 20:100].transpose(0, 2, 1), 0.01).tolist() == expected
    assert set(expected) == {1, 2, 3}


def test_neighbours_are_gaussian_and_distant_windows_distant():
    torch.manual_seed(0)
    anchors, widths, lengths = torch.tensor([[300, 700, 20], [10, 30, 10], [1000, 1000, 45]])[:, :, None]
    near, far = draw_centres(anchors, widths, lengths, window=10, n_samples=5000)[:, 1:].chunk(2, dim=1)
    np.testing.assert_allclose(near[:2].float().mean(dim=1), [300, 700], atol=1)
    np.testing.assert_allclose(near[:2].float().std(dim=1), [10, 30], rtol=0.05)
    assert [(int(row.min()), int(row.max())) for row in far] == [(350, 995), (5, 550), (40, 40)]
    assert (near[2].min(), near[2].max()) == (5, 40)


def test_discriminator_and_loss_equal_the_papers():
    torch.manual_seed(0)
    discriminator = Discriminator(4).eval()
    anchor, others = torch.randn(3, 1, 4), torch.randn(3, 6, 4)
    pairs = torch.cat([anchor.expand_as(others), others], dim=2)
    hidden = F.linear(pairs, torch.cat([*discriminator.halves], dim=1), discriminator.bias).relu()
    near, far = discriminator.output(hidden).sigmoid().chunk(2, dim=1)
    expected = -(near.log() + 0.05 * far.log() + 0.95 * (1 - far).log()).mean() / 2
    torch.testing.assert_close(
        unlabelled_loss(*discriminator(anchor, others).chunk(2, dim=1), 0.05), expected
    )


def test_an_epoch_has_n_anchors_for_each_series_and_tests_each_place_once(monkeypatch):
    tested = []

    def recording(surroundings, significance):
        tested.append({window.tobytes() for window in surroundings})
        return neighbourhood(surroundings, significance)

    monkeypatch.setattr(tnc, "neighbourhood", recording)
    model = TNC(n_epochs=2, n_anchors=7, device="cpu").fit(np.random.default_rng(0).normal(size=(5, 10)))
    assert len(model.curves_["loss"]) == 14
    assert sum(map(len, tested)) == len(set().union(*tested)) == 5 * 2


def test_training_tells_neighbours_from_distant_windows():
    model = TNC(30, learning_rate=1e-3, window=2, device="cpu").fit(np.linspace(0, 1, 200)[None])
    assert np.mean(model.curves_["loss"][-8:]) < 0.8 * np.log(2)
