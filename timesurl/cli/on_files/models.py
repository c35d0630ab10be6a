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
    given = [name for name, value in (fitting | {"steps": common.steps}).items() if value is not None]
    if given:
        raise InputError(
            f"{path}: the model is fitted already, so --{given[0]} cannot change it. Leave one of them out."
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
        table = read_series(files.data, common.reading)
        with working_on(files.data):
            model.fit(table)
        # A later file may be too short to show its id, or the order of day and month.
        reading = asdict(replace(common.reading, label=None, columns=None)) | {
            "id": ",".join(table.roles.id) or None,
            "date_format": common.date_format or table.table.proven_format,
        }
        model.set_state({"reading_": reading})
        return model, table
    options = reading_for(model, common)
    # A model that was fitted in Python has no options, but knows its id's columns.
    if options.id is None and any(model.labels_.id) and not hasattr(model, "reading_"):
        options.id = ",".join(map(str, model.labels_.id)).replace("/", ",")
    return model, model.aligned(read_series(files.data, options, partial=True))


def finish(model: OverTime, table: GriddedTable, files: Files) -> None:
    """Save the model if that was asked for. A loaded one first remembers the file's rows."""
    if files.model and files.save:
        model.update(table)
    save(model, files.save)
