"""Figures that compare methods: critical differences, pairs of methods, and accuracy against time."""

from collections import defaultdict
from dataclasses import replace
from math import ceil
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from timesurl.report import stats
from timesurl.report.comparisons import WHOLE, Comparison, compare, main, parts, whole, wide
from timesurl.report.effects import effect, protagonists
from timesurl.report.figures import drawing
from timesurl.report.figures.drawing import ACCENT, BLUE, GREY, INK, Plot
from timesurl.report.methods import TIMESURL, display, role
from timesurl.report.scores import Scores, Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROW_INCHES = 0.21


def by_archive(stem: str, scores: Scores) -> tuple[list[Plot], list[Plot]]:
    """Each archive's rank plot for the main table; then its others, with fewer or more methods.

    If no archive has enough data sets for a test, they are taken together.
    """
    scopes = parts(scores) if scores.task.kind == "labelled" and not scores.task.has_sources else {}
    found = [_plots(f"{stem}-{key.lower()}", scores, key, units) for key, units in scopes.items()]
    if not any(found):
        found = [_plots(f"{stem}-{WHOLE}", scores, *whole(scores))]
    return [plots[0] for plots in found if plots], [plot for plots in found for plot in plots[1:]]


def _plots(name: str, scores: Scores, key: str, planned: list[Unit]) -> list[Plot]:
    first = main(scores, key, planned)
    papers = [method for method in first.methods if role(method) == "paper"]
    blocks = {"": first, "-paper": replace(first, methods=papers), "-everyone": compare(scores, key, planned)}
    for block in wide(scores, key, planned):
        blocks["-wide"] = block
    plots, drawn = [], []
    for suffix, block in blocks.items():
        size = len(block.methods)
        if size > 2 and block.methods not in drawn and stats.can_separate(len(block.datasets), size):
            drawn.append(block.methods)
            plots.append(_critical_difference(name + suffix, scores, block))
    return plots


def _critical_difference(name: str, scores: Scores, block: Comparison) -> Plot:
    def draw(figure: "Figure") -> None:
        # The tests need independent rows, so the settings of one data set are averaged.
        by_dataset = [[unit for unit in block.units if unit[0] == dataset] for dataset in block.datasets]
        values = np.array([scores.array(block.methods, units).mean(axis=0) for units in by_dataset])
        rows = _rank_diagram(figure.subplots(), block.label, block.methods, values)
        longest = max(len(display(method)) for method in block.methods)
        figure.set_size_inches(4.5 + 0.14 * longest, _ROW_INCHES * rows + 0.5)

    caption = (
        f"Average ranks by {scores.metric.label} on {block.label}; 1 is best. A bar joins methods that "
        "the tests cannot tell apart (Friedman, then pairwise Wilcoxon with Holm's correction, at 5 %)."
    )
    return Plot(name, caption, draw)


def _rank_diagram(axes: "Axes", title: str, methods: list[str], values: np.ndarray) -> float:
    """Draw with the rank axis at height 0 and one unit per row of labels. Returns the height in rows."""
    import seaborn as sns

    size, ranks = len(methods), stats.average_ranks(values)
    order = np.argsort(ranks, kind="stable").tolist()
    bars = stats.cliques(order, stats.different_pairs(values))
    margin, top, half = 0.03 * (size - 1), 0.9 + 0.4 * len(bars), ceil(size / 2)
    axes.plot([1, size], [0, 0], color=INK, linewidth=1)
    axes.vlines(range(1, size + 1), 0, -0.25, color=INK, linewidth=1)
    for rank in range(1, size + 1):
        axes.text(rank, -0.4, str(rank), ha="center", va="bottom")
    colours = [ACCENT if method == TIMESURL or role(method) == "own" else INK for method in methods]
    sns.scatterplot(x=ranks, y=np.zeros(size), c=colours, s=28, zorder=3, ax=axes)
    for place, index in enumerate(order):
        left = place < half
        edge, row = (1 - margin, top + place) if left else (size + margin, top + size - 1 - place)
        colour, name = colours[index], display(methods[index])
        axes.plot([ranks[index], ranks[index], edge], [0, row, row], color=colour, linewidth=0.8)
        label = f"{name}  {ranks[index]:.2f} " if left else f" {ranks[index]:.2f}  {name}"
        axes.text(edge, row, label, ha="right" if left else "left", va="center", color=colour)
    for level, (first, last) in enumerate(bars):
        ends = [ranks[order[first]] - margin / 3, ranks[order[last]] + margin / 3]
        axes.plot(ends, [0.45 + 0.4 * level] * 2, color=BLUE, linewidth=3.5, solid_capstyle="butt")
    axes.set(xlim=(1 - margin, size + margin), ylim=(top + half - 0.3, -1.2), xticks=[], yticks=[])
    axes.set_title(f"{title} (Friedman p = {stats.friedman(values):.2g})")
    axes.set_axis_off()
    return top + half + 0.9


