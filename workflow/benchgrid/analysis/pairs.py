"""What the two sides of a comparison both have, and what only one has."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from benchgrid.analysis.matching import (
    case_of,
    different_sizes,
    followers,
    reading_key,
    settings_of,
    telling_labels,
)
from benchgrid.analysis.rates import is_work_rate
from benchgrid.analysis.sides import Side
from benchgrid.analysis.verdicts.series import Series, current_series, series_of
from benchgrid.analysis.verdicts.trials import occasions_of, trials_of
from benchgrid.base.groups import grouped
from benchgrid.base.intervals import doubts
from benchgrid.model.readings import kernel_of, listed, metric_name, position
from benchgrid.model.result import CellResult, Reading, Result, Results

Key = TypeVar("Key")


@dataclass(frozen=True, slots=True)
class Measured:
    """One side of a metric."""

    series: Series  # it tells the spread between runs
    runs: list[Result]
    readings: list[Reading]  # one for each run

    @property
    def marks(self) -> str:
        marks = (mark for run in self.runs for mark in run.marks.values())
        noise = (doubts(reading.samples) for reading in self.readings[-1:])
        return "; ".join(dict.fromkeys(filter(None, (*marks, *noise))))


@dataclass(frozen=True, slots=True)
class Pair:
    name: str
    first: Measured
    second: Measured
    sizes: str = ""
    shared: bool = False


@dataclass(frozen=True, slots=True)
class Gap:
    """A cell, or some of its metrics, that one side lacks."""

    name: str
    side: int  # 0 for A, 1 for B
    reason: str
    broke: bool = False  # it works on A, and not on B


@dataclass(frozen=True, slots=True)
class Moment:
    """A side that is a date or a commit."""

    runs: Collection[str]  # those that stand for it, by name
    foreign: Collection[str] = ()  # the commits of other branches, whose changes are no noise of its own


def pairs_in_matrix(results: Results, first: Side, second: Side) -> Iterator[Pair | Gap]:
    """The current runs of the cells that are otherwise the same. A machine with `hosts` has several."""
    axis = first.parameter or first.axis
    sides: dict[str, tuple[list[CellResult], list[CellResult]]] = defaultdict(lambda: ([], []))
    for cells in grouped(results.cells, lambda cell: (cell.machine, cell.kernel, cell.imported)).values():
        apart = {axis} | followers(axis, cells, kernel_of(results, cells[0]))
        for cell in cells:
            if (where := position(cell, axis)) in (first.value, second.value):
                name = " ".join(
                    f"{key}={value}" if key in cell.params else value
                    for key, value in case_of(cell, *apart)
                    if value
                )
                sides[name][where == second.value].append(cell)
    for name, both in sides.items():
        a, b = ([cell for cell in side if cell.status == "ok"] for side in both)
        yield from _cell_gaps(name, both)
        if a and b:
            yield from _current_pairs(name, a, b, different_sizes(a + b, kernel_of(results, a[0])))


def _cell_gaps(name: str, sides: Sequence[Sequence[CellResult | Result]]) -> Iterator[Gap]:
    works = [any(one.status == "ok" for one in side) for side in sides]
    for number, side in enumerate(sides):
        if not side:
            yield Gap(name, number, "not measured")
        elif not works[number]:
            last = side[-1]
            broke = bool(number) and works[0] and last.status in ("failed", "timeout", "invalid")
            yield Gap(name, number, ": ".join(filter(None, (last.status, last.detail))), broke)


def _current_pairs(
    name: str, a: list[CellResult], b: list[CellResult], sizes: list[str]
) -> Iterator[Pair | Gap]:
    """A pair for each speed of both sides. Where they ran different sizes, the rates stand for all."""
    current = {id(cell): current_series(cell) for cell in a + b}
    # A program's labels may echo the parameters in which the sides differ.
    settings = [{**settings_of(cell), "host": ""} for cell in (a[0], b[0])]
    echoes = settings[0] != settings[1] and not (a[0].imported or b[0].imported)
    labels = (
        telling_labels([[series.newest for series in own] for own in current.values()]) if echoes else None
    )
    first, second = (
        {
            key: Measured(every[0], [one.runs[-1] for one in every], [one.newest for one in every])
            for key, every in grouped(
                (series for cell in side for series in current[id(cell)]),
                lambda one: reading_key(one.newest, labels),
            ).items()
        }
        for side in (a, b)
    )
    shown = ", ".join(f"{size}: {' → '.join(own.get(size, 'none') for own in settings)}" for size in sizes)
    pairs = [Pair(name, first[key], second[key], shown) for key in first if key in second]
    rates = [pair for pair in pairs if is_work_rate(pair.first.series.newest)]
    yield from rates if sizes and rates else pairs
    yield from _metric_gaps(name, first, second)


def _metric_gaps(name: str, first: Mapping[Key, Measured], second: Mapping[Key, Measured]) -> Iterator[Gap]:
    for number, (own, other) in enumerate(((first, second), (second, first))):
        if names := [metric_name(side.series.newest) for key, side in other.items() if key not in own]:
            yield Gap(name, number, f"no {listed(names, 10)}")


def runs_until(results: Results, date: str) -> Moment:
    """Each cell's last run up to the end of a date."""
    found = ([run.run for run in cell.runs if run.measured_at[: len(date)] <= date] for cell in results.cells)
    return Moment({runs[-1] for runs in found if runs})


def pairs_in_time(results: Results, first: Moment, second: Moment) -> Iterator[Pair | Gap]:
    for cell in results.cells:
        sides = [[run for run in cell.runs if run.run in moment.runs] for moment in (first, second)]
        if not any(sides):
            continue
        yield from (gaps := list(_cell_gaps(cell.name, sides)))
        if gaps:
            continue
        every = series_of(cell)
        a, b = (
            {number: side for number, series in enumerate(every) if (side := _among(series, moment))}
            for moment in (first, second)
        )
        shared = [run.run for run in sides[0]] == [run.run for run in sides[1]]
        yield from (Pair(cell.name, a[number], b[number], shared=shared) for number in a if number in b)
        yield from _metric_gaps(cell.name, a, b)


def _among(series: Series, moment: Moment) -> Measured | None:
    """One run for each occasion, as in a baseline. Disturbed runs are shown only for want of others."""
    own = series.only([index for index, run in enumerate(series.runs) if run.run in moment.runs])
    if not own.runs:
        return None
    own = own.only([trial.runs[-1] for trial in trials_of(own.runs) if trial.runs] or [-1])
    occasions = grouped(range(len(own.runs)), occasions_of(own.runs).__getitem__).values()
    own = own.only([sorted(indices, key=own.values.__getitem__)[len(indices) // 2] for indices in occasions])
    line = [
        index
        for index, run in enumerate(series.runs)
        if run.commit not in moment.foreign or run.run in moment.runs
    ]
    return Measured(series.only(line), list(own.runs), list(own.readings))
