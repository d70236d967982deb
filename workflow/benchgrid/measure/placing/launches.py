"""Which of the ranks that `run` started, in one launch or in several, stand for the repeat."""

from collections.abc import Iterator, Mapping, Sequence

from benchgrid.base.groups import grouped
from benchgrid.measure.placing import gpus
from benchgrid.measure.placing.binding import uses_background
from benchgrid.measure.placing.delays import Delay
from benchgrid.measure.placing.observe import Rank
from benchgrid.model.task import Task

INSIDE = "@"  # in a launch's name, before that of the launch whose rank has started it


def widest(task: Task, ranks: Sequence[Rank], delays: Sequence[Delay]) -> list[Rank]:
    """The most that ran at one time."""
    launches = grouped(ranks, lambda rank: rank.launch)
    if not delays and uses_background(task) and len(ranks) == task.needs.ranks:  # their shell has no clock
        return list(ranks)
    return max((*launches.values(), *_side_by_side(launches, delays)), key=_width, default=[])


def _side_by_side(launches: Mapping[str, list[Rank]], delays: Sequence[Delay]) -> Iterator[list[Rank]]:
    enclosing = {name.partition(INSIDE)[2] for name in launches}
    spans = {
        name: (min(delay.began for delay in own), max(delay.began for delay in own))
        for name, own in grouped(delays, lambda delay: delay.launch).items()
        if name in launches and name not in enclosing
    }
    for moment, _ in spans.values():
        yield [
            rank
            for name, (began, ended) in spans.items()
            if began <= moment < ended
            for rank in launches[name]
        ]


def _width(ranks: list[Rank]) -> tuple[int, bool, int]:
    has_gpus = any(rank.env.get(name) for rank in ranks for name in gpus.LISTS)
    return len(ranks), has_gpus, sum(len(rank.cpus) for rank in ranks)
