import numpy as np
import torch

from baselines.tstcc import TSTCC, Predictor, shuffle_segments


def test_shuffle_moves_whole_segments_of_all_channels_together():
    torch.manual_seed(0)
    x = (torch.arange(40.0)[:, None] + torch.tensor([0, 100])).expand(500, -1, -1)
    shuffled = shuffle_segments(x, 8)
    assert torch.equal(shuffled.sort(dim=1).values, x)
    assert torch.equal(shuffled[:, :, 1], shuffled[:, :, 0] + 100)
    pieces = 1 + (shuffled[:, :, 0].diff() != 1).sum(dim=1)
    assert pieces.unique().tolist() == list(range(1, 9))


def test_one_views_past_predicts_the_other_views_next_steps():
    torch.manual_seed(0)
    predictor = Predictor(features=8, width=8, steps_ahead=3)
    for _ in range(5):
        source, target = (torch.randn(4, 12, 8, requires_grad=True) for _ in range(2))
        grads = torch.autograd.grad(predictor(source, target)[0], (source, target))
        past, future = (grad.abs().sum(dim=(0, 2)).nonzero()[:, 0].tolist() for grad in grads)
        assert past + future == list(range(len(past) + 3))


def test_temporal_loss_equals_a_loop_over_steps_ahead():
    torch.manual_seed(0)
    predictor = Predictor(features=8, width=8, steps_ahead=6).eval()
    source, target = torch.randn(2, 5, 3, 8)  # too short for six steps: one predicts the other two
    tokens = torch.cat([predictor.token.expand(5, -1, -1), predictor.embedding(source[:, :1])], dim=1)
    predictions = predictor.ahead(predictor.layers(tokens)[:, 0]).split(8, dim=1)
    terms = [(target[:, 1 + k] @ predictions[k].T).log_softmax(dim=1).trace() for k in range(2)]
    torch.testing.assert_close(predictor(source, target)[0], -sum(terms) / 10)


def test_training_lowers_both_losses():
    X = np.random.default_rng(0).normal(size=(8, 1, 6)).repeat(16, axis=1)
    curves = TSTCC(20, learning_rate=1e-3, device="cpu").fit(X).curves_
    for name in ("temporal", "contextual"):
        assert np.mean(curves[name][-5:]) < 0.8 * curves[name][0]
