"""Telling the settings in a user's table from its measurements, by comparing a cell's repeats.

No name proves that a column is measured: `think_time` is set, and `solve_time` is not. But a measurement
comes out a little differently each time that the program runs, and a setting comes back, in whatever order.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from benchgrid.model.metric import Reader
from benchgrid.parse.shared.repeats import NOISE, objection, spans
from benchgrid.parse.value import Invalid, Values

Rows = list[tuple[float, ...]]  # a column's numbers under one set of labels, for each repeat
_ANSWERS = ("checksum", "residual")  # these are computed, and so come back as settings do
_SHORTEST_SWEEP, _NARROWEST_SWEEP = 3, 0.02


def check_pooling(repeats: Sequence[Values], doubted: Collection[str], reader: Reader) -> None:
    """Raises `Invalid` if rows were pooled that may be different experiments.

    The `repeats` have the same keys. The `doubted` columns are named like measures, and vary widely.
    """
    keys = [key for key, value in repeats[0].items() if value.rows]
    tables = [(key[0], [values[key].rows for values in repeats]) for key in keys]
    pooled = [(name, rows) for name, rows in tables if any(len(row) > 1 for row in rows)]
    is_live = any(len(set(rows)) > 1 for _, rows in pooled)
    exempt = {*_ANSWERS, *(metric.name for metric in reader.metrics)}
    for name, rows in pooled:
        may_be_set = name in doubted and _may_be_set(rows)
        if may_be_set or (is_live and name not in exempt and _is_a_sweep(rows)):
            raise Invalid(objection([name], otherwise="it is measured"))


def _may_be_set(rows: Rows) -> bool:
    """Whether values that are far apart come back in most repeats, or there is nothing to compare."""
    if sum(len(row) > 1 for row in rows) < 2:
        return any(spans(row, NOISE) for row in rows)
    counts = Counter(number for row in rows for number in set(row))
    return spans([number for number, count in counts.items() if count > len(rows) / 2], NOISE)


def _is_a_sweep(rows: Rows) -> bool:
    """Whatever its name. Even a coarse clock does not give the same three different times again."""
    first = sorted(rows[0])
    is_distinct = len(set(first)) == len(first) >= _SHORTEST_SWEEP
    return is_distinct and spans(first, _NARROWEST_SWEEP) and all(sorted(row) == first for row in rows)
