"""`timesurl forecast`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from timesurl.cli import plots
from timesurl.cli.on_files.methods import create, with_controls
from timesurl.cli.on_files.series import as_long_series, for_each_series, learnable, like_the_file, without
from timesurl.cli.options import Common
from timesurl.cli.printing import print_scores, write_table
from timesurl.data.files.reading import read_series
from timesurl.errors import InputError
from timesurl.tasks.forecasting import is_direct, predictors, score
from timesurl.tasks.views import forecasting_view

CONTROLS = ("linear", "last-value")


def forecast(common: Common, file: Path, horizon: int) -> None:
    placed = read_series(file, common.reading)
    tables = for_each_series(
        placed, lambda part, past: _continued(common, past, placed.following(part, horizon))
    )
    write_table(common.output, like_the_file(common, placed, pd.concat(tables), None))
    if common.plot:
        key, table = next(iter(tables.items()))
        history = placed.frame(placed.series[key])[table.columns]
        plots.series(common.plot_file, history.iloc[-max(200, 4 * horizon) :], table, "forecast")


def _continued(common: Common, history: pd.DataFrame, future: pd.Index) -> pd.DataFrame:
    end, horizon = len(history), len(future)
    if end < (needed := 2 * (horizon + 2)):
        advice = f". Set `horizon` to {end // 2 - 2}" if end >= 6 else ""
        raise InputError(
            f"the series is too short: it has {end} steps, and horizon {horizon} needs {needed}{advice}"
        )
    history = learnable(history)
    data = as_long_series(history)
    retired = history.iloc[data.valid_end :].isna().all()
    if not retired.all():
        history = without(history, retired, "there is no value in the last fifth to continue from")
        data = as_long_series(history)
    # The future is appended as missing values, which gives it a calendar.
    values = np.pad(data.values, ((0, horizon), (0, 0)), constant_values=np.nan)
    times = None if data.times is None else data.times.append(future)
    view = forecasting_view(replace(data, values=values, times=times), multivariate=True)
    view = replace(view, test=slice(view.test.start, end))
    scored = end >= 5 * (horizon + 1)
    methods, scores = {}, {}
    for name in with_controls(common, *(CONTROLS if scored else ())):
        methods[name] = method = create(common, name, "forecasting")
        if not is_direct(method):
            method.fit(view.values[None, view.train])
        if scored:
            scores[name] = score(next(predictors(method, view, [horizon])), view, horizon)
    if scored:
        print_scores("On the last fifth of the series, in standard deviations:", scores)
    else:
        typer.echo(
            f"There is no held-out score, for which horizon {horizon} needs {5 * (horizon + 1)} steps."
        )
    # Having been scored, the method may now learn from that fifth too.
    split = min(view.valid.stop, end - horizon - 1)
    view = replace(view, train=slice(0, split), valid=slice(split, end))
    predicted = next(predictors(methods[common.method], view, [horizon]))(slice(end - 1, end))[0]
    return pd.DataFrame(predicted * view.scale + view.mean, future, history.columns)
