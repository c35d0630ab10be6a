"""Submitting and following jobs, against stand-ins for SLURM's commands."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.bench import fake_slurm
from tests.bench.helpers import SNAKEMAKE, call, write_suite
from timesurl.bench.slurm import queue as slurm_queue
from timesurl.bench.slurm.commands import Request
from timesurl.bench.slurm.queue import PATIENCE_POLLS, JobQueue, Submission
from timesurl.shipped import WORKFLOW_ROOT

STATES, COUNT = "*--states=all*", "*--array*"  # the two questions that `squeue` is asked


class Heard:
    def __init__(self):
        self.ids, self.ends, self.said = [], [], []

    def submitted(self, submission):
        self.ids.append((submission.job, submission.id))

    def succeeded(self, submission):
        self.ends.append((submission.job, "done", ""))

    def failed(self, submission, why, *, retry):
        self.ends.append((submission.job, "retry" if retry else "give up", why))

    def tell(self, message):
        self.said.append(message)


@pytest.fixture
def slurm(lab, monkeypatch):
    return fake_slurm.install(lab, monkeypatch)


def queue_of(names, *options):
    """The first name has the highest priority."""
    queue, request = JobQueue("run", Heard()), Request.parse(options)
    jobs = [Submission(name, name, request, name, [Path(name)], -rank) for rank, name in enumerate(names)]
    queue.add(jobs[::-1])
    return queue, queue.listener


def poll(queue, times=1):
    for _ in range(times):
        queue.poll()


@pytest.mark.parametrize(
    ("option", "others", "counted"), [("--qos=brief", 1, "--qos=brief"), ("-Aclass", 4, "--account=class")]
)
def test_the_cap_counts_the_users_other_jobs(slurm, option, others, counted):
    slurm.answer("squeue", "\n".join(["90|RUNNING"] * others), when=f"{COUNT}{counted}")
    queue, heard = queue_of("abc", option)
    assert heard.ids == [("a", "1")] and "your other jobs included" in heard.said[0]
    slurm.answer("squeue", "", when=COUNT)
    slurm.answer("squeue", "1|COMPLETED|None|n1", when=STATES)
    poll(queue)
    assert heard.ids[1:] == [("b", "2"), ("c", "3")] and heard.ends == [("a", "done", "")]


@pytest.mark.parametrize("refusal", ["AssocGrpSubmitJobsLimit", "Socket timed out on send/recv operation"])
def test_a_passing_refusal_costs_no_attempt(slurm, refusal):
    slurm.refuse("sbatch", refusal)
    queue, heard = queue_of("ab")
    poll(queue, PATIENCE_POLLS + 1)
    assert (
        len(slurm.calls("sbatch")) == PATIENCE_POLLS + 2 and len(heard.said) == 1 and refusal in heard.said[0]
    )
    slurm.do("sbatch", fake_slurm.NEXT_ID)
    poll(queue)
    assert [job for job, _ in heard.ids] == ["a", "b"] and not heard.ends


def test_any_refusal_may_pass_while_the_run_has_jobs_and_holds_no_other_job_back(slurm):
    slurm.refuse("sbatch", "Please be fair to others", when="*--wrap=b")
    slurm.answer("squeue", "1|RUNNING|None|n1\n3|RUNNING|None|n1", when=STATES)
    queue, heard = queue_of("abc")
    poll(queue, PATIENCE_POLLS + 1)
    assert heard.ids == [("a", "1"), ("c", "3")] and not heard.ends
    slurm.answer("squeue", "1|COMPLETED|None|n1\n3|COMPLETED|None|n1", when=STATES)
    poll(queue, PATIENCE_POLLS + 1)
    assert heard.ends[-1][:2] == ("b", "give up") and "Please be fair" in heard.ends[-1][2]


def test_an_account_that_may_queue_nothing_ends_the_run(slurm):
    assert queue_of("a", "--account=spent")[1].ends[0][1] == "give up"


def test_a_preempted_job_is_submitted_again_as_it_was(slurm):
    queue, heard = queue_of("a", "-t", "5")
    slurm.answer("squeue", "1|PREEMPTED|None|n1", when=STATES)
    poll(queue)
    first, second = slurm.calls("sbatch")
    assert first == second and not heard.ends and "was preempted" in heard.said[0]


@pytest.mark.parametrize(
    ("history", "written", "polls", "end"),
    [
        ("COMPLETED|n1", False, 1, "done"),
        ("CANCELLED by 1000|n1", False, 1, "retry"),
        (None, True, 1, "done"),
        (None, False, PATIENCE_POLLS, "retry"),
        ("RUNNING|n1", False, PATIENCE_POLLS, "retry"),
    ],
)
def test_a_job_that_has_left_squeue_ends(slurm, history, written, polls, end):
    queue, heard = queue_of("a")
    if history:
        slurm.answer("sacct", history)
    else:
        slurm.refuse("sacct", "Slurm accounting storage is disabled")
    if written:
        Path("a").touch()
    poll(queue, polls - 1)
    assert not heard.ends
    poll(queue)
    assert [how for _, how, _ in heard.ends] == [end]


@pytest.mark.parametrize(
    ("reason", "end"),
    [
        ("QOSMaxWallDurationPerJobLimit", "give up"),
        ("PartitionTimeLimit", "give up"),
        ("AssocMaxMemPerJob", "give up"),
        ("launch failed requeued held", "retry"),
    ],
)
def test_a_job_that_can_never_start_is_cancelled(slurm, reason, end):
    queue, heard = queue_of("a")
    slurm.answer("squeue", f"1|PENDING|{reason}|", when=STATES)
    poll(queue, PATIENCE_POLLS - 1)
    assert not heard.ends
    poll(queue)
    assert heard.ends[0][1] == end and slurm.calls("scancel") == ["1"]


@pytest.mark.parametrize("row", ["PENDING|JobHeldAdmin|", "PENDING|Priority|", "SUSPENDED|None|n1", None])
def test_every_other_wait_is_explained_again_and_again(slurm, monkeypatch, row):
    queue, heard = queue_of("a")
    if row:
        slurm.answer("squeue", f"1|{row}", when=STATES)
    else:
        slurm.refuse("squeue", "Unable to contact slurm controller")
    poll(queue, PATIENCE_POLLS + 1)
    assert len(heard.said) == 1 and re.search("JobHeldAdmin|Priority|SUSPENDED|Unable to", heard.said[0])
    monkeypatch.setattr(slurm_queue, "REMINDER_SECONDS", 0)
    poll(queue)
    assert len(heard.said) == 2 and not heard.ends and not slurm.calls("scancel")


def test_jobs_are_found_whatever_hides_them_and_strays_are_cancelled(slurm, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    slurm.answer("sbatch", "You have 20 hours left\n7;here")
    listing = "7|NODE_FAIL|None|n1\n8|PENDING|None|"
    slurm.do("squeue", f'test -n "$SQUEUE_PARTITION" || echo "{listing}"', when=f"--all{STATES}")
    queue, heard = queue_of("a")
    poll(queue)
    assert heard.ends == [("a", "retry", "SLURM's job 7 ended as NODE_FAIL.")] and queue.failed_nodes == {
        "n1"
    }
    assert slurm.calls("scancel") == ["8"]


def on_slurm(*options, snakemake=SNAKEMAKE, **expected):
    """With a profile's path that is relative, as the README's is."""
    if not Path("slurm").exists():
        Path("slurm").symlink_to(WORKFLOW_ROOT / "slurm")
    quick = ["--cores=8", "--profile=slurm", "--slurm-init-seconds-before-status-checks=1", "--no-hooks"]
    return call(*snakemake, *quick, "--until=evaluate", *options, **expected)


def test_the_check_tries_what_is_sent_and_a_full_queue_or_preemption_costs_no_attempt(slurm):
    write_suite({"x": {}}, classification={"datasets": ["a"], "methods": ["x"]})
    Path("elsewhere").mkdir()
    for file in (
        "suite.yaml",
        "toys.py",
        "toy_parts.py",
        "a_TRAIN.tsv",
        "a_TEST.tsv",
        "b_TRAIN.tsv",
        "b_TEST.tsv",
    ):
        shutil.move(file, "elsewhere")
    real = 'grep -vc test-only "$0.calls"'
    slurm.do(
        "sbatch", f"n=$({real}); test $n != 1 && echo $n || {{ echo QOSMaxSubmitJobPerUserLimit; exit 1; }}"
    )
    slurm.answer("squeue", "2|PREEMPTED|None|n1\n3|COMPLETED|None|n1", when=STATES)
    options = [
        "--directory=elsewhere",
        "--slurm-qos=brief",
        "--slurm-reservation=mine",
        "--set-threads",
        "evaluate=2",
    ]
    options += ["--default-resources", "constraint=avx2", "slurm_account=lab", "--resources", "mem_mb=1900"]
    options += ["--set-resources", "evaluate:slurm_extra='--nice=5 --mail-user \"a b\"'"]
    output = on_slurm(*options, "--config", "suite=suite.yaml", "partition=long")
    assert "Error" not in output and Path("elsewhere/results/suite").exists()
    trial, *_, first, second, third = slurm.calls("sbatch")
    assert first == second == third and "--attempt 1" in third
    tried, sent = (re.search(r" -A .* -D \S+", one)[0] for one in (trial, third))
    assert tried == sent
    for option in (
        "-p long",
        "--qos=brief",
        "--reservation=mine",
        "-C avx2",
        "--nice=5",
        "--mem 1900",
        "task=2",
    ):
        assert option in sent


def test_the_check_stops_a_run_and_can_be_skipped_and_a_refused_job_is_not_retried(slurm):
    write_suite({"x": {}}, classification={"datasets": ["a"], "methods": ["x"]})
    slurm.refuse("sbatch", "Invalid qos specification")
    output = on_slurm("--config", "suite=suite.yaml", ok=False)
    assert "this would stop the run" in output and "check=false" in output and "Traceback" not in output
    output = on_slurm("--config", "suite=suite.yaml", "check=false", ok=False)
    assert "SLURM refuses the job" in output and "Trying to restart" not in output


def test_an_error_while_submitting_ends_the_run(slurm):
    write_suite({"x": {}}, classification={"datasets": ["a"], "methods": ["x"]})
    options = ["--default-resources", "slurm_extra='--time=5'", "--config", "suite=suite.yaml", "check=false"]
    assert "not allowed in the 'slurm_extra'" in on_slurm(*options, ok=False)


def test_an_error_in_the_polling_thread_ends_the_run_and_its_jobs(slurm):
    write_suite({"x": {}}, classification={"datasets": ["a"], "methods": ["x"]})
    faulty = "from timesurl.bench.slurm.queue import JobQueue; JobQueue._follow = lambda *_: 1 / 0\n"
    snakemake = [sys.executable, "-c", f"{faulty}from snakemake.cli import main; main()", SNAKEMAKE[-1]]
    assert "division by zero" in on_slurm("--config", "suite=suite.yaml", snakemake=snakemake, ok=False)
    assert slurm.calls("scancel")[0].startswith("--name=timesurl_")
