"""For how long benchgrid's own lines in the ranks held a repeat up. That time is not the program's."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from benchgrid.base.groups import grouped

SETUP = "setup"


class Delay(NamedTuple):
    """A time, by its node's clock, for which one rank did not run the program."""

    host: str
    launch: str
    phase: str
    began: float
    ended: float


def held_up(delays: Iterable[Delay]) -> float:
    """The seconds that even the quickest node lost. The clocks of two nodes cannot be compared."""
    phases = grouped(delays, lambda delay: (delay.host, delay.launch, delay.phase))
    spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for (host, _, _), of_ranks in phases.items():
        spans[host].append(_lost(of_ranks))
    return min(map(_covered, spans.values()), default=0.0)


def _lost(of_ranks: list[Delay]) -> tuple[float, float]:
    """A launch waits for its last rank. Only a set-up may be so uneven that others do real work meanwhile."""
    if of_ranks[0].phase == SETUP:
        quickest = min(of_ranks, key=lambda delay: delay.ended - delay.began)
        return quickest.began, quickest.ended
    return max(delay.began for delay in of_ranks), max(delay.ended for delay in of_ranks)


def _covered(spans: list[tuple[float, float]]) -> float:
    """Launches may run side by side, and then lose the same time only once."""
    seconds = reached = 0.0
    for began, ended in sorted(spans):
        seconds += max(0.0, ended - max(began, reached))
        reached = max(reached, ended)
    return seconds
