"""Commands on a benchmark run."""

import json
import os
import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from timesurl.bench.plan import Plan
from timesurl.bench.settings import (
    SUITES,
    WORKFLOW_ROOT,
    Settings,
    built_in_suites,
    tracking_file,
    tracking_uri,
)
from timesurl.errors import InputError

Suite = Annotated[str, typer.Option(help="A built-in suite's name, or a YAML file.")]
Results = Annotated[Path, typer.Option(help="The folder of the store and of each suite's outputs.")]


class Listing(StrEnum):
    methods = "methods"
    datasets = "datasets"
    suites = "suites"


def _plan(suite: str, results: Path) -> Plan:
    return Plan.read(Settings(suite=suite, results=str(results)).plan_file)


def run(
    context: typer.Context,
    suite: Suite = "paper",
    data: Annotated[Path, typer.Option(help="Where data sets are, or are downloaded to.")] = Path("data"),
    results: Results = Path("results"),
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    cores: Annotated[int | None, typer.Option(min=1, help="Jobs at a time. [default: all cores]")] = None,
    profile: Annotated[str | None, typer.Option(help="slurm, or a Snakemake profile of your own.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the cells, jobs and hours.")] = False,
) -> None:
    """Run a suite. Further arguments pass to Snakemake."""
    config = {"suite": suite, "data": str(data), "results": str(results), "device": device}
    # Snakemake strips a value's outer quotes and reads the rest as YAML. The tag and the last space keep
    # the quotes inside, so that a name such as 010 or "a #1" stays as it is.
    entries = [f"{key}=!!str {json.dumps(value, ensure_ascii=False)} " for key, value in config.items()]
    extra = list(context.args)
    if "--config" in extra:  # a second --config would replace the first
        at = extra.index("--config") + 1
        extra[at:at] = entries
    else:
        extra += ["--config", *entries]
    if profile == "slurm" and not Path(profile).exists():
        profile = str(WORKFLOW_ROOT / "workflow" / "profiles" / "slurm")
    # The Snakefile holds a lock that dies with its process. Snakemake's own would outlive a kill.
    options = [f"--snakefile={WORKFLOW_ROOT / 'Snakefile'}", f"--cores={cores or 'all'}", "--nolock"]
    options += [f"--profile={profile}"] if profile else []
    options += ["--dry-run", "--quiet=rules"] if dry_run else []
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *extra, *options])


def list_names(what: Annotated[Listing | None, typer.Argument(help="[default: all three]")] = None) -> None:
    """List the built-in methods, data sets and suites."""
    from timesurl.bench.suite import Methods
    from timesurl.data.builtin.catalogue import CATALOGUE

    methods = Methods({})
    rows: dict[Listing, dict[str, str]] = {
        Listing.methods: {name: str(methods.definition(name).path) for name in methods.built_in},
        Listing.datasets: {
            name: f"{entry.group}, {entry.kind}, {entry.channels} channel(s), length {entry.length:,}"
            for name, entry in CATALOGUE.items()
        },
        Listing.suites: {
            name: (SUITES / f"{name}.yaml").read_text().splitlines()[0].removeprefix("# ")
            for name in built_in_suites()
        },
    }
    for kind in [what] if what else Listing:
        typer.echo("\n".join([f"{kind}:", *(f"  {name:32}{text}" for name, text in rows[kind].items())]))


def status(suite: Suite = "paper", results: Results = Path("results")) -> None:
    """Show what is done, what failed and why, and what is pending."""
    from timesurl.bench.progress import cell_states

    states = cell_states(_plan(suite, results))
    for task in dict.fromkeys(state.cell.task for state in states):
        counts = Counter({"done": 0, "failed": 0, "pending": 0})
        counts.update(state.status for state in states if state.cell.task == task)
        typer.echo(f"{task}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    for state in states:
        if "log" in state.record:
            cell = state.cell
            typer.echo(
                f"\n{state.status}: {cell.task} of {state.dataset} with {cell.method}, seed {cell.seed}"
            )
            typer.echo(f"  {state.record['reason']}\n  log: {state.record['log']}")


def track(suite: Suite = "paper", results: Results = Path("results")) -> None:
    """Copy what has finished into MLflow. Safe during a run."""
    plan = _plan(suite, results)
    from timesurl.bench.publish import track_suite

    typer.echo(f"Added {track_suite(plan):,} runs to the MLflow experiment {plan.name}.")


def report(suite: Suite = "paper", results: Results = Path("results")) -> None:
    """Build the tables, figures and report.html from what has finished. Safe during a run."""
    plan = _plan(suite, results)
    from timesurl.bench.publish import write_results
    from timesurl.report.build import build
    from timesurl.results import SuiteResults

    build(SuiteResults.read(write_results(plan, track_first=True)), plan.folder)
    typer.echo(f"Wrote {plan.folder / 'report.html'}")


def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve MLflow's interface to this machine only."""
    uri, path = tracking_uri(), tracking_file()
    if uri.startswith(("http://", "https://")):
        raise InputError("MLFLOW_TRACKING_URI names a server, which has the interface; open that address")
    if path is not None and not path.exists():
        raise InputError(f"{path.absolute()}: there is no MLflow store here; run a suite first")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # its workers take gigabytes
    os.environ["MLFLOW_BACKEND_STORE_URI"] = uri  # not an argument, where other users could read a password
    server = ["mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    os.execv(sys.executable, [sys.executable, "-P", "-m", *server])
