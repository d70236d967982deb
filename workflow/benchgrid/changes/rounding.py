"""Series that a coarse clock or few printed digits have rounded, so that their runs look alike."""

import statistics
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise

from benchgrid.changes.baseline import SPREAD_RUNS
from benchgrid.changes.series import Scale, Series

_COARSEST_TICK = 0.12  # as a share of the value, unless it is one last digit
_COARSEST_UNSEEN_DIGIT = 0.095


def tick(series: Series, scale: Scale) -> float:
    """The scaled gap between the values that a series flickers between; 0 if it does not."""
    values = series.values[-SPREAD_RUNS:-1]
    if len(set(values)) == len(values):
        return 0.0
    repeats = [set(reading.samples) for reading in series.readings[-SPREAD_RUNS:-1]]
    flickers = sum(len(samples) > 1 for samples in repeats)
    flickers += sum(
        a != b and a in values[index + 2 : index + 4] for index, (a, b) in enumerate(pairwise(values))
    )
    if flickers < 2:
        return 0.0
    seen, usual = sorted(set().union(*repeats)), statistics.median(values)
    gap = min(b - a for a, b in pairwise(seen))
    if gap > _COARSEST_TICK * abs(usual) and gap > 1.5 * _last_digit(seen):
        return 0.0
    return scale(usual + gap) - scale(usual)


def moved_one_digit(series: Series, since: int) -> bool:
    """Whether the value moved by one last digit. Round ones, such as 100 and 90, must have varied before."""
    earlier = {sample for reading in series.readings[since:-1] for sample in reading.samples}
    digit, usual = (
        _last_digit(earlier.union(series.newest.samples)),
        statistics.median(series.values[since:-1]),
    )
    plausible = len(earlier) > 1 or digit <= _COARSEST_UNSEEN_DIGIT * abs(usual)
    return plausible and abs(series.values[-1] - usual) < 1.25 * digit


def _last_digit(samples: Iterable[float]) -> float:
    """The place value of the last digit that any sample needs."""
    exponents = (Decimal(f"{sample:.12g}").normalize().as_tuple().exponent for sample in samples if sample)
    return 10.0 ** min(map(int, exponents), default=0)
