"""Measuring a batch's cells. Started again, it goes on where it was."""

import itertools
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgrid.folders import Ending
from benchgrid.measure.builds import Builds
from benchgrid.measure.cell import InputChanged, Measurement
from benchgrid.measure.job import Job, OutOfTime, say
from benchgrid.spec import Spec, Task
from benchgrid.store.runs import flush

_ALTERNATING = 12
Numbered = tuple[int, Task]


def store_folder(spec: Spec) -> Path:
    return Path(spec.store, spec.machine, spec.name)


def stored(spec: Spec) -> tuple[set[int], dict[int, list[int]]]:
    """Which tasks have a record, and the attempts that each has had. A run is named KERNEL-TASK-ATTEMPT."""
    finished: set[int] = set()
    attempts: dict[int, list[int]] = {}
    for name in os.listdir(folder) if (folder := store_folder(spec)).exists() else ():
        stem, _, suffix = name.rpartition(".")
        if suffix in ("json", "log", "part") and not name.startswith("."):
            number, attempt = map(int, stem.rsplit("-", 2)[1:])
            attempts.setdefault(number, []).append(attempt)
            finished |= {number} if suffix == "json" else set()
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


def measure(job: Job, refusal: str) -> Ending:
    """With a `refusal`, every cell fails for that reason."""
    spec = job.spec
    finished, attempts = stored(spec)
    left = [(number, task) for number, task in enumerate(spec.tasks) if number not in finished]
    builds = Builds(job, (task for _, task in left))
    if any(task.builtin for _, task in left):
        kernels = [name for name in job.archive.namelist() if name.startswith("benchgrid/kernels/")]
        job.archive.extractall(job.scratch / "code", ["benchgrid/__init__.py", *kernels])

    def begin(number: int, task: Task) -> Iterator[str]:
        name = f"{spec.machine}/{spec.name}/{task.cell.kernel}-{number}-"
        tried = sorted(attempts.get(number, ()), reverse=True)
        earlier = [f"{name}{attempt}" for attempt in tried] + list(
            filter(None, [spec.resume.get(task.fingerprint)])
        )
        return Measurement(job, builds, task, f"{name}{max(tried, default=0) + 1}", earlier).steps(refusal)

    state, changed, flushed = "done", [], time.monotonic()
    try:
        for group in alternating(left):
            if time.monotonic() - flushed > 1:
                flush(Path(spec.store))
                flushed = time.monotonic()
            job.expect(0)
            turns = [(number, task, begin(number, task)) for number, task in group]
            waiting: dict[int, str] = {}
            while turns:
                number, task, steps = turn = turns.pop(0)
                if number in waiting:
                    say(
                        f"{len(finished)} of {len(spec.tasks)} cells finished; {task.cell}: {waiting[number]}"
                    )
                try:
                    waiting[number] = next(steps)
                    turns.append(turn)
                except StopIteration:
                    finished.add(number)
                except InputChanged as reason:
                    changed.append(str(reason))
    except OutOfTime:
        state = "more"
    flush(Path(spec.store))
    return Ending("error" if changed and state == "done" else state, "".join(changed[:1]), len(finished))
