"""Requests, limits and the check before a run, against stand-ins for SLURM's commands."""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml
from typer.testing import CliRunner

from tests.bench import fake_slurm
from tests.bench.helpers import COUNTED, DATASETS, compute, fits, plan_of, planned, write_suite
from timesurl.bench.cells import Plan
from timesurl.bench.jobs import Limits
from timesurl.bench.plan.bundles import method_seconds
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run import gpus, supervisor
from timesurl.bench.run.driver import examine
from timesurl.bench.run.invocation import Invocation
from timesurl.bench.slurm import requests
from timesurl.bench.slurm.cluster import Cluster
from timesurl.bench.slurm.commands import Destination
from timesurl.bench.slurm.site import read_site
from timesurl.bench.suite.settings import Settings, check_owner
from timesurl.cli import app
from timesurl.cli.snakemake import snakemake_arguments
from timesurl.errors import InputError, TimesURLError

MIXED = "classification: {datasets: [GunPoint], methods: [timesurl, dtw, minirocket, tst]}"
NO_NODE = "allocation failure: Requested node configuration is not available"


@pytest.fixture
def slurm(lab, monkeypatch):
    Path("suite.yaml").write_text(MIXED)
    return fake_slurm.install(lab, monkeypatch)


def invoked(*options):
    invocation = Invocation.parse(snakemake_arguments(list(options), {"suite": "suite.yaml"}, 8, "slurm"))
    return invocation.settings(invocation.config), invocation


def checked(**settings):
    """The summary with its warnings, and the refusal."""
    return examine(Settings(**{"suite": "suite.yaml"} | settings), Invocation(on_slurm=True))


@pytest.mark.parametrize(
    ("destination", "minutes", "memory_mb"),
    [
        ({}, 240, 192_000),  # the default account's, not the tightest of the user's accounts
        ({"partition": "long"}, 60 * 60, 64_000),  # which is hidden
        ({"partition": "long,short"}, 240, 64_000),
        ({"account": "class"}, 45, 192_000),
        ({"account": "class", "partition": "long"}, 100, 64_000),  # an association for that partition
        ({"account": "class", "qos": "daily"}, 240, 192_000),  # a QOS lifts the account's limit
        ({"account": "solo"}, 30, 8192),  # its only QOS
        ({"account": "hasty"}, 30, 8192),  # its default QOS
        ({"qos": "brief"}, 30, 8192),
        ({"partition": "fair", "qos": "brief"}, 24 * 60, 8192),  # the partition's QOS comes first
        ({"partition": "fair", "qos": "boss"}, 7 * 24 * 60, 64_000),  # unless a flag says otherwise
        ({"qos": "boss"}, 7 * 24 * 60, 192_000),
    ],
)
def test_limits_are_those_that_the_job_will_have(slurm, destination, minutes, memory_mb):
    assert read_site(Destination(**destination)).limits == Limits(minutes, memory_mb)


def test_limits_that_the_site_does_not_enforce_do_not_count(slurm):
    slurm.answer("scontrol", "AccountingStorageEnforce = associations", when="*config*")
    site = read_site(Destination(qos="brief"))
    assert site.limits == Limits(240, 192_000) and not site.caps


@pytest.mark.parametrize(
    ("options", "variables", "minutes"),
    [
        (["--config", "max_hours=1.5"], {}, 90),
        (["--config", "max_hours=100", "partition=long"], {}, 60 * 60),
        (["--slurm-qos", "brief"], {"SBATCH_QOS": "boss"}, 30),
        (["--default-resources", "qos=brief"], {}, 30),
        (["--default-resources", "slurm_account=class"], {}, 45),
        (["--default-resources", "slurm_extra='-q brief'"], {}, 30),
        (["--set-resources", "pretrain:qos=brief"], {}, 30),
        (["--set-resources", "evaluate:runtime=1h"], {}, 60),
        (["--profile", "mine"], {}, 30),
        (["--configfile", "more.yaml"], {}, 45),
        ([], {"SBATCH_QOS": "brief"}, 30),
        ([], {"SBATCH_ACCOUNT": "class", "SBATCH_PARTITION": "long"}, 100),
    ],
)
def test_a_choice_counts_however_it_is_given(slurm, monkeypatch, options, variables, minutes):
    Path("mine").mkdir()
    Path("mine/config.yaml").write_text("slurm-qos: brief")
    Path("more.yaml").write_text("account: class")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings, invocation = invoked(*options)
    assert Cluster(settings, True, invocation.overrides).limits["cpu"].minutes == minutes


