import numpy as np
import pytest
import torch
from torch.distributions import Normal

from baselines.donut import VAE, Donut


@pytest.fixture
def vae():
    torch.manual_seed(0)
    return VAE(window=10, latent=3, width=16, n_samples=1024, mcmc_rounds=10)


@pytest.fixture(scope="module")
def wave():
    x = np.sin(np.arange(1000) * np.pi / 10) + 0.05 * np.random.default_rng(0).normal(size=1000)
    model = Donut(window=20, width=32, n_samples=32, learning_rate=5e-3, batch_size=32, n_steps=400)
    return model.fit(x[:800]), x[800:]


def test_the_elbo_leaves_out_missing_points(vae):
    x = torch.randn(1, 10)
    x[0, :4] = torch.nan
    torch.manual_seed(1)
    posterior = Normal(*vae.encoder(x.nan_to_num()))
    z = posterior.rsample()
    likelihood = Normal(*vae.decoder(z)).log_prob(x.nan_to_num())[:, 4:].sum()
    expected = likelihood + 0.6 * Normal(0, 1).log_prob(z).sum() - posterior.log_prob(z).sum()
    torch.manual_seed(1)
    torch.testing.assert_close(vae.elbo(x)[0], expected)


def test_decoding_the_last_point_equals_decoding_the_window(vae):
    x = torch.randn(9, 10)
    mean, deviation = vae.encoder(x)
    densities = Normal(*vae.decoder(mean + deviation * vae.noise[:, None])).log_prob(x)
    torch.testing.assert_close(vae.reconstruction_probability(x), densities.mean(dim=0)[:, -1])


@torch.no_grad()
def test_mcmc_restores_gaps_and_nothing_else(wave):
    model, x = wave
    truth = torch.tensor(x).float().unfold(0, 20, 1)
    gappy = truth.clone()
    gappy[::2, 8:12] = torch.nan
    filled, missing = model.network_.impute(gappy), gappy.isnan()
    assert torch.equal(filled[~missing], truth[~missing])
    assert (filled - truth)[missing].square().mean() < 0.1  # leaving zeros scores 0.5


def test_alarms_at_a_value_that_is_wrong_only_for_its_phase(wave):
    model, x = wave
    x = x.copy()
    x[50], x[105] = np.nan, -x[105]
    scores = model.score(x)
    assert np.isfinite(scores).all()
    assert scores.argmax() == 105 and scores[105] > model.threshold_
    assert np.mean(scores[:105] > model.threshold_) < 0.05
    np.testing.assert_allclose(model.score(x[:105]), scores[:105], atol=1e-4)


@pytest.mark.parametrize("length", [1, 30])
def test_a_span_shorter_than_the_window_still_scores(length):
    scores = Donut(n_steps=2, n_samples=4).fit(np.ones(length)).score(np.arange(3.0))
    assert scores.shape == (3,) and np.isfinite(scores).all()
