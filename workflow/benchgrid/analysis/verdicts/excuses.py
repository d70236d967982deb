"""Reasons why runs far from their baseline may still be no change."""

import math
import statistics
from itertools import dropwhile, groupby, takewhile
from typing import NamedTuple

from benchgrid.analysis.verdicts.history import History
from benchgrid.analysis.verdicts.rounding import moved_one_digit
from benchgrid.analysis.verdicts.shift import SLIGHT, Shift
from benchgrid.analysis.verdicts.trials import CONFIRMING_RUNS, ran_the_same
from benchgrid.base.intervals import median_interval
from benchgrid.model.spans import SPREAD_RUNS

_AT_HOME, _AS_FAR = 1 / 3, (2 / 3, 3 / 2)  # as shares of the shift
_FEWEST_VISITS = 2
_STAY_CHANCE = 0.002  # that a series which comes and goes stays away for so many runs
_BLIP_DEVIATIONS = 4
_SLIGHT_STAY = 25  # runs


class Excuse(NamedTuple):
    note: str
    wants_run: bool = False  # confirming runs could lift it


def excuse_of_newest(history: History, shift: Shift, start: int, age: int) -> Excuse | None:
    """For the newest `age` trials, which are out of the spread of the level that began at `start`."""
    if passing := may_pass(history, shift, len(history.trials) - age):
        return passing
    if outliers := may_be_outliers(history, shift):
        return outliers
    if age == 1 and not history.newest.is_complete and moved_one_digit(history.settled, start):
        return Excuse("only the last printed digit moved, by one; the next run will tell", wants_run=True)
    return None


def may_be_outliers(history: History, shift: Shift) -> Excuse | None:
    """A run of which half the repeats were hit has a far median, though the others have not moved."""
    if history.newest.is_complete:
        return None
    samples = history.settled.newest.samples
    low, high = median_interval(samples) or (min(samples), max(samples))
    nearest = shift.share(history.scale(low if shift.size > 0 else high))
    if nearest < min(3 * shift.sigma / abs(shift.size), 1 / 2):
        return Excuse("some repeats are still at the baseline", wants_run=True)
    return None


def may_pass(history: History, shift: Shift, since: int, *, confirmed: bool = False) -> Excuse | None:
    """A series that has strayed before, and came back, must stay away for longer to count."""
    before = slice(max(since - SPREAD_RUNS, 0), since)
    earlier = history.run_points(before)
    points = history.run_points(slice(since, None))
    later = list(map(shift.is_shown_by, points))
    stay = max(len(list(takewhile(bool, reversed(later)))), later.count(True) - 2 * later.count(False))
    # Once it is confirmed, noise must not carry a loss back and forth over this line.
    held = confirmed and min(map(shift.share, points)) * abs(shift.size) > SLIGHT * 3 / 4
    if abs(shift.size) < SLIGHT and not held and stay < _SLIGHT_STAY and _is_restless(earlier, shift):
        return Excuse(f"so slight a change must last for {_SLIGHT_STAY} runs, since this series is restless")
    shares = dict(zip(history.runs_of(before), map(shift.share, earlier), strict=True))
    # What it had before it first reached its level was no visit.
    runs = list(dropwhile(lambda run: shares[run] > _AT_HOME, shares))
    absences = [list(own) for away, own in groupby(runs, lambda run: shares[run] > _AT_HOME) if away]
    far = {run for run in runs if _AS_FAR[0] < shares[run] < _AS_FAR[1]}
    absences = [own for own in absences if not far.isdisjoint(own)]
    if len(absences) < _FEWEST_VISITS or all(_was_mended(history, own) for own in absences):
        return None
    visits, total = len(far), len(runs)

    def is_likely(runs: int) -> bool:
        # Each run that stays makes the next likelier, since the share of such runs is only estimated.
        return math.prod((visits + run) / (total + run) for run in range(runs)) > _STAY_CHANCE

    if not is_likely(stay):
        return None
    left = CONFIRMING_RUNS - history.newest.confirmations
    note = f"{visits} of {total} earlier runs were as far out, and it did not last"
    return Excuse(note, wants_run=not is_likely(stay + left))


def _was_mended(history: History, absence: list[int]) -> bool:
    """A loss that was confirmed, and that ended with an edit, was a regression and no second mode."""
    runs, last = history.series.runs, absence[-1]
    confirmed = any(trial.is_complete and set(trial.runs) <= set(absence) for trial in history.trials)
    return confirmed and not ran_the_same(runs[last], runs[last + 1])


def _is_restless(points: list[float], shift: Shift) -> bool:
    """Whether a run lay far from its neighbours, or far towards the shift."""
    far = max(_BLIP_DEVIATIONS * shift.sigma, abs(shift.size) / 3)
    return any(shift.share(point) * abs(shift.size) > far for point in points) or any(
        abs(points[index] - statistics.median(points[index - 2 : index + 3])) > far
        for index in range(2, len(points) - 2)
    )
