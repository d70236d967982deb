"""Series that a coarse clock or few printed digits have rounded, so that their runs look alike."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise

from benchgrid.analysis.verdicts.series import Series, scale_of
from benchgrid.model.spans import SPREAD_RUNS

_FEWEST_PEERS = 3
_FEWEST_FLICKERS = 2  # a regression and its mend make one
_COARSEST_TICK = 0.12  # as a share of the value, unless it is one last digit
_COARSEST_UNSEEN_DIGIT = 0.095


def ticks(every: Sequence[Series]) -> list[float]:
    """The scaled gap between the values that each series can take; 0 for one that is not rounded.

    One that repeats itself but has yet to flicker is taken to be rounded like its kernel's other cells.
    """
    own = [_tick(series) for series in every]
    kinds = [(series.cell.kernel, series.newest.metric) for series in every]
    seen = defaultdict(list)
    for kind, tick in zip(kinds, own, strict=True):
        if tick:
            seen[kind].append(tick)
    usual = {kind: statistics.median(found) for kind, found in seen.items() if len(found) >= _FEWEST_PEERS}
    return [usual.get(kind, 0.0) if tick == 0 else tick or 0.0 for kind, tick in zip(kinds, own, strict=True)]


def _tick(series: Series) -> float | None:
    """None if no two runs are equal; 0 if some are, but the gap is not known."""
    values = series.values[-SPREAD_RUNS:-1]
    if len(set(values)) == len(values):
        return None
    repeats = [set(reading.samples) for reading in series.readings[-SPREAD_RUNS:-1]]
    returns = sum(a != b for a, b in pairwise(values)) - (len(set(values)) - 1)
    flickers = returns + sum(len(samples) > 1 for samples in repeats)
    if flickers < _FEWEST_FLICKERS:
        return 0.0
    seen, usual = sorted(set().union(*repeats)), statistics.median(values)
    gap = min(b - a for a, b in pairwise(seen))
    if gap > _COARSEST_TICK * abs(usual) and gap > 1.5 * _last_digit(seen):
        return 0.0
    scale = scale_of(series)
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
