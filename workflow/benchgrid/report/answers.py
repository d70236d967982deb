"""The rows of the tables on scaling, precision and the roofline, with the machines side by side."""

from collections.abc import Callable, Iterable

from benchgrid.analysis.matching import case_of
from benchgrid.base.groups import Item, grouped
from benchgrid.model.result import CellResult


def by_case(items: Iterable[Item], cell_of: Callable[[Item], CellResult]) -> list[Item]:
    """The items of cells that differ only in their machine follow each other."""
    blocks = grouped(items, lambda item: case_of(cell_of(item), "machine"))
    return [item for case in sorted(blocks, key=lambda case: dict(case)["kernel"]) for item in blocks[case]]
