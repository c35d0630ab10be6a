"""A run's last step: track, collect the scores, build the report, and put its overview into MLflow."""

from timesurl.bench.cells import Plan
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run.tracked import mark_tracked, tracked_state
from timesurl.files import atomic
from timesurl.locks import locked
from timesurl.report.build import build
from timesurl.results import SuiteResults
from timesurl.tracking.connection import connection
from timesurl.tracking.experiment import Experiment
from timesurl.tracking.overview import log_overview
from timesurl.tracking.publish import suite_lock, write_results
from timesurl.tracking.saved_views import save_views


def update_outputs(plan: Plan) -> None:
    """From whatever has finished. The marker `reported` says what that was, for the next run to compare."""
    with locked(suite_lock(plan)):
        # Taken first, so that a cell which finishes meanwhile makes the marker stale, not the outputs.
        state = tracked_state(plan, cell_states(plan))
        results = SuiteResults.read(write_results(plan, track_first=True))
        build(results, plan.folder)
        with connection() as client:
            experiment = Experiment.open(client, plan)
            log_overview(experiment, plan, results)
            save_views(experiment, results)
            mark_tracked(plan, state)
        with atomic(plan.folder / "work" / "reported") as scratch:
            scratch.write_text(state)
