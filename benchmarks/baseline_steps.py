"""A training step of each slow baseline, beside the release's.

`python -m benchmarks.baseline_steps [--precision float32] [METHOD ...]`
"""

import argparse
from importlib import import_module
from typing import Any

from benchmarks.common import (
    CHECKOUT,
    RELEASE,
    cpu_seconds,
    header,
    random_walks,
    released_code,
    row,
    with_code,
)

# (series, length, channels) for an encoder, and a horizon on ETTh1's shape for a forecaster.
SHORT, LONG = (180, 51, 24), (100, 1024, 1)
# Method -> its class, and the steps that are timed on the short and on the long input.
ENCODERS = {
    "infots": ("InfoTS", 12, 2),
    "tloss": ("TLoss", 100, 24),
    "tnc": ("TNC", 100, 60),
    "tstcc": ("TSTCC", 100, 10),
    "tst": ("TST", 20, 2),
}
FORECASTERS = {"informer": ("Informer", 3, 2), "logtrans": ("LogTrans", 20, 6)}
COUNTED = ("tst", "informer", "logtrans")  # the others' kernels skip products that torch would count
METHODS = ENCODERS | FORECASTERS


def fit(name: str, size: Any, n_steps: int, precision: str, seed: int) -> None:
    model = getattr(import_module(f"baselines.{name}"), METHODS[name][0])(device="cpu", random_state=seed)
    model.set_params(n_steps=n_steps)
    if "precision" in model.get_params():
        model.set_params(precision=precision)
    if name in ENCODERS:
        model.fit(random_walks(*size))
    else:
        series = random_walks(1, 8640, 8)[0]
        model.fit(series, series[:0], horizon=size, n_targets=1)


def step_seconds(name: str, size: Any, n_steps: int, precision: str) -> float:
    """The first fit loads libraries and compiles kernels. It has another seed, and so other shapes."""
    fit(name, size, max(1, n_steps // 4), precision, 1)
    idle, busy = (cpu_seconds(fit, name, size, steps, precision, 0) for steps in (0, n_steps))
    return (busy - idle) / n_steps


def step_flop(name: str, size: Any) -> float:
    """The arithmetic in a transformer's matrix products. To be counted, they must bypass the kernels."""
    from torch.utils.flop_counter import FlopCounterMode

    from baselines import layers

    vars(layers)["has_kernels"] = lambda *_: False
    with FlopCounterMode(display=False) as counter:
        fit(name, size, 1, "float32", 0)
    return counter.get_total_flops()


def peak_flop_per_second(precision: str) -> float:
    """The best rate of a large matrix product in oneDNN, which is the fastest that torch has."""
    import torch

    from timesurl.model.convolutions import affine
    from timesurl.model.hardware import resolve_precision

    x = torch.randn(2048, 2048).to(resolve_precision(precision, torch.device("cpu")))
    with torch.no_grad():
        return 2 * len(x) ** 3 / min(cpu_seconds(affine, x, x.T) for _ in range(10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS))
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    peak = with_code(CHECKOUT, peak_flop_per_second, options.precision)
    header("method", "input", RELEASE, "now", "ratio", f"of the peak, {peak / 1e9:.0f} GFLOP/s")
    with released_code() as release:
        for name in options.methods:
            sizes: tuple[Any, ...] = (SHORT, LONG) if name in ENCODERS else (24, 720)
            for size, n_steps in zip(sizes, METHODS[name][1:], strict=True):
                before, now = (
                    with_code(code, step_seconds, name, size, n_steps, options.precision)
                    for code in (release, CHECKOUT)
                )
                share = (
                    f"{with_code(CHECKOUT, step_flop, name, size) / now / peak:.0%}"
                    if name in COUNTED
                    else ""
                )
                label = " x ".join(map(str, size)) if name in ENCODERS else f"horizon {size}"
                times = [f"{seconds * 1000:,.0f} ms" for seconds in (before, now)]
                row([name, label, *times, f"{before / now:.1f}x", share])


if __name__ == "__main__":
    main()
