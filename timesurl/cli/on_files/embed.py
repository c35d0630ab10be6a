"""`timesurl fit` and `timesurl embed`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

from timesurl.cli import plots
from timesurl.cli.on_files.channels import in_channel_order, model_channels
from timesurl.cli.on_files.methods import create, load_model
from timesurl.cli.options import Common
from timesurl.cli.printing import working_on, write_table
from timesurl.data.files.reading import Collection, Timeline, read_any
from timesurl.errors import InputError
from timesurl.files import atomic
from timesurl.tasks.causal import causal_vectors
from timesurl.tasks.interfaces import StepEncoder


def fit(common: Common, file: Path) -> None:
    model = _pretrained(common, file, read_any(file, **common.reading))
    model.save(common.output)
    typer.echo(f"Wrote the model to {common.output}")
    if common.plot:
        plots.loss(common.plot_file, model.curves_.get("loss", []))


def embed(common: Common, file: Path, checkpoint: Path | None) -> None:
    data = read_any(file, **common.reading)
    model = load_model(checkpoint, common) if checkpoint else _pretrained(common, file, data)
    values, channels = _values(data)
    values = in_channel_order(values, channels, model_channels(model), file, "the model")
    with working_on(file):
        if isinstance(data, Collection):
            vectors, labels = model.transform(values), data.labels
            front = pd.DataFrame(index=pd.Index(data.ids, name=common.id or "id"))
            if labels is not None:
                front[common.label or "label"] = labels
        elif isinstance(model, StepEncoder):
            vectors, labels = causal_vectors(model, values[0])[data.present], None
            front = data.extra[data.present]
        else:
            raise InputError(
                f"this is one series over time, and {type(model).__name__} has no per-step vectors"
            )
    if common.output.suffix.lower() == ".npy":
        with atomic(common.output) as scratch, scratch.open("wb") as stream:
            np.save(stream, vectors)
        typer.echo(f"Wrote {len(vectors):,} vectors to {common.output}")
    else:
        write_table(common.output, front, pd.DataFrame(vectors).add_prefix("z"))
    if common.plot:
        plots.vectors(common.plot_file, vectors, labels)


def _values(data: Collection | Timeline) -> tuple[np.ndarray, list[str]]:
    if isinstance(data, Collection):
        return data.values, data.channels
    return data.frame.to_numpy()[None], list(data.frame.columns)


def _pretrained(common: Common, file: Path, data: Collection | Timeline) -> Any:
    model = create(common, common.method, "forecasting" if isinstance(data, Timeline) else "classification")
    if not hasattr(model, "save"):
        raise InputError(f"{common.method} is not an encoder")
    values, channels = _values(data)
    with working_on(file):
        model.fit(values)
    model.channel_names_ = channels
    return model
