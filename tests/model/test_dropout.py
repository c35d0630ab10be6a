import pytest
import torch

from timesurl.model.dropout import dropout


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_drops_its_rate_and_keeps_the_mean(dtype):
    torch.manual_seed(0)
    ones = torch.ones(333, 301, dtype=dtype)
    dropped = dropout(ones, 0.2, training=True)
    assert dropped.unique().tolist() == [0, 1.25]
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.005)
    assert not torch.equal(dropped, dropout(ones, 0.2, training=True))
    assert torch.equal(dropout(ones, 0.2, training=False), ones)
