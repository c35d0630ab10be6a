import math
import sys

from timesurl.bench.store import Store

FOLDER = settings.folder
WORK = FOLDER / "work"
LOGS = FOLDER / "logs"
FINGERPRINTS = Store(plan.results).fingerprints
# -P: the working folder is searched for modules last, not first.
PYTHON = [sys.executable, "-P", "-m"]
# glibc would hand each step's activations back to the kernel, and fault them in again.
KEEP_FREED_MEMORY = "MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=536870912"
SLURM = {f"slurm_{key}": value for key in ("account", "partition") if (value := getattr(settings, key))}
GPU = {"gpu": 1} if settings.device != "cpu" else {}


wildcard_constraints:
    job="[0-9a-f]+",
    data="[^/]+",


def marker(job):
    return WORK / f"{plan.jobs[job].stage}-{job}.done"


def prerequisites(wildcards):
    """Ancient, because the store decides what is up to date, not the files' times."""
    files = [FINGERPRINTS.path(data) for data in plan.job_data(wildcards.job)]
    if after := plan.jobs[wildcards.job].after:
        files.append(marker(after))
    return [ancient(str(file)) for file in files]


def memory_mb(wildcards, attempt):
    return plan.jobs[wildcards.job].memory_mb * 2 ** (attempt - 1)


def minutes(wildcards, attempt):
    return math.ceil(10 + 3 * plan.jobs[wildcards.job].seconds / 60) * 2 ** (attempt - 1)
