"""Lines along a number, in one panel or in several side by side."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from benchgrid.plots.axes import WIDTH, add_legend, number, spans_decades, use_log, wrapped
from benchgrid.plots.chart import Estimate, Picture, error_bars, page_caption, side_by_side
from benchgrid.plots.palette import GREY, Look
from benchgrid.results.tables import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

_MOST_LINES = 12
_MOST_PAGES = 4
_MOST_TICKS = 12
_MOST_MARKERS = 40


@dataclass(frozen=True, slots=True)
class Line:
    name: str
    look: Look
    xs: list[float]
    values: list[Estimate]


@dataclass(frozen=True, slots=True)
class Panel:
    label: str
    lines: list[Line]
    ideal: list[float] | None = None  # a value for each x of the picture, in order
    follows_x: bool = False  # its axis is logarithmic if that of x is, so that the ideal is straight


@dataclass(frozen=True)
class Lines(Picture):
    x_label: str
    panels: list[Panel]  # the first has every line, and the others may have fewer

    def draw(self, figure: "Figure") -> None:
        count = len(self.panels)
        figure.set_size_inches(WIDTH, 3.3 if count == 1 else 2.6)
        xs = sorted({x for line in self.panels[0].lines for x in line.xs})
        handles: dict[str, Line2D] = {}
        for axes, panel in zip(figure.subplots(1, count, squeeze=False)[0], self.panels, strict=True):
            for line in panel.lines:
                handles.setdefault(line.name, _draw_line(axes, line))
            if panel.ideal:
                [handles["ideal"]] = axes.plot(xs, panel.ideal, color=GREY, lw=0.9, ls=(0, (6, 3)), zorder=1)
            _scale(axes, panel, xs, _MOST_TICKS if count == 1 else _MOST_TICKS // 2)
            axes.set(xlabel=self.x_label, ylabel=wrapped(panel.label, 46 if count == 1 else 32))
        add_legend(figure, list(handles.values()), list(handles))


@dataclass(frozen=True, slots=True)
class Page:
    """The lines of one plot."""

    name: tuple[str, ...]  # the end of the plot's
    lines: list[list[Row]]
    start: int  # how many lines the plots before it have
    total: int

    def caption(self, shared: str) -> str:
        return page_caption(shared, self.start, len(self.lines), self.total, "lines")


def pages(lines: Sequence[list[Row]], without: Sequence[str]) -> Iterator[Page]:
    """Lines that differ only in machine stay together."""
    found: list[list[list[Row]]] = []
    for block in side_by_side(lines, lambda line: line[0], without=without):
        for start in range(0, len(block), _MOST_LINES):
            part = block[start : start + _MOST_LINES]
            if not found or len(found[-1]) + len(part) > _MOST_LINES:
                found.append([])
            found[-1] += part
    for before, own in enumerate(found[:_MOST_PAGES]):
        yield Page((str(before + 1),) if before else (), own, sum(map(len, found[:before])), len(lines))


def _draw_line(axes: "Axes", line: Line) -> "Line2D":
    ys, look = [value.value for value in line.values], line.look
    dense = len(ys) > _MOST_MARKERS
    spacing = len(ys) // 12 if dense else 1
    [handle] = axes.plot(line.xs, ys, color=look.colour, marker=look.marker, ls=look.dash, markevery=spacing)
    if dense:
        lows, highs = [value.low for value in line.values], [value.high for value in line.values]
        axes.fill_between(line.xs, lows, highs, color=look.colour, alpha=0.2, lw=0)
    elif any(value.low < value.high for value in line.values):
        bars = error_bars(line.values)
        axes.errorbar(line.xs, ys, bars, fmt="none", ecolor=look.colour, elinewidth=0.8, capsize=2.5)
    return handle


def _scale(axes: "Axes", panel: Panel, xs: list[float], most_ticks: int) -> None:
    """Choose linear or logarithmic axes, and put a tick at each x if there is room."""
    log_x = xs[0] > 0 and len(xs) > 2 and xs[(len(xs) - 1) // 2] - xs[0] <= (xs[-1] - xs[0]) / 3
    if log_x:
        use_log(axes, "x")
    ys = [value.value for line in panel.lines for value in line.values]
    if spans_decades(ys) or (panel.follows_x and log_x):
        use_log(axes, "y")
        if panel.follows_x and panel.ideal and len(xs) <= most_ticks and min(ys) > panel.ideal[0] / 2:
            axes.set_yticks(panel.ideal, [number(y, 3) for y in panel.ideal])
    elif min(ys) >= 0 and max(ys) > 0:
        axes.set_ylim(0, 1.06 * axes.get_ylim()[1])
    places = [math.log(x) for x in xs] if log_x else xs
    if all(right - left > (places[-1] - places[0]) / (most_ticks + 1) for left, right in pairwise(places)):
        axes.set_xticks(xs, [number(x, 4 if x >= 1e6 else 6) for x in xs])
