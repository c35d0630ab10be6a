"""Running a job's cells in a worker process, so that a crash or the end of the job's time loses no others."""

import os
import signal
import time
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait

from timesurl.bench.cells import Cell, Plan
from timesurl.bench.keys.fingerprints import known_fingerprints
from timesurl.bench.plan.states import finished
from timesurl.bench.run import gpus
from timesurl.bench.run.activity import Activity, Training
from timesurl.bench.run.disk import require_space
from timesurl.bench.slurm.requests import limits_for, snapshot_seconds, working_seconds
from timesurl.bench.store import Store
from timesurl.errors import TimesURLError
from timesurl.methods.registry import search_working_folder
from timesurl.model.progress import reporting_steps

UNFINISHED = "Its job is still running, or was killed, perhaps for lack of memory or time."


def run_job(plan: Plan, name: str) -> None:
    search_working_folder()
    job, store, fingerprints = plan.jobs[name], Store(plan.results), known_fingerprints(plan)
    deadline = time.monotonic() + working_seconds(job.minutes) if job.continued else None
    cells = [plan.cells[index] for index in job.cells]
    waiting = [cell for cell in cells if not finished(plan, store, plan.record_keys(cell, fingerprints))]
    waiting = waiting[:1] if job.stage == "pretrain" else waiting

    def key(cell: Cell) -> str:
        return plan.record_keys(cell, fingerprints)[0]

    # A cell that killed an earlier attempt goes last, so that it cannot keep its neighbours from running.
    waiting.sort(key=lambda cell: (store.attempts.get(key(cell)) or {}).get("started", 0))
    log, failures = str(plan.folder / "logs" / f"{job.stage}-{name}.log"), []
    with _Worker(plan, name) as worker:
        for cell in waiting:
            print(f"{job.stage}: {plan.label(cell)}", flush=True)
            attempt = {"status": "pending", "reason": UNFINISHED, "log": log, "started": time.time()}
            store.attempts.put(key(cell), attempt)
            with Activity(store, key(cell), worker.training) as activity:
                failure = worker.run(cell, deadline, activity)
            if failure:
                require_space(store.root)  # the next cells' work could not be saved either
                store.attempts.put(key(cell), attempt | {"status": "failed", "reason": failure})
                failures.append(f"{plan.label(cell)}: {failure}")
                continue
            store.attempts.discard(key(cell))
            if failure is None:
                print("This job's time is up. The next one continues from here.", flush=True)
                return
    if failures:
        raise TimesURLError("\n".join([f"{len(failures)} of {len(waiting)} cells failed:", *failures]))


class _Worker:
    """One process serves cell after cell, and keeps its imports and data. A dead one is replaced."""

    def __init__(self, plan: Plan, job: str) -> None:
        self.plan, self.job, self.context = plan, plan.jobs[job], get_context("fork")
        self.process, self.training = self.context.Process(), Training()

    def __enter__(self) -> "_Worker":
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.is_alive():
            self.process.kill()  # every file is written whole or not at all
            self.process.join()

    def run(self, cell: Cell, deadline: float | None, activity: Activity) -> str | None:
        """What went wrong, or "" if nothing did, or None if the time ran out."""
        if not self.process.is_alive():
            self.pipe, theirs = self.context.Pipe()
            self.process = self.context.Process(target=self._serve, args=(theirs,))
            self.process.start()
            theirs.close()
        self.pipe.send(cell)
        seconds = None if deadline is None else max(0, deadline - time.monotonic())
        # A method's own child processes would hold the pipes open after its death, so this also polls.
        while not wait([self.pipe], 1 if seconds is None else min(1, seconds)) and self.process.is_alive():
            if deadline is not None and time.monotonic() >= deadline:
                return None
            activity.beat()
        try:
            if self.pipe.poll():
                return self.pipe.recv()
        except (EOFError, ConnectionResetError):
            pass
        self.process.join()
        return _death(self.process.exitcode or 0)

    def _serve(self, pipe: Connection) -> None:
        from timesurl.bench.run.runner import Runner  # the supervisor itself stays small

        self.pipe.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the inherited handler is for the supervisor
        minutes = limits_for(self.plan.limits, self.job).minutes or self.job.minutes
        seconds = float(os.getenv("TIMESURL_SNAPSHOT_SECONDS") or snapshot_seconds(minutes))
        runner = Runner(self.plan, self.job.stage, seconds)
        try:
            with reporting_steps(self.training.note):
                while True:
                    failure = runner.run(pipe.recv())
                    # Only now, since NVIDIA's compatibility libraries can make an old driver do.
                    if failure and self.job.gpu and (advice := gpus.old_driver()):
                        failure = f"{failure}\n{advice}"
                    pipe.send(failure)
        except (EOFError, BrokenPipeError):  # the supervisor was killed
            return


def _death(code: int) -> str:
    if code >= 0:
        return f"it ended its process, with exit status {code}"
    hint = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
    return f"its process was ended by signal {-code} ({signal.strsignal(-code)}){hint}"
