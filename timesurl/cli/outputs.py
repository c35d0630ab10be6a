"""Commands on a run's outputs: MLflow and the report."""

from pathlib import Path
from typing import Annotated

import typer

from timesurl.bench.plan.current import read_plan
from timesurl.bench.suite.settings import tracking_file, tracking_uri
from timesurl.cli.runs import Results, Suite
from timesurl.errors import InputError


def track(suite: Suite = "paper", results: Results = Path("results")) -> None:
    """Copy what has finished into MLflow. Safe during a run."""
    plan = read_plan(suite, results)
    from timesurl.tracking.publish import track_suite

    typer.echo(f"Added {track_suite(plan):,} runs to the MLflow experiment {plan.name}.")


def report(suite: Suite = "paper", results: Results = Path("results")) -> None:
    """Track what has finished, and build its tables, figures and report.html. Safe during a run."""
    plan = read_plan(suite, results)
    from timesurl.tracking.update import update_outputs

    for note in plan.notes:
        typer.echo(note, err=True)
    update_outputs(plan)
    typer.echo(f"Wrote {plan.folder / 'report.html'}")


def ui(
    suite: Annotated[str | None, typer.Option(help="The suite to open. [default: the latest]")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 5000,
) -> None:
    """Serve MLflow's interface to this machine only."""
    if tracking_uri().startswith(("http://", "https://")):
        raise InputError("MLFLOW_TRACKING_URI names a server, which has the interface; open that address")
    if (path := tracking_file()) is not None and not path.exists():
        raise InputError(f"{path.absolute()}: there is no MLflow store here; run a suite first")
    from timesurl.tracking.ui import serve

    serve(port, Path(suite).stem if suite else None, announce=typer.echo)
