"""`timesurl detect`."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from timesurl.cli import plots
from timesurl.cli.on_files.methods import create, with_controls
from timesurl.cli.on_files.series import read_series
from timesurl.cli.options import Common
from timesurl.cli.printing import print_scores, working_on, write_table
from timesurl.data.sets import AnomalySet, MonitoredSeries
from timesurl.errors import InputError
from timesurl.tasks import anomaly
from timesurl.tasks.alarms import thin_alarms
from timesurl.tasks.views import pretraining_input

CONTROLS = ("sr", "random")


def detect(common: Common, file: Path, delay: int) -> None:
    timeline = read_series(common, file)
    frame = timeline.frame
    labels = np.zeros(len(frame), dtype=bool) if timeline.labels is None else timeline.labels
    series = []
    for name, column in frame.items():
        ticks = np.flatnonzero(column.notna())
        if len(ticks) < 2 * anomaly.FEWEST_TRAINING_POINTS:
            raise InputError(
                f"{file}: the series is too short: column {name!r} has {len(ticks)} values, and "
                f"{2 * anomaly.FEWEST_TRAINING_POINTS} are needed"
            )
        series.append(MonitoredSeries(str(name), ticks, column.to_numpy()[ticks], labels[ticks]))
    data = AnomalySet(file.stem, tuple(series), delay)
    # The rows that are in every column's second half.
    held_out = np.flatnonzero(frame.notna().any(axis=1))
    held_out = held_out[held_out >= max(one.ticks[len(one.ticks) // 2] for one in series)]
    scored = bool(labels[held_out].any())
    with working_on(file):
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
    elif timeline.labels is not None:
        typer.echo("The second half has no labelled anomaly, so there is no held-out score.")
    scores, alarms = verdicts[common.method]
    parts = [frame, timeline.extra]
    if len(series) > 1:
        parts += [scores.add_suffix(" score"), alarms.astype(int).add_suffix(" alarm")]
    parts.append(pd.DataFrame({"score": scores.max(axis=1), "alarm": alarms.any(axis=1).astype(int)}))
    typer.echo(f"Alarms on {alarms.any(axis=1).sum():,} rows.")
    write_table(common.output, *(part[timeline.present] for part in parts))
    if common.plot:
        plots.series(common.plot_file, frame, frame.where(alarms), "alarm")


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
