"""Looking at the running program, if its scripts may have undone what the ranks reported.

An old job script that exports its own OMP_NUM_THREADS does so, as does a `taskset` in `run`. And a Python
script may give a launcher an environment of its own, without the hooks and the loader's trace.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.hardware import read
from benchgrid.measure.placing.binding import LAUNCHER, calls_launcher, promises_placement
from benchgrid.measure.placing.usage import TICK
from benchgrid.measure.signals import descendants, process_fields
from benchgrid.model.task import Task

_COUNT = "OMP_NUM_THREADS"
_MAY_MOVE = frozenset((_COUNT, "taskset", "numactl", "hwloc-bind"))
_FIRST = 0.05  # seconds; each later glance comes after twice the time
_BUSY = 0.25  # of its fair share of one CPU


class Worker(NamedTuple):
    """A process that has been busy for much of the repeat."""

    omp_num_threads: str
    threads: list[set[int]]  # the CPUs of each busy one


def are_needed(task: Task, words: frozenset[str]) -> bool:
    """`words` are those of `run` and its scripts."""
    if (task.needs.threads or task.needs.ranks > 1) and not _MAY_MOVE.isdisjoint(words):
        return True
    has_python = any(word.endswith(".py") for word in words)
    return has_python and any(map(LAUNCHER.fullmatch, words)) and not calls_launcher(task)


class Glances:
    """The last one counts. It comes in the repeat's second half, and so sees past a short first phase.

    If it finds no worker, the one before counts, since a launcher may take a while to end after its ranks.
    """

    def __init__(self, task: Task) -> None:
        self.due = _FIRST
        self.untraced = ""  # a launcher that was seen to run without the loader's trace
        self._task, self._earlier = task, set(os.listdir("/proc"))
        self._wanted = max(task.needs.threads, 1) * task.needs.ranks_per_node
        # Ranks that srun starts are not our children, but they have the repeat's own TMPDIR.
        self._mark = f"TMPDIR={os.environ['TMPDIR']}"
        self._workers: list[Worker] = []
        self._workers_before: list[Worker] = []

    def look(self, elapsed: float) -> None:
        self.due, self._workers_before, self._workers = 2 * elapsed, self._workers, []
        children = set(map(str, descendants(os.getpid())))
        for pid in filter(str.isdigit, set(os.listdir("/proc")) - self._earlier):
            with suppress(OSError):  # it has ended, or is another user's
                variables = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
                is_ours = pid in children or self._mark in variables
                if is_ours and read(f"/proc/{pid}/cmdline"):  # one that is ending has none, nor variables
                    self._note(pid, variables, elapsed)

    def _note(self, pid: str, variables: list[str], elapsed: float) -> None:
        is_traced = "LD_DEBUG=libs" in variables or not any(variables)  # one that is starting shows none
        if not is_traced and LAUNCHER.fullmatch(name := read(f"/proc/{pid}/comm")):
            self.untraced = name
        if threads := list(self._busy_threads(pid, elapsed)):
            counts = (text.partition("=")[2] for text in variables if text.startswith(f"{_COUNT}="))
            self._workers.append(Worker(next(counts, ""), threads))

    def _busy_threads(self, pid: str, elapsed: float) -> Iterator[set[int]]:
        for thread in os.listdir(f"/proc/{pid}/task"):
            ticks = sum(map(int, process_fields(f"{pid}/task/{thread}")[11:13]))
            if ticks > 1 and ticks * TICK >= _BUSY * elapsed / self._wanted:
                yield os.sched_getaffinity(int(thread))

    def mismatch(self) -> str:
        needs, workers = self._task.needs, self._workers or self._workers_before
        if not promises_placement(self._task) and not needs.threads:
            return ""
        # With 1, or in several workers, a script may well make room for other threads or processes.
        if needs.threads and len(workers) <= needs.ranks_per_node:
            for count in {worker.omp_num_threads for worker in workers} - {str(needs.threads), "1", ""}:
                return (
                    f"the cell has threads: {needs.threads}, but `run` gave the program {_COUNT}={count}; "
                    "remove that line, since `threads` sets it"
                )
        threads = [cpus for worker in workers for cpus in worker.threads]
        if (had := len(set().union(*threads))) < min(len(threads), self._wanted):
            return f"the cell has {self._wanted} CPUs on a node, but `run` confined its work to {had} of them"
        return ""
