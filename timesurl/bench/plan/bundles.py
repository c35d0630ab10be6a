"""Sharing the cells out among jobs.

Cells that use one pretraining stay together, so it happens once. Short ones share a job, and with it the
imports and the wait in the queue. A long pretraining is a job of its own, which its evaluations wait for.
A data set or weights that must be downloaded share no job with others, which a failure would hold back.
Work that may outlast the time limit becomes a chain of jobs, each continuing where the last one stopped.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from timesurl.bench.cells import Cell, Data, digest
from timesurl.bench.jobs import Job, Limits
from timesurl.bench.plan.costs import SECONDS_PER_VALUE, estimate, shape_of
from timesurl.bench.plan.job_names import job_name
from timesurl.bench.slurm.requests import MARGIN, first_memory_mb, first_minutes, limits_for, working_seconds
from timesurl.bench.suite.schema import Cost
from timesurl.data.builtin.catalogue import CATALOGUE
from timesurl.data.builtin.locations import locate

SHORTEST_JOB_SECONDS = 60
LONGEST_BUNDLE_SECONDS = 3600
FEWEST_JOBS = 16


def bundle(
    cells: list[Cell],
    selected: list[int],
    datasets: dict[str, Data],
    costs: dict[str, Cost],
    limits: dict[str, Limits],
) -> dict[str, Job]:
    """Jobs for the cells at the `selected` positions."""
    units = list(_units({index: cells[index] for index in selected}, datasets, costs))
    total = sum(fit.seconds + score.seconds for fit, score in units)
    absent = absent_data(datasets)
    jobs: dict[str, Job] = {}

    def add(job: Job) -> str:
        """Return the name of the job that finishes this work."""
        name, after = job_name(job.stage, [cells[i] for i in sorted(job.cells)], datasets), job.after
        for number, part in enumerate(parts := _parts(job, limits_for(limits, job)), 1):
            numbered = f"{name}_part{number}" if len(parts) > 1 else name
            jobs[numbered], after = replace(part, after=after), numbered
        return after

    def downloads(job: Job) -> set[str]:
        read = {key for index in job.cells for key in (cells[index].data, cells[index].source)}
        loading = [one for index in job.cells for one in cells[index].candidates or [cells[index]]]
        return absent & read | {cell.weights for cell in loading if cell.weights}

    shared: dict[bool, Job] = {}  # the bundle being filled, without and with a GPU
    for fit, score in units:
        budget = min(max(total / FEWEST_JOBS, SHORTEST_JOB_SECONDS), LONGEST_BUNDLE_SECONDS)
        if minutes := limits_for(limits, fit).minutes:
            budget = min(budget, working_seconds(minutes) / MARGIN)
        whole = replace(_joined(score, fit), cells=score.cells)
        first = cells[fit.cells[0]]
        if fit.seconds > budget and costs[first.method].pretrains and not first.candidates:
            add(replace(score, after=add(fit)))
        elif whole.seconds > budget:
            add(whole)
        else:
            last = shared.pop(whole.gpu, None)
            if last and (last.seconds + whole.seconds > budget or downloads(last) != downloads(whole)):
                add(last)
            elif last:
                whole = _joined(last, whole)
            shared[whole.gpu] = whole
    for job in shared.values():
        add(job)
    return jobs


def absent_data(datasets: dict[str, Data]) -> set[str]:
    """The ids of the sets that must be downloaded."""
    return {
        key
        for key, data in datasets.items()
        if data.group != "own"
        and not data.unavailable
        and not locate(CATALOGUE[data.name], Path(data.spec["folder"]))
    }


def method_seconds(jobs: Iterable[Job]) -> dict[str, float]:
    """Each method's estimated time in these jobs. Work that several methods share counts for the first."""
    totals: dict[str, float] = defaultdict(float)
    for job in jobs:
        for method, seconds in job.method_seconds.items():
            totals[method] += seconds
    return dict(totals)


def _units(
    cells: dict[int, Cell], datasets: dict[str, Data], costs: dict[str, Cost]
) -> Iterator[tuple[Job, Job]]:
    """For each fit, that fit and the scoring of its cells."""
    shapes = {key: shape_of(data) for key, data in datasets.items()}
    groups = defaultdict(list)
    for index, cell in cells.items():
        if not (datasets[cell.data].unavailable or cell.unavailable):
            # A forecaster's horizons share nothing.
            fit = digest(cell.identity(with_readout=False), cell.options.get("horizons"), cell.gpu)
            fit += f"{cell.task} {cell.method}" if cell.candidates else ""
            groups[cell.source, fit].append(index)
    for (source, _), members in sorted(groups.items()):
        # Table 5's first row is Table 1's result, and is computed once.
        group = {
            digest(cell.data, cell.definition.protocol, cell.params, cell.options): cell
            for cell in (cells[index] for index in members)
        }.values()
        parts = [estimate(cell, shapes[source], shapes[cell.data], costs[cell.method]) for cell in group]
        memory, gpu = first_memory_mb(max(part.memory_mb for part in parts)), cells[members[0]].gpu
        reading = SECONDS_PER_VALUE * shapes[source].points * shapes[source].channels
        fitting, scoring = parts[0].fit_seconds, reading + sum(part.score_seconds for part in parts)
        method, disk = cells[members[0]].method, parts[0].checkpoint_mb
        yield (
            Job(
                "pretrain", members, "", fitting, memory, gpu, disk_mb=disk, method_seconds={method: fitting}
            ),
            Job("evaluate", members, "", scoring, memory, gpu, method_seconds={method: scoring}),
        )


def _joined(first: Job, second: Job) -> Job:
    return replace(
        first,
        cells=first.cells + second.cells,
        seconds=first.seconds + second.seconds,
        memory_mb=max(first.memory_mb, second.memory_mb),
        disk_mb=first.disk_mb + second.disk_mb,
        method_seconds=method_seconds([first, second]),
    )


def _parts(job: Job, limits: Limits) -> list[Job]:
    minutes = first_minutes(job.seconds)
    if limits.minutes is None or minutes <= limits.minutes:
        return [replace(job, minutes=minutes)]
    count = max(1, math.ceil(MARGIN * job.seconds / working_seconds(limits.minutes)))
    part = replace(
        job,
        seconds=job.seconds / count,
        minutes=limits.minutes,
        disk_mb=job.disk_mb / count,
        method_seconds={method: seconds / count for method, seconds in job.method_seconds.items()},
    )
    return [replace(part, continued=number + 1 < count) for number in range(count)]
