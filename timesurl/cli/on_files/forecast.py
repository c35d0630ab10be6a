"""`timesurl forecast`."""

from dataclasses import replace

import pandas as pd

from timesurl.apply.forecasting.forecaster import SUFFIXES, Forecaster, check_interval
from timesurl.cli import plots
from timesurl.cli.on_files.models import finish, fitted_over_time, loaded_model, new_model
from timesurl.cli.on_files.series import first_series, like_the_file
from timesurl.cli.options import Common, Files
from timesurl.cli.printing import working_on, write_table

PLOTTED_INTERVAL = 0.9  # if the user asks for none


def forecast(
    common: Common, files: Files, horizon: int | None, interval: float | None, covariates: list[str] | None
) -> None:
    """Fit or load a model, and write its forecast of the file."""
    check_interval(interval)
    if files.model:
        model = loaded_model(Forecaster, common, files.model, covariate=covariates)
    else:
        model = new_model(Forecaster, common, horizon=horizon, covariates=covariates)
    if common.column:
        common = replace(common, column=[*common.column, *map(str, model.covariates)])
    model, table = fitted_over_time(model, common, files)
    if common.output:
        share = interval or PLOTTED_INTERVAL
        with working_on(files.data):
            answers = model.predict(table, share, horizon)
        points, ends = _points_and_ends(answers)
        in_layout = like_the_file(common, table, points, None)
        write_table(common.output, *([in_layout, ends] if interval else [in_layout]))
        if common.plot:
            key, history = first_series(table, model)
            ahead = answers.loc[key] if isinstance(answers.index, pd.MultiIndex) else answers
            plots.forecast(common.plot_file, history, ahead, share)
    finish(model, table, files)


def _points_and_ends(answers: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The forecasts, and their intervals' ends.

    Their names cannot tell them apart, since a file may have both `flow` and `flow_lower`.
    """
    is_point = pd.Index(SUFFIXES * (answers.shape[1] // len(SUFFIXES))) == ""
    return answers.loc[:, is_point], answers.loc[:, ~is_point]
