"""What a site allows a job, given the account, partition and quality of service (QOS) that it will have.

Each limit is taken from the first of these that sets it, as SLURM does: the partition's QOS, the job's QOS,
and the association, which is the user's entry under an account. The partition's own limits hold beside it.
"""

import getpass
import re
from dataclasses import dataclass, field

from timesurl.bench.jobs import Limits, least
from timesurl.bench.slurm.commands import Destination, SlurmError, ask, number, table

Row = dict[str, str]

# Columns of `sacctmgr`, under names that a QOS and an association share.
_LIMITS = {"time": "maxwall", "per_job": "maxtresperjob", "per_node": "maxtrespernode"}
_QOS = {"name": "name", "flags": "flags", "queued": "maxsubmitjobsperuser", "per_user": "maxtresperuser"}
_ASSOCIATION = {name: name for name in ("account", "partition", "qos", "defaultqos")} | {
    "queued": "maxsubmitjobs"
}
_IN_SERVICE = re.compile(r"(idle|mixed|allocated|completing|planned)[~#+-]?")
_MB_PER_UNIT = {"K": 2**-10, "M": 1, "": 1, "G": 2**10, "T": 2**20, "P": 2**30}


@dataclass(frozen=True)
class QueueCap:
    """The most jobs that the user may have in the queue, running or pending."""

    most: int
    counted: tuple[str, ...]  # the options of `squeue` that list the jobs which count
    cluster: str = ""

    def room(self) -> int:
        options = ("--all", "--array", "--noheader", "--format=%i|%T", f"--user={getpass.getuser()}")
        return self.most - len(
            table(("id", "state"), "squeue", *options, *self.counted, cluster=self.cluster)
        )


@dataclass
class Site:
    """What could not be read stays empty, and `unread` says why."""

    limits: Limits = field(default_factory=Limits)  # that suit all of the job's partitions
    caps: list[QueueCap] = field(default_factory=list)
    partitions: list[str] = field(default_factory=list)  # the job's
    gpus: list[str] = field(default_factory=list)  # in them, such as gpu:v100:4
    in_service: bool = False  # whether they and all their nodes are up
    known_partitions: list[str] = field(default_factory=list)
    known_accounts: list[str] = field(default_factory=list)  # the user's
    known_qos: list[str] = field(default_factory=list)  # those that the account and the partitions allow
    unread: list[str] = field(default_factory=list)


def read_site(destination: Destination) -> Site:
    site, partitions = Site(), {}
    try:
        partitions = _partitions(destination.cluster)
        site.known_partitions = sorted(partitions)
        default = [name for name, settings in partitions.items() if settings.get("Default") == "YES"]
        named = destination.partition.split(",") if destination.partition else default
        site.partitions = [name for name in named if name in partitions]
    except SlurmError as error:
        site.unread.append(str(error))
    try:
        accounting = _Accounting(destination)
    except SlurmError as error:
        site.unread.append(str(error))
        accounting = None
    try:
        node_memory = _read_nodes(site, destination.cluster)
    except SlurmError as error:
        site.unread.append(str(error))
        node_memory = {}
    minutes, memory = [], []
    for name in site.partitions or [""]:
        partition = partitions.get(name, {})
        rules = accounting.rules(partition) if accounting else []
        if not any("PartitionTimeLimit" in rule.get("flags", "") for rule in rules):
            minutes.append(_minutes(partition.get("MaxTime", "")))
        minutes.append(_first([_minutes(rule["time"]) for rule in rules]))
        memory += [node_memory.get(name), number(partition.get("MaxMemPerNode", ""))]
        memory += [
            _first([_memory_mb(rule.get(column, "")) for rule in rules])
            for column in ("per_job", "per_node", "per_user")
        ]
        if capped := next((rule for rule in rules if rule["queued"].isdecimal()), None):
            site.caps.append(
                QueueCap(int(capped["queued"]), tuple(capped["counted"].split()), destination.cluster)
            )
        if accounting:
            site.known_accounts, site.known_qos = accounting.accounts, accounting.allowed_qos(partition)
    site.limits = Limits(least(*minutes), least(*memory))
    return site


def _partitions(cluster: str) -> dict[str, Row]:
    listing = ask("scontrol", "--all", "--oneliner", "show", "partition", cluster=cluster)  # hidden ones too
    rows = [dict(re.findall(r"(\w+)=(\S+)", line)) for line in listing.splitlines()]
    return {row["PartitionName"]: row for row in rows if "PartitionName" in row}


