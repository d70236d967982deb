"""Lasting steps in a series, by binary segmentation on the best split's t statistic."""

import math
import statistics
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from benchgrid.analysis.verdicts.spread import outlier_reach
from benchgrid.base.intervals import MAD_TO_SIGMA

LASTING = 3  # runs at a new level that make it a step
_FALSE_ALARMS = 0.006  # for the best split of a whole stretch
_WINDOW_FALSE_ALARMS = 0.0005  # for all its shorter windows together
_OPENING_FALSE_ALARMS = 0.00005
_ACCEPTED_FALSE_ALARMS = 0.005  # for the opening at an accepted run, whose successors are judged at once
_SHORTEST_WINDOW = 12
_SPELL_DEVIATIONS = 5
_OPENING_CONTEXT = 30  # runs

Array = NDArray[np.float64]


def find_steps(points: Sequence[float], floor: float, accepted: list[int], worse: int) -> list[int]:
    """Where each new level begins, as one does at each `accepted`. The noise is at least `floor`."""
    edges = sorted({0, *accepted, len(points)})
    found = edges[1:-1]
    stretches = [
        (start, _without_blips(np.array(points[start:end]), floor))
        for start, end in pairwise(edges)
        if end - start >= 2 * LASTING
    ]
    while stretches:
        start, values = stretches.pop()
        if len(values) < 2 * LASTING:
            continue
        if split := _best_split(values, floor) or _better_spell(worse * values, floor):
            found.append(start + split)
            stretches += [(start, values[:split]), (start + split, values[split:])]
    for start, end in pairwise(sorted({*edges, *found})):
        if start in edges:
            level = [worse * point for point in points[start : min(end, start + _OPENING_CONTEXT)]]
            if opening := _better_opening(
                level, floor, _ACCEPTED_FALSE_ALARMS if start else _OPENING_FALSE_ALARMS
            ):
                found.append(start + opening)
    return sorted(found)


def _better_spell(badness: Array, floor: float) -> int:
    """Where some runs in a row begin that are far better than the rest. No one split shows such a spell."""
    if len(badness) < _SHORTEST_WINDOW:
        return 0
    gains = _median(badness) - badness
    if gains.max() < _SPELL_DEVIATIONS * floor:
        return 0
    far = gains > _SPELL_DEVIATIONS * max(MAD_TO_SIGMA * _median(np.abs(gains)), floor)
    if not far.any():
        return 0
    starts = np.flatnonzero(far[_windows(len(far), LASTING)].all(axis=1))
    if not len(starts):
        return 0
    # One at the very start has no beginning to cut at, so it is cut at its end.
    return int(starts[0] or far.argmin())


def _better_opening(badness: list[float], floor: float, chance: float) -> int:
    """How many runs at the start are far better than those after them, if too few for a step."""
    most = LASTING - 1 if len(badness) > 2 * LASTING else len(badness) - 2
    for count in range(most, 0, -1):
        opening, rest = badness[:count], badness[count:]
        if max(opening) >= statistics.median_low(rest) - floor:
            continue
        freedom = len(badness) - 2
        first, later = statistics.fmean(opening), statistics.fmean(rest)
        squares = sum((point - first) ** 2 for point in opening) + sum((point - later) ** 2 for point in rest)
        error = math.sqrt(max(squares / freedom, floor**2) * (1 / count + 1 / len(rest)))
        if stdtr(freedom, (first - later) / error) < chance:
            return count
    return 0


def _without_blips(values: Array, floor: float) -> Array:
    """Put the local level in place of one or two wild runs, which would hide a step or pass for one."""
    level = np.sort(values[_neighbours(len(values))])[:, LASTING - 1]
    jumps = np.sort(np.abs(values[1:] - values[:-1]))
    sigma = max(MAD_TO_SIGMA * jumps[len(jumps) // 2] / math.sqrt(2), floor)
    return np.where(np.abs(values - level) > outlier_reach(len(jumps)) * sigma, level, values)


def _median(values: Array) -> float:
    """On so few values, NumPy's own takes ten times as long."""
    return float(statistics.median(values.tolist()))


def _windows(count: int, length: int) -> NDArray[np.intp]:
    """The indices of every stretch of that length, a row for each."""
    return np.arange(count - length + 1)[:, None] + np.arange(length)


@lru_cache(maxsize=512)
def _neighbours(count: int) -> NDArray[np.intp]:
    """For each value, the indices of the nearest five."""
    windows = _windows(count, 2 * LASTING - 1)
    return windows[np.clip(np.arange(count) - (LASTING - 1), 0, len(windows) - 1)]


def _best_split(values: Array, floor: float) -> int:
    """The split that passes its test by most, or 0 if none does."""
    start, split, end, critical = _candidates(len(values))
    centred = np.concatenate(([0.0], values - values[0]))
    sums, squares = np.cumsum(centred), np.cumsum(centred**2)
    left, right = split - start, end - split
    before, after = (sums[split] - sums[start]) / left, (sums[end] - sums[split]) / right
    residual = squares[end] - squares[start] - left * before**2 - right * after**2
    variance = np.maximum(residual / (left + right - 2), floor**2)
    margin = np.abs(after - before) / np.sqrt(variance * (1 / left + 1 / right)) / critical
    best = margin.argmax()
    return int(split[best]) if margin[best] > 1 else 0


@lru_cache(maxsize=512)
def _candidates(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp], Array]:
    """Start, split, end and critical t of every test. Windows find a step that a later one undoes."""
    windows = [(0, count)]
    length = _SHORTEST_WINDOW
    while length < count:
        windows += [(max(end - length, 0), end) for end in range(count, length // 2, -(length // 2))]
        length *= 2
    starts, ends = np.array(windows).T
    splits = [np.arange(start + LASTING, end - LASTING + 1) for start, end in windows]
    sizes = list(map(len, splits))
    chance = np.full(len(windows), _WINDOW_FALSE_ALARMS / sum(sizes))
    # Neighbouring splits nearly repeat one test; the exponent is fitted by simulation.
    chance[0] = _FALSE_ALARMS / sizes[0] ** 0.9
    critical = -stdtrit(ends - starts - 2, chance / 2)
    return starts.repeat(sizes), np.concatenate(splits), ends.repeat(sizes), critical.repeat(sizes)
