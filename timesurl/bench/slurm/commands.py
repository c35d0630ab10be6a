"""Calling SLURM's commands, and reading a request as `sbatch` does."""

import argparse
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from timesurl.errors import TimesURLError

TOOLS = ("sbatch", "squeue", "scancel")  # a run can do without the others, which only inform it
TIMEOUT_SECONDS = 180  # `sbatch` itself tries for two minutes while SLURM's table of jobs is full
# A full queue, or a controller that is busy or restarting.
_TEMPORARY = re.compile(
    r"(Max|Grp)Submit|timed out|Unable to contact|temporarily|try again|Zero Bytes|standby mode|no answer",
    re.IGNORECASE,
)


class SlurmError(TimesURLError):
    """One of SLURM's commands failed."""

    @property
    def temporary(self) -> bool:
        return bool(_TEMPORARY.search(str(self)))


class Destination(NamedTuple):
    """What decides a job's limits. An empty name leaves the choice to SLURM."""

    account: str = ""
    partition: str = ""  # or several, with commas
    qos: str = ""
    reservation: str = ""
    cluster: str = ""


@dataclass(frozen=True)
class Request:
    options: tuple[str, ...]  # of `sbatch`
    destination: Destination
    gpus: str  # such as "1" or "gpu:a100:1"
    minutes: int | None
    memory_mb: int | None

    @classmethod
    def parse(cls, options: Sequence[str]) -> "Request":
        """The last of an option counts, and an SBATCH_* variable stands in for one that is absent."""
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for names in (
            ("--account", "-A"),
            ("--partition", "-p"),
            ("--qos", "-q"),
            ("--reservation",),
            ("--clusters", "--cluster", "-M"),
            ("--gpus", "-G"),
            ("--gres",),
            ("--time", "-t"),
            ("--mem",),
        ):
            parser.add_argument(*names, nargs="?", default=os.getenv(f"SBATCH_{names[0][2:].upper()}"))
        given = {name: value or "" for name, value in vars(parser.parse_known_args(options)[0]).items()}
        destination = Destination(
            given["account"], given["partition"], given["qos"], given["reservation"], given["clusters"]
        )
        gpus = given["gpus"] or (given["gres"] if "gpu" in given["gres"] else "")
        return cls(tuple(options), destination, gpus, number(given["time"]), number(given["mem"]))


def missing_tools() -> list[str]:
    return [tool for tool in TOOLS if not shutil.which(tool)]


def ask(tool: str, *arguments: str, cluster: str = "", script: str = "") -> str:
    """The command's output. `cluster` names another cluster than the login node's."""
    # A user's SQUEUE_PARTITION, say, would hide jobs. The SBATCH_* variables are part of the request.
    environment = {
        name: value
        for name, value in os.environ.items()
        if tool == "sbatch" or not name.startswith(f"{tool.upper()}_")
    }
    try:
        done = subprocess.run(
            [tool, *arguments],
            input=script,
            env=environment | ({"SLURM_CLUSTERS": cluster} if cluster else {}),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except OSError as error:  # it is missing, or the login node allows no further process just now
        raise SlurmError(f"`{tool}` cannot be started: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise SlurmError(f"`{tool}` gave no answer within {TIMEOUT_SECONDS} seconds") from None
    if done.returncode:
        said = (done.stderr or done.stdout).replace(f"{tool}: error: ", "").strip().splitlines()
        raise SlurmError(f"`{tool}` says: {'; '.join(said)}".rstrip("."))
    return done.stdout


def table(columns: Sequence[str], *command: str, cluster: str = "") -> list[dict[str, str]]:
    """The rows of a listing whose columns are separated by bars."""
    rows = [line.split("|") for line in ask(*command, cluster=cluster).splitlines()]
    return [dict(zip(columns, map(str.strip, row), strict=True)) for row in rows if len(row) == len(columns)]


def number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None
