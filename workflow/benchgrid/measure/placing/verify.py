"""Whether the ranks of a repeat ran where their row says, and how to put where they ran."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchgrid.measure.environment import THREAD_COUNTS
from benchgrid.measure.placing import gpus
from benchgrid.measure.placing.binding import (
    AS_RANK,
    may_share_cores,
    promises_placement,
    states_ranks,
)
from benchgrid.measure.placing.cores import cores_of, list_text
from benchgrid.measure.placing.observe import Rank
from benchgrid.measure.placing.placement import Placement
from benchgrid.model.task import Task

_MOST_NAMED = 4
_PASS_ON = 'a script must end in exec "$@", with the quotes'
_USE_LAUNCHER = "start the ranks with a `launcher`, such as srun or mpirun -np {ranks}"
# These profilers run the program several times, one after the other.
_REPEATING = re.compile(r"\bperf +stat\b.* (-r|--repeat)|\bncu\b.*--replay-mode[ =]app|\b(rocprof|multitime)")


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}" if count == 1 else f"{count} {thing}s"


def _crowded(masks: Sequence[frozenset[int]], width: int) -> tuple[int, int] | None:
    """Some ranks that have fewer than `width` places each: how many they are, and the places they share."""
    if len(masks) == 1:
        return (1, len(masks[0])) if width > len(masks[0]) else None
    ranks = Counter(masks)
    for places in (*ranks, frozenset().union(*masks)):
        within = sum(count for mask, count in ranks.items() if mask <= places)
        if within * width > len(places):
            return within, len(places)
    return None


class Observed:
    """One repeat's ranks. Their nodes are taken to number their CPUs as the job's first node does."""

    def __init__(
        self,
        task: Task,
        placement: Placement,
        node: Mapping[str, str],
        ranks: Sequence[Rank],
        *,
        launched: Sequence[Rank] = (),
        unwatched: str = "",
    ) -> None:
        """Ranks that `run` starts itself have their reports in `launched`, but for those of `unwatched`."""
        ranks = launched or ranks
        if _REPEATING.search(task.launcher) and len(ranks) % task.needs.ranks == 0:
            ranks = sorted(ranks, key=lambda rank: (rank.host, sorted(rank.cpus)))
            ranks = ranks[:: max(1, len(ranks) // task.needs.ranks)]
        self._task, self._placement, self._node, self._ranks = task, placement, node, ranks
        self._unwatched = unwatched
        self._all_seen = not unwatched and bool(launched or task.launcher or task.needs.ranks == 1)
        self._launched = bool(launched)
        # One computer can be several of Slurm's nodes.
        slurm_names = [rank.env.get("SLURMD_NODENAME", "") for rank in ranks]
        names = [rank.host for rank in ranks]
        if all(slurm_names) and len(set(slurm_names)) > len(set(names)):
            names = slurm_names
        self._nodes: dict[str, list[Rank]] = {}
        for name, rank in zip(names, ranks, strict=True):
            self._nodes.setdefault(name, []).append(rank)

    def _gpus(self, ranks: Sequence[Rank]) -> int | None:
        """How many the ranks of one node see between them."""
        lists = [seen for rank in ranks if (seen := gpus.visible(rank.env, self._node)) is not None]
        if not lists:
            return None
        count = len(set().union(*lists))
        # Where Slurm confines each rank to GPUs of its own, each calls its first one 0.
        step = {gpu for rank in ranks for gpu in rank.env.get("SLURM_STEP_GPUS", "").split(",") if gpu}
        if count < len(step) == sum(map(len, lists)) == gpus.wanted(self._task):
            return len(step)
        return count

    def mismatch(self, own_host: str) -> str:
        """The first way in which the repeat is not what its row says; empty if there is none."""
        return next(self._mismatches(own_host), "")

    def _mismatches(self, own_host: str) -> Iterator[str]:
        task, needs = self._task, self._task.needs
        if self._launched and not promises_placement(task):
            return
        if not self._ranks:
            yield f"the cell has {_counted(needs.ranks, 'rank')}, but its launcher started none; {_PASS_ON}"
        if self._all_seen:
            yield from self._wrong_ranks()
        elif promises_placement(task):
            yield f"the cell has {self._wanted}, but {self._unobserved()}"
        renamed = any(word.startswith("--hostname") for word in task.container_args)
        if needs.nodes == 1 and not renamed and (host := self._ranks[0].host) != own_host:
            yield f"the cell was to run on {own_host}, but its launcher started it on {host}"
        for host, ranks in self._nodes.items():
            yield from self._wrong_cpus(host, ranks)
            yield from self._wrong_thread_counts(host, ranks)
            wanted = gpus.wanted(task)
            if wanted is not None and (seen := self._gpus(ranks)) not in (None, wanted):
                yield f"the cell has {_counted(wanted, 'GPU')}, but the program saw {seen} on {host}"

    def _unobserved(self) -> str:
        called = f"`run` called {self._unwatched}, whose ranks were not observed"
        if self._task.launcher:
            return f"{called}; make that command the last part of the `launcher`"
        alone = "only the shell of `run` was observed, as 1 rank on 1 node"
        return (
            f"{called if self._unwatched else alone}; {_USE_LAUNCHER}, or put ${AS_RANK} before the program"
        )

    def _wrong_ranks(self) -> Iterator[str]:
        needs, counts = self._task.needs, [len(ranks) for ranks in self._nodes.values()]
        if counts == [needs.ranks_per_node] * needs.nodes:
            return
        if self._launched and not states_ranks(self._task) and len(counts) == needs.nodes:
            return
        found = f"{_counted(sum(counts), 'rank')} on {_counted(len(counts), 'node')}"
        if len(set(counts)) > 1:
            found += f", from {min(counts)} to {max(counts)} on each"
        yield self._other_ranks(found, sum(counts))

    @property
    def _wanted(self) -> str:
        needs = self._task.needs
        return f"{_counted(needs.ranks, 'rank')} on {_counted(needs.nodes, 'node')}"

    def _other_ranks(self, found: str, count: int) -> str:
        needs, wanted = self._task.needs, self._wanted
        if not self._task.launcher:
            return f"the cell has {wanted}, but `run` started {found}; {_USE_LAUNCHER}"
        mend = "; give it `ranks`, and the launcher {ranks}" if count > needs.ranks == 1 else ""
        return f"the cell has {wanted}, but its launcher started {found}{mend}"

    def _wrong_cpus(self, host: str, ranks: Sequence[Rank]) -> Iterator[str]:
        task, placement = self._task, self._placement
        width, masks = max(task.needs.threads, 1), [rank.cpus for rank in ranks]

        if not all(masks):
            return

        def bound(count: int) -> str:
            who = "the launcher" if task.launcher or self._launched else "the setup or the container"
            whom = "a rank" if count == 1 else f"{count} ranks"
            if task.needs.threads:
                whom += f" with {_counted(width, 'thread')}" + (" each" if count > 1 else "")
            return f"{who} bound {whom}"

        if crowd := _crowded(masks, width):
            mend = "; give the cell its `ranks`" if len(ranks) > task.needs.ranks_per_node else ""
            yield f"{bound(crowd[0])} to {_counted(crowd[1], 'CPU')} on {host}{mend}"
        has_cores = width * len(ranks) <= placement.cores
        if has_cores and not may_share_cores(task) and (crowd := _crowded(list(map(cores_of, masks)), width)):
            yield (
                f"{bound(crowd[0])} to the hardware threads of {_counted(crowd[1], 'core')} on {host}, "
                "although others were free; if that is meant, write `bind: none`"
            )
        if task.numa is not None and (stray := frozenset().union(*masks) - placement.numa_cpus):
            yield f"the cell has numa: {task.numa}, but also had the CPUs {list_text(stray)} of {host}"
        pins = set(map(frozenset, placement.pins))
        if self._launched and pins and placement.overrules_launcher and not pins.issuperset(masks):
            yield f"the cell has bind: {task.bind}, but its ranks were bound otherwise; {_USE_LAUNCHER}"

    def _wrong_thread_counts(self, host: str, ranks: Sequence[Rank]) -> Iterator[str]:
        if not (threads := self._task.needs.threads):
            return
        for name in THREAD_COUNTS:
            wanted = self._task.env.get(name, str(threads))
            for found in {rank.env.get(name) for rank in ranks} - {wanted}:
                had = f"no {name}" if found is None else f"{name}={found}"
                yield f"the cell has {_counted(threads, 'thread')}, but a rank on {host} had {had}"

    def in_words(self) -> str:
        """Such as `2 nodes (n1, n2), 4 ranks, 8 cores, 2 GPUs`."""
        if not self._nodes:
            return ""
        hosts = list(self._nodes)
        named = ", ".join(hosts) if len(hosts) <= _MOST_NAMED else f"{hosts[0]} to {hosts[-1]}"
        cpus = [frozenset().union(*(rank.cpus for rank in ranks)) for ranks in self._nodes.values()]
        cpu_count, cores = sum(map(len, cpus)), sum(len(cores_of(mask)) for mask in cpus)
        on_cores = _counted(cores, "core") + (f" ({cpu_count} CPUs)" if cpu_count > cores else "")
        if not self._all_seen:
            return f"ranks not observed, as `run` starts them; started on {named} with {on_cores}"
        words = [
            f"{_counted(len(hosts), 'node')} ({named})",
            _counted(len(self._ranks), "rank"),
            on_cores if cores else "cores not observed",
        ]
        counts = [self._gpus(ranks) for ranks in self._nodes.values()]
        wanted = gpus.wanted(self._task)
        if wanted and None in counts:
            words.append("GPUs not observed")
        elif wanted is not None or any(counts):
            words.append(_counted(sum(count or 0 for count in counts), "GPU"))
        return ", ".join(words)

    def record(self) -> list[dict[str, Any]]:
        """Each rank, for the store. Nodes whose ranks are placed alike share an entry."""
        alike: dict[tuple[tuple[str, int, str, str], ...], list[str]] = {}
        for host, ranks in self._nodes.items():
            rows = tuple(self._row(rank) for rank in sorted(ranks, key=lambda rank: sorted(rank.cpus)))
            alike.setdefault(rows, []).append(host)
        names = ("cpus", "cores", "gpus", "threads")
        return [
            {"hosts": hosts, "ranks": [dict(zip(names, row, strict=True)) for row in rows]}
            for rows, hosts in alike.items()
        ]

    def _row(self, rank: Rank) -> tuple[str, int, str, str]:
        seen = ",".join(gpus.visible(rank.env, self._node) or ())
        return list_text(rank.cpus), len(cores_of(rank.cpus)), seen, rank.env.get("OMP_NUM_THREADS", "")
