"""A training step of each slow baseline, and of TimesURL+'s networks for long series.

`python -m benchmarks.baseline_steps [--avx2] [--release] [METHOD ...]`
"""

import argparse
import os
from importlib import import_module
from typing import Any

from benchmarks.common import (
    AVX2,
    CHECKOUT,
    RELEASE,
    cpu_seconds,
    header,
    peak_flop_per_second,
    random_walks,
    released_code,
    row,
    with_code,
)

# (series, length, channels) for an encoder, and a horizon on ETTh1's shape for a forecaster.
SHORT, LONG = (180, 51, 24), (100, 1024, 1)
SERIES = (1, 8640, 7)
# Method -> its class, and the steps that are timed on each input.
ENCODERS: dict[str, tuple[str, dict[Any, int]]] = {
    "infots": ("InfoTS", {SHORT: 4, LONG: 2}),
    "tloss": ("TLoss", {SHORT: 30, LONG: 8}),
    "tnc": ("TNC", {SHORT: 40, LONG: 20}),
    "tstcc": ("TSTCC", {SHORT: 40, LONG: 2}),
    "tst": ("TST", {SHORT: 4, LONG: 1}),
    "cost": ("CoST", {SERIES: 1}),
}
FORECASTERS = {"informer": ("Informer", {24: 3, 720: 2}), "logtrans": ("LogTrans", {24: 20, 720: 6})}
NETWORKS = {name: ("TimesURLPlus", {SERIES: 60}) for name in ("hidden-cells", "next-steps")}
COUNTED = ("tst", "informer", "logtrans")  # the others' kernels skip products that torch would count
METHODS = ENCODERS | FORECASTERS | NETWORKS


def fit(name: str, size: Any, n_steps: int, precision: str, seed: int) -> None:
    module = import_module("timesurl" if name in NETWORKS else f"baselines.{name}")
    model = getattr(module, METHODS[name][0])(n_steps=n_steps, device="cpu", random_state=seed)
    if name in NETWORKS:
        model.set_params(objective=name)
    if "precision" in model.get_params():
        model.set_params(precision=precision)
    if name in FORECASTERS:
        series = random_walks(1, 8640, 8)[0]
        model.fit(series, series[:0], horizon=size, n_targets=1)
    else:
        model.fit(random_walks(*size))


def label(size: Any) -> str:
    return f"horizon {size}" if isinstance(size, int) else " x ".join(map(str, size))


def step_seconds(name: str, size: Any, n_steps: int, precision: str) -> float:
    """The first fit loads libraries and compiles kernels. It has another seed, and so other shapes."""
    fit(name, size, max(1, n_steps // 4), precision, 1)
    idle, busy = (cpu_seconds(fit, name, size, steps, precision, 0) for steps in (0, n_steps))
    return (busy - idle) / n_steps


def step_flop(name: str, size: Any) -> float:
    """The arithmetic in a transformer's matrix products. To be counted, they must bypass the kernels."""
    from torch.utils.flop_counter import FlopCounterMode

    from baselines import layers

    vars(layers).update(has_kernels=lambda *_: False, has_products=lambda *_: False)
    with FlopCounterMode(display=False) as counter:
        fit(name, size, 1, "float32", 0)
    return counter.get_total_flops()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS))
    parser.add_argument("--avx2", action="store_true", help="imitate a processor that has only AVX2")
    parser.add_argument("--release", action="store_true", help="time the first release too")
    options = parser.parse_args()
    os.environ.update(AVX2 if options.avx2 else {})
    precision = "float32" if options.avx2 else "auto"
    peak = with_code(CHECKOUT, peak_flop_per_second, precision)
    compared = [RELEASE, "ratio"] if options.release else []
    header("method", "input", "time", *compared, f"of the peak, {peak / 1e9:.0f} GFLOP/s")
    with released_code() as release:
        for name in options.methods:
            for size, n_steps in METHODS[name][1].items():
                now = with_code(CHECKOUT, step_seconds, name, size, n_steps, precision)
                cells = [name, label(size), f"{now * 1000:,.0f} ms"]
                if options.release and name in NETWORKS:  # which the release lacks
                    cells += ["", ""]
                elif options.release:
                    before = with_code(release, step_seconds, name, size, n_steps, precision)
                    cells += [f"{before * 1000:,.0f} ms", f"{before / now:.1f}x"]
                flop = with_code(CHECKOUT, step_flop, name, size) if name in COUNTED else 0
                row([*cells, f"{flop / now / peak:.0%}" if flop else ""])


if __name__ == "__main__":
    main()