def pairwise(scores: Scores) -> list[Plot]:
    """The user's first method, or else TimesURL, against each of the others."""
    planned = scores.units(scores.datasets)
    hero = next(iter(protagonists(scores)), "")
    effects = {m: found for m in scores.methods if m != hero and (found := effect(scores, hero, m, planned))}
    order = sorted(effects, key=lambda method: effects[method].gain)

    def draw(figure: "Figure") -> None:
        import seaborn as sns

        [axes] = drawing.panels(figure, 1, 1, 7.5, 0.8 + 0.28 * len(order))
        rows = [row for row, method in enumerate(order) for _ in effects[method].units]
        gaps = [scores.means(hero)[u] - scores.means(m)[u] for m in order for u in effects[m].units]
        jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(rows))
        sns.scatterplot(x=gaps, y=rows + jitter, color=GREY, s=12, alpha=0.55, linewidth=0, ax=axes)
        means = [effects[method].number.value for method in order]
        halves = [effects[method].half or 0 for method in order]
        axes.errorbar(means, range(len(order)), xerr=halves, fmt="o", color=ACCENT, markersize=4, zorder=3)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(range(len(order)), [f"{display(m)}  ({effects[m].record})" for m in order])
        axes.set(ylim=(len(order) - 0.5, -0.5), xlabel=f"Accuracy of {display(hero)} minus the other's")

    caption = (
        f"{display(hero)} against each other method, with its wins / ties / losses. A grey point is a data "
        "set that both finished, and red is the mean with its 95 % interval."
    )
    return [Plot("pairwise", caption, draw)] if effects else []


def accuracy_against_time(scores: Scores) -> list[Plot]:
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for cell in scores.cells:
        if cell.status == "done" and cell.seconds > 0 and cell.method in scores.methods:
            times[cell.method][cell.dataset].append(cell.seconds)
    planned = scores.units(scores.datasets)
    block = compare(scores, WHOLE, planned, list(times))
    methods = block.methods
    units = [unit for unit in block.units if all(unit[0] in times[method] for method in methods)]
    if not times or not units or len(methods) < 2:
        return []

    def draw(figure: "Figure") -> None:
        import seaborn as sns
        from matplotlib.lines import Line2D

        [axes] = drawing.panels(figure, 1, 1, 5.2, 3.3)
        colours = drawing.colours(scores.methods)
        markers = {method: "osD^vPX"[i % 7] for i, method in enumerate(methods)}
        sns.scatterplot(
            x=[fmean(fmean(times[method][dataset]) for dataset, _ in units) for method in methods],
            y=[fmean(scores.means(method)[unit] for unit in units) for method in methods],
            hue=methods,
            style=methods,
            palette=colours,
            markers=markers,
            s=60,
            legend=False,
            ax=axes,
        )
        drawing.log_scale(axes, "x")
        axes.set(xlabel="Seconds per run, pretraining and evaluation", ylabel="Mean accuracy")
        keys = {
            display(m): Line2D([], [], color=colours[m], marker=markers[m], linestyle="") for m in methods
        }
        drawing.side_legend(figure, keys)

    devices = ", ".join(sorted({cell.device for cell in scores.cells if cell.device})) or "not recorded"
    caption = (
        f"Accuracy against compute time, both averaged over the {len(units)} of {len(scores.datasets)} data "
        f"sets that all these methods finished. Device: {devices}."
    )
    if any(cell.origin for cell in scores.cells):
        caption += " Reused runs were timed elsewhere."
    return [Plot("accuracy-time", caption, draw)]
