"""What the Snakefile does before any job starts: lock, plan, and match the markers to the store.

Snakemake decides by files. The store knows better, so each marker is made or removed to say what it says.
"""

import sqlite3
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from timesurl.bench.disk import remove_abandoned, watch_space
from timesurl.bench.fingerprints import stamp
from timesurl.bench.plan import Plan, digest
from timesurl.bench.planner import make_plan
from timesurl.bench.progress import CellState, cell_states, state_hash
from timesurl.bench.settings import STATE_TAG, Settings, tracking_file
from timesurl.bench.source import code_hash
from timesurl.bench.store import Store
from timesurl.errors import TimesURLError


@cache
def lock_folder() -> BaseFileLock:
    """Held until this process ends, however it ends."""
    lock = FileLock(Path(".snakemake") / "timesurl.lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise TimesURLError(
            f"another run is live in {Path.cwd()}; `timesurl status` shows how far it is"
        ) from None
    return lock


def prepare(settings: Settings) -> Plan:
    plan = make_plan(settings)
    store = Store(plan.results)
    remove_abandoned(store.root, plan.folder)
    watch_space(Path(plan.results), Path.cwd())
    lock_folder()
    plan.write(settings.plan_file)
    shelf = store.fingerprints
    for key in plan.available:
        if (shelf.get(key) or {}).get("stamp") != stamp(plan.datasets[key]):
            shelf.discard(key)
    states = cell_states(plan)
    waiting = _match_markers(plan, states)
    tracked = plan.folder / "work" / "tracked"
    if not (
        tracked.exists() and tracked.read_text() == tracked_state(plan, states) and _in_mlflow(plan, states)
    ):
        tracked.unlink(missing_ok=True)
    _summarise(plan, states, waiting)
    return plan


def tracked_state(plan: Plan, states: list[CellState]) -> str:
    return digest(state_hash(plan, states), code_hash("timesurl.report.build"))


def _match_markers(plan: Plan, states: list[CellState]) -> list[str]:
    """Return the jobs that have work left."""
    folder = plan.folder / "work"
    waiting = [name for name, job in plan.jobs.items() if not all(states[i].finished for i in job.cells)]
    done = {folder / f"{plan.jobs[name].stage}-{name}.done" for name in plan.jobs.keys() - waiting}
    present = set(folder.glob("*.done"))
    for marker in present - done:
        marker.unlink()
    for marker in done - present:
        marker.touch()
    return waiting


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


def _summarise(plan: Plan, states: list[CellState], waiting: list[str]) -> None:
    left = sum(not state.finished for state in states)
    jobs = [plan.jobs[name] for name in waiting]
    hours = (
        sum(job.seconds * sum(not states[i].finished for i in job.cells) / len(job.cells) for job in jobs)
        / 3600
    )
    lines = [f"Suite {plan.name}: {len(states):,} cells, {left:,} to run in {len(jobs):,} jobs."]
    lines.append(f"Estimated time: {hours:,.1f} hours of one CPU core.")
    lines += [data.unavailable for data in plan.datasets.values() if data.unavailable]
    print("\n".join(lines), file=sys.stderr)
