"""The stages after computing, for the workflow's rules and for the commands of the same names."""

from pathlib import Path

from timesurl.bench import tracking
from timesurl.bench.aggregate import aggregate
from timesurl.bench.driver import tracked_state
from timesurl.bench.plan import Plan
from timesurl.bench.progress import cell_states
from timesurl.files import atomic


def track_suite(plan: Plan) -> int:
    """Return the number of new runs."""
    states = cell_states(plan)
    with tracking.connection() as client:
        count = tracking.track(client, plan, states)
    if all(state.finished for state in states):
        with atomic(plan.folder / "work" / "tracked") as scratch:
            scratch.write_text(tracked_state(plan, states))
    return count


def write_results(plan: Plan, track_first: bool = False) -> Path:
    states, path = cell_states(plan), plan.folder / "results.jsonl"
    with tracking.connection() as client:
        if track_first:
            tracking.track(client, plan, states)
        aggregate(client, plan, states).write(path)
    return path
