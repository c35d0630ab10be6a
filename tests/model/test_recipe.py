"""The fast encoder, losses and objective equal the literal recipe, in value and gradient."""

import numpy as np
import pytest
import torch

from baselines.ts2vec import TS2Vec
from tests.model import literal
from timesurl import TimesURL
from timesurl.bench.suite.reading import Methods
from timesurl.model import augment, contrastive, losses, objective
from timesurl.model.causal import causal_vectors
from timesurl.model.encoder import Crop, DilatedEncoder
from timesurl.model.windows import Windows
from timesurl.tasks.table import TASKS

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def with_gaps(*shape, dtype=torch.float64):
    x = torch.randn(shape, dtype=dtype)
    x[torch.rand(shape) < 0.1] = torch.nan
    x[torch.rand(shape[:-1]) < 0.1] = torch.nan
    return x


def small_encoder(channels, depth=10):
    encoder = DilatedEncoder(channels, width=6, depth=depth, out=8).double().eval()
    encoder.dtype = torch.float64
    return encoder


def assert_same(fast, plain, inputs):
    torch.testing.assert_close(fast, plain.to(fast.dtype), rtol=1e-6, atol=1e-8)
    direction = torch.randn_like(plain)
    grads = [
        torch.autograd.grad((value * direction).sum(), inputs, materialize_grads=True)
        for value in (fast, plain)
    ]
    torch.testing.assert_close(*grads, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("left", "right", "overlap", "depth"),
    [
        (2, 2, 2, 10),
        (9, 5, 3, 10),
        (32, 33, 30, 10),
        (150, 64, 2, 10),
        (8, 7, 5, 3),
        (30, 5, 4, 3),
        (1100, 1500, 900, 10),
    ],
)
def test_encoder(left, right, overlap, depth):
    encoder = small_encoder(2, depth)
    views = [(with_gaps(3, left, 2), left - overlap), (with_gaps(3, right, 2), 0)]
    crops = [Crop(x, torch.rand(x.shape[:2]) > 0.5, start) for x, start in views]
    plain = torch.cat([literal.encode(encoder, x, keep)[:, start:][:, :overlap] for x, keep, start in crops])
    assert_same(encoder.encode_crops(crops, overlap).transpose(0, 1), plain, list(encoder.parameters()))


@pytest.mark.parametrize("length", [1, 24, 1200, 4500])
def test_inference(length):
    encoder, x = DilatedEncoder(3).eval(), with_gaps(2, length, 3, dtype=torch.float32)
    with torch.no_grad():
        torch.testing.assert_close(encoder(x), literal.encode(encoder, x), atol=1e-4, rtol=0)


def test_dropout_keeps_nine_tenths_and_the_mean():
    dropped = DilatedEncoder(1).train()._drop(torch.ones(100_001))
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize(
    ("instance", "temporal"), [(False, False), (True, False), (False, True), (True, True)]
)
@pytest.mark.parametrize(("n_series", "n_steps"), [(1, 5), (2, 2), (3, 11)])
def test_contrastive_loss(n_series, n_steps, instance, temporal, tiled, monkeypatch):
    if tiled:
        monkeypatch.setattr(losses, "TILE_ANCHORS", 4)
        monkeypatch.setattr(losses, "TILE_LOGITS", 50)
    z = (
        torch.randn(n_steps, 2, n_series, 5, dtype=torch.float64).round(decimals=1).requires_grad_()
    )  # with ties
    universums = losses.draw_universums(n_steps, n_series, CPU, instance=instance, temporal=temporal)
    plain = literal.contrast(*z.permute(1, 2, 0, 3), universums)
    assert_same(losses.hierarchical_loss(z, universums)[0], plain, [z])


def test_proxy_accuracy_counts_positives_that_rank_first():
    z = torch.eye(4)[:, None, None].repeat(1, 2, 1, 1)
    assert losses.hierarchical_loss(z, losses.Universums())[1] == 1
    z[[0, 1], 1] = z[[1, 0], 1]
    assert losses.hierarchical_loss(z, losses.Universums())[1] == 0.5


def test_universum_draws():
    draws = [losses.draw_universums(6, 4, CPU, instance=True, temporal=True) for _ in range(200)]
    shares = torch.cat([draw.instance.share for draw in draws])
    assert 0 < shares.min() < 0.02 and 0.48 < shares.max() <= 0.5
    assert {int(draw.instance.partner[0]) for draw in draws} == {1, 2, 3}
    assert {int(draw.temporal[0].partner[5]) for draw in draws} == {0, 1, 2, 3, 4}
    assert all(draw.instance.share[0] != draw.temporal[0].share for draw in draws)


