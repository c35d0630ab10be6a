"""The workflow's configuration keys, and where a run keeps its files."""

import os
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from timesurl.errors import InputError, unknown

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package; a checkout has it beside.
WORKFLOW_ROOT = _PACKAGE if (_PACKAGE / "Snakefile").exists() else _PACKAGE.parent
SUITES = WORKFLOW_ROOT / "workflow" / "suites"
STATE_TAG = "timesurl.state"  # on an MLflow experiment: what was last tracked into it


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

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Settings":
        keys = [field.name for field in fields(cls)]
        for key in config.keys() - keys:
            raise InputError(unknown("configuration key", key, keys))
        settings = cls(**{key: str(value) for key, value in config.items() if value is not None})
        if not re.fullmatch(r"cpu|cuda(:\d+)?", settings.device):
            raise InputError(f"device must be cpu or cuda, got {settings.device!r}")
        if set("{}") & set(str(settings.folder)):
            raise InputError(f"{settings.folder}: Snakemake reads braces in a path as wildcards; rename it")
        if settings.name == "store":
            raise InputError(f"{settings.suite}: the results folder keeps the name `store` for itself")
        return settings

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


def tracking_uri() -> str:
    return os.getenv("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


def tracking_file() -> Path | None:
    """MLflow's SQLite file, unless its store is of another kind."""
    uri = tracking_uri()
    return Path(uri.removeprefix("sqlite:///")) if uri.startswith("sqlite:///") else None
