"""Each metric run after run, with its steps and regressions marked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING, Any

from pandas import DataFrame

from benchgrid.base.groups import grouped
from benchgrid.base.text import shorten
from benchgrid.model.readings import listed
from benchgrid.model.tables import Tables
from benchgrid.plots.axes import WIDTH, add_axes, add_legend, spans_decades, use_log, wrapped
from benchgrid.plots.chart import (
    Chart,
    Picture,
    axis_for,
    caption,
    page_caption,
    side_by_side,
    tell_apart,
    traits,
)
from benchgrid.plots.palette import ALARM, GREY, INK, Look, Palette, shaped
from benchgrid.plots.series import all_lines, at_the_ends
from benchgrid.results.tables import Row, rows_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TRACKS = 10
_MOST_LONG_TRACKS = 4
_MOST_PANELS = 12
_MOST_KERNELS_APART = 8
_MOST_MARKERS = 40


@dataclass(frozen=True, slots=True)
class Track:
    name: str
    look: Look
    times: list[str]
    values: list[float]
    steps: list[int]
    regressed: bool
    label: str  # of its axis
    baseline: float | None  # of a regression


@dataclass(frozen=True)
class Tracks(Picture):
    """Series on common axes."""

    tracks: list[Track]

    def draw(self, figure: "Figure") -> None:
        axes = add_axes(figure, 3.2)
        marks: dict[str, Any] = {}
        handles = [_draw_track(axes, track, marks) for track in self.tracks]
        _scale(axes, self.tracks, most_ticks=9)
        axes.set(xlabel="measured at (UTC)", ylabel=wrapped(self.tracks[0].label, 46))
        add_legend(figure, [*handles, *marks.values()], [*(track.name for track in self.tracks), *marks])


@dataclass(frozen=True)
class Panels(Tracks):
    """Each series on axes of its own, so that the drop of a small one shows too."""

    def draw(self, figure: "Figure") -> None:
        columns = 2 if len(self.tracks) in (2, 4) else 3
        alike = len({track.label for track in self.tracks}) == 1
        rows = -(-len(self.tracks) // columns)
        figure.set_size_inches(WIDTH, 1.0 + 1.4 * rows)
        marks: dict[str, Any] = {}
        for place, track in enumerate(self.tracks, 1):
            axes = figure.add_subplot(rows, columns, place)
            _draw_track(axes, track, marks)
            _scale(axes, [track], most_ticks=5)
            axes.set_title(fill(shorten(track.name, 64), 32), size=7.5, loc="left")
            axes.tick_params(labelsize=7)
            axes.xaxis.get_offset_text().set_fontsize(7)
            if not alike:
                axes.set_ylabel(wrapped(track.label, 24), size=7)
        if alike:
            figure.supylabel(wrapped(self.tracks[0].label, 30 * rows), size=8.5)
        add_legend(figure, list(marks.values()), list(marks))


def _draw_track(axes: "Axes", track: Track, marks: dict[str, Any]) -> Any:
    """Draw a series and return its line. What marks its steps or its regression is added to `marks`."""
    days, look = _days(track), track.look
    spacing = 1 if len(days) <= _MOST_MARKERS else len(days) // 12
    [line] = axes.plot(
        days,
        track.values,
        markevery=spacing,
        color=look.colour,
        marker=look.marker,
        ls=look.dash,
        ms=3.5,
        lw=0.9,
    )
    if track.steps:
        levels = [track.values[index] for index in track.steps]
        marks["a step begins"] = axes.scatter(days[track.steps], levels, 90, "none", ec=INK, zorder=3)
    if track.baseline is not None:
        marks["baseline"] = axes.axhline(track.baseline, color=GREY, lw=0.8, ls=(0, (6, 3)), zorder=1)
    if track.regressed:
        marks["regression"] = axes.scatter(
            days[-1], track.values[-1], 70, ALARM, marker="X", ec=INK, lw=0.5, zorder=4
        )
    return line


def _days(track: Track) -> Any:
    from matplotlib.dates import date2num

    return date2num([datetime.fromisoformat(time) for time in track.times])


def _scale(axes: "Axes", tracks: list[Track], most_ticks: int) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    days = [day for track in tracks for day in _days(track)]
    margin = max(0.05 * (max(days) - min(days)), 3 / 86400)
    axes.set_xlim(min(days) - margin, max(days) + margin)
    locator = AutoDateLocator(minticks=most_ticks // 3 + 1, maxticks=most_ticks + 1, interval_multiples=False)
    axes.xaxis.set_major_locator(locator)
    dates = ConciseDateFormatter(locator)
    # A day has its month, or the last days of March would stand above "April".
    dates.formats[2] = dates.zero_formats[2] = "%d\n%b"
    dates.offset_formats[2] = "%Y"
    axes.xaxis.set_major_formatter(dates)
    axes.margins(y=0.12)
    if spans_decades([value for track in tracks for value in track.values]):
        use_log(axes, "y")


def charts(tables: Tables, palette: Palette) -> Iterator[Chart]:
    """Every regressed series has a panel. Of the others, the main metrics and those that stepped show."""
    changes, trails = tables["changes"], tables["trails"]
    rows = rows_of(changes[changes["series"].isin(trails["series"])])
    rows.sort(key=lambda row: not row.main)
    yield from _regressions([row for row in rows if _has_regressed(row)], trails, palette)
    for kernel, own in grouped(rows, lambda row: row.kernel).items():
        # Where a cell's main metric moved, the others mostly tell the same story.
        told = {_cell_of(row) for row in own if _has_regressed(row) or (row.main and _has_stepped(row))}
        for alike in grouped(own, _metric_of).values():
            others = [
                row
                for row in alike
                if not _has_regressed(row) and (row.main or (_has_stepped(row) and _cell_of(row) not in told))
            ]
            if others:
                title = f"{kernel}: history of {others[0].metric}"
                shown = _fitting(others)
                subtitle = partial(caption, shown=len(shown), total=len(others), what="series")
                picture = partial(_picture, title, subtitle, shown, trails, palette)
                yield Chart((kernel, others[0].metric), picture)


def _regressions(rows: list[Row], trails: DataFrame, palette: Palette) -> Iterator[Chart]:
    """Each kernel has its own plots. If many have regressed they share them, so that none is left out."""
    blocks = grouped(rows, lambda row: (row.kernel, _metric_of(row))).values()
    rows = [row for alike in blocks for row in _in_blocks(alike)]
    kernels = grouped(rows, lambda row: row.kernel)
    for name, own in (kernels if len(kernels) <= _MOST_KERNELS_APART else {"kernels": rows}).items():
        for page, start in enumerate(range(0, len(own), _MOST_PANELS), 1):
            shown = own[start : start + _MOST_PANELS]
            title = (
                f"{listed(row.kernel for row in shown)}: regressions in {listed(row.metric for row in shown)}"
            )
            subtitle = partial(page_caption, start=start, shown=len(shown), total=len(own), what="series")
            picture = partial(_picture, title, subtitle, shown, trails, palette)
            yield Chart((name, "regressed", str(page)), picture, urgent=True)


def _fitting(rows: list[Row]) -> list[Row]:
    """Each machine gets a line. Series that stepped come first, and then the largest sizes and counts."""
    most = _MOST_LONG_TRACKS if rows[0].runs > _MOST_MARKERS else _MOST_TRACKS
    most = max(most, min(len({row.machine for row in rows}), _MOST_TRACKS))
    if len(rows) <= most:
        return _in_blocks(rows)
    ends = {id(row) for row in at_the_ends(rows, all_lines(rows))}
    ranked = sorted(_in_blocks(rows), key=lambda row: (not _has_stepped(row), id(row) not in ends))
    firsts = {id(own[0]) for own in grouped(ranked, lambda row: row.machine).values()}
    return sorted(ranked, key=lambda row: id(row) not in firsts)[:most]


def _in_blocks(rows: list[Row]) -> list[Row]:
    return [row for block in side_by_side(rows, lambda row: row) for row in block]


def _metric_of(row: Row) -> tuple[str, str]:
    return row.metric, row.unit


def _cell_of(row: Row) -> object:
    return row.machine, row.precision, row.params


def _has_regressed(row: Row) -> bool:
    return row.verdict == "regression" and not row.advisory


def _has_stepped(row: Row) -> bool:
    return bool(row.shifted_at) and not row.advisory


def _picture(
    title: str, subtitle: Callable[[str], str], rows: list[Row], trails: DataFrame, palette: Palette
) -> Tracks:
    differing = [field for field in ("kernel", "metric") if len({getattr(row, field) for row in rows}) > 1]
    names, shared = tell_apart(
        [(*(getattr(row, field) for field in differing), *traits(row)) for row in rows]
    )
    scales = {metric: axis_for(own) for metric, own in grouped(rows, _metric_of).items()}
    apart = len(rows) > 1 and _has_regressed(rows[0])
    looks = [shaped(palette.machines[row.machine], 0) for row in rows] if apart else palette.looks(rows)
    tracks = []
    for name, look, row in zip(names, looks, rows, strict=True):
        trail = trails[trails["series"] == row.series]
        divisor, label = scales[_metric_of(row)]
        values = (trail["value"] / divisor).tolist()
        steps = [index for index, begins in enumerate(trail["step"]) if begins]
        baseline = row.baseline / divisor if _has_regressed(row) and row.baseline is not None else None
        times = trail["measured_at"].tolist()
        tracks.append(Track(name, look, times, values, steps, row.verdict == "regression", label, baseline))
    if apart:
        shared = " · ".join(filter(None, (shared, "dates in UTC")))
    if any(row.runs > len(track.times) for row, track in zip(rows, tracks, strict=True)):
        shared += " (older runs are thinned)"
    kind = Panels if apart else Tracks
    return kind(title, subtitle(shared), tracks)
