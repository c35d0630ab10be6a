import pytest
import torch

from timesurl.model.convolutions import affine
from timesurl.model.hardware import resolve_precision


@pytest.mark.parametrize(
    ("allowed", "has_bfloat16", "expected"),
    [("AVX512", True, torch.bfloat16), ("AVX512", False, torch.float32), ("AVX2", True, torch.float32)],
)
def test_auto_is_bfloat16_only_where_torch_may_use_the_instructions(
    allowed, has_bfloat16, expected, monkeypatch
):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: allowed)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bfloat16})
    assert resolve_precision("auto", torch.device("cpu")) == expected


@pytest.mark.parametrize("with_bias", [False, True])
def test_torchs_private_call_for_onednn_is_a_plain_product(with_bias):
    generator = torch.Generator().manual_seed(0)
    x, weight, bias = (torch.randn(shape, generator=generator) for shape in ((4, 6, 5), (5, 3), (3,)))
    with torch.no_grad():
        found = affine(x[:, ::2], weight, bias if with_bias else None)
    torch.testing.assert_close(found, x[:, ::2] @ weight + with_bias * bias)
