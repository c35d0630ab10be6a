"""The pictures that `--plot` draws."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

from timesurl.files import atomic
from timesurl.report.figures.drawing import ACCENT, BLUE, GREY, INK, Plot, panels, render

MOST_PANELS = 8


def _save(path: Path, draw: Callable[[Any], None]) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(render(Plot(path.stem, "", draw))["png"])
    typer.echo(f"Wrote the picture to {path}")


def loss(path: Path, values: list[float]) -> None:
    def draw(figure: Any) -> None:
        axes = panels(figure, 1, 1, 6, 3.5)[0]
        axes.plot(np.arange(1, len(values) + 1), values, color=BLUE)
        axes.set(xlabel="training step", ylabel="loss")

    _save(path, draw)


def vectors(path: Path, values: np.ndarray, labels: np.ndarray | None) -> None:
    """On their first two principal components, coloured by class, or else by row."""
    centred = values - values.mean(axis=0)
    x, y = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]).T

    def draw(figure: Any) -> None:
        axes = panels(figure, 1, 1, 6, 5)[0]
        axes.set(xlabel="first principal component", ylabel="second principal component")
        if labels is None:
            figure.colorbar(axes.scatter(x, y, c=np.arange(len(x)), s=8), label="row")
        else:
            names = np.unique(labels).tolist()
            axes.legend(
                [axes.scatter(x[labels == name], y[labels == name], s=12) for name in names][:20], names[:20]
            )

    _save(path, draw)


def confusion(path: Path, counts: pd.DataFrame, title: str) -> None:
    """`counts` has a row for each true class, and a column for each predicted one."""
    names = list(dict.fromkeys([*counts.index, *counts.columns]))
    cells, side = (
        counts.reindex(index=names, columns=names, fill_value=0).to_numpy(),
        min(3.5 + len(names) / 4, 12),
    )

    def draw(figure: Any) -> None:
        axes = panels(figure, 1, 1, side + 1, side)[0]
        figure.colorbar(axes.imshow(cells, cmap="Blues", vmin=0), label="series")
        axes.set(xlabel="predicted class", ylabel="true class", title=f"On {title}")
        if len(names) <= 40:
            axes.set_xticks(range(len(names)), list(map(str, names)), rotation=45, ha="right")
            axes.set_yticks(range(len(names)), list(map(str, names)))
            for (row, column), count in np.ndenumerate(cells):
                colour = "white" if count > cells.max() / 2 else INK
                axes.text(column, row, count or "", ha="center", va="center", color=colour)

    _save(path, draw)


def forecast(path: Path, history: pd.DataFrame, ahead: pd.DataFrame, share: float) -> None:
    """`ahead` has three columns for each target: the forecast, and its interval's ends."""

    def add(axes: Any, name: str) -> None:
        point, lower, upper = ahead.iloc[:, 3 * list(ahead.columns[::3]).index(name) :].to_numpy().T[:3]
        axes.plot(ahead.index, point, ".-", color=ACCENT, markersize=3, linewidth=0.9, label="forecast")
        axes.fill_between(
            ahead.index,
            lower,
            upper,
            color=ACCENT,
            alpha=0.18,
            linewidth=0,
            label=f"{100 * share:g} % interval",
        )

    last = np.flatnonzero(history[ahead.columns[::3]].notna().any(axis=1)).max(initial=0)
    _over_time(path, history[ahead.columns[::3]].iloc[max(last - max(150, 4 * len(ahead)), 0) :], add)


def filled(path: Path, given: pd.DataFrame, whole: pd.DataFrame) -> None:
    def add(axes: Any, name: str) -> None:
        added = whole[name].where(given[name].isna().to_numpy())
        axes.plot(whole.index, added, ".-", color=ACCENT, markersize=3, linewidth=0.9, label="filled")

    _over_time(path, given.iloc[:, np.argsort(given.count().to_numpy(), kind="stable")], add)


def alarms(
    path: Path, given: pd.DataFrame, scores: pd.DataFrame, threshold: float, labelled: np.ndarray, until: Any
) -> None:
    """The channels with the highest scores, and under them the highest score at each time."""

    def mark(axes: Any) -> None:
        if labelled.any():
            height = axes.get_xaxis_transform()
            shown = labelled | np.append(False, labelled[:-1])  # a single row needs a width
            axes.fill_between(
                given.index, 0, 1, shown, transform=height, color="#e88a1a", alpha=0.2, label="labelled"
            )
        if until >= given.index[0]:
            axes.axvline(until, color=GREY, linestyle=":", label="end of training")

    def add(axes: Any, name: str) -> None:
        axes.plot(
            given.index,
            given[name].where(scores[name].to_numpy() > threshold),
            ".",
            color=ACCENT,
            label="alarm",
        )
        mark(axes)

    def last(axes: Any) -> None:
        axes.plot(given.index, scores.max(axis=1), color=INK, linewidth=0.6, label="score")
        axes.axhline(threshold, color=ACCENT, linestyle="--", linewidth=0.9, label="threshold")
        axes.set_yscale("symlog", linthresh=threshold)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(ylabel="score", ylim=(0, None))
        mark(axes)

    _over_time(path, given[scores.max().sort_values(ascending=False, kind="stable").index], add, last)


def _over_time(
    path: Path,
    given: pd.DataFrame,
    add: Callable[[Any, str], None],
    last: Callable[[Any], None] | None = None,
) -> None:
    """A panel for each of the first channels, to which `add` adds, and one more that `last` draws."""
    names = given.columns[:MOST_PANELS]

    def draw(figure: Any) -> None:
        from matplotlib.dates import ConciseDateFormatter

        figure.set_size_inches(10, 0.6 + 2.2 * (count := len(names) + bool(last)))
        rows = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
        for axes, name in zip(rows, names, strict=False):
            axes.plot(given.index, given[name], color=BLUE, linewidth=0.8, label="observed")
            axes.set(ylabel=name)
            add(axes, name)
        if last:
            last(rows[-1])
        if isinstance(given.index, pd.DatetimeIndex):
            rows[-1].xaxis.set_major_formatter(
                ConciseDateFormatter(rows[-1].xaxis.get_major_locator(), given.index.tz)
            )
        entries = {
            label: line
            for axes in rows
            for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(entries.values(), entries, loc="outside upper right", ncols=len(entries))

    _save(path, draw)
