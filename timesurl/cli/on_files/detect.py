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
        if sensitivity is not None:
            model.sensitivity = sensitivity
    else:
        period = _period(healthy) if healthy else None
        model = new_model(Detector, common, healthy=period, sensitivity=sensitivity)
    model, table = fitted_over_time(model, common, files)
    labels = _labels(common, table)
    with working_on(files.data):
        verdicts = model.predict(table)
    if labels is not None:
        _compare(table, verdicts["alarm"].to_numpy()[table.rows] > 0, labels, delay)
    if common.output:
        write_table(common.output, _own_rows(common, table), verdicts)
        if common.plot:
            _plot(common, model, table, verdicts, labels)
    finish(model, table, files)


def _labels(common: Common, table: GriddedTable) -> np.ndarray | None:
    """For each step, whether it is labelled as a fault."""
    column = table.roles.label
    # A column that is merely called `label` or `class` may hold anything.
    if column is None or (common.label is None and not is_binary(table.table, column)):
        return None
    return table.flags(column)


def _own_rows(common: Common, table: GriddedTable) -> pd.DataFrame:
    """The file's rows, in their order and with their own times."""
    raw, roles = table.table, table.roles
    times = table.shown(table.written)
    ids = raw.joined(roles.id).to_numpy() if roles.id else np.zeros(len(times))
    rows = pd.DataFrame(raw.numbers(roles.values), index=[ids, times], columns=roles.values)
    return like_the_file(common, table, rows, np.arange(len(rows)))


def _plot(
    common: Common, model: Detector, table: GriddedTable, verdicts: pd.DataFrame, labels: np.ndarray | None
) -> None:
    key, readings = first_series(table, model)
    steps = table.series[key]
    columns = [f"{name} score" for name in readings] if readings.shape[1] > 1 else ["score"]
    scores = pd.DataFrame(np.nan, index=readings.index, columns=readings.columns)
    scores.iloc[table.ticks[steps]] = verdicts[columns].to_numpy()[table.rows[steps]]
    labelled = np.zeros(len(readings), dtype=bool)
    if labels is not None:
        labelled[table.ticks[steps]] = labels[steps]
    learnt_until = table.shown(pd.Index([max(model.learnt_until_[key].values())]))[0]
    plots.alarms(common.plot_file, readings, scores, model.threshold, labelled, learnt_until)


def _period(text: str) -> tuple[str | None, str | None]:
    first, dots, last = (one.strip() for one in text.partition(".."))
    if not dots:
        raise InputError(f"--healthy is a first and a last time, as in 2024-01-01..2024-01-31, not {text!r}.")
    return first or None, last or None


def _compare(table: GriddedTable, alarms: np.ndarray, labels: np.ndarray, delay: int) -> None:
    counts = Counter[str]()
    for steps in table.series.values():
        counts.update(count_windows(alarms[steps], labels[steps], table.ticks[steps], delay))
    typer.echo(
        f"Found {counts['found']:,} of {counts['windows']:,} labelled windows, {counts['early']:,} of them "
        f"within {delay} steps of their start. {counts['false']:,} alarms are outside every window."
    )
