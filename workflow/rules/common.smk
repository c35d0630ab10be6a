import sys

from timesurl.bench.slurm import requests
from timesurl.bench.jobs import STAGES
from timesurl.bench.store import Store

FOLDER = settings.folder
LOGS = FOLDER / "logs"
FINGERPRINTS = Store(plan.results).fingerprints
# -P: the working folder is searched for modules last, not first.
PYTHON = [sys.executable, "-P", "-m"]
# glibc would hand each step's activations back to the kernel, and fault them in again.
KEEP_FREED_MEMORY = "MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=536870912"

# Here, because `local-cores` does not limit local rules on a cluster, and `--resources` replaces a profile's.
workflow.register_resource("downloads", 2)


wildcard_constraints:
    job="[A-Za-z0-9_.+-]+",
    data="[^/]+",


def marker(job):
    return WORK / f"{plan.jobs[job].stage}-{job}.done"


def weights_marker(key):
    return WORK / f"weights-{key}.done"


def prerequisites(wildcards):
    """Ancient, because the store decides what is up to date, not the files' times."""
    files = [FINGERPRINTS.path(data) for data in plan.job_data(wildcards.job)]
    files += map(weights_marker, plan.job_weights(wildcards.job))
    if after := plan.jobs[wildcards.job].after:
        files.append(marker(after))
    return [ancient(str(file)) for file in files]


def job_resource(name):
    def value(wildcards, attempt):
        return requests.resources(plan.jobs[wildcards.job], plan.limits, plan.slurm, attempt)[name]

    return value


def longest_first(wildcards):
    return plan.jobs[wildcards.job].minutes
