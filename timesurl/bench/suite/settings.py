"""The workflow's configuration keys, and where a run keeps its files."""

import json
import math
import os
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from timesurl.errors import InputError, unknown
from timesurl.shipped import SUITES

_BUILT_IN = "built-in "


def built_in_suites() -> list[str]:
    return sorted(path.stem for path in SUITES.glob("*.yaml"))


def suite_file(name: str, folder: Path = Path()) -> Path:
    """A built-in suite's file, or a path relative to `folder`."""
    if name in built_in_suites():
        return SUITES / f"{name}.yaml"
    if not (folder / name).is_file():
        if Path(name).suffix:
            raise InputError(f"{folder / name}: there is no such suite file")
        raise InputError(unknown("suite", name, built_in_suites()))
    return folder / name


@dataclass(frozen=True)
class Settings:
    suite: str = "paper"
    data: str = "data"
    results: str = "results"
    device: str = "cpu"
    account: str = ""
    partition: str = ""
    gpu_partition: str = ""
    max_hours: str = ""
    check: str = "true"  # whether a cluster run first looks for what would stop it
    # What is computed. None named means all.
    tables: tuple[str, ...] = ()
    datasets: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    seeds: tuple[str, ...] = ()

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Settings":
        keys = [field.name for field in fields(cls)]
        if strange := sorted(config.keys() - keys):
            raise InputError(unknown("configuration key", strange[0], keys))
        given: dict[str, Any] = {
            key: _names(value) if isinstance(getattr(cls, key), tuple) else str(value)
            for key, value in config.items()
            if value is not None
        }
        settings = cls(**given)
        if not re.fullmatch(r"cpu|cuda(:\d+)?", settings.device):
            raise InputError(f"device must be cpu or cuda, got {settings.device!r}")
        if set("{}") & set(str(settings.folder)):
            raise InputError(f"{settings.folder}: Snakemake reads braces in a path as wildcards; rename it")
        if settings.max_hours and not 1 <= 60 * _number(settings.max_hours) < math.inf:
            raise InputError(
                f"max_hours must be a number of hours, at least a minute, got {settings.max_hours!r}"
            )
        if settings.check.lower() not in ("true", "false"):
            raise InputError(f"check must be true or false, got {settings.check!r}")
        if settings.name == "store":
            raise InputError(f"{settings.suite}: the results folder keeps the name `store` for itself")
        return settings

    @property
    def checks_first(self) -> bool:
        return self.check.lower() == "true"

    @property
    def max_minutes(self) -> int | None:
        return int(round(60 * float(self.max_hours), 6)) if self.max_hours else None

    def slurm_options(self, gpu: bool) -> dict[str, str]:
        options = {"account": self.account, "partition": (gpu and self.gpu_partition) or self.partition}
        return {name: value for name, value in options.items() if value}

    @property
    def suite_identity(self) -> str:
        """The suite's file, named so that moving or copying the whole project changes nothing."""
        path = suite_file(self.suite).resolve()
        if path.is_relative_to(SUITES):
            return f"{_BUILT_IN}{path.relative_to(SUITES)}"
        return os.path.relpath(path, self.folder.resolve())

    @property
    def name(self) -> str:
        return Path(self.suite).stem

    @property
    def folder(self) -> Path:
        """The suite's outputs."""
        return Path(self.results).absolute() / self.name

    @property
    def plan_file(self) -> Path:
        return self.folder / "work" / "plan.json"


def _names(value: Any) -> tuple[str, ...]:
    """From a list, or from text with commas. A swept method's name may hold commas inside its brackets."""
    names = value if isinstance(value, list) else re.split(r",(?![^\[]*\])", str(value))
    return tuple(str(name).strip() for name in names if str(name).strip())


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def check_owner(settings: Settings) -> None:
    """Outputs are named after the suite's file, and must not replace those of another with that name."""
    try:
        owner, asking = json.loads(settings.plan_file.read_bytes())["suite"], settings.suite_identity
    except (OSError, ValueError, KeyError):  # no plan yet, or a suite that is asked for by its name alone
        return
    other = Path(os.path.normpath(settings.folder.resolve() / owner))
    if owner != asking and (owner.startswith(_BUILT_IN) or other.is_file()):
        raise InputError(
            f"{settings.folder} holds the outputs of another suite of the same name, "
            f"{owner if owner.startswith(_BUILT_IN) else other}. Rename your file, or give it another "
            "results folder."
        )


def tracking_uri() -> str:
    return os.getenv("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


def tracking_file() -> Path | None:
    """MLflow's SQLite file, unless its store is of another kind."""
    uri = tracking_uri()
    return Path(uri.removeprefix("sqlite:///")) if uri.startswith("sqlite:///") else None
