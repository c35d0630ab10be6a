"""The frozen plan that every job reads, and the keys under which its results are stored."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timesurl.errors import InputError
from timesurl.files import atomic

VIEWS = "timesurl.tasks.views"
FILE_KEYS = ("train", "test", "train_labels", "test_labels", "path")  # of an own data set


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Data:
    name: str
    kind: str  # "labelled", "long" or "anomaly"
    group: str  # "UCR", "UEA", "built-in" or "own"
    spec: dict[str, Any]  # an own set's entry in the suite; the data folder for a built-in one
    unavailable: str = ""

    @property
    def id(self) -> str:
        """Safe as a file name, whatever the set is called."""
        return f"{'own' if self.group == 'own' else self.name}-{digest(self.name, self.kind, self.spec)[:12]}"


@dataclass(frozen=True)
class Cell:
    task: str  # the suite section
    data: str  # the id of the data set that is scored
    source: str  # the id of the data set that an encoder is pretrained on
    method: str
    path: str  # of the method's class
    params: dict[str, Any]
    seed: int
    options: dict[str, Any]  # for the protocol's `evaluate`

    @property
    def protocol(self) -> str:
        return "classification" if self.task in ("ablation", "transfer") else self.task

    @property
    def evaluator(self) -> str:
        return f"timesurl.tasks.{self.protocol}"

    @property
    def view(self) -> dict[str, Any]:
        """The options that change what pretraining is given."""
        keys = {"forecasting": ["multivariate"], "anomaly": ["validation"]}.get(self.task, [])
        return {key: self.options[key] for key in keys}

    @property
    def pretraining(self) -> list[Any]:
        """All that defines the fitted encoder, but for code and data."""
        return [self.path, self.params, self.seed, self.protocol, self.view]


@dataclass(frozen=True)
class Job:
    stage: str  # "pretrain" or "evaluate"
    cells: list[int]  # positions in the plan
    after: str  # the pretraining job that it waits for, if any
    seconds: float
    memory_mb: int


@dataclass(frozen=True)
class Plan:
    name: str
    results: str
    device: str
    datasets: dict[str, Data]  # by id
    cells: list[Cell]
    jobs: dict[str, Job]
    code: dict[str, str]  # class or module -> the hash of its code when the plan was made
    report: dict[str, Any]  # the fields of `SuiteResults` that come from the suite file

    @property
    def folder(self) -> Path:
        return Path(self.results) / self.name

    def checkpoint_key(self, cell: Cell, fingerprints: dict[str, str]) -> str:
        return digest(cell.pretraining, self.code[cell.path], self.code[VIEWS], fingerprints[cell.source])

    def record_key(self, cell: Cell, fingerprints: dict[str, str]) -> str:
        fitted = self.checkpoint_key(cell, fingerprints)
        return digest(fitted, self.code[cell.evaluator], fingerprints[cell.data], cell.options)

    def job_data(self, job: str) -> list[str]:
        cells = [self.cells[index] for index in self.jobs[job].cells]
        return sorted({data for cell in cells for data in (cell.data, cell.source)})

    @property
    def available(self) -> list[str]:
        return [key for key, data in self.datasets.items() if not data.unavailable]

    def write(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(self, default=vars))

    @classmethod
    def read(cls, path: Path) -> "Plan":
        if not path.exists():
            raise InputError(
                f"{path.parents[1]}: this suite has not been run here; start it with `timesurl run`"
            )
        try:
            plan = json.loads(path.read_bytes())
            plan["datasets"] = {key: Data(**data) for key, data in plan["datasets"].items()}
            plan["cells"] = [Cell(**cell) for cell in plan["cells"]]
            plan["jobs"] = {key: Job(**job) for key, job in plan["jobs"].items()}
            return cls(**plan)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path}: cannot be read ({error}); `timesurl run` writes it anew") from None
