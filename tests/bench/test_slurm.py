"""On a real cluster. Where its nodes do not share /tmp, give pytest a `--basetemp` that they do share.

SBATCH_PARTITION, SBATCH_QOS and SBATCH_ACCOUNT say where the jobs go. Some tests need certain rules.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.bench.helpers import (
    COUNTED,
    DATASETS,
    SNAKEMAKE,
    call,
    compute,
    fits,
    metrics,
    run,
    wait_for,
    write_suite,
)
from timesurl.bench.slurm.commands import Request
from timesurl.bench.slurm.site import read_site
from timesurl.bench.store import Store
from timesurl.shipped import WORKFLOW_ROOT

ON_SLURM = [
    *SNAKEMAKE,
    "--cores=8",
    f"--profile={WORKFLOW_ROOT / 'slurm'}",
    "--slurm-init-seconds-before-status-checks=2",
]
ONE_CELL = {"datasets": ["a"], "methods": ["x"]}


@pytest.fixture(autouse=True, scope="module")
def cluster():
    if not shutil.which("sbatch") or subprocess.run(["scontrol", "ping"], capture_output=True).returncode:
        pytest.skip("needs sbatch on PATH, and a cluster that answers")


@pytest.fixture
def site():
    return read_site(Request.parse([]).destination)


@contextmanager
def running(*options, **environment):
    """A run that must succeed, with its output in run.log."""
    with (
        Path("run.log").open("w") as log,
        subprocess.Popen(
            [*ON_SLURM, *options], env=os.environ | environment, stdout=log, stderr=log
        ) as process,
    ):
        try:
            yield process
            assert process.wait() == 0, Path("run.log").read_text()
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def other_job(*options):
    job = call("sbatch", "--parsable", "--output=/dev/null", "--time=2", *options, "--wrap=true").split()[-1]
    try:
        yield
    finally:
        call("scancel", job)


def queued(folder, states="PENDING,RUNNING"):
    listing = call("squeue", "--me", "--all", "--noheader", f"--states={states}", "--format=%Z")
    return listing.splitlines().count(str(folder))


def submitted(output):
    return re.findall(r"Submitted \S+ as SLURM's job (\d+)", output)


def same_weights_as_uncut():
    compute(results="uncut")
    cut, uncut = (next(Path(f"{top}/store/checkpoints").iterdir()) for top in ("results", "uncut"))
    return cut.read_bytes()[-(10**6) :] == uncut.read_bytes()[-(10**6) :]


def test_the_demo(lab):
    call(*ON_SLURM, "--config", "suite=demo")
    assert set(metrics("results/demo").task) == {
        *("classification", "imputation", "forecasting", "anomaly", "ablation", "transfer")
    }


def test_cancelled_oversized_and_overdue_jobs_are_retried_with_more(lab):
    note = "import subprocess; me = os.environ['SLURM_JOB_ID']; job = open('job-{0}', 'a')\n"
    note += "first = not job.tell()\n"
    note += "print(subprocess.getoutput(f'squeue -h -j {{me}} -o %m,%l'), file=job, flush=True)\nif first: "
    faults = {
        "cancelled": "subprocess.run(['scancel', me]); time.sleep(600)",
        "oversized": "hog = np.ones(800_000_000); time.sleep(600)",
        "overdue": "subprocess.run(['scontrol', 'update', f'JobId={me}', 'TimeLimit=1']); time.sleep(600)",
    }
    methods = {name: {"script": note.format(name) + fault} for name, fault in faults.items()}
    section = {"datasets": ["a"], "methods": [*methods, "calm"]}
    write_suite(methods | {"calm": {}}, cost={"fixed": 50}, classification=section)
    call(*ON_SLURM, "--config", "suite=suite.yaml")
    assert len(metrics()) == 4
    for name in faults:
        (memory, limit), (more_memory, longer) = (
            line.split(",") for line in Path(f"job-{name}").read_text().split()
        )
        assert int(more_memory.rstrip("M")) == 2 * int(memory.rstrip("M"))
        assert int(longer.split(":")[0]) == 2 * int(limit.split(":")[0])


def test_a_fit_that_outlasts_the_limit_continues_to_the_same_weights(lab):
    Path("counted.py").write_text(COUNTED)
    Path("suite.yaml").write_text(
        "methods: {m: {class: counted.Counted, params: {n_steps: 60}, cost: {fixed: 45, pretrains: true}}}\n"
        f"datasets: {DATASETS}\nclassification: {{datasets: [a], methods: [m]}}"
    )
    call(*ON_SLURM, "--config", "suite=suite.yaml", "max_hours=0.034", DAWDLE="1.5")
    assert "time is up" in next(Path("results/suite/logs").glob("pretrain-*part1.log")).read_text()
    assert same_weights_as_uncut()


def test_a_preempted_fit_ends_with_the_uncut_result_and_uses_no_attempt(lab):
    if not (options := os.getenv("TIMESURL_TEST_PREEMPTOR")):
        pytest.skip("needs TIMESURL_TEST_PREEMPTOR, the options of an `sbatch` that preempts the test's job")
    Path("counted.py").write_text(COUNTED)
    Path("suite.yaml").write_text(
        "methods: {m: {class: counted.Counted, params: {n_steps: 24}, cost: {fixed: 45, pretrains: true}}}\n"
        f"datasets: {DATASETS}\nclassification: {{datasets: [a], methods: [m]}}"
    )
    slowly = {"DAWDLE": "1", "TIMESURL_SNAPSHOT_SECONDS": "0"}
    with running("--retries=0", "--config", "suite=suite.yaml", **slowly) as process:
        wait_for(lambda: len(fits()) >= 6, process)
        with other_job(*shlex.split(options)):
            process.wait()
    assert "PREEMPTED" in call(
        "sacct", "-nXD", "-o", "state", "-j", submitted(Path("run.log").read_text())[0]
    )
    assert len(fits()) <= 24 + 1 and same_weights_as_uncut()
    uncut = next(Store("uncut").records.items())[1]["metrics"][""]["accuracy"]
    assert metrics().query("metric == 'accuracy'").value.item() == pytest.approx(uncut)


def test_a_run_keeps_within_the_cap_beside_another_job_and_in_another_directory(lab, site, monkeypatch):
    if not site.caps or not 2 <= site.caps[0].most <= 4:
        pytest.skip("needs a site that lets a user queue two to four jobs")
    methods = {f"m{i}": {"width": 2 + i} for i in range(site.caps[0].most + 1)}
    write_suite(methods, cost={"fixed": 100}, classification={"datasets": ["a"], "methods": list(methods)})
    monkeypatch.chdir(WORKFLOW_ROOT)
    with other_job("--hold"):
        options = ["--profile=slurm", "--retries=0", ON_SLURM[-1], f"--directory={lab}"]
        output = run(*options, "--results=my $HOME `results`")
    assert len(submitted(output)) == len(methods) == len(metrics(lab / "my $HOME `results`/suite"))
    assert "your other jobs included" in output and "not accepted" not in output


def test_a_job_that_can_never_start_ends_the_run(lab, site):
    if not site.limits.minutes:
        pytest.skip("needs a site with a time limit")
    write_suite({"x": {}}, classification=ONE_CELL)
    too_long = [
        "--set-resources",
        f"evaluate:runtime={site.limits.minutes + 1}",
        "--config",
        "suite=suite.yaml",
    ]
    assert "Lower `runtime`" in call(*ON_SLURM, *too_long, ok=False)
    output = call(*ON_SLURM, "--no-hooks", *too_long, "check=false", ok=False)
    assert re.search("can never start|SLURM refuses the job", output) and "Trying to restart" not in output
    assert not queued(lab)


def test_a_job_that_leaves_squeue_between_two_polls_is_counted(lab):
    if not 0 < int(re.search(r"MinJobAge *= (\d+)", call("scontrol", "show", "config"))[1]) <= 30:
        pytest.skip("needs a site that forgets a job within 30 seconds")
    write_suite({"x": {"script": "while not Path('go').exists(): time.sleep(0.1)"}}, classification=ONE_CELL)
    with running("--retries=0", "--config", "suite=suite.yaml") as process:
        wait_for(fits, process)
        process.send_signal(signal.SIGSTOP)
        try:
            Path("go").touch()
            wait_for(lambda: time.sleep(1) or not queued(lab, "all"), process)
        finally:
            process.send_signal(signal.SIGCONT)
    assert len(metrics()) == 1


def test_an_interrupt_during_submission_leaves_no_job_behind(lab):
    methods = {f"m{i}": {"script": f"time.sleep({200 + i})"} for i in range(6)}
    write_suite(methods, cost={"fixed": 3600}, classification={"datasets": ["a"], "methods": list(methods)})
    with subprocess.Popen([*ON_SLURM, "--config", "suite=suite.yaml"]) as process:
        wait_for(lambda: queued(lab), process)
        process.send_signal(signal.SIGINT)
    assert process.returncode and not queued(lab)
