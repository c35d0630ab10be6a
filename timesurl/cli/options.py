"""The options that every command on a user's file shares."""

import inspect
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from timesurl.data.files.options import Options
from timesurl.data.limits import within_memory
from timesurl.errors import InputError

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help=".csv, .tsv, .txt, .gz, .zip, .xlsx, .parquet, .npy, .ts or .arff."),
]
Model = Annotated[Path | None, typer.Option(help="A checkpoint from `timesurl fit`, instead of pretraining.")]


@dataclass(frozen=True)
class Common:
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
    plot: Annotated[bool, typer.Option("--plot", help="Also draw the result, as a .png beside it.")] = False
    method: Annotated[str, typer.Option(help="From `timesurl list methods`, or module.Class.")] = ""
    steps: Annotated[int | None, typer.Option(min=0, help="Training steps. [default: the method's]")] = None
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto"
    time: Annotated[str | None, typer.Option(help="The column of timestamps.")] = None
    id: Annotated[
        str | None, typer.Option(help="The column that tells series apart, or several: store,item.")
    ] = None
    label: Annotated[str | None, typer.Option(help="The column of classes, or of anomaly flags.")] = None
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column", "--columns", "--target", help="A column of values; repeat it. [default: all]"
        ),
    ] = None
    layout: Annotated[
        Literal["rows", "columns"] | None,
        typer.Option(help="rows: a series per row. columns: a step per row."),
    ] = None
    date_format: Annotated[str | None, typer.Option(help="Such as %d/%m/%Y, or unix.")] = None
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None
    separator: Annotated[
        str | None, typer.Option(help="What parts the cells: a character, tab or space.")
    ] = None
    missing: Annotated[list[str] | None, typer.Option(help="A cell that stands for no value; repeat it.")] = (
        None
    )
    timezone: Annotated[
        str | None, typer.Option(help="The zone of the file's clock, such as Europe/Paris.")
    ] = None
    step: Annotated[
        str | None, typer.Option(help="The spacing of the time grid, such as 5min, 1d or 1month.")
    ] = None
    repeats: Annotated[
        Literal["mean", "sum", "first", "last"] | None,
        typer.Option(help="How rows in one step are merged. [default: mean]"),
    ] = None

    @property
    def reading(self) -> Options:
        given: dict[str, Any] = vars(self) | {"columns": self.column or None}
        return Options(**{field.name: given[field.name] for field in fields(Options)})

    @property
    def plot_file(self) -> Path:
        return self.output.with_suffix(".png")


def file_command(*suffixes: str, method: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the common options, and check its output's name before any work is done."""
    shared = dict(inspect.signature(Common).parameters)
    shared["method"] = shared["method"].replace(default=method)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            common = Common(**{name: given.pop(name) for name in shared})
            if common.output.suffix.lower() not in suffixes:
                raise InputError(f"{common.output}: the output's name must end in {' or '.join(suffixes)}")
            for path in (value for value in given.values() if isinstance(value, Path)):
                if path.resolve() == common.output.resolve():
                    raise InputError(
                        f"{common.output}: the output would overwrite an input; choose another name"
                    )
            with _speaking_for_the_readers(), within_memory(given["file"]):
                command(common, **given)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def as_options(message: str) -> str:
    """The readers' advice names a data set's keys, such as `date_format`, which are options here."""
    keys = "|".join(["horizon", "method", *(field.name for field in fields(Options))])
    return re.sub(f"`({keys})`", lambda key: "--" + key[1].replace("_", "-"), message)


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        typer.echo(as_options(record.getMessage()))


@contextmanager
def _speaking_for_the_readers() -> Iterator[None]:
    """Print what they read, and put their advice in the command line's terms."""
    log, handler = logging.getLogger("timesurl.reading"), _Echo()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    except InputError as error:
        raise InputError(as_options(str(error))) from None
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
