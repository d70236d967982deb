"""Which runs of a series belong together.

A trial is a run with the runs that were made to confirm it. An occasion is the trials of one fingerprint
that were made close together: they share the state of the machine, so they say little about its drift.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from benchgrid.model import software
from benchgrid.model.result import CONFIRM, Result

CONFIRMING_RUNS = 2
_CLOSE = 4 * 3600.0  # seconds from an occasion's first run


class Trial(NamedTuple):
    runs: tuple[int, ...]  # the indices of those that had their cores to themselves
    confirmations: int = 0  # how many runs followed the first, disturbed ones included
    accepted: bool = False

    @property
    def is_complete(self) -> bool:
        return self.confirmations >= CONFIRMING_RUNS


def trials_of(runs: Sequence[Result]) -> list[Trial]:
    trials: list[Trial] = []
    for index, run in enumerate(runs):
        own = () if run.disturbance else (index,)
        if trials and run.purpose == CONFIRM:
            first = trials.pop()
            trials.append(Trial(first.runs + own, first.confirmations + 1, first.accepted or run.accepted))
        else:
            trials.append(_unconfirmed(own, run.accepted))
    return trials


@lru_cache(maxsize=4096)
def _unconfirmed(runs: tuple[int, ...], accepted: bool) -> Trial:
    """Nearly all trials are of one run, so a large project's series share them."""
    return Trial(runs, 0, accepted)


def occasions_of(runs: Sequence[Result]) -> list[int]:
    """For each run, the index of the first run of its occasion."""
    firsts = [0] * len(runs)
    for index in range(1, len(runs)):
        first = firsts[index - 1]
        firsts[index] = first if _are_close(runs[first], runs[index]) else index
    return firsts


def ran_the_same(first: Result, later: Result) -> bool:
    """Whether two runs are known to be of one fingerprint and software."""
    if not first.fingerprint or first.fingerprint != later.fingerprint:
        return False
    return first.used == later.used or not software.differences(first.used, later.used)


def _are_close(first: Result, later: Result) -> bool:
    if not first.fingerprint or abs(_seconds(later.measured_at) - _seconds(first.measured_at)) > _CLOSE:
        return False
    return ran_the_same(first, later)


@lru_cache(maxsize=4096)
def _seconds(utc: str) -> float:
    return datetime.fromisoformat(utc).timestamp()
