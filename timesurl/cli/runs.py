"""Commands on a benchmark run."""

import os
import sys
from collections import Counter
from contextlib import chdir
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from timesurl.bench.plan.current import read_plan
from timesurl.bench.suite.settings import built_in_suites
from timesurl.cli.snakemake import snakemake_arguments
from timesurl.errors import InputError, TimesURLError
from timesurl.shipped import SUITES

Suite = Annotated[str, typer.Option(help="A built-in suite's name, or a YAML file.")]
Results = Annotated[Path, typer.Option(help="The folder of the store and of each suite's outputs.")]
Data = Annotated[Path, typer.Option(help="Where data sets are, or are downloaded to.")]
Device = Annotated[str, typer.Option(help="cpu or cuda.")]
Cores = Annotated[int | None, typer.Option(min=1, help="Jobs at a time. [default: all cores]")]
Chosen = Annotated[list[str] | None, typer.Option(help="Repeat it for several. [default: all]")]
Seeds = Annotated[list[int] | None, typer.Option(help="Repeat it for several. [default: all]")]


class Listing(StrEnum):
    methods = "methods"
    datasets = "datasets"
    suites = "suites"


def run(
    context: typer.Context,
    suite: Suite = "paper",
    data: Data = Path("data"),
    results: Results = Path("results"),
    device: Device = "cpu",
    table: Chosen = None,
    dataset: Chosen = None,
    method: Chosen = None,
    seed: Seeds = None,
    cores: Cores = None,
    profile: Annotated[str | None, typer.Option(help="slurm, or a Snakemake profile of your own.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the jobs and their hours.")] = False,
) -> None:
    """Run a suite. Further arguments pass to Snakemake, such as --config account=lab max_hours=4."""
    config = {"suite": suite, "data": str(data), "results": str(results), "device": device}
    chosen = {"tables": table, "datasets": dataset, "methods": method, "seeds": seed}
    arguments = snakemake_arguments(context.args, config | chosen, cores, profile)
    arguments += ["--dry-run", "--quiet=rules"] if dry_run else []
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *arguments])


def check(
    context: typer.Context,
    suite: Suite = "paper",
    data: Data = Path("data"),
    results: Results = Path("results"),
    device: Device = "cpu",
    table: Chosen = None,
    dataset: Chosen = None,
    method: Chosen = None,
    seed: Seeds = None,
    cores: Cores = None,
    profile: Annotated[str, typer.Option(help="slurm, your own, or none for this machine.")] = "slurm",
) -> None:
    """Say what would stop a run on the cluster. It takes the arguments of `run`, and changes nothing."""
    from timesurl.bench.run.driver import examine
    from timesurl.bench.run.invocation import Invocation

    config = {"suite": suite, "data": str(data), "results": str(results), "device": device}
    chosen = {"tables": table, "datasets": dataset, "methods": method, "seeds": seed}
    invocation = Invocation.parse(snakemake_arguments(context.args, config | chosen, cores, profile))
    # Snakemake would make a --directory that is not there, and this command writes nothing.
    if not invocation.directory.is_dir():
        raise InputError(f"{invocation.directory}: there is no such folder")
    with chdir(invocation.directory):
        summary, refusal = examine(invocation.settings(invocation.config), invocation)
    typer.echo(summary)
    if refusal:
        raise TimesURLError(refusal)
    typer.echo("Nothing was found that would stop the run.")


def list_names(what: Annotated[Listing | None, typer.Argument(help="[default: all three]")] = None) -> None:
    """List the built-in methods, data sets and suites."""
    from timesurl.data.builtin.catalogue import CATALOGUE
    from timesurl.methods.registry import built_in_names, class_paths

    rows: dict[Listing, dict[str, str]] = {
        Listing.methods: {name: ", ".join(class_paths(name)) for name in built_in_names()},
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
    """Show what is done, what is running and how far it is, what failed and why, and what is pending."""
    from timesurl.bench.plan.states import cell_states
    from timesurl.bench.run.activity import running_cells
    from timesurl.bench.store import Store

    plan = read_plan(suite, results)
    running = running_cells(Store(plan.results))
    states = [
        (state, "running" if state.status == "pending" and state.key in running else state.status)
        for state in cell_states(plan)
    ]
    for task in dict.fromkeys(state.cell.task for state, _ in states):
        counts = Counter({"done": 0, "failed": 0, "pending": 0})
        counts.update(status for state, status in states if state.cell.task == task)
        typer.echo(f"{task}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    for note in plan.notes:
        typer.echo(note)
    stopped = "Its job has stopped, perhaps for lack of memory or time. A later job or run takes it up again."
    for state, status in states:
        if "log" in state.record:
            reason = {"running": running.get(state.key), "pending": stopped}.get(
                status, state.record["reason"]
            )
            typer.echo(f"\n{status}: {plan.label(state.cell)}\n  {reason}\n  log: {state.record['log']}")
