"""What a record says of how it was computed: time, memory, hardware and the libraries' versions."""

import platform
import re
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from timesurl.bench.store import Record

# The module that is imported -> the distribution. A record names those that its process has loaded.
_LIBRARIES = {name: name for name in ("timesurl", "torch", "numpy", "scipy", "pandas", "numba", "aeon")}
_LIBRARIES["sklearn"] = "scikit-learn"


@contextmanager
def measured() -> Iterator[Record]:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the earlier cells' peak
    usage: Record = {}
    start, cpu_start = time.perf_counter(), time.process_time()
    yield usage
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    usage.update(seconds=round(time.perf_counter() - start, 3), peak_memory_mb=round(peak))
    usage.update(cpu_seconds=round(time.process_time() - cpu_start, 3))


def ran_on(method: Any) -> Record:
    device, hardware = str(getattr(method, "device", "cpu")), sys.modules.get("timesurl.model.hardware")
    if (
        hardware
        and not hasattr(method, "precision_")
        and getattr(method, "precision", "") in hardware.PRECISIONS
    ):
        # A forecaster is fitted as a copy, so ask what its setting means on this machine.
        hardware.training_dtype(method, hardware.resolve_device(device))
    params = method.get_params(deep=False) if hasattr(method, "get_params") else {}
    plain = {name: value for name, value in params.items() if isinstance(value, str | int | float | None)}
    on_gpu = device.startswith("cuda") and "torch" in sys.modules and sys.modules["torch"].cuda.is_available()
    versions = {name: _version(name) for module, name in _LIBRARIES.items() if module in sys.modules}
    return {
        "device": device,
        "precision": str(getattr(method, "precision_", "native")),
        "all_params": {name: str(value) for name, value in plain.items()},
        "versions": {"Python": platform.python_version(), **versions},
        "hardware": sys.modules["torch"].cuda.get_device_name(device) if on_gpu else _processor(),
    }


_version = cache(version)


@cache
def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()
