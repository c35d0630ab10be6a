"""`timesurl detect`."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from timesurl.cli import plots
from timesurl.cli.on_files.methods import create, with_controls
from timesurl.cli.on_files.series import for_each_series, like_the_file, without
from timesurl.cli.options import Common
from timesurl.cli.printing import print_scores, write_table
from timesurl.data.files.reading import read_series
from timesurl.data.files.roles import is_binary
from timesurl.data.files.table import listed
from timesurl.data.sets import AnomalySet, MonitoredSeries
from timesurl.tasks import anomaly
from timesurl.tasks.alarms import thin_alarms
from timesurl.tasks.views import pretraining_input

CONTROLS = ("sr", "random")


def detect(common: Common, file: Path, delay: int) -> None:
    placed = read_series(file, common.reading)
    table, roles = placed.table, placed.roles
    # A column that is merely called `label` or `class` may hold anything.
    labelled = roles.label is not None and (common.label is not None or is_binary(table, roles.label))
    flags = placed.flags(str(roles.label)) if labelled else None
    values = table.numbers(roles.values)
    if binary := [name for name, column in zip(roles.values, values.T, strict=True) if set(column) == {0, 1}]:
        typer.echo(
            f"Watching {listed(binary)} too, though only 0 and 1 occur there. --column chooses what to watch."
        )

    def judge(part: slice, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        labels = None if flags is None else np.isin(np.arange(len(frame)), placed.ticks[part][flags[part]])
        return _judged(common, frame, labels, delay)

    verdicts = for_each_series(placed, judge)
    scores, alarms = np.full(placed.values.shape, np.nan), np.zeros(placed.values.shape, dtype=int)
    for key, found in verdicts.items():
        part = placed.series[key]
        scores[part] = found[0].reindex(columns=roles.values).to_numpy()[placed.ticks[part]]
        alarms[part] = found[1].reindex(columns=roles.values, fill_value=False).to_numpy()[placed.ticks[part]]
    # Each row of the file gets the verdict on the step that it went into.
    by_row = [pd.DataFrame(found[placed.step_of], columns=roles.values) for found in (scores, alarms)]
    ids = table.joined(roles.id).to_numpy() if roles.id else np.zeros(len(values))
    own = pd.DataFrame(values, [ids, placed.shown(placed.written)], roles.values)
    parts = [like_the_file(common, placed, own, np.arange(len(own)))]
    if len(roles.values) > 1:
        parts += [by_row[0].add_suffix(" score"), by_row[1].add_suffix(" alarm")]
    parts.append(pd.DataFrame({"score": by_row[0].max(axis=1), "alarm": by_row[1].max(axis=1)}))
    typer.echo(f"Alarms on {parts[-1]['alarm'].sum():,} rows.")
    write_table(common.output, *parts)
    if common.plot:
        key, (_, raised) = next(iter(verdicts.items()))
        frame = placed.frame(placed.series[key])[raised.columns]
        plots.series(common.plot_file, frame, frame.where(raised.to_numpy()), "alarm")


def _judged(
    common: Common, frame: pd.DataFrame, flags: np.ndarray | None, delay: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    needed = 2 * anomaly.FEWEST_TRAINING_POINTS
    frame = without(
        frame, frame.count() < needed, f"the series is too short, with fewer than {needed} values"
    )
    labels = np.zeros(len(frame), dtype=bool) if flags is None else flags
    series = []
    for name, column in frame.items():
        ticks = np.flatnonzero(column.notna())
        series.append(MonitoredSeries(str(name), ticks, column.to_numpy()[ticks], labels[ticks]))
    data = AnomalySet("the series", tuple(series), delay)
    # The rows that are in every column's second half.
    held_out = np.flatnonzero(frame.notna().any(axis=1))
    held_out = held_out[held_out >= max(one.ticks[len(one.ticks) // 2] for one in series)]
    scored = bool(labels[held_out].any())
    names = with_controls(common, *(CONTROLS if scored else ()))
    verdicts = {name: _verdicts(common, name, data, frame) for name in names}
    if scored:
        metrics = {
            name: anomaly.pooled_metrics(
                [(alarms.any(axis=1).to_numpy()[held_out], labels[held_out], held_out)],
                scores.max(axis=1).to_numpy()[held_out],
                delay,
            )
            for name, (scores, alarms) in verdicts.items()
        }
        print_scores("On the second half of the series:", metrics)
    elif flags is not None:
        typer.echo("The second half has no labelled anomaly, so there is no held-out score.")
    return verdicts[common.method]


def _verdicts(
    common: Common, name: str, data: AnomalySet, frame: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Scores and alarms, shaped like `frame`. The first half has them too, where the method scores it."""
    method = create(common, name, "anomaly")
    if not anomaly.is_direct(method):
        method.fit(pretraining_input("anomaly", data, method))
    scores, alarms = np.full(frame.shape, np.nan), np.zeros(frame.shape, dtype=bool)
    for column, series in enumerate(data.series):
        found = anomaly.detect(method, series, data.delay)
        early = series.ticks[: found.span.start]
        scores[series.ticks, column] = np.concatenate([found.training_scores, found.scores])
        alarms[early, column] = thin_alarms(found.training_scores > found.threshold, early, data.delay)
        alarms[series.ticks[found.span], column] = found.alarms
    return pd.DataFrame(scores, frame.index, frame.columns), pd.DataFrame(alarms, frame.index, frame.columns)
