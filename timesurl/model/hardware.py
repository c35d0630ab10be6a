"""Choosing the device and the precision, and seeding without touching the caller's generators."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from sklearn.utils import check_random_state

from timesurl.errors import InputError

PRECISIONS = ("auto", "float32", "bfloat16")


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', got {name!r}")
    if name != "cpu" and not torch.cuda.is_available():
        raise InputError(f"device {name!r} was asked for, but torch finds no CUDA device")
    return torch.device(name)


def resolve_precision(name: str, device: torch.device) -> torch.dtype:
    """'auto' is bfloat16 where the hardware multiplies it natively; emulation would be slower."""
    if name not in PRECISIONS:
        raise InputError(f"precision must be 'auto', 'float32' or 'bfloat16', got {name!r}")
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = (
            torch.backends.mkldnn.is_available()
            and torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY can lower it
            and torch.cpu.get_capabilities().get("avx512_bf16", False)
        )
    return torch.bfloat16 if native else torch.float32


def training_dtype(estimator: Any, device: torch.device) -> torch.dtype:
    """Resolve `estimator.precision`, and name the result in `precision_`."""
    dtype = resolve_precision(estimator.precision, device)
    estimator.precision_ = str(dtype).removeprefix("torch.")
    return dtype


@contextmanager
def seeded(random_state: Any, device: torch.device) -> Iterator[None]:
    """What runs inside this block repeats: it has its own random draws, and deterministic algorithms."""
    seed = int(check_random_state(random_state).randint(2**31 - 1))
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type != "cuda":
            yield
            return
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
        with _deterministic_algorithms():
            yield


@contextmanager
def _deterministic_algorithms() -> Iterator[None]:
    """A GPU's usual algorithms add in any order. An operation that has no other one warns, and still runs."""
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode(before or "warn")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)
