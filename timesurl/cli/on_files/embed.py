"""`timesurl fit` and `timesurl embed`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

from timesurl.apply.channels import channel_order, model_channels
from timesurl.cli import plots
from timesurl.cli.on_files.series import like_the_file
from timesurl.cli.options import Common
from timesurl.cli.printing import working_on, write_table
from timesurl.data.collection import Collection
from timesurl.data.files.reading import read_any
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError
from timesurl.files import atomic
from timesurl.methods.fitted import load_encoder
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.causal import causal_vectors
from timesurl.tasks.interfaces import Encoder, StepEncoder, checked, is_supervised
from timesurl.tasks.labelled_view import LabelledView

# A checkpoint must serve later files by itself, so an encoder gets the values in the file's own units.
IN_OWN_UNITS = LabelledView(statistics=None)


def fit(common: Common, file: Path) -> None:
    """Pretrain an encoder on the file, and write its checkpoint."""
    assert common.output is not None
    data = read_any(file, common.reading)
    encoder = _new_encoder(common, data)
    if not hasattr(encoder, "save"):
        raise InputError(
            f"{common.method} has no `save`, so it cannot be saved. "
            "`timesurl embed` fits it and writes its vectors in one go."
        )
    values, channels = _values_and_channels(data)
    with working_on(file):
        encoder.fit(values)
    encoder.channel_names_ = channels
    encoder.save(common.output)
    typer.echo(f"Wrote the model to {common.output}")
    if common.plot:
        plots.loss(common.plot_file, getattr(encoder, "curves_", {}).get("loss", []))


def embed(common: Common, file: Path, checkpoint: Path | None) -> None:
    """Write a vector for each of the file's series, or for each step of its only one."""
    data = read_any(file, common.reading)
    values, channels = _values_and_channels(data)
    if checkpoint is None:
        encoder = _new_encoder(common, data)
    else:
        _, encoder = load_encoder(checkpoint, _spec(common))
        wanted = model_channels(encoder, otherwise=channels)
        values = values[:, :, channel_order(channels, wanted, file, "the model")]
    if isinstance(data, GriddedTable) and not isinstance(encoder, StepEncoder):
        raise InputError(
            f"{file}: this is one series over time, and {type(encoder).__name__} has no per-step vectors"
        )

    with working_on(file):
        if checkpoint is None:
            encoder.fit(IN_OWN_UNITS.shown_to(encoder, values))
        if isinstance(data, Collection):
            vectors = encoder.transform(IN_OWN_UNITS.shown_to(encoder, values))
            vectors = checked(vectors, (len(values), None), "transform")
        else:
            vectors = causal_vectors(encoder, values[0])[data.ticks]
    _write(common, data, vectors)


def _spec(common: Common) -> MethodSpec:
    return MethodSpec(common.method, common.steps, common.seed, common.device)


def _new_encoder(common: Common, data: Collection | GriddedTable) -> Any:
    """An unfitted encoder, with the registry's settings for this kind of data."""
    spec = _spec(common)
    spec.check()
    method = spec.create("classification" if isinstance(data, Collection) else "forecasting")
    if not isinstance(method, Encoder) or is_supervised(method):
        raise InputError(f"{common.method} is not an encoder, which has `fit(X)` and `transform(X)`")
    return method


def _values_and_channels(data: Collection | GriddedTable) -> tuple[np.ndarray, list[str]]:
    """The values as (series, time, channels), and the channels' names."""
    if isinstance(data, Collection):
        return data.values, data.channels
    return data.gridded(slice(None))[None], data.roles.values


def _write(common: Common, data: Collection | GriddedTable, vectors: np.ndarray) -> None:
    assert common.output is not None
    if common.suffix == ".npy":
        with atomic(common.output) as scratch, scratch.open("wb") as stream:
            np.save(stream, vectors)
        typer.echo(f"Wrote {len(vectors):,} vectors to {common.output}")
    else:
        write_table(common.output, _leading_columns(common, data), pd.DataFrame(vectors).add_prefix("z"))
    if common.plot:
        plots.vectors(common.plot_file, vectors, data.labels if isinstance(data, Collection) else None)


def _leading_columns(common: Common, data: Collection | GriddedTable) -> pd.DataFrame:
    """What stands before each vector: a series' id and class, or a step's columns that are not channels."""
    if isinstance(data, Collection):
        columns = pd.DataFrame(index=pd.Index(data.ids, name=common.id or "id"))
        if data.labels is not None:
            columns[common.label or "label"] = data.labels
        return columns
    (only_id,) = data.series
    steps = pd.DataFrame(index=[[only_id] * len(data.times), data.shown(data.times)])
    return like_the_file(common, data, steps, data.rows).drop(columns=data.roles.values)
