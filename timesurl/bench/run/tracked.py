"""Whether MLflow already holds a suite's present state, so that a run need not track it again.

Planning asks this, so it looks at MLflow's file from outside: importing MLflow takes seconds.
"""

from pathlib import Path

from timesurl.bench.cells import Plan, digest
from timesurl.bench.keys.revisions import code_hash
from timesurl.bench.plan.states import CellState, state_hash
from timesurl.bench.suite.settings import tracking_file
from timesurl.files import atomic


def tracked_state(plan: Plan, states: list[CellState]) -> str:
    return digest(state_hash(plan, states), code_hash("timesurl.report.build"))


def mark_tracked(plan: Plan, state: str) -> None:
    with atomic(_marker(plan)) as scratch:
        scratch.write_text(_stamp(state))


def is_tracked(plan: Plan, state: str) -> bool:
    """Only if nobody has written to MLflow's file since. A server is always tracked to again."""
    stamp, marker = _stamp(state), _marker(plan)
    return bool(stamp) and marker.exists() and marker.read_text() == stamp


def _marker(plan: Plan) -> Path:
    return plan.folder / "work" / "tracked"


def _stamp(state: str) -> str:
    file = tracking_file()
    if file is None or not file.exists():
        return ""
    status = file.stat()
    return digest(state, status.st_size, status.st_mtime_ns)
