"""What would stop a run, found before any job starts."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from timesurl.bench import slurm
from timesurl.bench.bundles import absent_data
from timesurl.bench.costs import shape_of
from timesurl.bench.jobs import Job, Limits
from timesurl.bench.plan import Plan
from timesurl.bench.requests import limits_for, request
from timesurl.bench.settings import Settings, tracking_file

LAST_ATTEMPT = 3  # the slurm profile retries twice
TEXT_BYTES_PER_VALUE = 11
# Downloads that hold far more than the values that are used, in MB as they lie unpacked beside their zip.
LARGE_DOWNLOADS_MB = {"UCR": 320, "Electricity": 1000, "KPI": 900, "KPI-7": 900}
MB_PER_CELL = 0.06  # its record, logs and runs in MLflow
# The compute capability of GPUs that recent builds of torch have dropped.
OLD_GPUS = {"k80": 37, "m40": 52, "m60": 52, "p100": 60, "p40": 61, "1080": 61, "v100": 70, "t4": 75}


class Cluster:
    """What SLURM says of a run's settings. Without SLURM, only `max_hours` limits a job."""

    def __init__(self, settings: Settings, on_slurm: bool) -> None:
        self.on_slurm, self.problems, self.gpus = on_slurm, [], ""
        self.partitions: dict[str, str] = {}
        self.limits = dict.fromkeys(("cpu", "gpu"), Limits(settings.max_minutes))
        self.slurm = {kind: settings.slurm_options(gpu=kind == "gpu") for kind in self.limits}
        if not on_slurm:
            return
        try:
            slurm.check_tools()
            slurm.check_account(settings.account)
            for kind in ("cpu", "gpu") if settings.device != "cpu" else ("cpu",):
                found = slurm.partition(self.slurm[kind].get("partition", ""), settings.account)
                minutes = slurm.least(found.limits.minutes, settings.max_minutes)
                self.limits[kind], self.gpus = Limits(minutes, found.limits.memory_mb), found.gpus
                self.partitions[kind] = found.name
        except slurm.SlurmError as error:
            self.problems.append(str(error))


def problems(plan: Plan, cluster: Cluster) -> list[str]:
    jobs = list(plan.jobs.values())
    found = [*cluster.problems, *_disk(plan, jobs)]
    if cluster.on_slurm and not cluster.problems:
        for gpu in (False, True):
            found += _requests(plan, [job for job in jobs if job.gpu == gpu], cluster)
    if any(job.gpu for job in jobs):
        found += _torch(plan.device, cluster)
    return found


def _requests(plan: Plan, jobs: list[Job], cluster: Cluster) -> Iterator[str]:
    if not jobs:
        return
    largest = max(jobs, key=lambda job: job.memory_mb)
    kind, most = "gpu" if largest.gpu else "cpu", limits_for(plan.limits, largest).memory_mb
    if largest.gpu and not cluster.gpus:
        yield f"The partition {cluster.partitions[kind]} has no GPU. Set `gpu_partition` to one that has."
    elif most and largest.memory_mb > most:
        sets = ", ".join(dict.fromkeys(plan.datasets[plan.cells[index].data].name for index in largest.cells))
        yield (
            f"A job on {sets} needs {largest.memory_mb:,} MB, and the partition {cluster.partitions[kind]} "
            f"gives a job at most {most:,}. Set another partition, or leave that data set out."
        )
    else:
        minutes, memory = map(
            max, zip(*(request(job, plan.limits, LAST_ATTEMPT) for job in jobs), strict=True)
        )
        try:
            slurm.check_request(plan.slurm[kind], minutes, memory, largest.gpu)
        except slurm.SlurmError as error:
            yield str(error)


def _torch(device: str, cluster: Cluster) -> Iterator[str]:
    import torch  # only a run on GPUs waits for this

    build = f"torch {torch.__version__}"
    if torch.version.cuda is None and torch.version.hip is None:
        yield f"device={device} needs a GPU build of torch, and {build} is for CPUs. Install one."
    elif cluster.on_slurm:  # a login node seldom has the GPUs, so their names must do
        built = [int(number) for number in re.findall(r"sm_(\d+)", torch._C._cuda_getArchFlags() or "")]
        for name, capability in OLD_GPUS.items():
            if name in cluster.gpus.lower() and capability < min(built, default=0):
                yield (
                    f"{build} has no kernels for the partition's {name} GPUs. Install a build for an older "
                    "CUDA, such as cu126, or set `gpu_partition` to one with newer GPUs."
                )
    else:
        try:
            torch.ones(1, device=device).add_(1).item()
        except RuntimeError as error:
            yield f"{build} cannot compute on {device}: {str(error).splitlines()[0]}"


def _disk(plan: Plan, jobs: list[Job]) -> Iterator[str]:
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
            yield (
                f"The run needs about {needed:,} MB in {' and '.join(str(folder) for folder, _ in folders)}, "
                f"and that disk has {free:,} MB free. Free some, or set `data` or `results` to another disk."
            )
