"""The commands on a user's own file: their arguments and their help."""

from pathlib import Path
from typing import Annotated

import typer

from timesurl.cli.options import Common, File, Files, file_command

TABLES = (".csv", ".parquet")
Labels = Annotated[
    Path | None, typer.Option(help="The classes of an .npy file's series: .npy, or a line each.")
]
Model = Annotated[Path | None, typer.Option(help="A model from --save, to apply instead of fitting one.")]
Save = Annotated[
    Path | None, typer.Option(help="Where to save the model. With --model, it also remembers FILE's rows.")
]


@file_command(".safetensors", method="timesurl")
def fit(common: Common, file: File) -> None:
    """Pretrain an encoder, and save it."""
    from timesurl.cli.on_files.embed import fit

    fit(common, file)


@file_command(*TABLES, ".npy", method="timesurl")
def embed(
    common: Common,
    file: File,
    model: Annotated[
        Path | None, typer.Option(help="A checkpoint from `timesurl fit`, instead of pretraining.")
    ] = None,
) -> None:
    """Write a vector per series, or per time step of a single series."""
    from timesurl.cli.on_files.embed import embed

    embed(common, file, model)


@file_command(*TABLES, method="auto")
def classify(
    common: Common,
    file: File,
    new: Annotated[
        Path | None, typer.Argument(help="Series to classify. [default: a quarter of FILE]")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(help="A model from --save, which classifies FILE; or a checkpoint from `timesurl fit`."),
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Where to save the model.")] = None,
    labels: Labels = None,
    new_labels: Labels = None,
) -> None:
    """Learn the classes of FILE's series, and predict those of NEW."""
    from timesurl.cli.on_files.classify import classify

    classify(common, Files(file, model, save), new, labels, new_labels)


@file_command(*TABLES, method="auto")
def forecast(
    common: Common,
    file: File,
    horizon: Annotated[
        int | None,
        typer.Option(min=1, help="Steps ahead. [default: 24, or the last rows with only covariates]"),
    ] = None,
    interval: Annotated[
        float | None, typer.Option(help="Add the limits that should hold this share of values, such as 0.9.")
    ] = None,
    covariate: Annotated[
        list[str] | None, typer.Option(help="A column that is only an input; repeat it.")
    ] = None,
    model: Model = None,
    save: Save = None,
) -> None:
    """Continue each series past its last timestamp."""
    from timesurl.cli.on_files.forecast import forecast

    forecast(common, Files(file, model, save), horizon, interval, covariate or None)


@file_command(*TABLES, method="auto")
def impute(common: Common, file: File, model: Model = None, save: Save = None) -> None:
    """Fill empty cells and missing timestamps. Observed values stay as they are."""
    from timesurl.cli.on_files.impute import impute

    impute(common, Files(file, model, save))


@file_command(*TABLES, method="auto")
def detect(
    common: Common,
    file: File,
    healthy: Annotated[
        str | None,
        typer.Option(
            help="A period without faults: FIRST..LAST, or one end. [default: the first half or more]"
        ),
    ] = None,
    sensitivity: Annotated[float | None, typer.Option(help="2 halves every limit. [default: 1]")] = None,
    delay: Annotated[
        int, typer.Option(min=0, help="Steps by which an alarm may follow a labelled window.")
    ] = 7,
    model: Model = None,
    save: Save = None,
) -> None:
    """Learn what is normal, and flag spikes, level shifts, drifts and stuck sensors."""
    from timesurl.cli.on_files.detect import detect

    detect(common, Files(file, model, save), healthy, sensitivity, delay)
