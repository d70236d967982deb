"""Measuring a batch's cells. Started again, it goes on where it was."""

import itertools
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from benchgrid.base.folders import Ending
from benchgrid.measure.cell import InputChanged, Measurement
from benchgrid.measure.commands import Shell
from benchgrid.measure.files.builds import Builds
from benchgrid.measure.files.guard import Unguarded
from benchgrid.measure.files.workspace import NoRoom
from benchgrid.measure.job import Job, OutOfTime, say
from benchgrid.measure.placing.placement import Lacking, place
from benchgrid.model.batch import Batch
from benchgrid.model.task import Task
from benchgrid.store.record import Damaged
from benchgrid.store.runs import RunFolder

_ALTERNATING = 12
_MOST_REASONS = 3
Numbered = tuple[int, Task]


def stored(batch: Batch) -> tuple[set[int], dict[int, list[int]]]:
    """Which tasks have finished, and the attempts that each has had. A run is named KERNEL-TASK-ATTEMPT."""
    finished: set[int] = set()
    attempts: dict[int, list[int]] = {}
    runs = RunFolder(Path(batch.store), f"{batch.machine}/{batch.name}")
    for stem in runs.stems:
        number, attempt = map(int, stem.rsplit("-", 2)[1:])
        attempts.setdefault(number, []).append(attempt)
        with suppress(Damaged):
            if runs.read(stem).status != "open":
                finished.add(number)
    return finished, attempts


def alternating(tasks: Sequence[Numbered]) -> Iterator[list[Numbered]]:
    """Groups of a kernel's cells whose repeats take turns, so that a drifting node favours none."""
    for _, cells in itertools.groupby(tasks, key=lambda numbered: numbered[1].cell.kernel):
        group: list[Numbered] = []
        for _, precisions in itertools.groupby(cells, key=lambda numbered: numbered[1].cell.params):
            group += precisions
            if len(group) >= _ALTERNATING:
                yield group
                group = []
        if group:
            yield group


def unpack_kernels(job: Job, tasks: Sequence[Task]) -> None:
    if any(task.builtin for task in tasks):
        kernels = [name for name in job.archive.namelist() if name.startswith("benchgrid/kernels/")]
        job.archive.extractall(job.scratch / "code", ["benchgrid/__init__.py", *kernels])


class Runner:
    def __init__(self, job: Job, refusal: str) -> None:
        """With a `refusal`, every cell fails for that reason."""
        self._job, self._batch, self._refusal = job, job.batch, refusal
        self._finished, self._attempts = stored(job.batch)
        self._left = [
            (number, task) for number, task in enumerate(job.batch.tasks) if number not in self._finished
        ]
        self._builds = Builds(job, (task for _, task in self._left))
        self._changed: list[str] = []  # why cells were left unmeasured

    def measure(self) -> Ending:
        job = self._job
        unpack_kernels(job, [task for _, task in self._left])
        try:
            flushed = time.monotonic()
            for group in alternating(self._left):
                while group:
                    self._take_turns(group)
                if time.monotonic() - flushed > 1:
                    job.journal.flush()
                    flushed = time.monotonic()
            state = "error" if self._changed else "done"
        except OutOfTime:
            state = "more"
        job.journal.flush()
        return Ending(state, ". ".join(self._changed[:_MOST_REASONS]), len(self._finished))

    def _take_turns(self, group: list[Numbered]) -> None:
        """Measure cells from the front of `group`, a repeat of each in turn.

        No more cells join once building has taken a tenth of the walltime. If the job ran out of time
        before it had measured them, the next job would have to build them all again.
        """
        enough = self._builds.seconds + self._job.walltime / 10
        turns: deque[tuple[int, Task, Iterator[str], str]] = deque()
        while (joining := bool(group) and self._builds.seconds <= enough) or turns:
            if joining:
                number, task = group.pop(0)
                doing = self._advance(number, steps := self._begin(number, task))
            else:
                number, task, steps, doing = turns.popleft()
            if doing:
                say(f"{len(self._finished)} of {len(self._batch.tasks)} cells finished; {task.cell}: {doing}")
                if doing := self._advance(number, steps):
                    turns.append((number, task, steps, doing))

    def _begin(self, number: int, task: Task) -> Iterator[str]:
        batch, tried = self._batch, sorted(self._attempts.get(number, ()), reverse=True)
        name = f"{batch.machine}/{batch.name}/{task.cell.kernel}-{number}-"
        earlier = [
            *(f"{name}{attempt}" for attempt in tried),
            *filter(None, [batch.resume.get(task.fingerprint)]),
        ]
        measurement = Measurement(
            self._job, self._builds, task, f"{name}{max(tried, default=0) + 1}", earlier
        )
        return measurement.steps(self._refusal)

    def _advance(self, number: int, steps: Iterator[str]) -> str:
        """What the cell does next; nothing if it has ended."""
        try:
            return next(steps)
        except StopIteration:
            self._finished.add(number)
        except InputChanged as reason:
            self._changed.append(str(reason))
        return ""


def make_builds(job: Job) -> Ending:
    """For the jobs that follow. They report whatever went wrong, each in the runs of its own cells."""
    builds = Builds(job, job.batch.tasks)
    try:
        for task in job.batch.tasks:
            job.expect(0)
            with suppress(Lacking, NoRoom, Unguarded):
                placement = place(task, job.batch, job.node)
                image = builds.images.image(task.container) if task.container else None
                if not (image and image.failure):
                    shell = Shell(task, job.scratch, str(image.path) if image else "", placement)
                    build = builds.build(job.guard.around(shell))
                    job.advanced = job.advanced or build.started >= job.started
            builds.release(task)
    except OutOfTime:
        return Ending("more", "out of time")
    return Ending("done", "the builds are made")
