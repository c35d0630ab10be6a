"""Timing one fit of TimesURL by its parts, and counting its arithmetic. `benchmarks.training` prints them."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.common import cpu_seconds, peak_flop_per_second, random_walks

STEPS, BATCH = 200, 8
WIDTH, DEPTH, FEATURES = 64, 10, 320
KERNELS = "timesurl.model.kernels"
PARTS = {
    "convolutions": [
        f"{KERNELS}.{module}.{name}_pass"
        for module in ("blocks", "convolution")
        for name in ("forward", "backward")
    ],
    "loss": [f"{KERNELS}.contrast._contrast"],
    "optimiser": ["torch.optim.AdamW.step", "timesurl.model.trainer.add_to_means"],
}
LOADING = "loading the kernels"


class Fit(NamedTuple):
    seconds: float
    parts: dict[str, float]  # seconds
    flop: float
    peak: float  # per second
    precision: str


def step_flop(lengths: list[int], overlap: int) -> float:
    """The arithmetic that a step's products cannot avoid. The decoder's and the padding's are left out."""

    def taps(dilation: int) -> int:
        """Of both crops. A block that reads no other step runs on their overlap alone."""
        if dilation >= max(lengths):
            return 2 * overlap
        return sum(length + 2 * max(0, length - dilation) for length in lengths)

    narrow = sum(2 * taps(2**block) for block in range(DEPTH)) * WIDTH * WIDTH
    wide = (taps(2**DEPTH) * WIDTH + 2 * overlap * (WIDTH + FEATURES)) * FEATURES
    levels = [overlap >> level for level in range(overlap.bit_length())]
    similarities = sum(BATCH * (2 * n) ** 2 + n * (2 * BATCH) ** 2 for n in levels)
    # A convolution has two products in its backward pass. Half of the similarities mirror the others.
    return 2 * (3 * BATCH * (narrow + wide) + 1.5 * similarities * FEATURES)


def timed_fit(length: int, channels: int, n_steps: int = STEPS) -> Fit:
    """The kernels' loading is timed too: a fit of one step on a tiny input stands for it."""
    from timesurl import TimesURL
    from timesurl.model.encoder import DilatedEncoder

    import_module("torch._dynamo")  # every optimiser imports it on first use, the peer's too
    parts, flop, encode = dict.fromkeys(PARTS, 0.0), [], DilatedEncoder.encode_crops
    parts[LOADING] = cpu_seconds(TimesURL(1, device="cpu").fit, random_walks(BATCH, 4, channels))

    def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            start = time.process_time()
            result = function(*args)
            parts[part] += time.process_time() - start
            return result

        return call

    def counted(encoder: DilatedEncoder, crops: Any, overlap: int) -> Any:
        flop.append(step_flop([crop.values.shape[1] for crop in crops], overlap))
        return encode(encoder, crops, overlap)

    model, X = TimesURL(n_steps, BATCH, device="cpu"), random_walks(64, length, channels)
    with ExitStack() as stack:
        stack.enter_context(patch.object(DilatedEncoder, "encode_crops", counted))
        for part, names in PARTS.items():
            for name in names:
                stack.enter_context(patch(name, timed(part, resolve_name(name))))
        seconds = cpu_seconds(model.fit, X) + parts[LOADING]
    return Fit(seconds, parts, sum(flop), peak_flop_per_second(model.precision_), model.precision_)
