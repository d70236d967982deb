"""One timed repeat of a cell."""

import platform
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.commands import Shell
from benchgrid.measure.counting import gpu_marks
from benchgrid.measure.environment import inherited
from benchgrid.measure.files import snapshots
from benchgrid.measure.job import Job
from benchgrid.measure.leftovers import Leftover
from benchgrid.measure.placing import hooks, observe, unwatched, world
from benchgrid.measure.placing.binding import STARTS_STEPS, has_own_ranks_watched
from benchgrid.measure.placing.glances import Glances, are_needed
from benchgrid.measure.placing.marks import marks_of
from benchgrid.measure.placing.usage import Bystanders
from benchgrid.measure.placing.verify import Observed
from benchgrid.measure.process import MOST_OUTPUT, Ended, last_words
from benchgrid.measure.software.observation import Observation, Seen
from benchgrid.model.run import Step
from benchgrid.model.task import Task

SKIPPED = 77  # the exit status of a program whose last words are "skipped: REASON"


class Repeat(NamedTuple):
    step: Step
    output: dict[str, bytes]
    status: str = ""  # the status with which this repeat ends its run; empty if the run goes on
    detail: str = ""
    seen: Seen | None = None  # its software, if that was observed
    unwatched: str = ""  # a launcher whose ranks did not report


def timed_repeat(
    job: Job, shell: Shell, folder: Path, *, observing: bool, unwatched_before: str = ""
) -> Repeat | None:
    """Run the program once in `folder`. None if the repeat must be taken again.

    Only `observing` shows its software and its launchers, so later repeats are told of an unwatched one.
    """
    task = shell.task
    staged = snapshots.of_outputs(task.outputs, folder)
    observation = Observation(job.witness, shell, "run") if observing else None
    command = (observation.shell if observation else shell).repeat(folder, gated=False, env={})
    may_be_moved = observation and are_needed(task, observation.words_of_script)
    watched_gpus = gpu_marks.gpus_of(task, inherited() | shell.variables)
    with job.node_to_itself(), gpu_marks.watching(watched_gpus) as marks:
        has_ranks = job.id and (task.launcher or has_own_ranks_watched(task))
        may_start_steps = has_ranks or STARTS_STEPS.search(f"{task.launcher} {task.run}")
        bystanders = Bystanders() if may_start_steps else None
        glances = Glances(task) if may_be_moved else None
        started = time.time()
        ended, failure = job.run(command._replace(watched=True, glances=glances), task.timeout)
    others = bystanders.shares() if bystanders else None
    seen = observation.end() if observation else None
    if job.signals.continued:  # the time that the job was suspended would count as the program's
        return None
    step = Step("repeat", started, job.node["host"], ended.wall_time, ended.cpu_time, failure)
    repeat = Repeat(step, ended.output, seen=seen)
    if not failure:
        own, launched = _reports(shell, ended), _launched_by_run(shell)
        if (delay := own.seconds + launched.seconds) < step.wall_time:
            step.wall_time -= delay
        launcher = unwatched.launcher_in(seen, launched, task) if seen else unwatched_before
        if glances and not (launcher or launched.ranks or task.launcher):
            launcher = glances.untraced
        repeat = repeat._replace(unwatched=launcher)
        observed = Observed(
            task, shell.placement, job.node, own.ranks, launched=launched.ranks, unwatched=launcher
        )
        step.placement = {"ran_on": observed.in_words(), "nodes": observed.record()}
        apart = world.estrangement(task, launched.ranks or own.ranks, seen.unhooked) if seen else ""
        if mismatch := observed.mismatch(platform.node()) or apart or (glances.mismatch() if glances else ""):
            step.failure = mismatch
            return repeat._replace(status="failed", detail=mismatch)
        if marks := marks | _marks(task, ended, launched.ranks or own.ranks, others):
            step.placement["marks"] = marks
        _collect(task.outputs, step, folder, staged, ended.output)
        step.note = _left_running(shell, ended, own.leftovers + launched.leftovers) or step.note
    if ended.status == SKIPPED and (words := last_words(ended)).startswith("skipped: "):
        return repeat._replace(status="skipped", detail=words.removeprefix("skipped: "))
    if step.failure:
        status = "timeout" if ended.cut == "time" else "failed"
        return repeat._replace(status=status, detail=f"the program {step.failure}")
    return repeat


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
    task: Task, ended: Ended, ranks: list[observe.Rank], others: Mapping[int, float] | None
) -> dict[str, str]:
    here = [rank for rank in ranks if rank.host == platform.node()]
    in_steps = STARTS_STEPS.search(f"{task.launcher} {task.run}") or any(
        rank.env.get("SLURM_STEP_ID") != inherited().get("SLURM_STEP_ID") for rank in here
    )
    return marks_of(task, ended, {cpu for rank in here for cpu in rank.cpus}, others if in_steps else None)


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
