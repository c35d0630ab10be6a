"""Every use of Snakemake's SLURM plugin.

The plugin's options and its `sbatch` command line stay. Its submitting and polling are replaced, because they
count a full queue as a failed attempt, lose the errors of their threads, and wait for ever for a job that was
preempted, is in a hidden partition, has left `squeue` or can never start.
"""

import os
import re
import shlex
import threading
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake.iocontainers import ResourceList
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_executor_plugin_slurm.utils import get_job_wildcards, set_gres_string
from snakemake_executor_plugin_slurm.validation import validate_slurm_extra
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from timesurl.bench.slurm.commands import Request
from timesurl.bench.slurm.queue import JobQueue, Submission
from timesurl.errors import InputError


def install() -> None:
    """Make `--executor slurm` use the class below, in this process."""
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor


def chooses_partition(settings: Any) -> bool:
    """Whether the user gave the plugin a file of partitions, from which it picks one for each job."""
    return bool(getattr(settings, "partition_config", None) or os.getenv("SNAKEMAKE_SLURM_PARTITIONS"))


def sbatch_request(
    resources: Mapping[str, Any],
    settings: Any,
    *,
    name: str = "timesurl",
    comment: str = "trial",
    log: str = os.devnull,
    excluded_nodes: Collection[str] = (),
) -> Request:
    """The request of a job with these resources, under the `--slurm-*` settings. The check tries the same."""
    # The plugin would ask for a GPU for every job that names a model.
    sent = {key: value for key, value in resources.items() if key != "gpu_model" or resources.get("gpu")}
    job = SimpleNamespace(resources=ResourceList(fromdict=sent), threads=resources["_cores"])
    # An account or partition that is not named is left to SLURM. The plugin would guess, over SBATCH_*.
    account = re.split(r"[,\s]+", str(sent.get("slurm_account", "")).strip())[0]
    partition = str(sent.get("slurm_partition", ""))
    parameters = {
        "run_uuid": name,
        "slurm_logfile": log,
        "comment_str": comment,
        "account": f"-A {shlex.quote(account)}" if account else "",
        "partition": f"-p {shlex.quote(partition)}" if partition else "",
        "workdir": Path.cwd(),
    }
    given = re.split(r"[,\s]+", getattr(settings, "exclude_failed_nodes", None) or "")
    try:
        validate_slurm_extra(job)
        command = get_submit_command(job, parameters, settings, sorted({*excluded_nodes, *given} - {""}))
        return Request.parse(shlex.split(command + set_gres_string(job))[1:])
    except (WorkflowError, TypeError, ValueError) as error:
        raise InputError(f"The job's resources make no request for SLURM: {error}") from None


class Executor(plugin.Executor):
    def __init__(self, *arguments: Any) -> None:
        # The base class starts its polling thread before it has set itself up.
        self.ready, self.stopping = threading.Event(), threading.Event()
        super().__init__(*arguments)
        self.queue = JobQueue(self.run_uuid, self, as_script=self.executor_settings.pass_command_as_script)
        self.hopeless: set[Any] = set()
        self.ready.set()

    def run_jobs(self, jobs: list[Any]) -> None:
        """In Snakemake's thread, where an error ends the run. Not as arrays, which share one request."""
        self.queue.add([self._submission(job) for job in jobs])

    async def check_active_jobs(self, active_jobs: list[SubmittedJobInfo]) -> AsyncIterator[SubmittedJobInfo]:
        if self.ready.is_set():
            self.queue.poll()
        for job in active_jobs:
            if any(job.external_jobid == job_id for _, job_id in list(self.queue.queued)):
                yield job

    async def sleep(self) -> None:
        self.stopping.wait(self.executor_settings.init_seconds_before_status_checks)

    def handle_job_error(self, job: Any) -> None:
        if job in self.hopeless:  # a further attempt would only ask for more
            job.attempt = job.restart_times + 1

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        self.queue.close()

    def shutdown(self) -> None:
        self.queue.close()
        self.stopping.set()
        super().shutdown()

    def submitted(self, submission: Submission) -> None:
        self.logger.info(f"Submitted {submission.label} as SLURM's job {submission.id}.")
        self.report_job_submission(SubmittedJobInfo(submission.job, submission.id))

    def succeeded(self, submission: Submission) -> None:
        if not self.executor_settings.keep_successful_logs:
            with suppress(OSError):
                self._log(submission.job, submission.id).unlink()
        self.report_job_success(SubmittedJobInfo(submission.job, submission.id))

    def failed(self, submission: Submission, why: str, *, retry: bool) -> None:
        if not retry:
            self.hopeless.add(submission.job)
        logs = [str(self._log(submission.job, submission.id))] if retry else []
        self.report_job_error(
            SubmittedJobInfo(submission.job, submission.id or None), f"{why} ", aux_logs=logs
        )

    def tell(self, message: str) -> None:
        self.logger.warning(message)

    def _submission(self, job: Any) -> Submission:
        resources = dict(job.resources.items())
        if chooses_partition(self.executor_settings) and (chosen := self.get_partition_arg(job)):
            resources["slurm_partition"] = shlex.split(chosen)[-1]
        log, label = self._log(job, "%j"), f"{job.name}-{get_job_wildcards(job)}"
        log.parent.mkdir(parents=True, exist_ok=True)
        try:
            request = sbatch_request(
                resources,
                self.executor_settings,
                name=self.run_uuid,
                comment=label,
                log=str(log),
                excluded_nodes=self.queue.failed_nodes.copy(),
            )
        except InputError as error:
            raise WorkflowError(str(error)) from None
        outputs = [Path(file) for file in job.output]
        return Submission(job, label, request, self.format_job_exec(job), outputs, job.priority)

    def _log(self, job: Any, job_id: str) -> Path:
        """Of the Snakemake that runs inside the job."""
        return self.slurm_logdir / f"rule_{job.name}" / get_job_wildcards(job) / f"{job_id}.log"