@pytest.mark.parametrize(
    ("settings", "answer", "advice"),
    [
        ({"account": "lba"}, "Invalid account or account/partition combination", "yours: class, hasty, lab"),
        ({"partition": "shrot"}, "Invalid partition name specified", "did you mean 'short'"),
        ({"partition": "long"}, "Invalid qos specification", "that you may use there: brief, daily."),
        ({}, "QOSMaxWallDurationPerJobLimit", "Set `max_hours`"),
        ({}, NO_NODE, "--mem"),
        ({"device": "cuda", "partition": "mending"}, NO_NODE, "The partition mending has no GPU"),
    ],
)
def test_the_check_stops_a_request_that_slurm_refuses(slurm, settings, answer, advice):
    slurm.refuse("sbatch", answer)
    refusal = checked(**settings)[1]
    assert refusal.count(answer) == 1 and advice in refusal and not Path("results").exists()


def test_a_site_without_a_default_partition_is_asked_before_one_is_demanded(slurm):
    slurm.answer("scontrol", "PartitionName=long Default=NO MaxTime=1:00:00", when="*partition*")
    assert checked()[1] == ""  # the site routes jobs itself
    slurm.refuse("sbatch", "No partition specified or system default partition")
    assert "no default partition. Set `partition` to one of long" in checked()[1]


@pytest.mark.parametrize(
    ("settings", "tool", "answer", "warning"),
    [
        ({}, "sbatch", "QOSMaxSubmitJobPerUserLimit", "were not tried"),
        ({}, "sbatch", "Unable to contact slurm controller", "were not tried"),
        ({"partition": "mending"}, "sbatch", NO_NODE, "nodes are down"),
        ({"partition": "closed"}, "sbatch", NO_NODE, "nodes are down"),
        ({}, "sacctmgr", "Access denied", "limits are unknown: `sacctmgr` says: Access denied"),
        ({}, "sinfo", "Access denied", "limits are unknown"),
        ({"partition": "tiny"}, "sacct", "", "gets at most 1,000"),
    ],
)
def test_what_is_not_certain_is_a_warning(slurm, settings, tool, answer, warning):
    slurm.refuse(tool, answer)
    summary, refusal = checked(**settings)
    assert warning in summary.partition("warning: ")[2] and refusal == ""


def test_a_refusal_of_only_the_last_attempt_is_a_warning(slurm):
    slurm.refuse("sbatch", "too much memory", when="*--mem?[0-9][0-9][0-9][0-9][0-9]*")
    summary, refusal = examine(*invoked())
    assert "At a job's last attempt" in summary and refusal == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--slurm-qos=brief", "--set-resources", "evaluate:runtime=31"],
            "31 minutes, and the site allows them 30",
        ),
        (
            ["--slurm-qos=brief", "--set-resources", "evaluate:mem=9GB"],
            "9,000 MB, and the site allows them 8,192",
        ),
        (["--config", "account=spent"], "queue no job"),
        (["--default-resources", "slurm_extra='--qos=brief'"], "not allowed in the 'slurm_extra'"),
    ],
)
def test_the_check_stops_what_a_trial_would_let_through(slurm, options, message):
    assert message in examine(*invoked(*options))[1]


def test_a_request_that_cannot_be_foreseen_stops_nothing(slurm):
    slurm.refuse("sbatch", "Invalid qos specification")
    summary, refusal = examine(*invoked("--default-resources", "qos='a' if input.size_mb > 1 else 'b'"))
    assert "the resource qos cannot be computed yet" in summary and refusal == ""


def test_the_check_names_missing_tools_and_a_small_disk(slurm, monkeypatch):
    assert checked()[1] == ""
    Path("suite.yaml").write_text("classification: {datasets: [GunPoint]}\nseeds: " + str(list(range(100))))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=200 * 10**6))
    summary, refusal = checked()
    assert "that disk has 200 MB free" in summary and refusal == ""
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50 * 10**6))
    assert "that disk has 50 MB free" in checked()[1]
    Path("bin/scancel").unlink()
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    assert "SLURM's scancel cannot be found" in checked()[1]


def test_the_check_looks_in_the_given_directory(slurm):
    Path("elsewhere").mkdir()
    Path("elsewhere/suite.yaml").write_text("classification: {datasets: [GunPoint], methods: [dtw]}")
    result = CliRunner().invoke(app, ["check", "--suite=suite.yaml", "--directory=elsewhere"])
    assert result.exit_code == 0 and "1 cells, 1 to run" in result.output
    assert f"-D {Path('elsewhere').absolute()} " in slurm.calls("sbatch")[0]


