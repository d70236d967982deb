"""The level of a series before its newest runs, and how far runs scatter about their level."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from benchgrid.analysis.verdicts.spread import ASSUMED_DRIFT, Spread, outlier_reach
from benchgrid.base.intervals import MAD_TO_SIGMA
from benchgrid.model.spans import SPREAD_RUNS

_LEVEL_OCCASIONS = 30
_WILD_DEVIATIONS, _WILD_DISTANCE = 10, 0.2
_ENOUGH_FREEDOM = 5
_ASSUMED_FREEDOM = 3  # that the assumed drift is given for each occasion that is missing


@dataclass(frozen=True, slots=True)
class Points:
    """The scaled values of a series, one for each trial."""

    values: Sequence[float]
    occasions: Sequence[int]  # equal for the values of one occasion
    floor: float  # the least noise that the values are taken to have
    reach: float  # likewise, where values count one by one although some share an occasion

    def by_occasion(self, indices: Iterable[int]) -> list[list[int]]:
        if len(set(self.occasions)) == len(self.occasions):
            return [[index] for index in indices]
        return [list(group) for _, group in groupby(indices, self.occasions.__getitem__)]

    def middles(self, occasions: Iterable[list[int]]) -> list[float]:
        values = self.values
        return [
            statistics.median(values[index] for index in own) if len(own) > 1 else values[own[0]]
            for own in occasions
        ]


@dataclass(frozen=True, slots=True)
class Baseline:
    """Fitted to scaled values."""

    occasions: list[list[int]]  # the indices of the points that make the level
    level: float
    spread: Spread


def fit_baseline(points: Points, steps: Sequence[int], end: int) -> Baseline:
    """Fit the last level before `end`. Earlier levels still tell the spread, so a step leaves no gap."""
    first = max(end - SPREAD_RUNS, 0)
    edges = [first, *(step for step in steps if first < step < end), end]
    tame = _without_wild(points, [range(start, stop) for start, stop in pairwise(edges)])
    levels = [points.by_occasion(level) for level in tame]
    middles = [points.middles(level) for level in levels]
    spread = _spread(middles, points.floor)
    if spread.freedom < _ENOUGH_FREEDOM and sum(map(len, levels)) < sum(map(len, tame)):
        # There are runs enough for a verdict, but they were made on too few occasions to show the drift.
        scatter = _spread([[points.values[index] for index in level] for level in tame], points.floor)
        weight = _ASSUMED_FREEDOM * (_ENOUGH_FREEDOM - spread.freedom)
        squares = spread.variance * spread.freedom + max(ASSUMED_DRIFT**2, scatter.variance) * weight
        spread = Spread(squares / (spread.freedom + weight), spread.freedom + weight)
    return Baseline(levels[-1][-_LEVEL_OCCASIONS:], statistics.fmean(middles[-1][-_LEVEL_OCCASIONS:]), spread)


def _without_wild(points: Points, levels: list[range]) -> list[list[int]]:
    distances: dict[int, float] = {}
    for level in levels:
        # An actual run, since the mean of two middle ones can lie between two levels.
        middle = statistics.median_low(points.values[level.start : level.stop])
        distances |= {index: abs(points.values[index] - middle) for index in level}
    sizes = sorted(distances.values())[len(levels) :] or [0.0]
    sigma = max(MAD_TO_SIGMA * statistics.median(sizes), points.reach)
    # A few runs tell their spread so poorly that, by that alone, not even half the speed would be wild.
    reach = min(outlier_reach(len(sizes)) * sigma, max(_WILD_DEVIATIONS * sigma, _WILD_DISTANCE))
    return [[index for index in level if distances[index] <= reach] for level in levels]


def _spread(levels: list[list[float]], floor: float) -> Spread:
    squares = 0.0
    for values in levels:
        mean = statistics.fmean(values)
        squares += sum([(value - mean) ** 2 for value in values])
    freedom = sum(map(len, levels)) - len(levels)
    return Spread(max(squares / max(freedom, 1), floor**2), freedom)
