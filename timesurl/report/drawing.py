"""A figure as the sections describe it, and its rendering. Only rendering imports matplotlib."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import TYPE_CHECKING, Any

from timesurl.report.methods import role
from timesurl.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, GREY, ACCENT, BLUE = "#1c2430", "#8a929e", "#c8362d", "#1f66ad"
_OURS = {"timesurl": ACCENT, "timesurl-plus": "#e88a1a"}
_PALETTE = [BLUE, "#2a9461", "#7d55b0", "#19a7b8", "#8c5a3c", "#d66bb0", "#9a9a1e", "#4a5568", "#86b4e3"]
_STYLE: Any = {
    "font.size": 9,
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
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)


def render(plot: Plot) -> dict[str, bytes]:
    """The figure's files, by suffix."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    png, pdf = io.BytesIO(), io.BytesIO()
    with rc_context(_STYLE):
        figure = Figure(dpi=DPI, layout="constrained")
        plot.draw(figure)
        figure.savefig(png, format="png", dpi=DPI)
        figure.set_layout_engine(None)  # laid out once is enough
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def panels(figure: "Figure", number: int, columns: int, width: float, height: float) -> list["Axes"]:
    """Size the figure for a grid of panels, each `width` by `height` inches."""
    columns = min(columns, number)
    rows = ceil(number / columns)
    figure.set_size_inches(columns * width, rows * height)
    return [figure.add_subplot(rows, columns, i + 1) for i in range(number)]


def line_style(method: str, methods: Sequence[str]) -> dict[str, Any]:
    """A method's colour within its section. Controls are dashed."""
    place = [other for other in methods if other not in _OURS or other == method].index(method)
    return {
        "color": _OURS.get(method, _PALETTE[place % len(_PALETTE)]),
        "linestyle": "--" if role(method) == "control" else "-",
        "linewidth": 2 if method in _OURS else 1.2,
    }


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
