"""What would stop a run, found before any job starts."""

import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from timesurl.bench.cells import Plan
from timesurl.bench.jobs import STAGES, Job
from timesurl.bench.plan.bundles import absent_data
from timesurl.bench.plan.costs import shape_of
from timesurl.bench.run import gpus
from timesurl.bench.slurm import commands as slurm
from timesurl.bench.slurm.cluster import Cluster
from timesurl.bench.slurm.commands import Request, SlurmError
from timesurl.bench.slurm.overrides import Unforeseeable
from timesurl.bench.slurm.requests import resources
from timesurl.bench.slurm.site import Site
from timesurl.bench.suite.settings import tracking_file
from timesurl.errors import InputError, unknown

TEXT_BYTES_PER_VALUE = 11
# Downloads that hold far more than the values that are used, in MB as they lie unpacked beside their zip.
LARGE_DOWNLOADS_MB = {"UCR": 320, "Electricity": 1000, "KPI": 900, "KPI-7": 900}
MB_PER_CELL = 0.06  # its record, logs and runs in MLflow
DISK_MARGIN = 2  # the space that a run needs is an estimate
# A trial gets this answer also while the nodes that would suit are down, when a real job would wait for them.
NO_NODE = re.compile(r"configuration (is )?not available|node not available|nodes are busy", re.IGNORECASE)


class Finding(NamedTuple):
    text: str
    certain: bool  # only then does it stop a run
    answer: str = ""  # SLURM's, which is shown once however many trials got it


def findings(plan: Plan, cluster: Cluster) -> list[Finding]:
    found = list(_disk(plan, list(plan.jobs.values())))
    if cluster.on_slurm:
        found += _slurm(plan, cluster)
    if any(job.gpu for job in plan.jobs.values()):
        found += _torch(plan.device, cluster.on_slurm)
    return list({(one.answer or one.text, one.certain): one for one in found}.values())


def _slurm(plan: Plan, cluster: Cluster) -> Iterator[Finding]:
    if missing := slurm.missing_tools():
        yield Finding(
            f"SLURM's {', '.join(missing)} cannot be found. Start the run on a login node, with SLURM on "
            "the PATH, or run it on this machine without the slurm profile.",
            certain=True,
        )
        return
    for stage, gpu in product(STAGES, (False, True)):
        jobs = {name: job for name, job in plan.jobs.items() if (job.stage, job.gpu) == (stage, gpu)}
        try:
            yield from _requests(plan, jobs, cluster) if jobs else ()
        except Unforeseeable as error:
            yield Finding(f"The jobs' requests and limits were not checked, because {error}.", certain=False)
        except InputError as error:
            yield Finding(str(error), certain=True)


def _requests(plan: Plan, jobs: dict[str, Job], cluster: Cluster) -> Iterator[Finding]:
    """Try the requests of the longest and of the largest of these jobs, at their first and last attempts."""
    longest = max(jobs, key=lambda name: jobs[name].minutes)
    largest = max(jobs, key=lambda name: jobs[name].memory_mb)
    for attempt, name in product(sorted({1, cluster.overrides.attempts}), dict.fromkeys([largest, longest])):
        job = jobs[name]
        own = resources(job, plan.limits, plan.slurm, attempt)
        request = cluster.overrides.request(job.stage, name, own, attempt)
        site = cluster.site(request.destination)
        if site.unread:
            message = (
                f"Some of the site's limits are unknown: {site.unread[0]}. `max_hours` can state the time."
            )
            yield Finding(message, certain=False)
        if attempt == 1 and name == largest:
            yield from _memory(plan, job, request)
            yield from _gpu_models(request, site) if job.gpu else ()
        if refusal := _beyond_limits(request, site) or _trial(request, site):
            if attempt > 1:
                refusal = refusal._replace(text=f"At a job's last attempt: {refusal.text}", certain=False)
            yield refusal
            return


def _memory(plan: Plan, job: Job, request: Request) -> Iterator[Finding]:
    if request.memory_mb and job.memory_mb > request.memory_mb:
        sets = ", ".join(dict.fromkeys(plan.datasets[plan.cells[index].data].name for index in job.cells))
        yield Finding(
            f"A job on {sets} may need {job.memory_mb:,} MB, and gets at most {request.memory_mb:,}. If it "
            "runs out of memory, set another partition, or leave that data set out.",
            certain=False,
        )


def _beyond_limits(request: Request, site: Site) -> Finding | None:
    """SLURM may accept such a job, and keep it pending for ever."""
    # A job needs only one of several partitions, and a reservation can lift their limits.
    certain = len(site.partitions) == 1 and not request.destination.reservation
    for asked, most, unit, resource in (
        (request.minutes, site.limits.minutes, "minutes", "runtime"),
        (request.memory_mb, site.limits.memory_mb, "MB", "mem_mb"),
    ):
        if asked and most and asked > most:
            message = f"Jobs ask for {asked:,} {unit}, and the site allows them {most:,}. Lower `{resource}`."
            return Finding(message, certain)
    if any(cap.most == 0 for cap in site.caps):
        return Finding("The site lets you queue no job under this account and QOS.", certain)
    return None


