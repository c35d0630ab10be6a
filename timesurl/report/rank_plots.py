"""Figures that compare methods: critical differences, pairs of methods, and accuracy against time."""

from collections import defaultdict
from math import ceil
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from timesurl.report import drawing, stats
from timesurl.report.drawing import ACCENT, BLUE, GREY, INK, Plot
from timesurl.report.methods import role
from timesurl.report.scores import Comparison, Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROW_INCHES = 0.21


def by_group(stem: str, scores: Scores, comparisons: dict[str, list[Comparison]]) -> list[Plot]:
    """A rank plot for each group's comparisons."""
    return [
        _critical_difference(f"{stem}-{group.lower()}{suffix}", scores, comparison)
        for group, found in comparisons.items()
        for suffix, comparison in zip(("", "-complete"), found, strict=False)
        if len(comparison.methods) > 1
    ]


def _critical_difference(name: str, scores: Scores, comparison: Comparison) -> Plot:
    fields = {"all methods": comparison.methods}
    paper = [method for method in comparison.methods if role(method) == "paper"]
    if 1 < len(paper) < len(comparison.methods):
        fields = {"the paper's methods": paper, **fields}

    def draw(figure: "Figure") -> None:
        grid = figure.subplots(len(fields), squeeze=False)[:, 0]
        rows = [
            _rank_diagram(
                axes, f"{comparison.label}, {which}", methods, scores.array(methods, comparison.units)
            )
            for axes, (which, methods) in zip(grid, fields.items(), strict=True)
        ]
        grid[0].get_gridspec().set_height_ratios(rows)
        longest = max(map(len, comparison.methods))
        figure.set_size_inches(5.5 + 0.14 * longest, _ROW_INCHES * sum(rows) + 0.5 * len(rows))

    caption = (
        f"Average ranks by {scores.metric.label} on {comparison.label}; 1 is best. A bar joins methods that "
        "the tests cannot tell apart (Friedman, then pairwise Wilcoxon with Holm's correction, at 5 %)."
    )
    return Plot(name, caption, draw)


def _rank_diagram(axes: "Axes", title: str, methods: list[str], values: np.ndarray) -> float:
    """Draw with the rank axis at height 0 and one unit per row of labels. Returns the height in rows."""
    size, ranks = len(methods), stats.average_ranks(values)
    order = np.argsort(ranks, kind="stable").tolist()
    bars = stats.cliques(order, stats.different_pairs(values))
    margin, top, half = 0.03 * (size - 1), 0.9 + 0.4 * len(bars), ceil(size / 2)
    axes.plot([1, size], [0, 0], color=INK, linewidth=1)
    axes.vlines(range(1, size + 1), 0, -0.25, color=INK, linewidth=1)
    for rank in range(1, size + 1):
        axes.text(rank, -0.4, str(rank), ha="center", va="bottom")
    for place, index in enumerate(order):
        left = place < half
        edge, row = (1 - margin, top + place) if left else (size + margin, top + size - 1 - place)
        colour = ACCENT if methods[index] == "timesurl" else INK
        axes.plot([ranks[index], ranks[index], edge], [0, row, row], color=colour, linewidth=0.8)
        label = f"{methods[index]}  {ranks[index]:.2f} " if left else f" {ranks[index]:.2f}  {methods[index]}"
        axes.text(edge, row, label, ha="right" if left else "left", va="center", color=colour)
    for level, (first, last) in enumerate(bars):
        ends = [ranks[order[first]] - margin / 3, ranks[order[last]] + margin / 3]
        axes.plot(ends, [0.45 + 0.4 * level] * 2, color=BLUE, linewidth=3.5, solid_capstyle="butt")
    test = "too few data sets to separate any pair"
    if stats.can_separate(*values.shape):
        test = f"Friedman p = {stats.friedman(values):.2g}"
    axes.set(xlim=(1 - margin, size + margin), ylim=(top + half - 0.3, -1.2), xticks=[], yticks=[])
    axes.set_title(f"{title}\n{test}")
    axes.set_axis_off()
    return top + half + 0.9


def pairwise(scores: Scores) -> list[Plot]:
    """The user's own method, or else TimesURL, against each of the others."""
    methods = [method for method in scores.methods if scores.means(method)]
    if not methods:
        return []
    hero = min(methods, key=lambda method: (role(method) != "own", method != "timesurl"))
    shared = {
        method: [unit for unit in scores.means(hero) if unit in scores.means(method)]
        for method in methods
        if method != hero
    }
    pairs = {method: scores.array([method, hero], units) for method, units in shared.items() if units}

    def draw(figure: "Figure") -> None:
        low = max(0, min(values.min() for values in pairs.values()) - 0.03)
        grid = drawing.panels(figure, len(pairs), 4, 2.6, 2.6)
        for axes, (method, values) in zip(grid, pairs.items(), strict=True):
            lead = values[:, 1] - values[:, 0]
            colours = np.select([lead > 0, lead < 0], [ACCENT, BLUE], GREY).tolist()
            axes.axline((1, 1), slope=1, color=GREY, linewidth=0.8)
            axes.scatter(values[:, 0], values[:, 1], c=colours, s=18, alpha=0.8, linewidths=0, clip_on=False)
            axes.set(
                xlim=(low, 1.01),
                ylim=(low, 1.01),
                xlabel=method,
                title=f"win / tie / loss: {stats.win_tie_loss(lead)}",
            )
            axes.locator_params(nbins=4)
        figure.supylabel(hero, fontsize=9)

    caption = (
        f"Accuracy of {hero} against each other method, a point per data set that both finished. "
        "Its wins are red, above the diagonal."
    )
    return [Plot("pairwise", caption, draw)] if pairs else []


def accuracy_against_time(scores: Scores) -> list[Plot]:
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for cell in scores.cells:
        if cell.status == "done" and cell.seconds > 0:
            times[cell.method][cell.dataset].append(cell.seconds)
    comparison = scores.compare("all", scores.datasets, list(times))
    units = [unit for unit in comparison.units if all(unit[0] in times[m] for m in comparison.methods)]
    if not times or not units or len(comparison.methods) < 2:
        return []

    def draw(figure: "Figure") -> None:
        [axes] = drawing.panels(figure, 1, 1, 5.2, 3.3)
        handles = {}
        for i, method in enumerate(comparison.methods):
            handles[method] = axes.scatter(
                fmean(fmean(times[method][dataset]) for dataset, _ in units),
                fmean(scores.means(method)[unit] for unit in units),
                color=drawing.line_style(method, scores.methods)["color"],
                marker="osD^vPX"[i % 7],
                s=50,
            )
        drawing.log_scale(axes, "x")
        axes.set(xlabel="Seconds per run, pretraining and evaluation", ylabel="Mean accuracy")
        drawing.side_legend(figure, handles)

    devices = ", ".join(sorted({cell.device for cell in scores.cells if cell.device})) or "not recorded"
    caption = (
        f"Accuracy against compute time, both averaged over the {len(units)} of {len(scores.datasets)} data "
        f"sets that all these methods finished. Device: {devices}."
    )
    return [Plot("accuracy-time", caption, draw)]
