"""`timesurl impute`."""

import numpy as np
import pandas as pd

from timesurl.apply.imputation.imputer import Imputer
from timesurl.cli import plots
from timesurl.cli.on_files.models import finish, fitted_over_time, loaded_model, new_model
from timesurl.cli.on_files.series import first_series, like_the_file, source_rows
from timesurl.cli.options import Common, Files
from timesurl.cli.printing import working_on, write_table
from timesurl.data.files.timeline import GriddedTable


def impute(common: Common, files: Files) -> None:
    """Fit or load a model, write the filled table, and save the model, as far as the options ask."""
    model = loaded_model(Imputer, common, files.model) if files.model else new_model(Imputer, common)
    model, table = fitted_over_time(model, common, files)
    if common.output:
        with working_on(files.data):
            filled = model.predict(table)
        rows_in_file = np.concatenate([source_rows(table, rows) for rows in table.series.values()])
        write_table(common.output, like_the_file(common, table, filled, rows_in_file))
        if common.plot:
            _plot(common, model, table, filled)
    finish(model, table, files)


def _plot(common: Common, model: Imputer, table: GriddedTable, filled: pd.DataFrame) -> None:
    """The first series, as it was given and as it was filled."""
    key, given = first_series(table, model)
    has_ids = isinstance(filled.index, pd.MultiIndex)
    plots.filled(common.plot_file, given, filled.loc[key] if has_ids else filled)
