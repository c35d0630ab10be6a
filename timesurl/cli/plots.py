"""The pictures that `--plot` draws."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

from timesurl.files import atomic
from timesurl.report.drawing import ACCENT, BLUE, Plot, panels, render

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


def classes(path: Path, values: np.ndarray, predicted: np.ndarray, channel: str) -> None:
    names = np.unique(predicted)[: 2 * MOST_PANELS]

    def draw(figure: Any) -> None:
        for axes, name in zip(panels(figure, len(names), 4, 3.2, 2.4), names, strict=True):
            axes.plot(values[predicted == name][:30].T, color=BLUE, alpha=0.35, linewidth=0.8)
            axes.set(title=f"predicted {name} ({np.sum(predicted == name)})", xlabel="step", ylabel=channel)

    _save(path, draw)


def series(path: Path, observed: pd.DataFrame, added: pd.DataFrame, what: str) -> None:
    names = observed.columns[:MOST_PANELS]

    def draw(figure: Any) -> None:
        for axes, name in zip(panels(figure, len(names), 1, 10, 2.4), names, strict=True):
            axes.plot(observed.index, observed[name], color=BLUE, linewidth=0.8, label="observed")
            axes.plot(added.index, added[name], ".-", color=ACCENT, markersize=4, linewidth=0.8, label=what)
            axes.set(ylabel=name)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)

    _save(path, draw)