def _read_nodes(site: Site, cluster: str) -> dict[str, int]:
    """Fill in the site's GPUs and state, and return the memory of each partition's largest node."""
    columns = ("partition", "available", "state", "memory", "gres")
    listing = table(
        columns, "sinfo", "--all", "--exact", "--noheader", "--format=%R|%a|%T|%m|%G", cluster=cluster
    )
    nodes = [row for row in listing if row["partition"] in site.partitions]
    site.gpus = sorted({gpu for row in nodes for gpu in re.findall(r"\bgpu[^,(]*", row["gres"])})
    site.in_service = bool(nodes) and all(
        row["available"] == "up" and _IN_SERVICE.fullmatch(row["state"]) for row in nodes
    )
    memory: dict[str, int] = {}
    for row in nodes:
        if (size := number(row["memory"].rstrip("+")) or 0) > 1:  # a node that states none is listed with 1
            memory[row["partition"]] = max(size, memory.get(row["partition"], 0))
    return memory


class _Accounting:
    """The user's associations and the site's QOSs. A site that enforces neither has none."""

    def __init__(self, destination: Destination) -> None:
        self.destination, self.account = destination, destination.account.lower()
        self.associations: list[Row] = []
        self.qos: dict[str, Row] = {}
        listing = ask("scontrol", "show", "config", cluster=destination.cluster)
        config = dict(re.findall(r"^(\w+) *= (\S+)", listing, re.MULTILINE))
        enforced = config.get("AccountingStorageEnforce", "none")
        self.limited = "limits" in enforced
        if enforced != "none":
            user, cluster = getpass.getuser(), f"cluster={config.get('ClusterName', '')}"
            self.associations = _listed(_ASSOCIATION | _LIMITS, "association", f"user={user}", cluster)
            self.qos = {row["name"]: row for row in _listed(_QOS | _LIMITS, "qos")}
            if not self.account:
                defaults = _listed({"account": "defaultaccount"}, "user", user, cluster)
                self.account = defaults[0]["account"] if defaults else ""
        self.accounts = sorted({row["account"] for row in self.associations})

    def rules(self, partition: Row) -> list[Row]:
        """The sets of limits that apply, in SLURM's order. `counted` lists the jobs that each one counts."""
        if not self.limited:
            return []
        association, rules = self._association(partition), []
        if shared := self.qos.get(partition.get("QoS", "")):
            rules.append(shared | {"counted": f"--partition={partition['PartitionName']}"})
        if own := self.qos.get(self._qos_name(association)):
            position = 0 if "OverPartQOS" in own["flags"] else len(rules)
            rules.insert(position, own | {"counted": f"--qos={own['name']}"})
        if association:
            within = f" --partition={association['partition']}" if association["partition"] else ""
            rules.append(association | {"counted": f"--account={association['account']}{within}"})
        return rules

    def allowed_qos(self, partition: Row) -> list[str]:
        allowed, denied = (partition.get(key, "ALL").split(",") for key in ("AllowQos", "DenyQos"))
        own = self._association(partition).get("qos", "").split(",")
        return [name for name in own if name and name not in denied and (name in allowed or "ALL" in allowed)]

    def _association(self, partition: Row) -> Row:
        """One for this very partition comes before one for all partitions."""
        own = {row["partition"]: row for row in self.associations if row["account"] == self.account}
        return own.get(partition.get("PartitionName", "")) or own.get("", {})

    def _qos_name(self, association: Row) -> str:
        allowed = association.get("qos", "")
        only = "" if "," in allowed else allowed
        return self.destination.qos.lower() or association.get("defaultqos") or only or "normal"


def _listed(columns: dict[str, str], *what: str) -> list[Row]:
    options = ("--noheader", "--parsable2", "list", *what, f"format={','.join(columns.values())}")
    return table(list(columns), "sacctmgr", *options)


def _first(limits: list[int | None]) -> int | None:
    return next((limit for limit in limits if limit), None)


def _minutes(time: str) -> int | None:
    """From [[days-]hours:]minutes:seconds. Words such as "UNLIMITED" mean no limit."""
    found = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", time)
    days, hours, minutes = (int(part or 0) for part in found.groups()) if found else (0, 0, 0)
    return (24 * days + hours) * 60 + minutes or None


def _memory_mb(resources: str) -> int | None:
    """From a list such as cpu=4,mem=8G."""
    found = re.search(r"(?:^|,)mem=([\d.]+)([KMGTP]?)", resources)
    return int(float(found[1]) * _MB_PER_UNIT[found[2]]) if found else None
