"""The frozen plan that every job reads, and the keys under which its results are stored."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from timesurl.bench.jobs import Job, Limits
from timesurl.errors import InputError
from timesurl.files import atomic
from timesurl.tasks.table import TASKS, Task

VIEWS = "timesurl.tasks.views"
FILE_KEYS = ("train", "test", "train_labels", "test_labels", "path")  # of an own data set


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def within(project: Path, path: str | Path) -> str:
    """Relative to the project, if it lies inside, and so moves with it."""
    path = Path(path).absolute()
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


@dataclass(frozen=True)
class Data:
    name: str
    kind: str  # "labelled", "long" or "anomaly"
    group: str  # "UCR", "UEA", "built-in" or "own"
    spec: dict[str, Any]  # an own set's entry in the suite; the data folder for a built-in one
    unavailable: str = ""

    def id_in(self, project: Path) -> str:
        """Safe as a file name, whatever the set is called, and the same wherever the project lies."""
        paths = {key: within(project, self.spec[key]) for key in self.spec.keys() & {*FILE_KEYS, "folder"}}
        return self.id_ending(digest(self.name, self.kind, self.spec | paths))

    def id_ending(self, text: str) -> str:
        return f"{'own' if self.group == 'own' else self.name}-{text[:12]}"


@dataclass(frozen=True)
class Cell:
    task: str
    data: str  # the id of the data set that is scored
    source: str  # the id of the data set that an encoder is pretrained on
    method: str
    path: str  # of the method's class
    params: dict[str, Any]
    seed: int
    options: dict[str, Any]  # for the protocol's `evaluate`
    gpu: bool = False
    readout_params: list[str] = field(default_factory=list)  # those of `params` that pretraining never reads
    files: dict[str, str] = field(default_factory=dict)  # that `params` name -> the hash of their content
    steps_capped: list[int] = field(default_factory=list)  # [`n_steps`, the budget], where a cap set it
    candidates: list["Cell"] = field(default_factory=list)  # it stands for the one that validates best
    oracle: bool = False  # whether it stands for the candidate with the best test score instead
    weights: str = ""  # the name or folder of the pretrained weights that it loads
    unavailable: str = ""  # why it cannot be computed here
    keyed_as: str = ""  # the path that its class had when its revision began, if that was another

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Cell":
        return replace(cls(**fields), candidates=[cls(**one) for one in fields.get("candidates", ())])

    def on_validation(self) -> "Cell":
        return replace(self, options=self.options | {"validation": True})

    @property
    def definition(self) -> Task:
        return TASKS[self.task]

    @property
    def view(self) -> dict[str, Any]:
        """The options that change what pretraining is given."""
        return {
            key: self.options[key] for key, option in self.definition.options.items() if option.changes_view
        }

    @property
    def readout(self) -> str:
        return f"{self.path}:{self.definition.hook}"

    @property
    def pieces(self) -> list[str]:
        """The code that its numbers depend on."""
        return [self.path, VIEWS, self.definition.module, self.readout]

    def identity(self, with_readout: bool) -> list[Any]:
        """All that defines the fitted method, but for code and data."""
        params = {k: v for k, v in self.params.items() if with_readout or k not in self.readout_params}
        return [
            self.keyed_as or self.path,
            self._by_content(params),
            self.seed,
            self.definition.view,
            self.view,
        ]

    def _by_content(self, value: Any) -> Any:
        if not self.files:
            return value
        if isinstance(value, dict):
            return {key: self._by_content(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._by_content(item) for item in value]
        return {"file": Path(value).name, "sha256": self.files[value]} if value in self.files else value


@dataclass(frozen=True)
class Plan:
    name: str
    results: str  # not written: a plan belongs to the folder that it is read from
    device: str
    datasets: dict[str, Data]  # by id
    cells: list[Cell]
    jobs: dict[str, Job]
    code: dict[str, str]  # a piece of code -> its revision when the plan was made
    report: dict[str, Any]  # the fields of `SuiteResults` that come from the suite file
    suite: str = ""  # its file, as `settings.suite_identity` names it
    former_code: dict[str, str] = field(default_factory=dict)  # the revisions that have another spelling
    limits: dict[str, Limits] = field(default_factory=dict)  # for "cpu" and "gpu" jobs
    slurm: dict[str, dict[str, str]] = field(default_factory=dict)  # their account and partition
    reused: dict[str, dict[str, Any]] = field(default_factory=dict)  # records from other runs, by key
    notes: list[str] = field(default_factory=list)  # what the user should hear before the run starts
    data: str = ""  # the data folder, `within` the project
    # For reused records: each class's constructor parameters, with its defaults as text where they are known.
    defaults: dict[str, dict[str, str | None]] = field(default_factory=dict)
    # By data set, where they are newer than the store's, which a live run may be reading.
    fingerprints: dict[str, str] | None = None

    @property
    def project(self) -> Path:
        """The folder that holds the results folder."""
        return Path(self.results).parent

    @property
    def folder(self) -> Path:
        return Path(self.results) / self.name

    def checkpoint_keys(self, cell: Cell, fingerprints: dict[str, str]) -> list[str]:
        """A new result is stored under the first key. One that is found under any of them counts."""
        return [self._fitted(cell, fingerprints, code, with_readout=False) for code in self._spellings(cell)]

    def record_keys(self, cell: Cell, fingerprints: dict[str, str]) -> list[str]:
        if cell.candidates:
            keys = [self.record_keys(one, fingerprints)[0] for one in cell.candidates]
            return [digest("oracle" if cell.oracle else "select", keys)]
        return [
            digest(
                self._fitted(cell, fingerprints, code, with_readout=True),
                code[cell.definition.module] + code[cell.readout],
                fingerprints[cell.data],
                cell.options,
            )
            for code in self._spellings(cell)
        ]

    def _fitted(
        self, cell: Cell, fingerprints: dict[str, str], code: dict[str, str], with_readout: bool
    ) -> str:
        return digest(cell.identity(with_readout), code[cell.path], code[VIEWS], fingerprints[cell.source])

    def _spellings(self, cell: Cell) -> list[dict[str, str]]:
        code = {piece: self.code.get(piece, "") for piece in cell.pieces}
        former = {piece: self.former_code.get(piece, code[piece]) for piece in code}
        return [code] if former == code else [code, former]

    def job_data(self, job: str) -> list[str]:
        cells = [self.cells[index] for index in self.jobs[job].cells]
        return sorted({data for cell in cells for data in (cell.data, cell.source)})

    def job_weights(self, job: str) -> dict[str, Cell]:
        """A cell for each of the pretrained weights that the job loads, by an id that is safe in a path."""
        cells = [self.cells[index] for index in self.jobs[job].cells]
        loading = [one for cell in cells for one in cell.candidates or [cell] if one.weights]
        return {digest(cell.path, cell.weights)[:12]: cell for cell in loading}

    def label(self, cell: Cell) -> str:
        return f"{cell.task} of {self.datasets[cell.data].name} with {cell.method}, seed {cell.seed}"

    @property
    def available(self) -> list[str]:
        return [key for key, data in self.datasets.items() if not data.unavailable]

    @property
    def needed_data(self) -> list[str]:
        return sorted({data for job in self.jobs for data in self.job_data(job)})

    @property
    def needed_weights(self) -> dict[str, Cell]:
        return {key: cell for job in self.jobs for key, cell in self.job_weights(job).items()}

    def write(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(vars(self) | {"results": ""}, default=vars))

    @classmethod
    def read(cls, path: Path) -> "Plan":
        """`path` is `<results>/<suite>/work/plan.json`."""
        if not path.exists():
            raise InputError(
                f"{path.parents[1]}: this suite has not been run here; start it with `timesurl run`"
            )
        try:
            plan = json.loads(path.read_bytes())
            plan["datasets"] = {key: Data(**data) for key, data in plan["datasets"].items()}
            plan["cells"] = [Cell.from_json(cell) for cell in plan["cells"]]
            plan["jobs"] = {key: Job(**job) for key, job in plan["jobs"].items()}
            plan["limits"] = {key: Limits(**limits) for key, limits in plan.get("limits", {}).items()}
            return cls(**plan | {"results": str(path.absolute().parents[2]), "name": path.parents[1].name})
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path}: cannot be read ({error}); `timesurl run` writes it anew") from None
