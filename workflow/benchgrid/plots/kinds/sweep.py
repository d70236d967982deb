"""Each kernel's main metric along each of its numeric parameters and labels."""

from collections.abc import Iterator
from functools import partial

from benchgrid.base.groups import grouped
from benchgrid.base.text import shorten
from benchgrid.model.tables import Tables
from benchgrid.plots.chart import (
    Chart,
    axis_for,
    identity,
    main_values,
    tell_apart,
    traits,
    value_of,
    with_intervals,
)
from benchgrid.plots.lines import Line, Lines, Page, Panel, pages
from benchgrid.plots.palette import Palette
from benchgrid.plots.series import axes_of, lines_along, position
from benchgrid.results.tables import Row, rows_of

_MOST_POINTS = 250


def charts(tables: Tables, palette: Palette) -> Iterator[Chart]:
    series_of: dict[object, set[int]] = {}
    for row in rows_of(tables["scaling"]):
        series_of.setdefault(identity(row), set()).add(row.series)

    def is_scaling(line: list[Row]) -> bool:
        """A scaling plot shows the values of its series too."""
        return bool(set.intersection(*(series_of.get(identity(row), set()) for row in line)))

    metrics = grouped(main_values(tables), lambda row: (row.kernel, row.metric, row.unit))
    for (kernel, metric, _), rows in metrics.items():
        for axis in axes_of(rows):
            lines = [line for line in lines_along(axis, rows) if not is_scaling(line)]
            for page in pages(lines, without=[axis]):
                picture = partial(_picture, f"{kernel}: {metric} by {axis}", axis, page, palette)
                yield Chart((kernel, metric, axis, *page.name), picture)


def _picture(title: str, axis: str, page: Page, palette: Palette) -> Lines:
    lines = page.lines
    names, shared = tell_apart([traits(line[0], without=[axis]) for line in lines])
    stride = -(-max(map(len, lines)) // _MOST_POINTS)
    if stride > 1:
        lines = [line[::stride] if len(line) > _MOST_POINTS else line for line in lines]
        shared = f"{shared} (long lines show one point in {stride})".lstrip()
    divisor, label = axis_for([row for line in lines for row in line])
    drawn = [
        Line(
            name,
            look,
            [position(row, axis) or 0.0 for row in line],
            [value_of(row, divisor) for row in line],
        )
        for name, look, line in zip(names, palette.looks([line[0] for line in lines]), lines, strict=True)
    ]
    shared = with_intervals(shared, (value for line in drawn for value in line.values))
    return Lines(title, page.caption(shared), shorten(axis, 60), [Panel(label, drawn)])
