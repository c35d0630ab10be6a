"""Requests, limits and the check before a run, against stand-ins for SLURM's commands."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from tests.bench.helpers import (
    COUNTED,
    DATASETS,
    SNAKEMAKE,
    call,
    compute,
    fits,
    plan_of,
    planned,
    write_suite,
)
from timesurl.bench import requests, slurm, supervisor
from timesurl.bench.check import Cluster
from timesurl.bench.driver import examine
from timesurl.bench.invocation import Invocation
from timesurl.bench.jobs import Limits
from timesurl.bench.plan import Plan
from timesurl.bench.planner import make_plan
from timesurl.bench.progress import cell_states
from timesurl.bench.settings import Settings, check_owner
from timesurl.cli.snakemake import snakemake_arguments
from timesurl.errors import InputError
from timesurl.shipped import WORKFLOW_ROOT

ANSWERS = {
    "sinfo": """echo 'short*|up|4:00:00|64000|(null)
short*|up|4:00:00|192000|(null)
long|up|2-12:00:00|64000|(null)
fair|up|infinite|64000|(null)
tiny|up|30:00|1000|(null)
closed|down|1:00:00|64000|(null)
gpu|up|1:30:00|64000|gpu:v100:4'""",
    "scontrol": "echo QoS=$(test $4 = fair && echo daily || echo N/A) MaxMemPerNode=UNLIMITED",
    "sacctmgr": 'case "$*" in *daily*) echo 1-00:00:00;; *user*) echo "lab||"; echo "class|00:45:00|";; esac',
    "sbatch": 'case "$*" in *=long*) echo "sbatch: error: Job violates QOS policy" >&2; exit 1;; esac',
}
MIXED = "classification: {datasets: [GunPoint], methods: [timesurl, dtw, minirocket, tst]}"


@pytest.fixture
def commands(lab, monkeypatch):
    Path("bin").mkdir()
    for tool in slurm.TOOLS:
        Path("bin", tool).write_text(f"#!/bin/sh\n{ANSWERS.get(tool, '')}\n")
        Path("bin", tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{lab / 'bin'}{os.pathsep}{os.environ['PATH']}")
    Path("suite.yaml").write_text(MIXED)


def refusal(**settings):
    return examine(
        Settings(**{"suite": "suite.yaml", "account": "lab"} | settings), Invocation(on_slurm=True)
    )[1]


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        ({}, Limits(240, 192_000)),
        ({"max_hours": "1.5"}, Limits(90, 192_000)),
        ({"max_hours": "100", "partition": "long"}, Limits(60 * 60, 64_000)),
        ({"partition": "fair"}, Limits(24 * 60, 64_000)),
        ({"partition": "long,short"}, Limits(240, 64_000)),
        ({"account": "class"}, Limits(45, 192_000)),
    ],
)
def test_the_tightest_limit_counts(commands, settings, limits):
    assert Cluster(Settings(**{"account": "lab"} | settings), on_slurm=True).limits["cpu"] == limits


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"account": "lba"}, "no SLURM account 'lba'. Set `account` to one of yours: lab, class"),
        ({"partition": "shrot"}, "did you mean 'short'"),
        ({"partition": "closed"}, "its state is 'down'"),
        ({"partition": "tiny"}, "gives a job at most 1,000"),
        ({"partition": "long"}, "Job violates QOS policy"),
        ({"device": "cuda"}, "The partition short has no GPU"),
    ],
)
def test_the_check_names_what_would_stop_a_run(commands, settings, message):
    assert message in refusal(**settings) and not Path("results").exists()


def test_the_check_names_missing_tools_and_a_small_disk(commands, monkeypatch):
    assert refusal() == ""
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    assert refusal() == "" and "that disk has 1,000 MB free" in refusal(suite="paper")
    Path("bin/sacctmgr").unlink()
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    assert "SLURM's sacctmgr cannot be found" in refusal()


@pytest.mark.parametrize(
    ("cuda", "kernels", "message"),
    [
        (None, "", "is for CPUs"),
        ("13.0", "sm_75 sm_90", "no kernels for the partition's v100"),
        ("12.6", "sm_60", ""),
    ],
)
def test_the_check_compares_the_torch_build_with_the_gpus(commands, monkeypatch, cuda, kernels, message):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch._C, "_cuda_getArchFlags", lambda: kernels, raising=False)
    found = refusal(device="cuda", gpu_partition="gpu")
    assert message in found and bool(message) == bool(found)


