"""Stand-ins for SLURM's commands, which give set answers and note how they were called."""

import os
import shlex
from collections import defaultdict

PARTITIONS = """\
PartitionName=short Default=YES QoS=N/A MaxTime=04:00:00 MaxMemPerNode=UNLIMITED
PartitionName=fair Default=NO QoS=daily MaxTime=UNLIMITED
PartitionName=tiny Default=NO MaxTime=00:30:00
PartitionName=closed Default=NO MaxTime=01:00:00
PartitionName=mending Default=NO MaxTime=01:00:00
PartitionName=gpu Default=NO MaxTime=01:30:00"""
HIDDEN = "PartitionName=long Default=NO AllowQos=brief,daily,other MaxTime=2-12:00:00"
NODES = """\
short|up|idle|64000|(null)
short|up|mixed|192000|(null)
long|up|idle|64000|(null)
fair|up|allocated|64000|(null)
tiny|up|idle|1000|(null)
closed|down|idle|64000|(null)
mending|up|drained|64000|(null)
gpu|up|idle|64000|gpu:v100:4(S:0-1)
gpu|up|idle|64000|gpu:a100:2"""
# account, partition, QOSs, default QOS, jobs in the queue, time, resources of a job and of a node
ASSOCIATIONS = """\
lab||normal,brief,daily,boss|||||
class||normal,daily||5|00:45:00||
class|long|normal|||01:40:00||
solo||brief|||||
hasty||normal,brief|brief||||
spent||normal||0|||"""
# name, flags, jobs in the queue, resources of a user, time, resources of a job and of a node
QOS = """\
normal||||||
brief||2||00:30:00|cpu=4,mem=8G|
daily||||1-00:00:00||
boss|OverPartQOS,PartitionTimeLimit|||7-00:00:00||"""
# A submitted job's id is its line in sbatch's calls.
NEXT_ID = 'wc -l < "$0.calls" | tr -d " "'


class FakeSlurm:
    def __init__(self, folder):
        self.folder, self.cases = folder, defaultdict(list)

    def do(self, tool, commands, when="*"):
        """`when` is a shell's pattern for the arguments. Later cases come first."""
        self.cases[tool].insert(0, f"{when}) {commands};;")
        script = f'#!/bin/sh\necho "$*" >> "$0.calls"\ncase "$*" in\n{chr(10).join(self.cases[tool])}\nesac\n'
        (self.folder / tool).write_text(script)
        (self.folder / tool).chmod(0o755)

    def answer(self, tool, text, when="*"):
        self.do(tool, f"echo {shlex.quote(text)}", when)

    def refuse(self, tool, text, when="*"):
        self.do(tool, f"echo {shlex.quote(f'{tool}: error: {text}')} >&2; exit 1", when)

    def calls(self, tool):
        noted = self.folder / f"{tool}.calls"
        return noted.read_text().splitlines() if noted.exists() else []


def install(folder, monkeypatch):
    slurm = FakeSlurm(folder / "bin")
    slurm.folder.mkdir()
    monkeypatch.setenv("PATH", f"{slurm.folder}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith(("SBATCH_", "SLURM_"))]:
        monkeypatch.delenv(name)
    for tool in ("squeue", "scancel", "sacct"):
        slurm.answer(tool, "")
    slurm.refuse("nvidia-smi", "no driver")
    slurm.do("sbatch", NEXT_ID)
    slurm.answer("scontrol", "AccountingStorageEnforce = associations,limits,qos\nClusterName = here")
    slurm.answer("scontrol", PARTITIONS, when="*partition*")
    slurm.answer("scontrol", f"{PARTITIONS}\n{HIDDEN}", when="*--all*partition*")
    slurm.answer("sinfo", NODES)
    slurm.answer("sacctmgr", "lab", when="*defaultaccount*")
    slurm.answer("sacctmgr", ASSOCIATIONS, when="*list?association*")
    slurm.answer("sacctmgr", QOS, when="*list?qos*")
    return slurm
