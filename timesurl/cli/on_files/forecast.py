"""`timesurl forecast`."""

from dataclasses import replace

import pandas as pd

from timesurl.apply.forecasting.forecaster import Forecaster, check_interval
from timesurl.cli import plots
from timesurl.cli.on_files.models import finish, fitted_over_time, loaded_model, new_model
from timesurl.cli.on_files.series import first_series, like_the_file
from timesurl.cli.options import Common, Files
from timesurl.cli.printing import working_on, write_table

PLOTTED_INTERVAL = 0.9


def forecast(
    common: Common, files: Files, horizon: int | None, interval: float | None, covariates: list[str] | None
) -> None:
    check_interval(interval)
    if files.model:
        model = loaded_model(Forecaster, common, files.model, covariate=covariates)
    else:
        model = new_model(Forecaster, common, horizon=horizon, covariates=covariates)
    if common.column:
        common = replace(common, column=[*common.column, *map(str, model.covariates)])
    model, placed = fitted_over_time(model, common, files)
    if common.output:
        with working_on(files.data):
            table = model.predict(placed, interval or (PLOTTED_INTERVAL if common.plot else None), horizon)
        points = table.iloc[:, :: 3 if interval or common.plot else 1]
        ends = table.iloc[:, [at for at in range(table.shape[1]) if at % 3 and interval]]
        write_table(common.output, like_the_file(common, placed, points, None), ends)
        if common.plot:
            key, history = first_series(placed, model)
            ahead = table.loc[key] if isinstance(table.index, pd.MultiIndex) else table
            plots.forecast(common.plot_file, history, ahead, interval or PLOTTED_INTERVAL)
    finish(model, placed, files)
