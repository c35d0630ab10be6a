"""The options that every command on a user's file shares."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from timesurl.errors import InputError

File = Annotated[Path, typer.Argument(metavar="FILE", help=".csv, .tsv, .parquet, .npy, .ts or .arff.")]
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
    id: Annotated[str | None, typer.Option(help="The column that tells series apart.")] = None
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

    @property
    def reading(self) -> dict[str, Any]:
        """For the readers."""
        names = ("time", "id", "label", "layout", "date_format", "decimal")
        return {name: getattr(self, name) for name in names} | {"columns": self.column or None}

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
            command(common, **given)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate
