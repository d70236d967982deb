"""A plot before it is drawn: plain data, so that its digest tells whether the picture would change."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from benchgrid.base.groups import Item, grouped
from benchgrid.base.text import scale_for, shorten
from benchgrid.model.tables import Tables
from benchgrid.results.tables import Row, rows_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Picture:
    """Its `repr` must hold all that `draw` shows."""

    title: str
    subtitle: str  # what all that is shown has in common, and what was left out

    def draw(self, figure: "Figure") -> None:
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class Chart:
    """A plot that could be drawn. Its picture is made only if it is chosen."""

    name: tuple[str, ...]
    picture: Callable[[], Picture]
    urgent: bool = False  # it shows a regression


@dataclass(frozen=True, slots=True)
class Estimate:
    """A median and its interval, which has no width where there were too few repeats."""

    value: float
    low: float
    high: float


def estimate(value: float, low: float | None, high: float | None, divisor: float = 1.0) -> Estimate:
    if low is None or high is None:
        low = high = value
    return Estimate(value / divisor, low / divisor, high / divisor)


def value_of(row: Row, divisor: float = 1.0) -> Estimate:
    """The value of a row of the summary."""
    return estimate(row.value, row.ci_low, row.ci_high, divisor)


def main_values(tables: Tables) -> list[Row]:
    """The summary's rows for each kernel's main metric."""
    summary = tables["summary"]
    return rows_of(summary[summary["main"].astype(bool)])


def values_named(tables: Tables, pattern: str) -> list[Row]:
    """The summary's finite values of the metrics whose whole names match `pattern`."""
    summary = tables["summary"]
    finite = summary["value"].astype(float).abs() < math.inf
    return rows_of(summary[finite & summary["metric"].str.fullmatch(pattern)])


def error_bars(values: Sequence[Estimate]) -> list[list[float]]:
    """As matplotlib takes them."""
    return [[max(v.value - v.low, 0) for v in values], [max(v.high - v.value, 0) for v in values]]


def axis_for(rows: Sequence[Row]) -> tuple[float, str]:
    """The divisor and the axis label for rows of one metric."""
    first = rows[0]
    divisor, unit = scale_for(max(abs(row.value) for row in rows), first.unit)
    better = f", {first.better} is better" if first.better else ""
    return divisor, shorten(first.metric, 36) + (f" ({shorten(unit, 16)})" if unit else "") + better


def identity(row: Row) -> object:
    """What tells a value from all others, in whichever table."""
    return row.machine, row.kernel, row.precision, row.params, row.metric, row.unit, row.label_pairs


def traits(row: Row, *, without: Sequence[str] = ()) -> tuple[str, ...]:
    """The words that tell a row from others of its kernel and metric."""
    axes = (("machine", row.machine), ("precision", row.precision))
    words = [value for axis, value in axes if value and axis not in without]
    words += [f"{name}={value}" for name, value in (*row.params, *row.label_pairs) if name not in without]
    return tuple(words)


def common_traits(row: Row, *, without: Sequence[str] = ()) -> tuple[str, ...]:
    """The words that the same case has on every machine. It has `threads={node_cores}`, not their number."""
    written = dict(getattr(row, "written", ()))
    pairs = [(name, written.get(name, value)) for name, value in row.params] + list(row.label_pairs)
    words = [f"{name}={value}" for name, value in pairs if name not in ("host", *without)]
    return tuple(filter(None, (row.precision, *words)))


def side_by_side(
    items: Iterable[Item], row_of: Callable[[Item], Row], *, without: Sequence[str] = ()
) -> list[list[Item]]:
    """Blocks of items that differ only in their machine. Those with the most machines come first."""
    blocks = grouped(items, lambda item: common_traits(row_of(item), without=without)).values()
    return sorted(blocks, key=len, reverse=True)


def tell_apart(things: Sequence[tuple[str, ...]], width: int = 56) -> tuple[list[str], str]:
    """A name for each thing from the words that not all have, and the words that all have."""
    shared = [word for word in things[0] if all(word in thing for thing in things)]
    if len(things) == 1:
        shared = shared[1:]
    names = []
    for thing in things:
        words = [word for word in thing if word not in shared]
        each = width if sum(map(len, words)) + len(words) <= width else max(width // len(words), 16)
        names.append(shorten(" ".join(shorten(word, each) for word in words), 2 * width) or "default")
    # Names that differ only in what was cut must still differ.
    names = [
        f"{name} #{names[: i + 1].count(name)}" if names.count(name) > 1 else name
        for i, name in enumerate(names)
    ]
    return names, " ".join(shorten(word, 40) for word in shared)


def with_intervals(shared: str, values: Iterable[Estimate]) -> str:
    """Say what the error bars are, if there are any."""
    wide = any(value.low < value.high for value in values)
    return " · ".join(filter(None, (shared, "median and 95% interval" if wide else "")))


def caption(shared: str, shown: int, total: int, what: str) -> str:
    """A subtitle that says when only part of the data is drawn."""
    part = f"{shown} of {total:,} {what}; the CSV files have all" if shown < total else ""
    return " · ".join(filter(None, (shorten(shared, 160), part)))


def page_caption(shared: str, start: int, shown: int, total: int, what: str) -> str:
    """The subtitle of one of several plots that follow each other. `start` counts what came before it."""
    places = f"{start + 1} to {start + shown}" if shown > 1 else start + 1
    part = f"{what} {places} of {total:,}" if shown < total else ""
    return " · ".join(filter(None, (shorten(shared, 160), part)))
