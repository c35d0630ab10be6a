"""The options that every command on a user's file shares."""

import inspect
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal
from zipfile import is_zipfile

import typer

from timesurl.data.files.options import Options
from timesurl.data.limits import within_memory
from timesurl.errors import InputError

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help=".csv, .tsv, .txt, .gz, .zip, .xlsx, .parquet, .npy, .ts or .arff."),
]


@dataclass(frozen=True)
class Files:
    data: Path
    model: Path | None
    save: Path | None


@dataclass(frozen=True)
class Common:
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")] = None
    plot: Annotated[bool, typer.Option("--plot", help="Also draw the result, as a .png beside it.")] = False
    method: Annotated[str, typer.Option(help="A method's name, or module.Class.")] = ""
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
    def suffix(self) -> str:
        return self.output.suffix.lower() if self.output else ""

    @property
    def plot_file(self) -> Path:
        assert self.output is not None
        return self.output.with_suffix(".png")


def file_command(*suffixes: str, method: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the common options, and check its output's name before any work is done."""
    shared = dict(inspect.signature(Common).parameters)
    shared["method"] = shared["method"].replace(default=method)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            common = Common(**{name: given.pop(name) for name in shared})
            _check_outputs(common, suffixes, given)
            with _speaking_for_the_library(), within_memory(given["file"]):
                command(common, **given)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def _check_outputs(common: Common, suffixes: tuple[str, ...], given: dict[str, Any]) -> None:
    save, output = given.get("save"), common.output
    if output is None and (save is None or common.plot):
        raise InputError(
            "name the file to write with --output" + ", or --save the model" * ("save" in given and not save)
        )
    if output and common.suffix not in suffixes:
        raise InputError(f"{output}: the output's name must end in {' or '.join(suffixes)}")
    paths = {name: value.resolve() for name, value in given.items() if isinstance(value, Path)}
    if output and output.resolve() in paths.values():
        raise InputError(f"{output}: the output would overwrite an input or the model; choose another name")
    # A saved model may be brought up to date in place, but an encoder's checkpoint would be lost.
    kept = [
        path for name, path in paths.items() if name != "save" and not (name == "model" and is_zipfile(path))
    ]
    if save and paths["save"] in kept:
        raise InputError(f"{save}: the model would overwrite an input; choose another name")
    for path in filter(None, (output, save)):
        folder = next(one for one in path.absolute().parents if one.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{path}: no file can be written there")


def as_options(message: str) -> str:
    """The library's advice names its arguments, such as `date_format`, which are options here."""
    keys = "|".join(
        [
            "horizon",
            "method",
            "device",
            "interval",
            "healthy",
            "sensitivity",
            *(field.name for field in fields(Options)),
        ]
    )
    return re.sub(f"`({keys})`", lambda key: "--" + key[1].replace("_", "-"), message)


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        typer.echo(as_options(record.getMessage()))


@contextmanager
def _speaking_for_the_library() -> Iterator[None]:
    """Print what it read and chose, and put its advice in the command line's terms."""
    log, handler = logging.getLogger("timesurl"), _Echo()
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
