"""The `timesurl` command. Each subcommand imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc

import typer

from timesurl.cli import forget, outputs, runs
from timesurl.cli.on_files import commands
from timesurl.errors import explained

app = typer.Typer(
    help="Time-series representations for your own files, and the benchmark that measures them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in ("fit", "embed", "classify", "forecast", "impute", "detect"):
    app.command()(getattr(commands, name))
_PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}
app.command(context_settings=_PASS_ON)(runs.run)
app.command(context_settings=_PASS_ON)(runs.check)
app.command("list")(runs.list_names)
for command in (runs.status, forget.forget, outputs.track, outputs.report, outputs.ui):
    app.command()(command)


def main() -> None:
    # Importing torch or MLflow makes many objects and frees few, and Python would go over them all at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with explained():
        app(prog_name="timesurl")