def torch_build(monkeypatch, cuda, kernels="sm_75 sm_90"):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.cuda, "get_arch_list", kernels.split)


@pytest.mark.parametrize(
    ("cuda", "kernels", "options", "warning", "refusal"),
    [
        (None, "", [], "", "is for CPUs"),
        ("13.0", "sm_75", [], "no kernels for the partition's gpu:v100:4", ""),
        ("13.0", "sm_75", ["--default-resources", "gpu_model=v100"], "", "no kernels"),
        ("13.0", "sm_75", ["--default-resources", "gpu_model=a100"], "", ""),
        ("12.6", "sm_60", [], "", ""),
    ],
)
def test_the_check_compares_the_torch_build_with_the_gpus(
    slurm, monkeypatch, cuda, kernels, options, warning, refusal
):
    torch_build(monkeypatch, cuda, kernels)
    summary, found = examine(*invoked(*options, "--config", "device=cuda", "gpu_partition=gpu"))
    assert warning in summary and ("warning" in summary) == bool(warning)
    assert refusal in found and bool(refusal) == bool(found)


def test_only_jobs_with_a_gpu_ask_for_the_model(slurm, monkeypatch):
    torch_build(monkeypatch, "13.0")
    examine(*invoked("--default-resources", "gpu_model=a100", "--config", "device=cuda", "gpu_partition=gpu"))
    asks = {("-p gpu" in call, "--gpus=a100:1" in call, "--gpus" in call) for call in slurm.calls("sbatch")}
    assert asks == {(True, True, True), (False, False, False)}


@pytest.mark.parametrize(
    ("cuda", "driver", "old"),
    [("13.0", "550.54.15", True), ("13.0", "580.65", False), ("12.6", "535.1", False)],
)
def test_an_old_driver_is_named_before_the_run_and_by_a_failed_job(slurm, monkeypatch, cuda, driver, old):
    torch_build(monkeypatch, cuda, "sm_60")
    slurm.answer("nvidia-smi", driver)
    message = (
        f"driver is {driver}, and torch {torch.__version__} is built for CUDA {cuda}, which needs driver 580"
    )
    summary, refusal = checked(device="cuda", gpu_partition="gpu")
    assert (message in summary) == old and refusal == ""  # the compute nodes may have another
    monkeypatch.setattr(gpus, "failure", lambda device: "no device")
    assert (message in examine(Settings("suite.yaml", device="cuda"), Invocation())[1]) == old
    write_suite({"x": {"script": "raise RuntimeError('CUDA error')"}})
    plan = planned()
    for name, job in plan.jobs.items():
        with pytest.raises(TimesURLError, match="CUDA error") as failure:
            supervisor.run_job(replace(plan, jobs={name: replace(job, gpu=True)}), name)
        assert (message in str(failure.value)) == old


def test_only_methods_that_use_a_gpu_ask_for_one_in_their_own_partition(slurm):
    settings = Settings("suite.yaml", device="cuda", account="lab", gpu_partition="gpu")
    plan = make_plan(settings, Cluster(settings, on_slurm=True))
    asks = {(plan.cells[index].method, job.gpu) for job in plan.jobs.values() for index in job.cells}
    assert asks == {("timesurl", True), ("tst", True), ("dtw", False), ("minirocket", False)}
    assert [plan.slurm[kind].get("partition") for kind in ("cpu", "gpu")] == [None, "gpu"]
    assert [plan.limits[kind].minutes for kind in ("cpu", "gpu")] == [240, 90]
    write_suite({"x": {}})
    assert not any(job.gpu for job in planned(device="cuda").jobs.values())


def test_the_summary_gives_the_hours_by_method(lab):
    write_suite({"quick": {}, "slow": {"width": 5}})
    suite = yaml.safe_load(Path("suite.yaml").read_text())
    suite["methods"]["quick"]["cost"] = {"fixed": 900}
    suite["methods"]["slow"]["cost"] = {"fixed": 18_000, "pretrains": True}
    Path("suite.yaml").write_text(yaml.safe_dump(suite))
    summary = examine(Settings("suite.yaml", max_hours="4"), Invocation())[0]  # two data sets, and chains
    assert "10.5 hours of one CPU core.\n      10.0  slow\n      0.50  quick\n" in summary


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
    shares = method_seconds(plan.jobs.values())
    assert shares == pytest.approx(method_seconds(free.jobs.values()))
    assert sum(shares.values()) == pytest.approx(sum(job.seconds for job in plan.jobs.values()))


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
