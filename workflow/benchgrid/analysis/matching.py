"""Which cells are the same case on different machines or along a parameter, and which values compare."""

import math
import os
from collections.abc import Collection, Sequence
from itertools import combinations

from benchgrid.analysis.rates import worker_counts
from benchgrid.base.numbers import number_of
from benchgrid.model.metric import Labels
from benchgrid.model.readings import place
from benchgrid.model.result import CellResult, KernelInfo, Reading


def case_of(cell: CellResult, *apart_from: str) -> Labels:
    """What the config asked for, less some axes: no derived values, and placeholders as they were typed."""
    return tuple(
        (name, cell.written.get(name, value)) for name, value in place(cell, *apart_from, *cell.derived)
    )


def followers(axis: str, cells: Sequence[CellResult], kernel: KernelInfo) -> set[str]:
    """The parameters that go with `axis`, as a process grid does: each of its values has only one of theirs.

    Those of `cases` may. Other numbers may if `axis` is derived from them, or if the work grows with it.
    """
    cells = [cell for cell in cells if not cell.imported and axis in cell.params]
    if not cells:
        return set()
    first = cells[0]
    names = set(kernel.linked)
    if axis in first.derived or (kernel.scaling == "weak" and axis in worker_counts(kernel)):
        names |= {name for name, text in first.given if number_of(text) is not None}
    values = {cell.params.get(axis) for cell in cells}
    return {
        name
        for name in names
        if len({(cell.params.get(axis), cell.params.get(name)) for cell in cells}) == len(values)
    }


def settings_of(cell: CellResult) -> dict[str, str]:
    """Its parameters, and the sizes that variables of its machine or precision give."""
    return {**cell.params, **cell.sizes}


def different_sizes(cells: Sequence[CellResult], kernel: KernelInfo) -> list[str]:
    """The values that differ between matched cells, and that may give them different amounts of work.

    These are the computed numbers and the sizes in variables, but for those that only share the work out.
    Under weak scaling every number is one.
    """
    first, counts = cells[0], worker_counts(kernel)
    of_variables = dict.fromkeys(name for cell in cells for name in cell.sizes)
    computed = {*first.derived, *first.written, *of_variables} - counts.keys()
    computed -= _sharing_out(computed, counts, cells)
    return [
        name
        for name in (*first.params, *of_variables)
        if kernel.scaling == "weak" or name in computed
        if len({_size(cell, name) for cell in cells}) > 1
    ]


def _size(cell: CellResult, name: str) -> float | str | None:
    """A variable's size may be a text, such as 4G or a file. Each machine keeps a file in its own folder."""
    if name not in cell.sizes:
        return number_of(cell.params.get(name, ""))
    number = number_of(cell.sizes[name])
    return os.path.basename(cell.sizes[name]) if number is None else number


def _sharing_out(computed: set[str], count_names: Collection[str], cells: Sequence[CellResult]) -> set[str]:
    """The sides of a process grid, and each worker's part of a whole that is the same in all cells."""
    if not computed:
        return set()
    settings = [{"ranks": str(cell.needs.ranks), **settings_of(cell)} for cell in cells]
    numbers = {name: tuple(number_of(own.get(name, "")) or 0.0 for own in settings) for name in settings[0]}
    numbers = {name: column for name, column in numbers.items() if min(column) > 0}

    def product(names: Collection[str]) -> tuple[float, ...]:
        return tuple(map(math.prod, zip(*(numbers[name] for name in names), strict=True)))

    given = [name for name in count_names if name in numbers]
    counts = {product(names) for length in (1, 2, 3) for names in combinations(given, length)}
    counts = {column for column in counts if len(set(column)) > 1}
    if not counts:
        return set()
    others = [name for name in numbers if name in computed]
    grids = (names for length in (2, 3, 4) for names in combinations(others, length))
    sides = {name for names in grids if product(names) in counts for name in names}
    divisors = counts | {numbers[name] for name in sides}
    return sides | {
        name
        for name in others
        for divisor in divisors
        if len({part * count for part, count in zip(numbers[name], divisor, strict=True)}) == 1
    }


def telling_labels(groups: Sequence[Sequence[Reading]]) -> set[str]:
    """The labels that tell one cell's readings apart. The others only describe its run, as HPL's N does."""
    names = set()
    for group in groups:
        first: dict[str, Reading] = {}
        for reading in group:
            other = first.setdefault(reading.metric, reading)
            names |= {name for name, _ in set(reading.labels) ^ set(other.labels)}
    return names


def reading_key(reading: Reading, labels: Collection[str] | None) -> tuple[str, str, Labels]:
    """What readings of different cells share if they compare. Only these `labels` count, or all if None."""
    kept = tuple(pair for pair in reading.labels if labels is None or pair[0] in labels)
    return reading.metric, reading.unit, kept
