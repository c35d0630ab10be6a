"""`timesurl detect`."""

from collections import Counter

import numpy as np
import pandas as pd
import typer

from timesurl.apply.detection.detector import Detector
from timesurl.apply.detection.windows import count_windows
from timesurl.cli import plots
from timesurl.cli.on_files.models import finish, fitted_over_time, loaded_model, new_model
from timesurl.cli.on_files.series import first_series, like_the_file
from timesurl.cli.options import Common, Files
from timesurl.cli.printing import working_on, write_table
from timesurl.data.files.roles import is_binary
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError


def detect(common: Common, files: Files, healthy: str | None, sensitivity: float | None, delay: int) -> None:
    if files.model:
        model = loaded_model(Detector, common, files.model, healthy=healthy)
        model.sensitivity = model.sensitivity if sensitivity is None else sensitivity
    else:
        model = new_model(Detector, common, healthy=healthy and _period(healthy), sensitivity=sensitivity)
    model, placed = fitted_over_time(model, common, files)
    table, roles = placed.table, placed.roles
    # A column that is merely called `label` or `class` may hold anything.
    labelled = roles.label is not None and (common.label is not None or is_binary(table, roles.label))
    flags = placed.flags(str(roles.label)) if labelled else None
    with working_on(files.data):
        verdicts = model.predict(placed)
    if flags is not None:
        _compare(placed, verdicts["alarm"].to_numpy()[placed.rows] > 0, flags, delay)
    if common.output:
        ids = table.joined(roles.id).to_numpy() if roles.id else np.zeros(len(verdicts))
        own = pd.DataFrame(table.numbers(roles.values), [ids, placed.shown(placed.written)], roles.values)
        write_table(common.output, like_the_file(common, placed, own, np.arange(len(own))), verdicts)
    if common.output and common.plot:
        key, given = first_series(placed, model)
        part = placed.series[key]
        scores = verdicts.iloc[placed.rows[part], : given.shape[1]].set_axis(given.columns, axis=1)
        until = placed.shown(pd.Index([max(model.learnt_until_[key].values())]))[0]
        marked = np.isin(np.arange(len(given)), [] if flags is None else placed.ticks[part][flags[part]])
        scores = scores.set_axis(placed.ticks[part]).reindex(range(len(given))).set_axis(given.index)
        plots.alarms(common.plot_file, given, scores, model.threshold, marked, until)
    finish(model, placed, files)


def _period(text: str) -> tuple[str | None, str | None]:
    first, dots, last = (one.strip() for one in text.partition(".."))
    if not dots:
        raise InputError(f"--healthy is a first and a last time, as in 2024-01-01..2024-01-31, not {text!r}.")
    return first or None, last or None


def _compare(placed: GriddedTable, alarms: np.ndarray, flags: np.ndarray, delay: int) -> None:
    counts = sum(
        (
            count_windows(alarms[part], flags[part], placed.ticks[part], delay)
            for part in placed.series.values()
        ),
        Counter[str](),
    )
    typer.echo(
        f"Found {counts['found']:,} of {counts['windows']:,} labelled windows, {counts['early']:,} of them "
        f"within {delay} steps of their start. {counts['false']:,} alarms are outside every window."
    )
