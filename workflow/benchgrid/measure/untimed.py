"""One observed try at a build or a preparation."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.commands import Shell
from benchgrid.measure.job import Job
from benchgrid.measure.process import Ended
from benchgrid.measure.software.observation import Observation, Seen


class Attempt(NamedTuple):
    ended: Ended
    seen: Seen
    failure: str
    was_hindered: bool  # by its view, so that the next try needs a new shell from the guard
    is_to_be_retaken: bool


def attempt(
    job: Job, shell: Shell, kind: str, folder: Path, looks: int, made: Callable[[], Iterable[str]] = tuple
) -> Attempt:
    """`kind` is build or prepare, and this is try number `looks`. `made` lists the files that it left."""
    task, observation = shell.task, Observation(job.witness, shell, kind)
    ended, failure = job.run(observation.shell.script(getattr(task, kind), folder), task.timeout)
    seen = observation.end(made())
    failure, was_hindered = job.guard.review(shell, seen, failure, timed=False)
    is_unsure = not failure and seen.is_worth_another_look(ended.wall_time, looks)
    return Attempt(ended, seen, failure, was_hindered, was_hindered or is_unsure)
