"""`timesurl impute`."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from numpy.lib.stride_tricks import sliding_window_view

from timesurl.cli import plots
from timesurl.cli.on_files.methods import create, with_controls
from timesurl.cli.on_files.series import (
    as_long_series,
    for_each_series,
    learnable,
    like_the_file,
    source_rows,
)
from timesurl.cli.options import Common
from timesurl.cli.printing import print_scores, write_table
from timesurl.data.files.reading import read_series
from timesurl.errors import InputError
from timesurl.tasks.imputation import RATIOS, WINDOW, Filler, Hider, fit_filler, hide, is_direct, score
from timesurl.tasks.views import imputation_view

SHORTEST = 5 * WINDOW  # the validation and test spans each need a window


def impute(common: Common, file: Path) -> None:
    placed = read_series(file, common.reading)
    filled = for_each_series(placed, lambda _, frame: _filled(common, frame))
    whole = pd.concat(
        {key: filled[key] if key in filled else placed.frame(part) for key, part in placed.series.items()}
    )
    rows = np.concatenate([source_rows(placed, part) for part in placed.series.values()])
    write_table(common.output, like_the_file(common, placed, whole, rows))
    if common.plot:
        frame = placed.frame(placed.series[key := next(iter(filled))])
        plots.series(common.plot_file, frame, filled[key].where(frame.isna()), "filled")


def _filled(common: Common, whole: pd.DataFrame) -> pd.DataFrame:
    if whole.notna().all(axis=None):
        typer.echo(f"Filled 0 of {whole.size:,} cells: there is nothing to fill.")
        return whole
    frame = learnable(whole)
    missing = frame.isna().to_numpy()
    view, hider = imputation_view(as_long_series(frame)), _like_own_gaps(missing)
    fillers = {}
    for name in with_controls(common, "interpolation"):
        method = create(common, name, "imputation")
        if not is_direct(method):
            if len(frame) < SHORTEST:
                raise InputError(
                    f"the series is too short: it has {len(frame)} steps, and {name} needs {SHORTEST}. "
                    "Set `method` to 'interpolation'"
                )
            method.fit(view.values[None, view.train])
        fillers[name] = fit_filler(method, view, hider, common.seed)
    if len(frame) >= SHORTEST:
        scores = {name: score(fill, view, hider)[0] for name, fill in fillers.items()}
        print_scores("On gaps like the file's own, cut into its last fifth, in standard deviations:", scores)
    fill = fillers[common.method]
    direct = is_direct(create(common, common.method))
    estimates = fill(view.values[None])[0] if direct else _fill_by_windows(fill, view.values)
    filled = pd.DataFrame(estimates * view.scale + view.mean, frame.index, frame.columns)
    constant = frame.nunique() == 1  # no estimate is better than the one value
    filled.loc[:, constant] = frame.loc[:, constant].max().to_numpy()
    typer.echo(f"Filled {missing.sum():,} of {missing.size:,} cells.")
    result = whole.copy()
    result[frame.columns] = np.where(missing, filled, frame)
    return result


def _like_own_gaps(missing: np.ndarray) -> Hider:
    """Outages hide whole rows for hours. Learning and scoring on scattered cells would say little of them."""
    counts = np.convolve(missing.sum(axis=1), np.ones(WINDOW), mode="valid")
    starts = np.flatnonzero((counts > 0) & (counts < WINDOW * missing.shape[1]))
    if len(missing) < WINDOW or not len(starts):
        return partial(hide, ratio=RATIOS[0])
    patterns = sliding_window_view(missing, WINDOW, axis=0).swapaxes(1, 2)
    return lambda windows, generator: np.where(
        patterns[generator.choice(starts, len(windows))], np.float32(np.nan), windows
    )


def _fill_by_windows(fill: Filler, values: np.ndarray) -> np.ndarray:
    """Each step is taken from the window that has it nearest the middle."""
    filled = values.copy()
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    stride = WINDOW // 4
    starts = ((rows - WINDOW // 2 + stride // 2) // stride * stride).clip(0, len(values) - WINDOW)
    for first in range(0, len(rows), 1024):
        part = slice(first, first + 1024)
        distinct, which = np.unique(starts[part], return_inverse=True)
        windows = fill(values[distinct[:, None] + np.arange(WINDOW)])
        filled[rows[part]] = windows[which, rows[part] - starts[part]]
    return filled
