"""What the Snakefile does before any job starts: plan, check, lock, and match the markers to the store.

Snakemake decides by files. The store knows better, so each marker is made or removed to say what it says.
A dry run does that in a temporary folder, and changes nothing else.
"""

import atexit
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from timesurl.bench.check import Cluster, problems
from timesurl.bench.disk import remove_abandoned, watch_space
from timesurl.bench.fingerprints import current_fingerprints
from timesurl.bench.invocation import Invocation
from timesurl.bench.plan import Plan, digest
from timesurl.bench.planner import make_plan
from timesurl.bench.progress import CellState, cell_states, state_hash
from timesurl.bench.revisions import code_hash
from timesurl.bench.settings import STATE_TAG, Settings, check_owner, tracking_file
from timesurl.bench.store import Store
from timesurl.errors import TimesURLError

# The markers of the last stages, each with the files that it stands for.
PUBLISHED = {"aggregated": ["results.jsonl"], "reported": ["report.html", "metrics.csv"]}


@cache
def lock_results(results: str) -> BaseFileLock:
    """Held until this process ends, however it ends."""
    lock = FileLock(Store(results).root / "run.lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise TimesURLError(
            f"another run is live in {results}; `timesurl status` shows how far it is"
        ) from None
    return lock


def prepare(settings: Settings, invocation: Invocation) -> tuple[Plan, Path]:
    """The plan, and the folder of its markers."""
    cluster = Cluster(settings, invocation.on_slurm)
    plan, work = make_plan(settings, cluster), settings.plan_file.parent
    if invocation.only_looking:
        work = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, work, ignore_errors=True)
    else:
        watch_space(Path(plan.results), Path.cwd())
        lock_results(plan.results)
    check_owner(settings)
    states = cell_states(plan, current_fingerprints(plan, store=not invocation.only_looking))
    waiting = _waiting_jobs(plan, states)
    print(_summary(plan, states, waiting), file=sys.stderr)
    if invocation.on_slurm and (refusal := _refusal(problems(plan, waiting, cluster))):
        if not invocation.only_looking:
            raise TimesURLError(refusal)
        print(f"warning: {refusal}", file=sys.stderr)
    if not invocation.only_looking:
        remove_abandoned(Store(plan.results).root, plan.folder)
        plan.write(settings.plan_file)
    _match_markers(plan, states, waiting, work)
    return plan, work


def examine(settings: Settings, invocation: Invocation) -> tuple[str, str]:
    """The run's summary, and what would stop it, if anything."""
    cluster = Cluster(settings, invocation.on_slurm)
    plan = make_plan(settings, cluster)
    check_owner(settings)
    states = cell_states(plan, current_fingerprints(plan, store=False))
    waiting = _waiting_jobs(plan, states)
    return _summary(plan, states, waiting), _refusal(problems(plan, waiting, cluster))


def _waiting_jobs(plan: Plan, states: list[CellState]) -> list[str]:
    return [name for name, job in plan.jobs.items() if not all(states[i].finished for i in job.cells)]


def _refusal(found: list[str]) -> str:
    return "\n- ".join(["this would stop the run:", *found]) if found else ""


def _summary(plan: Plan, states: list[CellState], waiting: list[str]) -> str:
    left = sum(not state.finished for state in states)
    jobs = [plan.jobs[name] for name in waiting]
    hours = sum(j.seconds * sum(not states[i].finished for i in j.cells) / len(j.cells) for j in jobs) / 3600
    lines = [f"Suite {plan.name}: {len(states):,} cells, {left:,} to run in {len(jobs):,} jobs."]
    lines.append(f"Estimated time: {_hours(hours)} hours of one CPU core.")
    if jobs:
        minutes, memory = max(job.minutes for job in jobs), max(job.memory_mb for job in jobs)
        lines.append(
            f"On a cluster, no job asks for more than {_hours(minutes / 60)} hours or {memory / 1000:.1f} GB "
            "at its first attempt."
        )
    if capped := sum(bool(state.cell.steps_capped) for state in states):
        lines.append(f"{capped:,} cells train for fewer steps than their published budget.")
    return "\n".join(lines + [data.unavailable for data in plan.datasets.values() if data.unavailable])


def _hours(hours: float) -> str:
    return f"{hours:,.{1 if hours >= 1 or not hours else 2 if hours >= 0.1 else 4}f}"


def tracked_state(plan: Plan, states: list[CellState]) -> str:
    return digest(state_hash(plan, states), code_hash("timesurl.report.build"))


def _match_markers(plan: Plan, states: list[CellState], waiting: list[str], work: Path) -> None:
    done = {work / f"{plan.jobs[name].stage}-{name}.done" for name in plan.jobs.keys() - waiting}
    present = set(work.glob("*.done"))
    for marker in present - done:
        marker.unlink()
    for marker in done - present:
        marker.touch()
    real = plan.folder / "work"
    tracked = real / "tracked"
    valid = (
        tracked.exists() and tracked.read_text() == tracked_state(plan, states) and _in_mlflow(plan, states)
    )
    for name, files in {"tracked": [], **PUBLISHED}.items():
        valid = valid and (real / name).exists() and all((plan.folder / file).exists() for file in files)
        if not valid:
            (work / name).unlink(missing_ok=True)
        elif work != real:
            shutil.copy2(real / name, work / name)


def _in_mlflow(plan: Plan, states: list[CellState]) -> bool:
    """Asks SQLite directly, since importing MLflow takes seconds. A server is always tracked to again."""
    path = tracking_file()
    if path is None or not path.exists():
        return False
    query = (
        "SELECT 1 FROM experiment_tags JOIN experiments USING (experiment_id) "
        "WHERE name = ? AND lifecycle_stage = 'active' AND key = ? AND value = ?"
    )
    try:
        with closing(sqlite3.connect(path)) as database:
            return bool(database.execute(query, (plan.name, STATE_TAG, state_hash(plan, states))).fetchone())
    except sqlite3.Error:
        return False
