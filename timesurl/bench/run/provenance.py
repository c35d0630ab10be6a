"""What a record says of how it was computed: time, memory, hardware and the libraries' versions."""

import inspect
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

from timesurl.bench.keys.signatures import as_text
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


def ran_on(method: Any, params: dict[str, Any], **offered: Any) -> Record:
    """`params` and `offered` are what the method was created with."""
    device, hardware = str(getattr(method, "device", "cpu")), sys.modules.get("timesurl.model.hardware")
    if (
        hardware
        and not hasattr(method, "precision_")
        and getattr(method, "precision", "") in hardware.PRECISIONS
    ):
        # A forecaster is fitted as a copy, so ask what its setting means on this machine.
        hardware.training_dtype(method, hardware.resolve_device(device))
    accepted = inspect.signature(type(method)).parameters
    taken = {name: value for name, value in offered.items() if name in accepted}
    declared = method.get_params(deep=False) if hasattr(method, "get_params") else {}
    everything = _defaults(type(method)) | declared | taken | params
    on_gpu = device.startswith("cuda") and "torch" in sys.modules and sys.modules["torch"].cuda.is_available()
    versions = {name: _version(name) for module, name in _LIBRARIES.items() if module in sys.modules}
    return {
        "device": device,
        "precision": str(getattr(method, "precision_", "native")),
        "all_params": {name: as_text(value) for name, value in everything.items()},
        "versions": {"Python": platform.python_version(), **versions},
        "hardware": sys.modules["torch"].cuda.get_device_name(device) if on_gpu else _processor(),
    }


def _defaults(cls: type) -> dict[str, Any]:
    """The constructor's, and its parents' for as long as it takes `**params`."""
    found: dict[str, Any] = {}
    for constructor in (vars(one)["__init__"] for one in cls.__mro__[:-1] if "__init__" in vars(one)):
        parameters = list(inspect.signature(constructor).parameters.values())
        found = {one.name: one.default for one in parameters if one.default is not one.empty} | found
        if parameters[-1].kind is not inspect.Parameter.VAR_KEYWORD:
            break
    return found


_version = cache(version)


@cache
def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()
