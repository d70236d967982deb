"""One counter pass of a cell, apart from its timed repeats."""

import time
from pathlib import Path

from benchgrid.measure.commands import Shell
from benchgrid.measure.counting import hotspots
from benchgrid.measure.counting.counters import NotCounted, PerfPass, refusal
from benchgrid.measure.counting.energy import EnergyPass, nvml_meters, rapl_meters
from benchgrid.measure.fifos import fresh_fifos
from benchgrid.measure.job import Job
from benchgrid.measure.placing.binding import STARTS_STEPS
from benchgrid.measure.process import Ended
from benchgrid.model.events import events_of
from benchgrid.model.hotspots import GROUP as HOTSPOTS
from benchgrid.model.run import Step


def count(
    job: Job, shell: Shell, folder: Path, group: str, seconds: float = 0.0
) -> tuple[Step, dict[str, bytes]]:
    """The pass and its output. What could not be counted is in the step's note. A repeat takes `seconds`."""
    step = Step("counters", time.time(), job.node["host"], group=group)
    try:
        if group == HOTSPOTS:
            ended, counts = hotspots.sample(job, shell, folder, seconds)
        else:
            ended, counts = _counted(job, shell, folder, step)
    except NotCounted as reason:
        step.note = f"{group} not counted: {reason}"
        return step, {}
    step.wall_time, step.cpu_time = ended.wall_time, ended.cpu_time
    return step, ended.output | {"counters": counts}


def _counted(job: Job, shell: Shell, folder: Path, step: Step) -> tuple[Ended, bytes]:
    task = shell.task
    commands, answers = fresh_fifos(shell.gate, "control", "answer")
    observer = _observer(job, shell, step, (commands, answers))
    env = {}
    if task.builtin:
        env = {"BENCHGRID_PERF_CTL": str(commands), "BENCHGRID_PERF_ACK": str(answers)}
        if isinstance(observer, EnergyPass):
            env["BENCHGRID_LEAST_SECONDS"] = str(observer.wanted_seconds)
    with job.node_to_itself():
        try:
            ended, failure = job.run(shell.repeat(folder, gated=True, env=env), task.timeout, observer)
        finally:
            counts = observer.report()
    if failure:
        raise NotCounted(f"the program {failure}")
    if isinstance(observer, PerfPass):
        ended.cpu_time = observer.cpu_time
    return ended, counts


def _observer(job: Job, shell: Shell, step: Step, control: tuple[Path, Path]) -> PerfPass | EnergyPass:
    task = shell.task
    if task.needs.nodes > 1:
        raise NotCounted("counters see one node, and the cell has several")
    if step.group == "energy":
        if not (meters := [*rapl_meters(), *nvml_meters()]):
            raise NotCounted("this node offers neither readable RAPL counters nor NVML")
        return EnergyPass(meters, control if task.builtin else None)
    if STARTS_STEPS.search(f"{task.launcher} {task.run}"):
        raise NotCounted("the scheduler starts the ranks, out of perf's sight; use mpirun on one node")
    if reason := refusal("task-clock"):
        raise NotCounted(reason)
    events = events_of(step.group, job.node["arch"])
    step.note = "; ".join(f"{event} not counted: {refusal(event)}" for event in events if refusal(event))
    return PerfPass([event for event in events if not refusal(event)], control, region=task.builtin)
