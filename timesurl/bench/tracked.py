"""Whether MLflow already holds a suite's present state, so that a run need not track it again."""

import sqlite3
from contextlib import closing

from timesurl.bench.plan import Plan, digest
from timesurl.bench.progress import CellState, state_hash
from timesurl.bench.revisions import code_hash
from timesurl.bench.settings import STATE_TAG, tracking_file


def tracked_state(plan: Plan, states: list[CellState]) -> str:
    return digest(state_hash(plan, states), code_hash("timesurl.report.build"))


def is_tracked(plan: Plan, state: str) -> bool:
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
            return bool(database.execute(query, (plan.name, STATE_TAG, state)).fetchone())
    except sqlite3.Error:
        return False
