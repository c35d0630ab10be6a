"""What a live run shows of itself, and how it keeps a second run out."""

import errno
import fcntl
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.bench.helpers import planned, write_suite
from timesurl.bench.run import activity
from timesurl.bench.run import lock as run_lock
from timesurl.bench.run.activity import Training
from timesurl.bench.run.supervisor import run_job
from timesurl.bench.suite.settings import Settings
from timesurl.cli import runs
from timesurl.errors import TimesURLError
from timesurl.model.progress import reporting_steps, training_steps

STALLS = """
from timesurl.model.progress import training_steps
for step in training_steps(0, 1000):
    time.sleep(0.02)
    while step == 10 and Path("stall").exists(): time.sleep(0.05)
    if step == 10: break
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_time_left_follows_the_pace_since_the_fit_resumed(monkeypatch):
    clock, training, shown = SimpleNamespace(now=0), Training(), []
    monkeypatch.setattr(activity, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with reporting_steps(training.note):
        for first in (500, 900):  # a method may train several networks
            for step in training_steps(first, 4000):
                shown.append(str(training))
                clock.now += 100 if step == first else 2
                if step == first + 2:
                    break
            assert str(training) == ""
    assert shown[1::3] == ["training step 502 of 4,000", "training step 902 of 4,000"]
    assert shown[2] == "training step 503 of 4,000, about 1 h 57 min left"
    assert shown[5] == "training step 903 of 4,000, about 1 h 43 min left"


def test_a_running_fit_shows_its_step_and_a_killed_one_does_not_run_for_ever(lab, monkeypatch, capsys):
    def shown():
        runs.status("suite.yaml", Path("results"))
        return capsys.readouterr().out

    def job():
        os.setsid()
        with Path("job.log").open("w") as sys.stdout:
            run_job(plan, *plan.jobs)

    write_suite({"x": {"script": STALLS}})
    plan = replace(planned(), notes=["A word before the run."])
    monkeypatch.setattr(runs, "read_plan", lambda *_: plan)
    monkeypatch.setattr(activity, "BEAT_SECONDS", 0)
    monkeypatch.setattr(activity, "LOG_SECONDS", 0)
    Path("stall").touch()
    process = get_context("fork").Process(target=job)
    process.start()
    try:
        until(lambda: "step 11 " in shown())
        output = shown()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.join()
    assert "0 done, 0 failed, 1 pending, 1 running\nA word before the run.\n\nrunning: " in output
    for text in (output, Path("job.log").read_text()):
        assert re.search(r"training step 11 of 1,000, about \d+ (s|min) left", text)
    monkeypatch.setattr(
        activity, "time", SimpleNamespace(time=lambda: time.time() + activity.SILENCE_SECONDS)
    )
    output = shown()
    assert "2 pending\n" in output and "Its job has stopped" in output
    monkeypatch.setattr(activity, "time", time)
    Path("stall").unlink()
    run_job(plan, *plan.jobs)
    assert "2 done, 0 failed, 0 pending\n" in shown() and not list(Path("results/store/running").iterdir())


def test_a_job_that_slurm_ends_stops_running_at_once(lab):
    write_suite({"x": {"script": "time.sleep(600)"}})
    plan, file = planned(), Settings("suite.yaml").plan_file
    plan.write(file)
    command = [sys.executable, "-m", "timesurl.bench", "evaluate", file, *plan.jobs]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            until(lambda: list(Path("results/store/running").glob("[!.]*")))
            process.terminate()
            assert process.wait(timeout=60) == -signal.SIGTERM
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert not list(Path("results/store/running").glob("[!.]*"))


@pytest.mark.parametrize(
    ("code", "fate"),
    [(errno.ENOSYS, signal.SIGKILL), (errno.ENOLCK, signal.SIGKILL), (errno.EOPNOTSUPP, signal.SIGSTOP)],
)
def test_without_file_locks_a_live_run_keeps_the_store_and_a_dead_one_does_not(
    tmp_path, monkeypatch, code, fate
):
    """A stopped process is as silent as one that was killed on another machine."""

    def no_locks(*_):
        raise OSError(code, os.strerror(code))

    def live():
        run_lock.lock_results(str(tmp_path))
        (tmp_path / "held").touch()
        time.sleep(600)

    monkeypatch.setattr(fcntl, "flock", no_locks)
    monkeypatch.setattr(run_lock, "LEASE_SECONDS", 1.0)
    process = get_context("fork").Process(target=live)
    process.start()
    try:
        until((tmp_path / "held").exists)
        with pytest.raises(TimesURLError, match="another run is live"):
            run_lock.lock_results(str(tmp_path))
        os.kill(process.pid, fate)
        lock = run_lock.lock_results(str(tmp_path))
        assert lock.is_locked
        lock.release()
    finally:
        process.kill()
        process.join()
