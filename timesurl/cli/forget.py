"""The command that makes cells run again."""

from pathlib import Path

import typer

from timesurl.bench.plan.current import read_plan
from timesurl.cli.runs import Chosen, Results, Seeds, Suite
from timesurl.errors import InputError


def forget(
    suite: Suite = "paper",
    results: Results = Path("results"),
    task: Chosen = None,
    dataset: Chosen = None,
    method: Chosen = None,
    seed: Seeds = None,
) -> None:
    """Make the next run compute the chosen cells again. Their old records are set aside, not deleted."""
    from timesurl.bench.run.forget import forget

    if not (task or dataset or method or seed):
        raise InputError("choose the cells with --task, --dataset, --method or --seed")
    chosen = {"task": task, "dataset": dataset, "method": method, "seed": seed}
    count = forget(read_plan(suite, results), **{name: values for name, values in chosen.items() if values})
    if count:
        typer.echo(f"Set {count:,} results aside. The next run computes them again.")
    else:
        typer.echo("None of the chosen cells has a result, so nothing was set aside.")
