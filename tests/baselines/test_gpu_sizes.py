"""What a GPU would be asked to do at the largest sizes, traced on tensors without data."""

import torch

from baselines import pooled_encoder
from baselines.convolution import whole_spans
from baselines.infots import InfoTS, draw_pieces
from baselines.pooled_encoder import encode_spans
from tests.baselines.pretend_cuda import pretend_cuda
from tests.baselines.recording import Recording
from timesurl.model import losses
from timesurl.model.encoder import DilatedEncoder


def test_infots_fits_a_small_gpu_at_its_largest_batch():
    defaults = InfoTS()
    count, length = defaults.batch_size, defaults.max_length
    encoder, x = DilatedEncoder(1, defaults.width).to("meta"), torch.empty(count, length, 1, device="meta")
    pieces = draw_pieces(count, length, defaults.n_segments)[0].flatten(0, 1)
    with Recording() as recording:  # a step's two passes, in float32
        passes = [
            encode_spans(encoder, x, None, one) for one in (pieces, whole_spans(torch.arange(count), length))
        ]
        torch.cat(passes).sum().backward()
    assert 1e9 < recording.peak_bytes < 4e9


def test_tiles_that_are_computed_again_give_the_same_gradient(monkeypatch):
    torch.manual_seed(0)
    encoder = DilatedEncoder(2, width=6, depth=2, out=10).double().eval()
    encoder.dtype = torch.float64
    x, spans = torch.randn(5, 9, 2).double().requires_grad_(), whole_spans(torch.arange(5), 9)
    expected = torch.autograd.grad(encoder(x).amax(dim=1).square().sum(), [x, *encoder.parameters()])
    monkeypatch.setattr(pooled_encoder, "GPU_TILE_STEPS", 18)
    # The device is not pretended during the backward pass, and both passes must take the same path.
    monkeypatch.setattr("baselines.convolution.max_over_time", lambda z: z.amax(dim=1))
    with pretend_cuda():
        encoder.to("cuda")
        x = x.to("cuda")
        loss = encode_spans(encoder, x, None, spans).square().sum()
        found = torch.autograd.grad(loss, [x, *encoder.parameters()])
    torch.testing.assert_close(found, expected)


def test_the_loss_needs_few_calls_and_little_memory_at_its_longest():
    z = torch.empty(3000, 2, 8, 320, device="meta")
    universums = losses.draw_universums(3000, 8, z.device, instance=True, temporal=True)
    with Recording() as recording:
        losses.hierarchical_loss(z, universums)
    assert sum("bmm" in name for name in recording.operations) <= 50
    assert recording.peak_bytes < 3e9
