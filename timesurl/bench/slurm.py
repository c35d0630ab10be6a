"""Asking SLURM what it allows."""

import getpass
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from timesurl.bench.jobs import Limits
from timesurl.errors import TimesURLError, unknown

# Snakemake's plugin calls these. It waits for ever, with no message, where some of them are missing.
TOOLS = ("sbatch", "srun", "squeue", "scancel", "scontrol", "sinfo", "sacct", "sacctmgr")
TIMEOUT_SECONDS = 60


class SlurmError(TimesURLError):
    """SLURM would not run the jobs."""


@dataclass(frozen=True)
class Partition:
    name: str
    limits: Limits
    gpus: str  # as `sinfo` lists them, such as gpu:v100:4


def check_tools() -> None:
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        raise SlurmError(
            f"SLURM's {', '.join(missing)} cannot be found. Start the run on a login node, with SLURM on "
            "the PATH, or run it on this machine without the slurm profile."
        )


def ask(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise SlurmError(f"`{command[0]}` gave no answer within {TIMEOUT_SECONDS} seconds.") from None
    if done.returncode:
        raise SlurmError(f"`{command[0]}` failed: {' '.join((done.stderr or done.stdout).split())}")
    return done.stdout


def partition(names: str, account: str) -> Partition:
    """The named partition or the default one. A list of several has the limits that suit all of them."""
    rows = [line.split("|") for line in ask("sinfo", "-h", "-e", "-a", "-o", "%P|%a|%l|%m|%G").splitlines()]
    known = {row[0].removesuffix("*") for row in rows}
    names = names or next((row[0][:-1] for row in rows if row[0].endswith("*")), "")
    if not names:
        raise SlurmError(
            f"SLURM has no default partition. Set `partition` to one of {', '.join(sorted(known))}."
        )
    minutes, memory, gpus = [_account_minutes(account)], [], set()
    for name in names.split(","):
        nodes = [row for row in rows if row[0].removesuffix("*") == name]
        if not nodes:
            raise SlurmError(f"SLURM has an {unknown('partition', name, known)}")
        if nodes[0][1] != "up":
            raise SlurmError(f"The partition {name} starts no jobs: its state is {nodes[0][1]!r}.")
        settings = dict(re.findall(r"(\w+)=(\S+)", ask("scontrol", "show", "partition", "-o", name)))
        minutes += [_minutes(nodes[0][2]), _qos_minutes(settings.get("QoS", "N/A"))]
        # A node that states no memory is listed with 1 MB.
        largest = max(int(row[3].rstrip("+") or 0) for row in nodes)
        memory += [largest if largest > 1 else None, _number(settings.get("MaxMemPerNode", ""))]
        gpus |= {gpu for row in nodes for gpu in row[4].split(",") if gpu.startswith("gpu")}
    return Partition(names, Limits(least(*minutes), least(*memory)), ", ".join(sorted(gpus)))


def check_account(account: str) -> None:
    """The plugin makes this test too, but in a thread whose failure nobody sees."""
    if not account:
        return
    known = [row[0] for row in _associations()] or ask("sshare", "-U", "-n", "-P", "-o", "Account").split()
    if known and account.lower() not in map(str.lower, known):
        raise SlurmError(
            f"You have no SLURM account {account!r}. Set `account` to one of yours: "
            f"{', '.join(dict.fromkeys(known))}."
        )


def check_request(settings: dict[str, str], minutes: int, memory_mb: int, gpu: bool) -> None:
    """Let SLURM judge a request, without submitting it."""
    options = [f"--{name}={value}" for name, value in settings.items()]
    options += [f"--time={minutes}", f"--mem={memory_mb}", *(["--gpus=1"] if gpu else [])]
    try:
        ask("sbatch", "--test-only", *options, "--wrap=true")
    except SlurmError as error:
        raise SlurmError(
            f"SLURM would refuse a job with {' '.join(options)}. {error}. If the time is the cause, set "
            "`max_hours`; if not, set another `account` or `partition`."
        ) from None


def least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit), default=None)


def _associations() -> list[list[str]]:
    """The user's accounts, each with its time limit and default quality of service."""
    with suppress(SlurmError):  # a cluster may keep no accounts
        listing = ask(
            "sacctmgr", "-nPs", "list", "user", getpass.getuser(), "format=account,maxwall,defaultqos"
        )
        return [row for line in listing.splitlines() if len(row := line.split("|")) == 3 and row[0]]
    return []


def _account_minutes(account: str) -> int | None:
    rows = [row for row in _associations() if not account or row[0].lower() == account.lower()]
    return least(*(limit for _, wall, qos in rows for limit in (_minutes(wall), _qos_minutes(qos))))


def _qos_minutes(name: str) -> int | None:
    with suppress(SlurmError):
        if name not in ("", "N/A"):
            return _minutes(ask("sacctmgr", "-nP", "list", "qos", name, "format=maxwall").strip())
    return None


def _minutes(time: str) -> int | None:
    """From [[days-]hours:]minutes:seconds. Words such as "infinite" mean no limit."""
    found = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", time)
    days, hours, minutes = (int(part or 0) for part in found.groups()) if found else (0, 0, 0)
    return (24 * days + hours) * 60 + minutes or None


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None
