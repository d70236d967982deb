"""Is a lower precision worth it? Each kernel's speed-up over fp64, with its error beside it."""

from collections.abc import Iterator
from functools import partial
from textwrap import wrap

from benchgrid.base.groups import grouped
from benchgrid.base.text import shorten
from benchgrid.model.tables import Tables
from benchgrid.plots.axes import number
from benchgrid.plots.bars import MOST_ROWS, Bar, Bars, fitting
from benchgrid.plots.chart import Chart, caption, estimate, side_by_side, traits, with_intervals
from benchgrid.plots.palette import Palette
from benchgrid.plots.series import all_lines, at_the_ends
from benchgrid.results.tables import Row, rows_of


def charts(tables: Tables, palette: Palette) -> Iterator[Chart]:
    """As many kernels as fit share a plot."""
    measured = [row for row in rows_of(tables["precision"]) if row.speedup is not None]
    totals: dict[str, int] = {}
    pages: list[list[Row]] = []
    for kernel, rows in grouped(measured, lambda row: row.kernel).items():
        totals[kernel] = len(rows)
        several = len({row.machine for row in rows}) > 1
        chosen = fitting(at_the_ends(rows, all_lines(rows)) if several else rows)
        shown = [row for block in side_by_side(chosen, lambda row: row) for row in block]
        if not pages or len(pages[-1]) + len(shown) > MOST_ROWS:
            pages.append([])
        pages[-1] += shown
    for page, rows in enumerate(pages, 1):
        if len(rows) > 1:
            total = sum(totals[kernel] for kernel in {row.kernel for row in rows})
            yield Chart(("speedup", str(page)), partial(_picture, rows, total, palette))


def _picture(rows: list[Row], total: int, palette: Palette) -> Bars:
    several = len({row.machine for row in rows}) > 1
    names: list[str] = []
    bars = []
    for kernel, own in grouped(rows, lambda row: row.kernel).items():
        shared = [
            word
            for word in traits(own[0], without=["machine", "precision"])
            if all(word in traits(row) for row in own)
        ]
        # A long heading would squeeze the bars, so it goes on in further rows.
        names += wrap(shorten(" ".join((kernel, *shared)), 108), 36, break_on_hyphens=False)
        for row in own:
            words = traits(row, without=["precision"] if several else ["precision", "machine"])
            name = shorten(" ".join(word for word in words if word not in shared), 56)
            colour = palette.machines[row.machine] if several else palette.precisions[row.precision]
            error = "error not known" if row.error is None else f"error {number(row.error, 2)}"
            bars.append(Bar(len(names), colour, estimate(row.speedup, row.ci_low, row.ci_high), note=error))
            names.append(f"{name} {shorten(row.precision, 16)}".lstrip())
    about = with_intervals("" if several else rows[0].machine, (bar.value for bar in bars))
    subtitle = caption(about, len(rows), total, "values")
    return Bars(
        "Lower precisions: speed-up and relative error",
        subtitle,
        "speed-up over fp64 (×)",
        names,
        bars,
        {},
        mark=1,
    )
