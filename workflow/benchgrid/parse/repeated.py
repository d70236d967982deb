"""Telling the settings in a user's table from its measurements, by comparing a cell's repeats.

No name proves that a column is measured: `think_time` is set, and `solve_time` is not. But a measurement
comes out a little differently each time that the program runs, and a setting does not.
"""

from collections.abc import Callable, Sequence

from benchgrid.model.metric import Reader
from benchgrid.parse.extract import Output
from benchgrid.parse.shared.repeats import objection
from benchgrid.parse.value import Invalid, Values


def check_pooling(repeats: Sequence[Values], reader: Reader, one_output: Callable[[], str]) -> None:
    """Raises `Invalid` if rows were pooled that may be different experiments.

    The `repeats` have the same keys, and were read with `trusting`.
    """
    pooled = [key for key, value in repeats[0].items() if len(value.rows) > 1]
    rows = {key: list(zip(*(values[key].rows for values in repeats), strict=False)) for key in pooled}
    measured = {name for (name, _), found in rows.items() if any(len(set(row)) > 1 for row in found)}
    if not measured:  # the repeats tell nothing, so one output must speak for itself
        if any(len(value.rows) > 1 for values in repeats for value in values.values()):
            Output(one_output(), reader, {}).parse()
        return
    measured.update(metric.name for metric in reader.metrics)
    if fixed := [name for (name, _), found in rows.items() if name not in measured and len(set(found)) > 1]:
        raise Invalid(f"every repeat printed the same {fixed[0]}: {objection(fixed[:1], 'it is measured')}")
