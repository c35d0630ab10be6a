"""A run's jobs in SLURM's queue: submitting them as there is room, and following each one to its end.

Every job ends in a report of success or of failure. While one waits, the run says why.
"""

import getpass
import re
import shlex
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from timesurl.bench.slurm.commands import Destination, Request, SlurmError, ask, table
from timesurl.bench.slurm.site import QueueCap, read_site

# SLURM's reasons for waiting change as it schedules, and its listings can lag. One that lasts is believed.
PATIENCE_POLLS = 5
REMINDER_SECONDS = 900
_FAILED = ("FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE")
_ENDED = ("COMPLETED", "PREEMPTED", *_FAILED)
_UNLISTED = "UNLISTED"  # not one of SLURM's states
# Reasons that lie in the request itself, so that no other job's end removes them.
_NEVER_STARTS = re.compile(
    "PerJob|PerNode|QOSMin|PartitionTimeLimit|PartitionNodeLimit|MaxMemPerLimit|BadConstraints|InvalidQOS"
    "|QOSNotAllowed|AccountNotAllowed|DependencyNeverSatisfied|ReservationDeleted"
)


@dataclass(eq=False)
class Submission:
    job: Any  # Snakemake's
    label: str
    request: Request
    command: str  # for a shell
    outputs: list[Path]
    priority: float = 0
    id: str = ""  # SLURM's, once it has accepted the job
    refusals: int = 0  # for no known cause
    condition: str = ""  # its state at the last poll, or the reason why it is pending
    polls: int = 0  # in a row, in that condition


class Listener(Protocol):
    def submitted(self, submission: Submission) -> None: ...

    def succeeded(self, submission: Submission) -> None: ...

    def failed(self, submission: Submission, why: str, *, retry: bool) -> None: ...

    def tell(self, message: str) -> None: ...


