"""The main metric along a count of nodes, devices, ranks or threads, beside its speed-up and efficiency."""

from collections.abc import Iterator
from functools import partial

from benchgrid.base.groups import grouped
from benchgrid.model.tables import Tables
from benchgrid.plots.axes import number
from benchgrid.plots.chart import Chart, axis_for, estimate, tell_apart, traits, with_intervals
from benchgrid.plots.lines import Line, Lines, Page, Panel, pages
from benchgrid.plots.palette import Palette
from benchgrid.results.tables import rows_of


def charts(tables: Tables, palette: Palette) -> Iterator[Chart]:
    # A line is named for what its points share, and not for the process grid of its first point.
    scaling = tables["scaling"]
    rows = rows_of(scaling.assign(params=scaling["fixed"], label_pairs=[()] * len(scaling)))
    studies = grouped(rows, lambda row: (row.kernel, row.metric, row.unit, row.axis))
    for (kernel, metric, _, axis), own in studies.items():
        lines = list(grouped(own, lambda row: row.series).values())
        for page in pages(lines, without=[]):
            yield Chart((kernel, metric, axis, *page.name), partial(_picture, page, palette))


def _picture(page: Page, palette: Palette) -> Lines:
    lines = page.lines
    first = lines[0][0]
    names, shared = tell_apart([traits(line[0]) for line in lines])
    divisor, label = axis_for([row for line in lines for row in line])
    counts = sorted({row.count for line in lines for row in line})
    values, speedups, efficiencies = [], [], []
    for name, look, line in zip(names, palette.looks([line[0] for line in lines]), lines, strict=True):
        xs = [row.count for row in line]
        if xs[0] != counts[0]:
            name += f" (taken as ideal at {number(xs[0])})"
        drawn = partial(Line, name, look, xs)
        values.append(drawn([estimate(row.value, row.value_low, row.value_high, divisor) for row in line]))
        efficiencies.append(drawn([estimate(row.efficiency, row.ci_low, row.ci_high) for row in line]))
        if line[0].speedup is not None:
            start = counts[0] / xs[0]
            speedups.append(
                drawn([estimate(row.speedup, row.speedup_low, row.speedup_high, start) for row in line])
            )
    base = f"{first.axis}={number(counts[0])}"
    panels = [Panel(label, values, follows_x=bool(speedups) and first.kind == "strong")]
    if speedups:
        speedup = "scaled speed-up" if first.kind == "weak" else "speed-up"
        ideal = [count / counts[0] for count in counts]
        panels.append(Panel(f"{speedup} over {base}", speedups, ideal, follows_x=True))
        panels.append(Panel("efficiency", efficiencies, [1.0] * len(counts)))
    else:
        panels.append(Panel(f"share of each worker's rate at {base}", efficiencies))
    shared = with_intervals(
        shared, (value for panel in panels for line in panel.lines for value in line.values)
    )
    title = f"{first.kernel}: {first.kind} scaling with {first.axis}"
    return Lines(title, page.caption(shared), first.axis, panels)
