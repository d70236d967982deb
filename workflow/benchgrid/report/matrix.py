"""The matrix at a glance: a square for each kernel and machine, with a chip for each precision."""

from collections import Counter
from dataclasses import dataclass

from benchgrid.analysis.alarms import Alarm
from benchgrid.base.groups import grouped
from benchgrid.base.text import quantity
from benchgrid.model.readings import main_readings
from benchgrid.model.result import CellResult, Results

_GRAVEST_FIRST = ("regression", "limit", "failed", "timeout", "invalid", "pending", "skipped")


@dataclass(frozen=True, slots=True)
class Chip:
    """The cells of one machine, kernel and precision."""

    precision: str
    cells: int
    best: str  # of the main metric
    troubles: list[tuple[str, int]]


def chips_of(results: Results, alarms: list[Alarm]) -> dict[tuple[str, str], list[Chip]]:
    """By kernel and machine."""
    faults = {(id(alarm.cell), _trouble(alarm.kind)) for alarm in alarms if alarm.is_fault}
    squares = {}
    for square, cells in grouped(results.cells, lambda cell: (cell.kernel, cell.machine)).items():
        squares[square] = [
            Chip(precision, len(own), _best(results, own), _troubles(own, faults))
            for precision, own in grouped(cells, lambda cell: cell.precision).items()
        ]
    return squares


def _trouble(kind: str) -> str:
    """A value beyond its limit and one that disagrees are counted together, as out of bounds."""
    return "limit" if kind == "disagreement" else kind


def _troubles(cells: list[CellResult], faults: set[tuple[int, str]]) -> list[tuple[str, int]]:
    counts = Counter[str](cell.status for cell in cells)
    counts.update(kind for cell in cells for kind in ("regression", "limit") if (id(cell), kind) in faults)
    return [(state, counts[state]) for state in _GRAVEST_FIRST if counts[state]]


def _best(results: Results, cells: list[CellResult]) -> str:
    found = [reading for cell in cells for reading in main_readings(results, cell)]
    if not found:
        return ""
    first = found[0]
    values = [
        reading.value for reading in found if (reading.metric, reading.unit) == (first.metric, first.unit)
    ]
    low, high = quantity(min(values), first.unit), quantity(max(values), first.unit)
    if low == high:
        return low
    return {"higher": f"up to {high}", "lower": f"from {low}"}.get(first.better, f"{low} to {high}")
