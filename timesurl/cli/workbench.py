"""What the commands on a user's file share: methods by name, scores, and writing tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer
from tqdm import tqdm

from timesurl.bench.methods import call_with, method_class
from timesurl.bench.suite import Methods
from timesurl.cli.options import Common
from timesurl.data.builtin.load import usual_split
from timesurl.data.files.reading import Timeline, read_timeline
from timesurl.data.sets import LongSeries
from timesurl.errors import InputError, Unsupported
from timesurl.files import atomic, spreadsheet_text
from timesurl.model.trainer import showing_progress


def create(common: Common, name: str, task: str = "classification") -> Any:
    methods = Methods({})
    offered = {"random_state": common.seed, "device": common.device}
    if name == common.method and common.steps is not None:
        offered["n_steps"] = common.steps
    cls = method_class(str(methods.definition(name).path))
    return call_with(cls, params=methods.params(name, task=task), **offered)


def contenders(common: Common, *controls: str) -> Iterator[str]:
    """The chosen method, then its controls."""
    names = list(dict.fromkeys([common.method, *controls]))
    yield from tqdm(names, desc="methods", leave=False, disable=None)


@contextmanager
def working_on(file: Path) -> Iterator[None]:
    """Show training progress, and name the file where its data do not suit the method."""
    try:
        with showing_progress():
            yield
    except (Unsupported, InputError) as error:
        raise InputError(str(error) if str(error).startswith(str(file)) else f"{file}: {error}") from None


def read_series(common: Common, file: Path) -> Timeline:
    options = common.reading
    if options.pop("id") is not None:
        raise InputError(f"{file}: this command takes one series with a column per channel, so no --id")
    return read_timeline(file, **options)


def as_long_series(timeline: Timeline) -> LongSeries:
    frame = timeline.frame
    train_end, valid_end = usual_split(len(frame))
    if (unseen := frame.iloc[:train_end].isna().all()).any():
        raise InputError(
            f"column {unseen.idxmax()!r} has no value in the first 60 % of the series, to learn from"
        )
    times = frame.index if isinstance(frame.index, pd.DatetimeIndex) else None
    columns = tuple(frame.columns)
    return LongSeries(
        "the series", frame.to_numpy(copy=True), columns, columns[-1], times, train_end, valid_end
    )


def print_scores(title: str, scores: dict[str, dict[str, float]]) -> None:
    typer.echo(title)
    for name, metrics in scores.items():
        typer.echo(f"  {name:16}" + "  ".join(f"{metric} {value:.4g}" for metric, value in metrics.items()))


def write_table(path: Path, *parts: pd.DataFrame) -> None:
    """The parts side by side. A later column gives way to an earlier one of the same name."""
    index = parts[0].index
    columns: dict[str, Any] = {} if index.name is None else {str(index.name): index}
    for name, column in (item for part in parts for item in part.items()):
        while name in columns:
            name = f"{name}_"
        columns[str(name)] = column.to_numpy()
    table = pd.DataFrame(columns)
    with atomic(path) as scratch:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(scratch, index=False)
        else:
            for name in table.select_dtypes(exclude=[np.number, bool, "datetime", "datetimetz"]):
                table[name] = table[name].map(spreadsheet_text)
            table.rename(columns=spreadsheet_text).to_csv(scratch, index=False)
    typer.echo(f"Wrote {len(table):,} rows to {path}")
