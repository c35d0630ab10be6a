"""On a real cluster. Where its nodes do not share /tmp, give pytest a `--basetemp` that they do share."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.bench.helpers import COUNTED, DATASETS, SNAKEMAKE, call, compute, metrics, wait_for, write_suite
from timesurl.shipped import WORKFLOW_ROOT

ON_SLURM = [
    *SNAKEMAKE,
    "--cores=8",
    f"--profile={WORKFLOW_ROOT / 'slurm'}",
    "--slurm-init-seconds-before-status-checks=2",
    "--seconds-between-status-checks=2",
]


@pytest.fixture(autouse=True, scope="module")
def cluster():
    if not shutil.which("sbatch") or subprocess.run(["scontrol", "ping"], capture_output=True).returncode:
        pytest.skip("needs sbatch on PATH, and a cluster that answers")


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
    compute(results="uncut")
    cut, uncut = (next(Path(f"{top}/store/checkpoints").iterdir()) for top in ("results", "uncut"))
    assert cut.read_bytes()[-(10**6) :] == uncut.read_bytes()[-(10**6) :]


def test_an_interrupt_during_submission_leaves_no_job_behind(lab):
    def queued():
        listing = call("squeue", "--me", "--noheader", "--states=PENDING,RUNNING", "--format=%Z")
        return listing.splitlines().count(str(lab))

    methods = {f"m{i}": {"script": f"time.sleep({200 + i})"} for i in range(6)}
    write_suite(methods, cost={"fixed": 3600}, classification={"datasets": ["a"], "methods": list(methods)})
    with subprocess.Popen([*ON_SLURM, "--config", "suite=suite.yaml"]) as process:
        wait_for(queued, process)
        process.send_signal(signal.SIGINT)
    assert process.returncode and not queued()
