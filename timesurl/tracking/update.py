"""A run's last step: track, collect the scores, build the report, and put its overview into MLflow."""

from filelock import FileLock

from timesurl.bench.plan import Plan
from timesurl.bench.progress import cell_states
from timesurl.bench.settings import STATE_TAG
from timesurl.bench.tracked import tracked_state
from timesurl.files import atomic
from timesurl.report.build import build
from timesurl.results import SuiteResults
from timesurl.tracking import runs as tracking
from timesurl.tracking.overview import log_overview
from timesurl.tracking.publish import write_results
from timesurl.tracking.saved_views import saved_views


def update_outputs(plan: Plan) -> None:
    """From whatever has finished. The marker `reported` says what that was, for the next run to compare."""
    work = plan.folder / "work"
    with FileLock(work / "report.lock"):
        # Taken first, so that a cell which finishes meanwhile makes the marker stale, not the outputs.
        state = tracked_state(plan, cell_states(plan))
        results = SuiteResults.read(write_results(plan, track_first=True))
        build(results, plan.folder)
        with tracking.connection() as client:
            log_overview(client, plan, results)
            experiment = tracking.experiment_id(client, plan.name)
            for name, value in (saved_views(results) | {STATE_TAG: state}).items():
                client.set_experiment_tag(experiment, name, value)
        with atomic(work / "reported") as scratch:
            scratch.write_text(state)