@pytest.mark.parametrize(("n_sizes", "expected"), [(None, set(range(2, 14))), (4, {4, 7, 10, 13})])
def test_crops_share_their_overlap(n_sizes, expected):
    x = torch.arange(4 * 13.0).view(4, 13, 1)
    overlaps, shifted = set(), False
    for _ in range(300):
        left, right, overlap = augment.overlapping_crops(x, n_sizes)
        assert torch.equal(left[:, -overlap:], right[:, :overlap])
        assert (torch.cat([left, right], 1) // 13 == torch.arange(4)[:, None, None]).all()
        overlaps.add(overlap)
        shifted |= len((left[:, 0] % 13).unique()) > 1
    assert overlaps == expected and shifted


def test_frequency_mix():
    x = torch.randn(2, 38, 3, dtype=torch.float64) - 1
    before, after = (torch.fft.rfft(values, dim=1) for values in (x, augment.frequency_mix(x, 0.25)))
    changed = (before - after).abs() > 1e-9
    assert (changed.sum(dim=1) == 5).all()
    assert not changed.gather(1, before.abs().topk(3, dim=1).indices).any()
    torch.testing.assert_close(after[changed], before.flip(0)[changed])
    assert torch.equal(augment.frequency_mix(x[:1], 0.5), x[:1])
    x[0, 4:9] = torch.nan
    assert torch.equal(augment.frequency_mix(x, 0.5).isnan(), x.isnan())


def test_windows_stay_in_each_series_observed_span():
    x = torch.full((2, 50, 1), torch.nan)
    x[0, :, 0], x[1, 15:35, 0] = torch.arange(50.0), torch.arange(100.0, 120)
    windows = Windows(x, 10, 4)
    drawn = torch.cat([windows(step) for step in range(200)])[..., 0]
    assert (drawn.diff() == 1).all()
    assert set(drawn[:, 0].tolist()) == {*range(41), *range(100, 111)}


def spied_step(model, batch, monkeypatch):
    """One step of a method's objective, with what it drew and encoded."""
    seen = {}

    def spy(owner, name):
        original = getattr(owner, name)

        def wrapper(*args, **kwargs):
            seen[name] = (args, original(*args, **kwargs))
            seen.setdefault(f"every {name}", []).append(seen[name][1])
            return seen[name][1]

        monkeypatch.setattr(owner, name, wrapper)

    step = objective.Objective(small_encoder(batch.shape[2]), model._recipe(), model).double().eval()
    spy(objective, "overlapping_crops")
    spy(contrastive, "frequency_mix")
    spy(contrastive, "draw_universums")
    spy(step.encoder, "encode_crops")
    spy(step, "_hidden_cells")
    monkeypatch.setattr(augment.torch, "randint", lambda high, size, **_: torch.full(size, high // 4))
    return step, step(batch), seen


@pytest.mark.parametrize("shared_pass", [False, True])
@pytest.mark.parametrize("name", [*TASKS["ablation"].methods, "ts2vec"])
def test_each_ablation_removes_exactly_its_part(name, shared_pass, monkeypatch):
    model = TS2Vec() if name == "ts2vec" else TimesURL(shared_pass=shared_pass, **Methods({}).params(name))
    step, result, seen = spied_step(model, with_gaps(3, 24, 2), monkeypatch)
    left, right, overlap = seen["overlapping_crops"][1]
    mixed, universums = seen["frequency_mix"][1], seen["draw_universums"][1]
    crops = seen["encode_crops"][0][0]
    present = {
        "mixing": not torch.allclose(mixed, right, equal_nan=True),
        "instance-universum": universums.instance is not None,
        "temporal-universum": universums.temporal is not None,
        "reconstruction": "reconstruction" in result,
    }
    removed = set(present) if name == "ts2vec" else {p for p in present if p.endswith(name.split("-no-")[-1])}
    assert {part for part in present if not present[part]} == removed

    def overlaps(tensors):
        return [tensors[0][:, -overlap:], tensors[1][:, :overlap]]

    def vectors(pair):
        return overlaps([literal.encode(step.encoder, crop.values, crop.keep) for crop in pair])

    assert all(0.3 < crop.keep.float().mean() < 0.7 for crop in crops[:2])
    torch.testing.assert_close([crop.values for crop in crops[:2]], [left, mixed], equal_nan=True)
    plain = literal.contrast(*vectors(crops[:2]), universums)
    if present["reconstruction"]:
        hidden = seen["every _hidden_cells"]
        for (values, keep, _), cells in zip(crops[-2:], hidden, strict=True):
            assert 0.05 < cells.float().mean() < 0.25
            assert not (keep[..., None] if shared_pass else ~values.isnan()).expand_as(cells)[cells].any()
        parts = vectors(crops[-2:]), overlaps([left, mixed]), overlaps(hidden)
        plain = plain + model.reconstruction_weight * literal.reconstruction(step, *map(torch.cat, parts))
    assert_same(result["loss"], plain, list(step.parameters()))


def test_ablations_change_no_other_setting():
    methods = Methods({})
    for name in TASKS["ablation"].methods[1:]:
        changed = methods.params(name)
        assert methods.params(name, task="anomaly") == methods.params("timesurl", task="anomaly") | changed
        assert len(changed) == (2 if name == "timesurl-no-universum" else 1)


@pytest.mark.parametrize("case", range(24))
def test_causal_encoding_equals_window_by_window(case, monkeypatch):
    generator = np.random.default_rng(case)
    context = [0, 1, 2, 200, 255, 256, 1100][case] if case < 7 else int(generator.integers(3, 300))
    length, mask_last = int(generator.integers(1, 20 if context > 300 else 2 * context + 9)), bool(case % 2)
    lags = min(int(generator.integers(1, 4)), context + 1)
    monkeypatch.setattr("timesurl.model.causal.CHUNK", 7)
    encoder = DilatedEncoder(2, width=8, out=12).eval().requires_grad_(False)
    encoder.weight *= 2  # so that far lags matter
    x = with_gaps(length, 2, dtype=torch.float32)
    expected = literal.causal(encoder, x, context, mask_last, lags)
    torch.testing.assert_close(
        causal_vectors(encoder, x, context, mask_last, lags), expected, atol=1e-4, rtol=0
    )


def test_a_step_never_reads_a_value_back_from_the_device():
    """The meta device has no values, so any read that would make a GPU wait raises there."""
    step = objective.Objective(DilatedEncoder(3), TimesURL()._recipe(), TimesURL()).to("meta")
    for length in (40, 1500):
        step(torch.empty(4, length, 3, device="meta"))["loss"].backward()
    assert all(weight.grad.is_meta for weight in step.parameters())