def test_a_cluster_run_checks_first(commands):
    on_slurm = [
        *SNAKEMAKE,
        f"--profile={WORKFLOW_ROOT / 'slurm'}",
        "--cores=8",
        "--config",
        "suite=suite.yaml",
    ]
    output = call(*on_slurm, "--default-resources", "slurm_account=lba", ok=False)
    assert "no SLURM account 'lba'" in output and "Traceback" not in output


def test_only_methods_that_use_a_gpu_ask_for_one_in_their_own_partition(commands):
    settings = Settings("suite.yaml", device="cuda", account="lab", gpu_partition="gpu")
    plan = make_plan(settings, Cluster(settings, on_slurm=True))
    asks = {(plan.cells[index].method, job.gpu) for job in plan.jobs.values() for index in job.cells}
    assert asks == {("timesurl", True), ("tst", True), ("dtw", False), ("minirocket", False)}
    assert [plan.slurm[kind].get("partition") for kind in ("cpu", "gpu")] == [None, "gpu"]
    assert [plan.limits[kind].minutes for kind in ("cpu", "gpu")] == [240, 90]
    write_suite({"x": {}})
    assert not any(job.gpu for job in planned(device="cuda").jobs.values())


def test_no_attempt_exceeds_the_limits_and_long_work_is_chained(lab):
    plan, free = (make_plan(Settings("paper-full", max_hours=hours)) for hours in ("4", ""))
    limits = {"cpu": replace(plan.limits["cpu"], memory_mb=40_000)}
    for job in plan.jobs.values():
        for attempt in (1, 2, 3, 9):
            minutes, memory = requests.request(job, limits, attempt)
            assert requests.MARGIN * job.seconds <= 60 * minutes <= 4 * 3600 and memory <= 40_000
    followed = {job.after for job in plan.jobs.values()}
    continued = {name for name, job in plan.jobs.items() if job.continued}
    assert continued and continued <= followed
    assert sum(job.seconds for job in plan.jobs.values()) == pytest.approx(
        sum(j.seconds for j in free.jobs.values())
    )


def test_a_fit_that_its_job_cuts_off_continues_in_the_next(lab, monkeypatch):
    Path("counted.py").write_text(COUNTED)
    plan_of(
        "methods: {m: {class: counted.Counted, params: {n_steps: 12}, cost: {fixed: 20, pretrains: true}}}\n"
        f"datasets: {DATASETS}\nclassification: {{datasets: [a], methods: [m]}}"
    )
    plan = planned(max_hours="0.017")
    first, *others = plan.jobs
    with monkeypatch.context() as patch:  # its time is up once it has reached the eighth step
        patch.setenv("STALL_AT", "8")
        patch.setenv("TIMESURL_SNAPSHOT_SECONDS", "0")
        clock = SimpleNamespace(monotonic=lambda: 60 * (len(fits()) >= 8), time=lambda: 0)
        patch.setattr(supervisor, "time", clock)
        supervisor.run_job(plan, first)
    assert cell_states(plan)[0].status == "pending"
    for name in others:
        supervisor.run_job(plan, name)
    assert len(fits()) == 12 + 1
    compute(results="uncut")
    cut, uncut = (next(Path(f"{top}/store/checkpoints").iterdir()) for top in ("results", "uncut"))
    assert cut.read_bytes()[-(10**6) :] == uncut.read_bytes()[-(10**6) :]


@pytest.mark.parametrize(
    "extra",
    [["-C", "account=lab"], ["--config=account=lab"], ["--config", "account=lab", "-k", "-C", "max_hours=2"]],
)
def test_configuration_reaches_snakemake_however_it_is_spelt(extra):
    config = Invocation.parse(snakemake_arguments(extra, {"suite": "010"}, 2, None)).config
    assert (config["account"], config["suite"]) == ("lab", "010")


def test_a_plan_belongs_to_the_folder_that_it_lies_in(lab):
    plan_of(MIXED).write(Settings("suite.yaml").plan_file)
    shutil.copytree("results", "copy/results")
    shutil.copy("suite.yaml", "copy")
    copied = Settings("copy/suite.yaml", results="copy/results")
    assert Plan.read(copied.plan_file).folder == lab / "copy/results/suite"
    check_owner(copied)


def test_another_suite_of_the_same_name_does_not_replace_the_outputs(lab):
    plan_of(MIXED).write(Settings("suite.yaml").plan_file)
    Path("other").mkdir()
    shutil.copy("suite.yaml", "other")
    with pytest.raises(InputError, match="another suite of the same name"):
        check_owner(Settings("other/suite.yaml"))
    Path("suite.yaml").unlink()  # it has been moved, then
    check_owner(Settings("other/suite.yaml"))
