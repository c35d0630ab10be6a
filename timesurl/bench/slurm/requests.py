"""The time, memory and place that a job asks a cluster for."""

import math

from timesurl.bench.jobs import Job, Limits

# Estimates are for a fast processor with bfloat16. Without it, training takes up to this many times as long.
MARGIN = 3.5
SPARE_MINUTES = 10
# Two Snakemake processes and the supervisor run beside the method.
SPARE_MEMORY_MB = 500
# What a job's earlier cells leave behind: libraries, compiled kernels and freed memory that is kept.
LEFTOVER_MB = 1000
RESOURCES = ("runtime", "mem_mb", "gpu", "slurm_account", "slurm_partition")


def limits_for(limits: dict[str, Limits], job: Job) -> Limits:
    return limits.get("gpu" if job.gpu else "cpu", Limits())


def first_minutes(seconds: float) -> int:
    return math.ceil(SPARE_MINUTES + MARGIN * seconds / 60)


def first_memory_mb(estimate_mb: int) -> int:
    return 100 * math.ceil((SPARE_MEMORY_MB + LEFTOVER_MB + 1.25 * estimate_mb) / 100)


def request(job: Job, limits: dict[str, Limits], attempt: int) -> tuple[int, int]:
    """Minutes and megabytes. Each further attempt doubles both, as far as the limits allow."""
    most, factor = limits_for(limits, job), 2 ** (attempt - 1)
    minutes, memory = job.minutes * factor, job.memory_mb * factor
    return min(minutes, most.minutes or minutes), min(memory, most.memory_mb or memory)


def resources(
    job: Job, limits: dict[str, Limits], slurm: dict[str, dict[str, str]], attempt: int
) -> dict[str, int | str | None]:
    """The resources that the job's rule sets, by Snakemake's names. None leaves one out."""
    place = slurm.get("gpu" if job.gpu else "cpu", {})
    values = (
        *request(job, limits, attempt),
        int(job.gpu) or None,
        place.get("account"),
        place.get("partition"),
    )
    return dict(zip(RESOURCES, values, strict=True))


def working_seconds(minutes: int) -> float:
    """What is left of a job's time after starting Snakemake in it, and ending in good order."""
    return 60 * minutes - min(300, 30 + 3 * minutes)


def snapshot_seconds(minutes: int) -> float:
    """How often unfinished work is saved, so that a job that is cut off loses little."""
    return min(300, working_seconds(minutes) / 20)
