"""What a suite has produced so far: the value that the benchmark hands to the report."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from timesurl.errors import InputError
from timesurl.files import atomic

FORMAT_VERSION = 2

Status = Literal["done", "failed", "unsupported", "unavailable", "pending"]


@dataclass(frozen=True)
class CellResult:
    """One (task, data set, method, seed), finished or not."""

    task: str  # the suite section
    dataset: str
    method: str
    seed: int
    status: Status
    reason: str = ""  # why there are no metrics
    source: str = ""  # transfer: the data set that the encoder was pretrained on
    # setting -> metric -> value. The setting is a horizon, a mask ratio, a transfer source or "".
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    example: dict[str, Any] = field(default_factory=dict)  # a small excerpt to draw; see the task's module
    curves: dict[str, list[float]] = field(default_factory=dict)  # per pretraining step, such as "loss"
    params: dict[str, Any] = field(default_factory=dict)
    all_params: dict[str, str] = field(default_factory=dict)  # every constructor parameter, as text
    seconds: float = 0.0  # pretraining and evaluation
    peak_memory_mb: float = 0.0
    device: str = ""
    precision: str = ""
    code_version: str = ""
    data_fingerprint: str = ""
    key: str = ""  # of its record in the store
    versions: dict[str, str] = field(default_factory=dict)  # of Python and the libraries that computed it
    hardware: str = ""
    origin: str = ""  # the run that it was taken from, if it was measured elsewhere
    steps_capped: list[int] = field(default_factory=list)  # [steps taken at most, the published budget]


@dataclass(frozen=True)
class SuiteResults:
    name: str
    cells: list[CellResult]  # every planned cell, in the suite's order
    groups: dict[str, str]  # data set -> "UCR", "UEA", "built-in" or "own"
    overrides: dict[str, dict[str, Any]]  # built-in method -> the parameters that the suite changed
    options: dict[str, dict[str, Any]]  # task -> its options, such as {"multivariate": True}
    tuning_sets: list[str]  # the data sets whose test scores guided the defaults
    published: list[str] = field(default_factory=list)  # methods to rank from their published accuracies
    provenance: dict[str, str] = field(default_factory=dict)  # the versions that collected these results
    data_notes: dict[str, str] = field(default_factory=dict)  # data set -> what is unusual about it as read

    def write(self, path: Path) -> None:
        """JSON Lines: the suite, then one cell a line."""
        header: dict[str, Any] = {"format_version": FORMAT_VERSION} | vars(self)
        lines = [header, *map(vars, header.pop("cells"))]
        with atomic(path) as scratch:
            scratch.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))

    @classmethod
    def read(cls, path: Path) -> "SuiteResults":
        try:
            header, *cells = map(json.loads, path.read_bytes().splitlines())
            if (version := header.pop("format_version")) in (1, FORMAT_VERSION):  # 2 only added fields
                return cls(cells=[CellResult(**cell) for cell in cells], **header)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path}: this is not an intact results file: {error}") from error
        raise InputError(f"{path}: results format {version} needs a newer release of timesurl")
