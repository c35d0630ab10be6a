"""`timesurl forecast`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from timesurl.cli import plots
from timesurl.cli.on_files.methods import create, with_controls
from timesurl.cli.on_files.series import as_long_series, read_series
from timesurl.cli.options import Common
from timesurl.cli.printing import print_scores, working_on, write_table
from timesurl.errors import InputError
from timesurl.tasks.forecasting import is_direct, predictors, score
from timesurl.tasks.views import forecasting_view

CONTROLS = ("linear", "last-value")


def forecast(common: Common, file: Path, horizon: int) -> None:
    timeline = read_series(common, file)
    history, end = timeline.frame, len(timeline.frame)
    if end < (needed := 5 * (horizon + 1)):
        raise InputError(
            f"{file}: the series is too short: it has {end} steps, and horizon {horizon} needs {needed}"
        )
    future = timeline.following(horizon)
    with working_on(file):
        # The future is appended as missing values, which gives it a calendar.
        data = as_long_series(timeline)
        values = np.pad(data.values, ((0, horizon), (0, 0)), constant_values=np.nan)
        times = None if data.times is None else data.times.append(future)
        view = forecasting_view(replace(data, values=values, times=times), multivariate=True)
        view = replace(view, test=slice(view.test.start, end))
        methods, scores = {}, {}
        for name in with_controls(common, *CONTROLS):
            methods[name] = method = create(common, name, "forecasting")
            if not is_direct(method):
                method.fit(view.values[None, view.train])
            scores[name] = score(next(predictors(method, view, [horizon])), view, horizon)
        print_scores("On the last fifth of the series, in standard deviations:", scores)
        # Having been scored, the method may now learn from that fifth too.
        view = replace(view, train=slice(0, view.valid.stop), valid=view.test)
        predicted = next(predictors(methods[common.method], view, [horizon]))(slice(end - 1, end))[0]
    table = pd.DataFrame(predicted * view.scale + view.mean, future, history.columns)
    write_table(common.output, table)
    if common.plot:
        plots.series(common.plot_file, history.iloc[-max(200, 4 * horizon) :], table, "forecast")
