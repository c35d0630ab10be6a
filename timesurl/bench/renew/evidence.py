"""`workflow/evidence.json`: what the code of each revision gave, and on what grounds revisions were kept."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from timesurl.bench.keys.revisions import REVISIONS_FILE
from timesurl.bench.renew.changes import Outline
from timesurl.bench.renew.trials import distance
from timesurl.bench.store import Record
from timesurl.files import atomic

EVIDENCE_FILE = REVISIONS_FILE.with_name("evidence.json")


@dataclass
class Evidence:
    # By piece, from the code that began its revision, so that small differences cannot add up unseen.
    baselines: dict[str, Record] = field(default_factory=dict)
    kept: list[Record] = field(default_factory=list)  # each occasion on which revisions were kept
    outline: Outline = field(default_factory=dict)  # of the code whose hashes `revisions.json` holds

    @classmethod
    def read(cls) -> "Evidence":
        return cls(**json.loads(EVIDENCE_FILE.read_bytes()))

    def write(self) -> None:
        write_json(EVIDENCE_FILE, vars(self), {"baselines": 4, "kept": 3, "outline": 1})


def baseline(trial: Record) -> Record:
    """What is recorded of a calibrated run of a piece's samples: each output as its tolerance and sketch."""
    return {
        "defaults": trial["defaults"],
        "samples": {
            sample: {name: [run["tolerance"][name], *sketch] for name, sketch in run["outputs"].items()}
            for sample, run in trial["samples"].items()
        },
    }


def objections(recorded: Record, trial: Record) -> Iterator[str]:
    """The ways in which a piece's numbers have moved. No reason can outweigh one."""
    for name, value in recorded["defaults"].items():
        if trial["defaults"].get(name, value) != value:
            yield f"the default of `{name}` was {value} and is {trial['defaults'][name]}"
    for sample, outputs in recorded["samples"].items():
        if sample not in trial["samples"]:
            yield f"the sample `{sample}` no longer applies to it"
        elif run := trial["samples"][sample]:
            yield from (f"sample `{sample}`: {problem}" for problem in _differences(outputs, run["outputs"]))


def closeness(recorded: Record, trial: Record) -> Record:
    """The farthest that an output has moved, and the most that one has used of its tolerance."""
    pairs = [
        (distance(sketch, run["outputs"].get(name)), tolerance)
        for sample, outputs in recorded["samples"].items()
        if (run := trial["samples"][sample])
        for name, (tolerance, *sketch) in outputs.items()
        if _is_steady(outputs) or not _is_curve(name)
    ]
    return {
        "moved": float(f"{max(moved for moved, _ in pairs):.2g}"),
        "of its tolerance": float(f"{max(moved / tolerance for moved, tolerance in pairs):.2g}"),
    }


def _differences(recorded: dict[str, list], outputs: dict[str, list]) -> Iterator[str]:
    if _is_steady(recorded) and (then := _steps(recorded, 1)) != (now := _steps(outputs, 0)):
        yield f"it trained for {then:,} steps, and now for {now:,}"
        return
    for name in (name for name in outputs if name not in recorded and not _is_curve(name)):
        yield f"`{name}` is new"
    for name, (tolerance, *sketch) in recorded.items():
        if _is_curve(name) and not _is_steady(recorded):
            continue
        if name not in outputs or outputs[name][0] != sketch[0]:
            yield f"`{name}` is gone, or has another size"
        elif (moved := distance(sketch, outputs[name])) > tolerance:
            yield f"`{name}` has moved by {moved:.2g} of its size, and rounding explains {tolerance:.2g}"


def _is_steady(recorded: dict[str, list]) -> bool:
    """False where rounding alone changed the step at which a training stopped early."""
    return all(output[0] is not None for output in recorded.values())


def _is_curve(name: str) -> bool:
    return " from step " in name


def _steps(outputs: dict[str, list], size_at: int) -> int:
    """The length of the longest curve."""
    ends = [int(name.split()[-1]) + output[size_at] for name, output in outputs.items() if _is_curve(name)]
    return max(ends, default=0)


def write_json(path: Path, parts: dict[str, Any], depths: dict[str, int]) -> None:
    """Each part is broken into lines down to its depth, so that a change reads well as a diff."""
    lines = [f" {json.dumps(name)}: {_broken(part, depths[name], ' ')}" for name, part in parts.items()]
    with atomic(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _broken(value: Any, depth: int, indent: str) -> str:
    if not (depth and value and isinstance(value, dict | list)):
        return json.dumps(value)
    inner = f"{indent} "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _broken(one, depth - 1, inner) for one in value) + f"\n{indent}]"
    lines = [f"{inner}{json.dumps(key)}: {_broken(one, depth - 1, inner)}" for key, one in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
