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
from timesurl.tasks.interfaces import StepEncoder


def fit(common: Common, file: Path) -> None:
    assert common.output is not None
    model = _pretrained(common, file, read_any(file, common.reading))
    model.save(common.output)
    typer.echo(f"Wrote the model to {common.output}")
    if common.plot:
        plots.loss(common.plot_file, model.curves_.get("loss", []))


def embed(common: Common, file: Path, checkpoint: Path | None) -> None:
    assert common.output is not None
    data = read_any(file, common.reading)
    model = load_encoder(checkpoint, _recipe(common))[1] if checkpoint else _pretrained(common, file, data)
    values, channels = _values(data)
    values = values[:, :, channel_order(channels, model_channels(model), file, "the model")]
    with working_on(file):
        if isinstance(data, Collection):
            vectors, labels = model.transform(values), data.labels
            front = pd.DataFrame(index=pd.Index(data.ids, name=common.id or "id"))
            if labels is not None:
                front[common.label or "label"] = labels
        elif isinstance(model, StepEncoder):
            vectors, labels = causal_vectors(model, values[0])[data.ticks], None
            steps = pd.DataFrame(index=[[*data.series] * len(vectors), data.shown(data.times)])
            front = like_the_file(common, data, steps, data.rows).drop(columns=data.roles.values)
        else:
            raise InputError(
                f"this is one series over time, and {type(model).__name__} has no per-step vectors"
            )
    if common.suffix == ".npy":
        with atomic(common.output) as scratch, scratch.open("wb") as stream:
            np.save(stream, vectors)
        typer.echo(f"Wrote {len(vectors):,} vectors to {common.output}")
    else:
        write_table(common.output, front, pd.DataFrame(vectors).add_prefix("z"))
    if common.plot:
        plots.vectors(common.plot_file, vectors, labels)


def _recipe(common: Common) -> MethodSpec:
    return MethodSpec(common.method, common.steps, common.seed, common.device)


def _values(data: Collection | GriddedTable) -> tuple[np.ndarray, list[str]]:
    if isinstance(data, Collection):
        return data.values, data.channels
    return data.gridded(slice(None))[None], data.roles.values


def _pretrained(common: Common, file: Path, data: Collection | GriddedTable) -> Any:
    model = _recipe(common).create("forecasting" if isinstance(data, GriddedTable) else "classification")
    if not hasattr(model, "save"):
        raise InputError(f"{common.method} is not an encoder")
    values, channels = _values(data)
    with working_on(file):
        model.fit(values)
    model.channel_names_ = channels
    return model
