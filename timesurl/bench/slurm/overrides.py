"""What Snakemake's options add to a job's resources, known before Snakemake has made any job."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from timesurl.bench.slurm.commands import Request
from timesurl.errors import TimesURLError

_NOT_SENT = ("disk_mb", "tmpdir")  # Snakemake's own defaults, which depend on a job's input files


class Unforeseeable(TimesURLError):
    """A part of the request is decided only when the job is submitted."""


@dataclass(frozen=True)
class Overrides:
    """From the command line and the profiles. The values are Snakemake's `Resource` objects."""

    defaults: Mapping[str, Any] = field(default_factory=dict)  # --default-resources
    by_rule: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # --set-resources
    threads: Mapping[str, Any] = field(default_factory=dict)  # --set-threads
    totals: Mapping[str, int] = field(default_factory=dict)  # --resources and --cores, which no job exceeds
    plugin: Any = None  # the --slurm-* options
    attempts: int = 1

    def default(self, name: str) -> Any:
        return _value(self.defaults[name], "evaluate", "", 1, 1) if name in self.defaults else None

    def request(self, stage: str, job: str, own: Mapping[str, Any], attempt: int = 1) -> Request:
        """What `sbatch` is given for a job whose rule sets the resources `own`."""
        from timesurl.bench.slurm.plugin import chooses_partition, sbatch_request  # slow, and asks SLURM

        threads = _value(self.threads[stage], stage, job, attempt, 1) if stage in self.threads else 1
        threads = min(threads, self.totals.get("_cores", threads))
        given = {name: value for name, value in self.defaults.items() if name not in own}
        given |= self.by_rule.get(stage, {})
        resources = dict(own) | {"_cores": threads}
        for name in given.keys() - _NOT_SENT:
            resources[name] = _value(given[name], stage, job, attempt, threads)
        for name in self.totals.keys() & resources.keys():
            if isinstance(resources[name], int):
                resources[name] = min(resources[name], self.totals[name])
        if chooses_partition(self.plugin) and not resources.get("slurm_partition"):
            raise Unforeseeable("the partition is chosen for each job, from your file of partitions")
        return sbatch_request(
            {name: value for name, value in resources.items() if value is not None}, self.plugin
        )


def _value(resource: Any, stage: str, job: str, attempt: int, threads: int) -> Any:
    context = {"input": None, "attempt": attempt, "threads": threads, "rulename": stage, "async_run": None}
    try:
        return resource.evaluate(SimpleNamespace(job=job), **context).value
    except Exception:  # any expression of the user's
        raise Unforeseeable(f"the resource {resource.name} cannot be computed yet") from None
