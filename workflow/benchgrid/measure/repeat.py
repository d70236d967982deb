"""One timed repeat of a cell."""

import platform
import re
import time
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.commands import Shell
from benchgrid.measure.counting import throttling
from benchgrid.measure.environment import inherited
from benchgrid.measure.files import snapshots
from benchgrid.measure.job import Job
from benchgrid.measure.leftovers import Leftover
from benchgrid.measure.placing import hooks, observe
from benchgrid.measure.placing.binding import has_own_ranks_watched
from benchgrid.measure.placing.marks import marks_of
from benchgrid.measure.placing.usage import Bystanders
from benchgrid.measure.placing.verify import Observed
from benchgrid.measure.process import MOST_OUTPUT, Ended, last_words
from benchgrid.model.run import Step
from benchgrid.model.task import Task

SKIPPED = 77  # the exit status of a program whose last words are "skipped: REASON"
_STARTS_STEPS = re.compile(r"\b(srun|pbsdsh|aprun)\b")


class Repeat(NamedTuple):
    step: Step
    output: dict[str, bytes]
    status: str = ""  # the status with which this repeat ends its run; empty if the run goes on
    detail: str = ""


def timed_repeat(job: Job, shell: Shell, folder: Path, staged: snapshots.Snapshot) -> Repeat | None:
    """Run the program once in `folder`, which holds `staged`. None if the repeat must be taken again."""
    task = shell.task
    command = shell.repeat(folder, gated=False, env={})._replace(watched=True)
    watched_gpus = throttling.gpus_of(task, inherited() | shell.variables)
    with job.node_to_itself(), throttling.watching(watched_gpus) as marks:
        has_ranks = job.id and (task.launcher or has_own_ranks_watched(task))
        may_start_steps = has_ranks or _STARTS_STEPS.search(f"{task.launcher} {task.run}")
        bystanders = Bystanders() if may_start_steps else None
        started = time.time()
        ended, failure = job.run(command, task.timeout)
    if job.signals.continued:  # the time that the job was suspended would count as the program's
        return None
    step = Step("repeat", started, job.node["host"], ended.wall_time, ended.cpu_time, failure)
    if not failure:
        own, launched = _reports(shell, ended), _launched_by_run(shell)
        if (delay := own.seconds + launched.seconds) < step.wall_time:
            step.wall_time -= delay
        observed = Observed(
            task, shell.placement, job.node, own.ranks, launched=launched.ranks, unwatched=launched.unwatched
        )
        step.placement = {"ran_on": observed.in_words(), "nodes": observed.record()}
        if mismatch := observed.mismatch(platform.node()):
            step.failure = mismatch
            return Repeat(step, ended.output, "failed", mismatch)
        if marks := marks | _marks(task, ended, launched.ranks or own.ranks, bystanders):
            step.placement["marks"] = marks
        _collect(task.outputs, step, folder, staged, ended.output)
        step.note = _left_running(shell, ended, own.leftovers + launched.leftovers) or step.note
    if ended.status == SKIPPED and (words := last_words(ended)).startswith("skipped: "):
        return Repeat(step, ended.output, "skipped", words.removeprefix("skipped: "))
    if step.failure:
        status = "timeout" if ended.cut == "time" else "failed"
        return Repeat(step, ended.output, status, f"the program {step.failure}")
    return Repeat(step, ended.output)


def _reports(shell: Shell, ended: Ended) -> observe.Reports:
    """Those of the launcher's ranks, or else of the shell of `run`."""
    if shell.reports:
        return observe.take_reports(shell.reports, ended.output, platform.node())
    env = inherited() | shell.variables
    given = {name: env[name] for name in observe.VARIABLES if name in env}
    return observe.Reports([observe.Rank(platform.node(), frozenset(shell.placement.cpus), given)], [])


def _launched_by_run(shell: Shell) -> observe.Reports:
    if has_own_ranks_watched(shell.task):
        return hooks.reports(shell.task, shell.scratch, platform.node())
    return observe.Reports([], [])


def _marks(
    task: Task, ended: Ended, ranks: list[observe.Rank], bystanders: Bystanders | None
) -> dict[str, str]:
    here = [rank for rank in ranks if rank.host == platform.node()]
    in_steps = _STARTS_STEPS.search(f"{task.launcher} {task.run}") or any(
        rank.env.get("SLURM_STEP_ID") != inherited().get("SLURM_STEP_ID") for rank in here
    )
    others = bystanders.shares() if bystanders and in_steps else None
    return marks_of(task, ended, {cpu for rank in here for cpu in rank.cpus}, others)


def _left_running(shell: Shell, ended: Ended, in_ranks: list[Leftover]) -> str:
    """A daemon that a program starts on the side, and that outlives its result, is none of its work."""
    # Ranks in a container each run the set-up, and only they can tell its servers from the program's work.
    ranks_ran_setup = shell.image and shell.task.launcher and shell.task.setup
    left = in_ranks if ranks_ran_setup else in_ranks + ended.leftovers
    has_result = any(ended.output.values())
    names = [process.name for process in left if not (process.detached and has_result)]
    if not names:
        return ""
    return (
        f"the program ended while {', '.join(sorted(set(names)))} still ran in the background, untimed; "
        "add `wait`, or start servers in `setup`"
    )


def _collect(
    patterns: tuple[str, ...], step: Step, folder: Path, staged: snapshots.Snapshot, output: dict[str, bytes]
) -> None:
    room = MOST_OUTPUT
    for pattern in patterns:
        if not (names := snapshots.written(pattern, folder, staged)):
            step.note = f"the program wrote no {pattern}"
        for name in names:
            if (room := room - (folder / name).stat().st_size) < 0:
                step.failure = f"wrote more outputs than the limit of {MOST_OUTPUT >> 20} MiB"
                return
            output[f"file:{name}"] = (folder / name).read_bytes()