class JobQueue:
    """SLURM knows all the run's jobs by one `name`. Its methods may be called from several threads."""

    def __init__(self, name: str, listener: Listener, *, as_script: bool = False) -> None:
        self.name, self.listener, self.as_script = name, listener, as_script
        self.waiting: list[Submission] = []  # for room in the queue
        self.queued: dict[tuple[str, str], Submission] = {}  # by cluster and id
        self.failed_nodes: set[str] = set()
        self._clusters: set[str] = set()
        self._caps: dict[Destination, list[QueueCap]] = {}
        self._polls = 0
        self._refusing_since: dict[Destination, int] = {}  # the first poll at which nothing could explain it
        self._told: dict[str, float] = {}
        self._lock = threading.Lock()

    def add(self, submissions: list[Submission]) -> None:
        with self._lock:
            self.waiting += submissions
            self._submit_waiting()

    def poll(self) -> None:
        with self._lock:
            if not (self.queued or self.waiting):
                return
            self._polls += 1
            try:
                listed = self._listing()
            except SlurmError as error:
                self._remind("listing", f"The jobs' states are unknown: {error}. The run keeps asking.")
                return
            for key in list(self.queued):
                self._follow(key, listed.get(key) or self._history(key))
            # Those given up above, and any that SLURM accepted although `sbatch` timed out.
            for cluster, job_id in listed.keys() - self.queued.keys():
                if listed[cluster, job_id]["state"] not in _ENDED:
                    with suppress(SlurmError):  # the next poll tries again
                        ask("scancel", job_id, cluster=cluster)
            self._explain_waiting()
            self._submit_waiting()

    def close(self) -> None:
        """Cancel whatever is left."""
        with self._lock:
            self.waiting, self.queued = [], {}
            while self._clusters:
                try:
                    ask("scancel", *self._own_jobs(), cluster=self._clusters.pop())
                except SlurmError as error:
                    self.listener.tell(f"Jobs may be left: {error}. `scancel --name={self.name}` ends them.")

    def _submit_waiting(self) -> None:
        room: dict[QueueCap, int] = {}
        refusing: set[Destination] = set()
        for submission in sorted(self.waiting, key=lambda one: (one.refusals, -one.priority)):
            destination = submission.request.destination
            if destination in refusing:
                continue
            if destination not in self._caps:
                self._caps[destination] = read_site(destination).caps
            caps = set(self._caps[destination])
            if any(cap.most == 0 for cap in caps):
                self._give_up(submission, "The site lets you queue no job under this account and QOS.")
                continue
            room |= {cap: _room(cap) for cap in caps - room.keys()}
            if full := [cap.most for cap in caps if room[cap] <= 0]:
                self._remind(
                    "cap",
                    f"The site lets you queue {full[0]} jobs at a time, your other jobs included. "
                    "The rest of this run's are submitted as those end.",
                )
                continue
            try:
                self._submit(submission)
                room |= {cap: room[cap] - 1 for cap in caps}
            except SlurmError as error:
                if self._may_pass(error, destination):
                    submission.refusals += not error.temporary
                    refusing.add(destination)
                    self._remind(str(error), f"A job was not accepted, and will be submitted again: {error}.")
                else:
                    options = shlex.join(submission.request.options)
                    self._give_up(submission, f"SLURM refuses the job: {error}. Its options were {options}.")

    def _may_pass(self, refusal: SlurmError, destination: Destination) -> bool:
        if refusal.temporary or self.queued:  # a site's own rule on the number of jobs can have any wording
            return True
        return self._polls - self._refusing_since.setdefault(destination, self._polls) < PATIENCE_POLLS

    def _submit(self, submission: Submission) -> None:
        cluster, options = submission.request.destination.cluster, submission.request.options
        self._clusters.add(cluster)
        if self.as_script:
            answer = ask("sbatch", *options, script=f"#!/bin/sh\n{submission.command}\n")
        else:
            answer = ask("sbatch", *options, f"--wrap={submission.command}")
        # Some sites print a notice beside the id.
        ids = re.findall(
            r"^(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?\s*$", answer, re.MULTILINE
        )
        if not ids:
            raise SlurmError(f"`sbatch` names no job in its answer, {answer.strip()!r}")
        submission.id, submission.condition = ids[-1], ""
        self._refusing_since.pop(submission.request.destination, None)
        self.waiting.remove(submission)
        self.queued[cluster, submission.id] = submission
        self.listener.submitted(submission)

    def _give_up(self, submission: Submission, why: str) -> None:
        self.waiting.remove(submission)
        self.listener.failed(submission, why, retry=False)

    def _own_jobs(self) -> tuple[str, ...]:
        return f"--name={self.name}", f"--user={getpass.getuser()}"

    def _listing(self) -> dict[tuple[str, str], dict[str, str]]:
        # Without --all, a job in a hidden partition is not listed.
        command = ("squeue", "--all", "--states=all", "--noheader", "--format=%i|%T|%r|%N", *self._own_jobs())
        return {
            (cluster, row["id"]): row
            for cluster in self._clusters
            for row in table(("id", "state", "reason", "nodes"), *command, cluster=cluster)
        }

    def _history(self, key: tuple[str, str]) -> dict[str, str]:
        """How a job ended that `squeue` has forgotten: by SLURM's accounts, or else by its outputs."""
        cluster, job_id = key
        options = (
            "--allocations",
            "--noheader",
            "--parsable2",
            "--format=state,nodelist",
            f"--jobs={job_id}",
        )
        with suppress(SlurmError):  # a site may keep no accounts
            for row in table(("state", "nodes"), "sacct", *options, cluster=cluster)[-1:]:
                if (state := row["state"].partition(" ")[0]) in _ENDED:  # as in "CANCELLED by 1000"
                    return row | {"state": state}
        written = all(path.exists() for path in self.queued[key].outputs)
        return {"state": "COMPLETED" if written else _UNLISTED}

    def _follow(self, key: tuple[str, str], row: dict[str, str]) -> None:
        submission, state = self.queued[key], row["state"]
        condition = row["reason"] if state == "PENDING" else state
        submission.polls = submission.polls + 1 if condition == submission.condition else 1
        submission.condition = condition
        lasting, job = submission.polls >= PATIENCE_POLLS, f"SLURM's job {submission.id}"
        if state == "COMPLETED":
            self.listener.succeeded(submission)
        elif state == "PREEMPTED":  # for good; one that SLURM requeues is pending again
            self.listener.tell(f"{job}, {submission.label}, was preempted. It is submitted again.")
            self.waiting.append(submission)
        elif state in _FAILED:
            if state in ("NODE_FAIL", "BOOT_FAIL") and row["nodes"] not in ("", "None assigned"):
                self.failed_nodes.add(row["nodes"])
            self.listener.failed(submission, f"{job} ended as {state}.", retry=True)
        elif lasting and state == _UNLISTED:
            self.listener.failed(submission, f"{job} has left the queue, and did not finish.", retry=True)
        elif lasting and condition.replace("_", " ").startswith("launch failed"):
            self.listener.failed(submission, f"{job} could not be launched on its node.", retry=True)
        elif lasting and _NEVER_STARTS.search(condition):
            why = f"{job} can never start, and is cancelled. SLURM's reason is {condition}."
            advice = (
                " Set `max_hours` to what the site allows." if re.search("Time|Wall|Minutes", why) else ""
            )
            self.listener.failed(submission, why + advice, retry=False)
        else:
            return
        del self.queued[key]

    def _explain_waiting(self) -> None:
        lasting = [one for one in self.queued.values() if one.polls >= PATIENCE_POLLS]
        for condition, count in Counter(one.condition for one in lasting).items():
            if condition != "RUNNING":
                message = f"{count} of the run's jobs are not running. SLURM's reason is {condition}."
                self._remind(condition, message)

    def _remind(self, topic: str, message: str) -> None:
        if topic not in self._told or time.monotonic() - self._told[topic] >= REMINDER_SECONDS:
            self._told[topic] = time.monotonic()
            self.listener.tell(message)


def _room(cap: QueueCap) -> int:
    try:
        return cap.room()
    except SlurmError:  # `sbatch` will say if there is none
        return cap.most
