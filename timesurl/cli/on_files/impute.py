"""`timesurl impute`."""

import numpy as np
import pandas as pd

from timesurl.apply.imputation.imputer import Imputer
from timesurl.cli import plots
from timesurl.cli.on_files.models import finish, fitted_over_time, loaded_model, new_model
from timesurl.cli.on_files.series import first_series, like_the_file, source_rows
from timesurl.cli.options import Common, Files
from timesurl.cli.printing import working_on, write_table


def impute(common: Common, files: Files) -> None:
    model = loaded_model(Imputer, common, files.model) if files.model else new_model(Imputer, common)
    model, placed = fitted_over_time(model, common, files)
    if common.output:
        with working_on(files.data):
            table = model.predict(placed)
        rows = np.concatenate([source_rows(placed, part) for part in placed.series.values()])
        write_table(common.output, like_the_file(common, placed, table, rows))
        if common.plot:
            key, given = first_series(placed, model)
            plots.filled(
                common.plot_file, given, table.loc[key] if isinstance(table.index, pd.MultiIndex) else table
            )
    finish(model, placed, files)
