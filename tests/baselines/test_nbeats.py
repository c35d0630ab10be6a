import numpy as np
import torch

from baselines.nbeats import NBeats


def test_blocks_subtract_their_backcasts_and_add_their_forecasts():
    model = NBeats(lookback=12, width=8, n_steps=0)
    model.fit(np.zeros((30, 3)), np.zeros((0, 3)), horizon=4, n_targets=2)
    past = torch.randn(5, 12, 3, generator=torch.Generator().manual_seed(0))
    forecast = model.forecast(past.numpy(), np.zeros((5, 4, 1)))
    first, second = model.network_.stacks
    for target in range(2):
        backcasts, forecasts = [], []
        for block in (first, first, second, second):
            backcast, share = block(past[:, :, target] - sum(backcasts))
            backcasts.append(backcast)
            forecasts.append(share)
        np.testing.assert_allclose(forecast[:, :, target], sum(forecasts).detach(), atol=1e-6)
