"""The default `Imputer` beside a suite's `timesurl-plus`, on the cells that the suite hides.

    python -m benchmarks.imputation --data data ETTh1 ETTh2 ETTm1 Weather

The `Imputer` is fitted on the training and validation spans. It then fills the test span as one table, and
also window by window, as the suite's methods must. `--own-file` adds the common use, in which the table that
is filled is the one that is fitted: all spans lose that share of their cells, and the test span is scored.
`--validation` scores the validation span and never reads the test span, which is how to settle a design.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import header, row
from timesurl import Imputer, load_dataset
from timesurl.data.sets import LongSeries
from timesurl.methods.registry import PLUS
from timesurl.methods.spec import MethodSpec
from timesurl.shipped import REFERENCE_RESULTS
from timesurl.tasks import imputation
from timesurl.tasks.clock import Clock
from timesurl.tasks.imputation import RATIOS, WINDOW, Filler
from timesurl.tasks.views import SeriesView, imputation_view, pretraining_input


def in_the_suite(data: LongSeries, validation: bool) -> list[float]:
    """At each ratio: the mean over the reference run's seeds, or one seed where that run has no figure."""
    cells = map(json.loads, REFERENCE_RESULTS.read_text().splitlines()[1:])
    wanted = ("imputation", data.name, PLUS)
    seeds = [cell["metrics"] for cell in cells if (cell["task"], cell["dataset"], cell["method"]) == wanted]
    if validation or not seeds:
        encoder = MethodSpec(PLUS).create("imputation")
        encoder.fit(pretraining_input("imputation", data, encoder))
        seeds = [imputation.evaluate(encoder, data, 0, validation=validation).metrics]
    return [float(np.mean([metrics[str(ratio)]["mse"] for metrics in seeds])) for ratio in RATIOS]


def error(fill: Filler, view: SeriesView, ratio: float) -> float:
    """By the protocol's own masks, scale and score."""
    return imputation.score(fill, view, partial(imputation.hide, ratio=ratio))[0]["mse"]


def scored_table(frame: pd.DataFrame, holed: np.ndarray, starts: np.ndarray) -> pd.DataFrame:
    """The rows of the protocol's consecutive windows, without their hidden cells."""
    return frame[starts[0] : starts[-1] + WINDOW].mask(np.isnan(np.concatenate(holed)))


def as_one_table(model: Imputer, frame: pd.DataFrame, view: SeriesView) -> Filler:
    def fill(holed: np.ndarray, starts: np.ndarray) -> np.ndarray:
        filled = model.predict(scored_table(frame, holed, starts))
        return (filled.to_numpy().reshape(holed.shape) - view.mean) / view.scale

    return fill


def window_by_window(model: Imputer, frame: pd.DataFrame, view: SeriesView) -> Filler:
    """Through the model's fitted method, since `predict` would add the rows that the model remembers."""
    [group], clock = model.parts_[""].groups, Clock.of(frame.index)

    def fill(holed: np.ndarray, starts: np.ndarray) -> np.ndarray:
        windows = scored_table(frame, holed, starts).to_numpy().reshape(holed.shape)
        filled = group.imputer.impute(windows, [clock[start : start + WINDOW] for start in starts])
        return (filled - view.mean) / view.scale

    return fill


def own_file(frame: pd.DataFrame, view: SeriesView, ratio: float) -> Filler:
    def fill(holed: np.ndarray, starts: np.ndarray) -> np.ndarray:
        earlier = frame[: starts[0]]
        earlier = earlier.mask(np.random.default_rng(1).random(earlier.shape) < ratio)
        table = pd.concat([earlier, scored_table(frame, holed, starts)])
        filled = Imputer().fit(table).predict(table)[starts[0] :]
        return (filled.to_numpy().reshape(holed.shape) - view.mean) / view.scale

    return fill


def compare(data: LongSeries, validation: bool, own_file_ratios: list[float]) -> None:
    view = imputation_view(data).for_validation() if validation else imputation_view(data)
    frame = pd.DataFrame(data.values, data.times, list(data.columns))
    reference = in_the_suite(data, validation)

    def report(what: str, errors: list[float], seconds: str = "") -> None:
        excess = f"{np.mean(errors) / np.mean(reference) - 1:+.1%}"
        row([data.name, what, *(f"{one:.4f}" for one in [*errors, np.mean(errors)]), excess, seconds])

    report(f"the suite's `{PLUS}`", reference)
    start = time.process_time()
    model = Imputer().fit(frame[: view.test.start])
    seconds = f"{time.process_time() - start:.0f}"
    for what, filler in [("as one table", as_one_table), ("window by window", window_by_window)]:
        fill = filler(model, frame, view)
        report(f"`Imputer`, {what}", [error(fill, view, ratio) for ratio in RATIOS], seconds)
    for ratio in own_file_ratios:
        found = error(own_file(frame, view, ratio), view, ratio)
        excess = f"{found / reference[RATIOS.index(ratio)] - 1:+.1%}"
        cells = [f"{found:.4f}" if one == ratio else "" for one in RATIOS]
        row([data.name, "`Imputer`, fitted on the holed table", *cells, "", excess, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--validation", action="store_true")
    parser.add_argument(
        "--own-file", type=float, choices=RATIOS, action="append", default=[], metavar="RATIO"
    )
    options = parser.parse_args()
    header(
        "data", "method", *(f"MSE at {one}" for one in RATIOS), "mean", "over the suite's", "seconds to fit"
    )
    for name in options.datasets:
        data = load_dataset(name, options.data)
        if not isinstance(data, LongSeries):
            parser.error(f"{name} is not a long series")
        compare(data, options.validation, options.own_file)


if __name__ == "__main__":
    main()
