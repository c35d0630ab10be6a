"""What a suite has produced so far: the value that the benchmark hands to the report."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from timesurl.errors import InputError
from timesurl.files import atomic
from timesurl.tasks.table import TASKS

FORMAT_VERSION = 3

# Formats 1 and 2 do not say which methods are a user's own. These were built in when they were written.
_BUILT_IN_AT_1 = """
    timesurl timesurl-no-mixing timesurl-no-instance-universum timesurl-no-temporal-universum
    timesurl-no-universum timesurl-no-reconstruction timesurl-plus ts2vec infots tloss tnc tstcc tst
    cost dtw informer logtrans nbeats tcn spot dspot donut sr untrained timesurl-plus-untrained
    minirocket last-value linear interpolation random
"""
_ADDED_AT_2 = """
    timesurl-released timesurl-tuned timesurl-oracle ts2vec-oracle chronos-2 chronos-bolt
    multirocket-hydra raw seasonal-naive
"""
_BUILT_IN = {1: _BUILT_IN_AT_1.split(), 2: (_BUILT_IN_AT_1 + _ADDED_AT_2).split()}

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
    # The suite's own methods -> their labels, or "". One may have the name of a built-in method.
    own_methods: dict[str, str] = field(default_factory=dict)
    cap_hours: dict[str, float] = field(default_factory=dict)  # of the methods that have one

    def write(self, path: Path) -> None:
        """JSON Lines: the suite, then one cell a line. Each line ends in a checksum of the rest of it."""
        header = {"format_version": FORMAT_VERSION} | vars(self) | {"cells": len(self.cells)}
        lines = [line | {"checksum": _checksum(line)} for line in (header, *map(vars, self.cells))]
        with atomic(path) as scratch:
            scratch.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))

    @classmethod
    def read(cls, path: Path) -> "SuiteResults":
        number = 1  # of the line that is being read
        try:
            first, *rest = path.read_bytes().splitlines()
            if (version := json.loads(first)["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path}: results format {version} needs a newer release of timesurl")
            header, cells = _fields(first, version), []
            for number, line in enumerate(rest, start=2):  # noqa: B007  (the error below names it)
                cells.append(_cell(_fields(line, version)))
            number = 1
            if version in _BUILT_IN:
                header["own_methods"] = {c.method: "" for c in cells if c.method not in _BUILT_IN[version]}
            elif (announced := header.pop("cells")) != len(cells):
                raise ValueError(f"it announces {announced:,} cells, but {len(cells):,} follow")
            del header["format_version"]
            return cls(cells=cells, **header)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path}: this is not an intact results file: line {number}: {error}") from error


def _checksum(fields: dict[str, Any]) -> str:
    as_read = json.loads(json.dumps(fields))
    return hashlib.sha256(json.dumps(as_read, sort_keys=True).encode()).hexdigest()[:16]


def _fields(line: bytes, version: int) -> dict[str, Any]:
    fields = json.loads(line)
    if version >= 3 and fields.pop("checksum", None) != _checksum(fields):
        raise ValueError("it does not match its checksum, so it has been edited or damaged")
    return fields


def _cell(fields: dict[str, Any]) -> CellResult:
    cell = CellResult(**fields)
    if cell.task in TASKS and (problem := TASKS[cell.task].impossible_score(cell.metrics)):
        raise ValueError(f"for {cell.method} on {cell.dataset}, {problem}")
    return cell
