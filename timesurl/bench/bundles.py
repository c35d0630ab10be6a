"""Sharing the cells out among jobs.

Cells that use one pretraining stay together, so it happens once. Short ones share a job, and with it the
imports and the wait in the queue. A long pretraining is a job of its own, which its evaluations wait for.
A data set that must be downloaded shares no job with another, which its failure would hold back.
"""

from collections import defaultdict
from pathlib import Path

from timesurl.bench.costs import estimate, size_of
from timesurl.bench.plan import Cell, Data, Job, digest
from timesurl.bench.schema import Cost
from timesurl.data.builtin.catalogue import CATALOGUE
from timesurl.data.builtin.locations import locate

SHORTEST_JOB_SECONDS = 60
LONGEST_BUNDLE_SECONDS = 3600
FEWEST_JOBS = 16


def bundle(cells: list[Cell], datasets: dict[str, Data], costs: dict[str, Cost]) -> dict[str, Job]:
    sizes = {key: size_of(data) for key, data in datasets.items()}
    groups = defaultdict(list)
    for index, cell in enumerate(cells):
        if not datasets[cell.data].unavailable:
            # A forecaster's horizons share nothing.
            groups[cell.source, digest(cell.pretraining, cell.options.get("horizons"))].append(index)
    units = []
    for _, members in sorted(groups.items()):
        group = [cells[index] for index in members]
        parts = [estimate(cell, sizes[cell.source], sizes[cell.data], costs[cell.method]) for cell in group]
        memory = max(part.memory_mb for part in parts)
        units.append((members, parts[0].fit_seconds, sum(part.score_seconds for part in parts), memory))
    total = sum(fit + score for _, fit, score, _ in units)
    budget = min(max(total / FEWEST_JOBS, SHORTEST_JOB_SECONDS), LONGEST_BUNDLE_SECONDS)
    jobs: dict[str, Job] = {}

    def add(job: Job) -> str:
        name = digest(job.stage, [vars(cells[index]) for index in job.cells])[:12]
        jobs[name] = job
        return name

    absent = {
        key
        for key, data in datasets.items()
        if data.group != "own" and not locate(CATALOGUE[data.name], Path(data.spec["folder"]))
    }

    def downloads(members: list[int]) -> set[str]:
        return absent & {key for index in members for key in (cells[index].data, cells[index].source)}

    shared = empty = Job("evaluate", [], "", 0.0, 0)
    for members, fit, score, memory in units:
        if fit > budget and costs[cells[members[0]].method].pretrains:
            add(Job("evaluate", members, add(Job("pretrain", members, "", fit, memory)), score, memory))
            continue
        if fit + score > budget:
            add(Job("evaluate", members, "", fit + score, memory))
            continue
        full = shared.seconds + fit + score > budget
        if shared.cells and (full or downloads(shared.cells) != downloads(members)):
            add(shared)
            shared = empty
        memory = max(shared.memory_mb, memory)
        shared = Job("evaluate", shared.cells + members, "", shared.seconds + fit + score, memory)
    if shared.cells:
        add(shared)
    return jobs
