"""A figure as the sections describe it, and its rendering. Only rendering imports the libraries."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import TYPE_CHECKING, Any

from timesurl.report.methods import display, role
from timesurl.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, GREY, ACCENT, BLUE = "#1c2430", "#8a929e", "#c8362d", "#1f66ad"
_OURS = {"timesurl": ACCENT, "timesurl-plus": "#e88a1a"}
_STYLE: Any = {
    "font.size": 9,
    "font.family": "DejaVu Sans",  # it ships with matplotlib, so that figures are the same everywhere
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # a fixed place spares a layout pass over every tick
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "text.usetex": False,
}
DPI = 150


@dataclass(frozen=True)
class Plot:
    name: str  # the stem of its files
    caption: str
    draw: Callable[["Figure"], None]


@dataclass(frozen=True)
class Section:
    title: str
    table: Table
    companions: list[Table]
    plots: list[Plot] = field(default_factory=list)
    more_plots: list[Plot] = field(default_factory=list)  # folded away on the page, as the companions are

    @property
    def tables(self) -> list[Table]:
        return [self.table, *self.companions]


def theme() -> dict[str, Any]:
    """The look of the report's figures."""
    import seaborn as sns

    return sns.plotting_context("paper") | sns.axes_style("whitegrid", {"grid.color": "#e6e9ee"})


def render(plot: Plot, look: dict[Any, Any] | None = None) -> dict[str, bytes]:
    """The figure's files, by suffix."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    png, pdf = io.BytesIO(), io.BytesIO()
    with rc_context({**(look or {}), **_STYLE}):
        figure = Figure(dpi=DPI, layout="constrained")
        plot.draw(figure)
        figure.savefig(png, format="png", dpi=DPI)
        figure.set_layout_engine(None)  # laid out once is enough
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def panels(figure: "Figure", number: int, columns: int, width: float, height: float) -> list["Axes"]:
    """Size the figure for a grid of panels, each `width` by `height` inches, at most `columns` wide."""
    rows = ceil(number / columns)
    columns = ceil(number / rows)
    figure.set_size_inches(columns * width, rows * height)
    return [figure.add_subplot(rows, columns, i + 1) for i in range(number)]


def colours(methods: Sequence[str]) -> dict[str, Any]:
    """Each method's colour within its section. Reds and oranges are kept for TimesURL."""
    import seaborn as sns

    palette = [colour for i, colour in enumerate(sns.color_palette("tab20")) if i // 2 not in (1, 3)]
    palette = palette[::2] + palette[1::2]
    others = [method for method in methods if method not in _OURS]
    return {method: palette[place % len(palette)] for place, method in enumerate(others)} | _OURS


def dashes(methods: Sequence[str]) -> dict[str, tuple[int, ...]]:
    return {method: (3, 2) if role(method) == "control" else () for method in methods}


def line_keys(shown: Sequence[str], methods: Sequence[str]) -> dict[str, Any]:
    """A legend's entries. Seaborn's own legend would leave out a name that starts with an underscore."""
    from matplotlib.lines import Line2D

    colour, dash = colours(methods), dashes(methods)
    return {display(m): Line2D([], [], color=colour[m], dashes=dash[m]) for m in shown}


def side_legend(figure: "Figure", handles: dict[str, Any]) -> None:
    """A legend to the right of the panels, which keep their size."""
    figure.set_figwidth(figure.get_figwidth() + 0.7 + 0.07 * max(map(len, handles)))
    figure.set_figheight(max(figure.get_figheight(), 0.2 * len(handles) + 0.3))
    figure.legend(list(handles.values()), list(handles), loc="outside right center")


def log_scale(axes: "Axes", which: str) -> None:
    """A logarithmic axis with plain numbers, since its default labels need maths parsing."""
    from matplotlib.ticker import LogLocator, NullLocator

    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    steps = (1,) if high > 200 * low else (1, 2, 5) if high > 5 * low else (1, 1.5, 2, 3, 4, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}")
