"""The rows of the tables on scaling, precision and the roofline, with the machines side by side."""

from collections.abc import Callable, Iterable

from benchgrid.base.groups import Item, grouped
from benchgrid.model.result import CellResult


def by_case(items: Iterable[Item], cell_of: Callable[[Item], CellResult]) -> list[Item]:
    """The items of cells that differ only in their machine follow each other."""
    blocks = grouped(items, lambda item: _case(cell_of(item)))
    return [item for case in sorted(blocks, key=lambda case: case[0]) for item in blocks[case]]


def _case(cell: CellResult) -> tuple[str, ...]:
    values = (f"{name}={cell.written.get(name, value)}" for name, value in cell.given if name != "host")
    return cell.kernel, cell.precision, *values
