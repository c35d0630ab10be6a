"""Fitting or loading a command's model, reading its file to match, and saving it."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import typer

from timesurl.apply.base import Model
from timesurl.apply.over_time import OverTime
from timesurl.cli.options import Common, Files
from timesurl.cli.printing import working_on
from timesurl.data.files.options import Options
from timesurl.data.files.reading import read_series
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError

Kind = TypeVar("Kind", bound=Model)
OverTimeKind = TypeVar("OverTimeKind", bound=OverTime)


def new_model(kind: type[Kind], common: Common, **params: Any) -> Kind:
    given = {name: value for name, value in params.items() if value is not None}
    model = kind(
        method=common.method, n_steps=common.steps, random_state=common.seed, device=common.device, **given
    )
    model.check()
    return model


def loaded_model(kind: type[Kind], common: Common, path: Path, **fitting: Any) -> Kind:
    """`fitting` holds the options that only a fit can follow."""
    for option in (name for name, value in (fitting | {"steps": common.steps}).items() if value is not None):
        raise InputError(
            f"{path}: the model is fitted already, so --{option} cannot change it. Leave one of them out."
        )
    model = kind.load(path, method=common.method, device=common.device)
    typer.echo(f"Loaded {path}.")
    return model


def reading_for(model: Model, common: Common) -> Options:
    """The options with which the model's first file was read, where the user gives no others."""
    given = {key: value for key, value in asdict(common.reading).items() if value is not None}
    return Options(**getattr(model, "reading_", {}) | given)


def save(model: Model, path: Path | None) -> None:
    if path is not None:
        model.save(path)
        typer.echo(f"Wrote the model to {path}")


def fitted_over_time(model: OverTimeKind, common: Common, files: Files) -> tuple[OverTimeKind, GriddedTable]:
    """The model is fitted, unless it was loaded; that one remembers the file's rows if it is to be saved."""
    if files.model is None:
        placed = read_series(files.data, common.reading)
        with working_on(files.data):
            model.fit(placed)
        # A later file may be too short to show its id, or the order of day and month.
        vars(model)["reading_"] = asdict(replace(common.reading, label=None, columns=None)) | {
            "id": ",".join(placed.roles.id) or None,
            "date_format": common.date_format or placed.table.proven_format,
        }
        return model, placed
    options = reading_for(model, common)
    if options.id is None and any(model.labels_.id) and "reading_" not in vars(model):
        options.id = ",".join(map(str, model.labels_.id)).replace("/", ",")
    return model, model.aligned(read_series(files.data, options, partial=True))


def finish(model: OverTime, placed: GriddedTable, files: Files) -> None:
    save(model.update(placed) if files.model and files.save else model, files.save)