def _trial(request: Request, site: Site) -> Finding | None:
    """Let SLURM judge a request, without submitting it."""
    try:
        slurm.ask("sbatch", "--test-only", *request.options, "--wrap=true")
    except SlurmError as error:
        answer = str(error)
        if error.temporary:
            return Finding(f"The jobs' requests were not tried, and the jobs may wait: {answer}.", False)
    else:
        return None
    certain, advice = True, _advice(answer.lower(), request, site)
    if NO_NODE.search(answer):
        advice = _lacking_gpu(request, site)
        if not advice and not site.in_service:
            certain, advice = False, "If that is because nodes are down, the jobs wait for them."
    text = f"SLURM refuses a trial job with {_shown(request)}. {answer}. {advice}"
    return Finding(text.strip(), certain, answer + advice)


def _shown(request: Request) -> str:
    """Its options, without those that only name and place the job."""
    options = shlex.join(request.options)
    return re.sub(r"--parsable .*?--comment \S+ | -D ('[^']*'|\S)+", "", options)


def _advice(error: str, request: Request, site: Site) -> str:
    account, partitions = request.destination.account, request.destination.partition
    if "account" in error and account and site.known_accounts and account.lower() not in site.known_accounts:
        return f"Set `account` to one of yours: {', '.join(site.known_accounts)}."
    if "partition" in error and site.known_partitions:
        if not (partitions or site.partitions):
            names = ", ".join(site.known_partitions)
            return f"The site has no default partition. Set `partition` to one of {names}."
        if misspelt := [name for name in partitions.split(",") if name and name not in site.known_partitions]:
            return f"That is an {unknown('partition', misspelt[0], site.known_partitions)}"
    if "qos specification" in error and site.known_qos:
        return f"Pass `--slurm-qos` with one that you may use there: {', '.join(site.known_qos)}."
    return "Set `max_hours` to what the site allows." if re.search("wall|time limit is", error) else ""


def _matching_gpus(request: Request, site: Site) -> list[str]:
    """Those of the partitions' GPUs that the job could get."""
    models = {word for word in request.gpus.split(":") if word and word != "gpu" and not word.isdecimal()}
    return [gpu for gpu in site.gpus if models <= set(gpu.split(":"))]


def _lacking_gpu(request: Request, site: Site) -> str:
    if not request.gpus or site.unread or not site.partitions or _matching_gpus(request, site):
        return ""
    partition = f"The partition {','.join(site.partitions)}"
    if site.gpus:
        return f"{partition} has only {', '.join(site.gpus)}."
    return f"{partition} has no GPU. Set `gpu_partition` to one that has."


def _gpu_models(request: Request, site: Site) -> Iterator[Finding]:
    """A login node seldom has the GPUs, so their names must do."""
    offered = [] if gpus.built_for_cpus() else _matching_gpus(request, site)
    if old := [gpu for gpu in offered if gpus.lacks_kernels(gpu)]:
        yield Finding(
            f"{gpus.build()} has no kernels for the partition's {', '.join(old)}. {gpus.OLDER_BUILD}, or "
            "choose newer GPUs with `gpu_partition` or the resource `gpu_model`.",
            certain=old == offered,
        )


def _torch(device: str, on_slurm: bool) -> Iterator[Finding]:
    if gpus.built_for_cpus():
        message = f"device={device} needs a GPU build of torch, and {gpus.build()} is for CPUs. Install one."
        yield Finding(message, certain=True)
    elif on_slurm:
        if old := gpus.old_driver():
            yield Finding(f"{old} That is not needed if the compute nodes have a newer driver.", False)
    elif failure := gpus.failure(device):
        yield Finding(f"{failure} {gpus.old_driver()}".strip(), certain=True)


def _disk(plan: Plan, jobs: list[Job]) -> Iterator[Finding]:
    cells = {index for job in jobs for index in job.cells}
    needs: Counter[Path] = Counter()
    needs[Path(plan.results)] += int(sum(job.disk_mb for job in jobs) + MB_PER_CELL * len(cells) / 2)
    needs[(tracking_file() or Path("mlflow.db")).absolute().parent] += int(MB_PER_CELL * len(cells) / 2)
    absent = [plan.datasets[key] for key in absent_data(plan.datasets) & set(plan.needed_data)]
    if absent:
        values = sum(shape.points * shape.channels for shape in map(shape_of, absent))
        large = {name for data in absent for name in (data.name, data.group)} & LARGE_DOWNLOADS_MB.keys()
        folder = Path(absent[0].spec["folder"])
        needs[folder] += values * TEXT_BYTES_PER_VALUE // 10**6 + sum(
            LARGE_DOWNLOADS_MB[name] for name in large
        )
    disks: dict[int, list[tuple[Path, Path]]] = {}
    for folder in needs:
        present = next(place for place in (folder, *folder.parents) if place.exists())
        disks.setdefault(present.stat().st_dev, []).append((folder, present))
    for folders in disks.values():
        needed, free = (
            sum(needs[folder] for folder, _ in folders),
            shutil.disk_usage(folders[0][1]).free // 10**6,
        )
        if needed > free:
            yield Finding(
                f"The run needs about {needed:,} MB in {' and '.join(str(folder) for folder, _ in folders)}, "
                f"and that disk has {free:,} MB free. Free some, or set `data` or `results` to another disk.",
                certain=needed > DISK_MARGIN * free,
            )
