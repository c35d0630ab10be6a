"""Where a training step's time goes, beside the convolution peak: `python -m benchmarks.step`."""

from collections import Counter
from typing import Any

import torch
from torch.nn import functional as F
from torch.profiler import profile
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.common import cpu_seconds, header, in_fresh_process, random_walks, row
from timesurl import TimesURL
from timesurl.model.hardware import resolve_precision

STEPS = 20
GROUPS = {
    "matrix products": ("mm", "linear"),
    "GELU": ("gelu",),
    "softmax": ("softmax", "exp", "clamp", "amax"),
    "gathers and copies": ("copy", "cat", "index", "gather", "scatter", "flip", "fill"),
    "sums and masks": ("add", "sub", "mul", "sum", "lerp", "rand", "maximum", "::ge"),
    "optimiser": ("adam", "Adam"),
}


def convolution_peak() -> float:
    """GFLOP/s of oneDNN's channels-last convolution at the encoder's width, forward and backward."""
    dtype = resolve_precision("auto", torch.device("cpu"))
    x, weight = (
        torch.randn(shape, dtype=dtype).contiguous(memory_format=torch.channels_last).requires_grad_()
        for shape in ((16, 64, 1, 512), (64, 64, 1, 3))
    )

    def run() -> None:
        for _ in range(20):
            torch.autograd.grad(F.conv2d(x, weight, padding=(0, 1)), (x, weight), x)

    return 20 * 3 * 2 * x.numel() * 64 * 3 / sorted(cpu_seconds(run) for _ in range(5))[2] / 1e9


def baddbmm_flop(_: Any, left: Any, right: Any, **options: Any) -> int:
    """torch's counter does not know the in-place form."""
    return 2 * left.numel() * right[-1]


def measure(length: int) -> list[str]:
    X, model = random_walks(64, length, 1), TimesURL(STEPS, device="cpu")
    peak = convolution_peak()
    with FlopCounterMode(display=False, custom_mapping={torch.ops.aten.baddbmm_: baddbmm_flop}) as counter:
        model.fit(X)
    rate = counter.get_total_flops() / cpu_seconds(model.fit, X) / 1e9
    with profile() as profiler:
        model.fit(X)
    shares: Any = Counter()
    for event in profiler.key_averages():
        names = [name for name, words in GROUPS.items() if any(word in event.key for word in words)]
        shares[names[0] if names else "rest"] += event.self_cpu_time_total
    parts = [f"{shares[name] / shares.total():.0%}" for name in [*GROUPS, "rest"]]
    return [str(length), f"{rate:.0f} of {peak:.0f} ({rate / peak:.0%})", *parts]


def main() -> None:
    header("length", "GFLOP/s, of the peak", *GROUPS, "Python and the rest")
    for length in (24, 150, 427):
        row(in_fresh_process(measure, length))


if __name__ == "__main__":
    main()
