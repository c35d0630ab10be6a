"""Figures drawn from the excerpts that cells keep: a forecast, a filled window, alarms, and Universums."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from timesurl.report.figures import drawing
from timesurl.report.figures.drawing import ACCENT, BLUE, GREY, INK, Plot
from timesurl.report.methods import TIMESURL, display, role
from timesurl.report.scores import Scores
from timesurl.results import CellResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_METHODS = 5


def _numbers(values: Sequence[Any]) -> np.ndarray:
    return np.array(values, dtype=float)  # None becomes NaN, which is drawn as a gap


def _line(axes: "Axes", values: np.ndarray, colour: Any, steps: np.ndarray | None = None) -> Any:
    """Returns its key for the legend."""
    import seaborn as sns
    from matplotlib.lines import Line2D

    stretch = np.cumsum(~np.isfinite(values))  # or seaborn would draw across the gaps
    x = np.arange(len(values)) if steps is None else steps
    if np.isfinite(values).any():
        sns.lineplot(x=x, y=values, units=stretch, estimator=None, color=colour, linewidth=1, ax=axes)
    return Line2D([], [], color=colour)


def _points(axes: "Axes", x: np.ndarray, y: np.ndarray, colour: Any, marker: str, size: int = 30) -> Any:
    """Returns their key for the legend."""
    import seaborn as sns
    from matplotlib.lines import Line2D

    sns.scatterplot(x=x, y=y, color=colour, marker=marker, s=size, linewidth=0, alpha=0.85, zorder=3, ax=axes)
    return Line2D([], [], color=colour, marker=marker, linestyle="")


def _excerpts(scores: Scores, *same: str) -> list[CellResult]:
    """A cell for each of a few methods, all about one stretch of data. They are never chosen by score."""
    order = ["own", "addition", "pretrained", "control", "paper", "variant", "ablation", "published"]
    cells = [cell for cell in scores.cells if cell.status == "done" and cell.example]
    cells = [cell for cell in cells if cell.method not in scores.oracles]
    cells.sort(key=lambda cell: (cell.method != TIMESURL, order.index(role(cell.method))))
    chosen: dict[str, CellResult] = {}
    for cell in cells:
        if cell.dataset == cells[0].dataset and all(
            np.shape(cell.example[key]) == np.shape(cells[0].example[key])
            and np.allclose(_numbers(cell.example[key]), _numbers(cells[0].example[key]), equal_nan=True)
            for key in same
        ):
            chosen.setdefault(cell.method, cell)
    return list(chosen.values())[:_MOST_METHODS]


def forecast(scores: Scores) -> list[Plot]:
    if not (cells := _excerpts(scores, "truth")):
        return []
    history, truth = (_numbers(cells[0].example[key]) for key in ("history", "truth"))

    def draw(figure: "Figure") -> None:
        [axes] = drawing.panels(figure, 1, 1, 7.5, 2.9)
        steps, colours = np.arange(1 - len(history), len(truth) + 1), drawing.colours(scores.methods)
        handles = {"observed values": _line(axes, np.r_[history, truth], INK, steps)}
        axes.axvline(0.5, color=GREY, linewidth=0.8)
        for cell in cells:
            values = _numbers(cell.example["forecast"])
            handles[display(cell.method)] = _line(axes, values, colours[cell.method], steps[len(history) :])
        axes.set(xlabel="Steps after the forecast's origin", ylabel="Value")
        drawing.side_legend(figure, handles)

    caption = f"One forecast of {cells[0].example['horizon']} steps on {cells[0].dataset}."
    return [Plot("example-forecast", caption, draw)]


def imputation(scores: Scores) -> list[Plot]:
    if not (cells := _excerpts(scores, "truth", "hidden")):
        return []
    truth, hidden = _numbers(cells[0].example["truth"]), np.flatnonzero(cells[0].example["hidden"])

    def draw(figure: "Figure") -> None:
        [axes] = drawing.panels(figure, 1, 1, 7.5, 2.9)
        colours = drawing.colours(scores.methods)
        handles = {
            "true values": _line(axes, truth, GREY),
            "hidden values": _points(axes, hidden, truth[hidden], INK, "o"),
        }
        for cell, marker in zip(cells, "XP^vD", strict=False):
            filled = _numbers(cell.example["filled"])[hidden]
            handles[display(cell.method)] = _points(axes, hidden, filled, colours[cell.method], marker, 22)
        axes.set(xlabel="Step", ylabel="Value")
        drawing.side_legend(figure, handles)

    share = f"{100 * cells[0].example['ratio']:g} %"
    caption = f"One channel of one test window of {cells[0].dataset}, at a mask ratio of {share}."
    return [Plot("example-imputation", caption, draw)]


def detection(scores: Scores) -> list[Plot]:
    if not (cells := _excerpts(scores)):
        return []
    example = cells[0].example

    def draw(figure: "Figure") -> None:
        above, below = drawing.panels(figure, 2, 1, 7.5, 1.8)
        below.sharex(above)
        values, alarms = _numbers(example["values"]), np.flatnonzero(example["alarms"])
        _line(above, values, INK)
        _line(below, _numbers(example["scores"]), BLUE)
        spans = [(step - 0.5, 1) for step in np.flatnonzero(example["labels"])]
        handles: dict[str, Any] = {
            "labelled anomaly": above.broken_barh(
                spans, (0, 1), transform=above.get_xaxis_transform(), color="#fbdc9c", zorder=0
            ),
            "alarm": _points(above, alarms, values[alarms], ACCENT, "v"),
        }
        if np.isfinite(_numbers([example["threshold"]])).all():
            handles["threshold"] = below.axhline(
                example["threshold"], color=ACCENT, linestyle="--", linewidth=1
            )
        above.set(ylabel="Value")
        below.set(xlabel="Step", ylabel="Score")
        drawing.side_legend(figure, handles)

    caption = f"Scores and alarms of {display(cells[0].method)} on one stretch of {cells[0].dataset}."
    return [Plot("example-detection", caption, draw)]


def smooth(curve: Sequence[float]) -> np.ndarray:
    """A centred moving mean over about a tenth of the curve. It skips gaps and narrows at the ends."""
    values = _numbers(curve)
    window, seen = np.ones(len(values) // 20 * 2 + 1), np.isfinite(values)
    weight = np.convolve(seen, window, "same")
    return np.convolve(np.where(seen, values, 0), window, "same") / np.where(weight > 0, weight, np.nan)


def universums(cells: Sequence[CellResult]) -> list[Plot]:
    """The paper's Figure 2."""
    done = [cell for cell in cells if cell.status == "done" and cell.task in ("classification", "ablation")]
    drawn = [cell for cell in done if cell.method == TIMESURL and "anchor" in cell.example]
    if not drawn:
        return []
    first = min(drawn, key=lambda cell: cell.dataset != "ERing")
    curves = {
        (label, colour): {
            cell.seed: cell.curves["proxy_accuracy"]
            for cell in done
            if (cell.method, cell.dataset) == (method, first.dataset) and cell.curves.get("proxy_accuracy")
        }
        for method, label, colour in [
            ("timesurl", "with Universums", ACCENT),
            ("timesurl-no-universum", "without Universums", BLUE),
        ]
    }
    curves = {key: by_seed for key, by_seed in curves.items() if by_seed}

    def draw(figure: "Figure") -> None:
        grid = drawing.panels(figure, 1 + bool(curves), 2, 4.6, 3.6)
        _neighbourhood(grid[0], first.example)
        handles = {}
        for (label, colour), by_seed in curves.items():
            mean = np.mean([smooth(curve) for curve in by_seed.values()], axis=0)
            handles[label] = _line(grid[1], mean, colour, np.arange(1, len(mean) + 1))
        if curves:
            grid[1].set(xlabel="Training step", ylabel="Proxy-task accuracy", title="(b) The proxy task")
            grid[1].legend(handles.values(), handles)

    caption = (
        f"The paper's Figure 2, measured on {first.dataset}. (a) An anchor and its rivals, in two dimensions."
    )
    if curves:
        caption += (
            " (b) The share of anchors whose positive outranks every negative, smoothed and averaged over "
            "seeds. Lower means a harder task."
        )
    return [Plot("universums", caption, draw)]


def _neighbourhood(axes: "Axes", example: dict[str, Any]) -> None:
    handles = {}
    for key, label, colour, marker, size in [
        ("negatives", "negatives", GREY, "o", 18),
        ("universums", "Universums", BLUE, "^", 22),
        ("positive", "positive", "#2a9461", "s", 60),
        ("anchor", "anchor", ACCENT, "*", 170),
    ]:
        x, y = _numbers(example[key]).reshape(-1, 2).T
        handles[label] = _points(axes, x, y, colour, marker, size)
    axes.set(xticks=[], yticks=[], title="(a) Universums around an anchor")
    axes.legend(
        handles.values(), handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, columnspacing=0.8
    )
