"""The commands on a user's own file: their arguments and their help."""

from pathlib import Path
from typing import Annotated

import typer

from timesurl.cli.options import Common, File, Model, file_command

TABLES = (".csv", ".parquet")
Labels = Annotated[
    Path | None, typer.Option(help="The classes of an .npy file's series: .npy, or a line each.")
]


@file_command(".safetensors", method="timesurl")
def fit(common: Common, file: File) -> None:
    """Pretrain an encoder, and save it."""
    from timesurl.cli.on_files.embed import fit

    fit(common, file)


@file_command(*TABLES, ".npy", method="timesurl")
def embed(common: Common, file: File, model: Model = None) -> None:
    """Write a vector per series, or per time step of a single series."""
    from timesurl.cli.on_files.embed import embed

    embed(common, file, model)


@file_command(*TABLES, method="timesurl-plus")
def classify(
    common: Common,
    file: File,
    new: Annotated[
        Path | None, typer.Argument(help="Series to classify. [default: a quarter of FILE]")
    ] = None,
    model: Model = None,
    labels: Labels = None,
    new_labels: Labels = None,
) -> None:
    """Learn the classes of FILE's series, and predict those of NEW."""
    from timesurl.cli.on_files.classify import classify

    classify(common, file, new, model, labels, new_labels)


@file_command(*TABLES, method="timesurl-plus")
def forecast(
    common: Common, file: File, horizon: Annotated[int, typer.Option(min=1, help="Steps ahead.")] = 24
) -> None:
    """Continue a series past its last timestamp."""
    from timesurl.cli.on_files.forecast import forecast

    forecast(common, file, horizon)


@file_command(*TABLES, method="timesurl-plus")
def impute(common: Common, file: File) -> None:
    """Fill a series' empty cells and missing timestamps. Observed values stay as they are."""
    from timesurl.cli.on_files.impute import impute

    impute(common, file)


@file_command(*TABLES, method="timesurl-plus")
def detect(
    common: Common,
    file: File,
    delay: Annotated[
        int, typer.Option(min=0, help="Steps of quiet after an alarm, and of grace for one.")
    ] = 7,
) -> None:
    """Learn what is usual from a series' first half, and score every point from its past."""
    from timesurl.cli.on_files.detect import detect

    detect(common, file, delay)
