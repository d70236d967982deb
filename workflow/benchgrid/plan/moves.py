"""Runs from before placement was observed, which may have had other CPUs or GPUs than their cell gets now."""

import shutil
from functools import cache

from benchgrid.config.models import Machine
from benchgrid.measure.placing import gpus
from benchgrid.measure.placing.binding import (
    binding_of,
    binds_own_ranks,
    binds_ranks,
    calls_launcher,
    names_srun,
)
from benchgrid.model.task import Task
from benchgrid.store.index import Entry


def placement_change(machine: Machine, task: Task, run: Entry) -> str:
    """Why the run no longer stands for its cell; empty if it does."""
    how = _difference(machine, task, run) if run.repeats and not run.ran_on else ""
    return how and f"its placement changed: {how}"


@cache
def _has_singularity_alone() -> bool:
    """Apptainer installs itself under both names."""
    return bool(shutil.which("singularity")) and not shutil.which("apptainer")


def _difference(machine: Machine, task: Task, run: Entry) -> str:
    needs, binding = task.needs, binding_of(task, task.env)
    wanted = gpus.wanted(task)
    if wanted is not None and (seen := gpus.visible(run.node, run.node)) is not None:
        if len(seen) != wanted:
            return f"it saw {len(seen)} GPUs, and now sees {wanted}"
    elif wanted:
        return f"it saw every GPU of the node, and now sees {wanted}"
    if needs.nodes > 1:
        return "its launcher now gets all of the job's nodes and CPUs"
    if names_srun(task):
        return "srun now gets the cell's own ranks and cores"
    if binds_ranks(task, binding) or binds_own_ranks(task) or (task.launcher and task.numa is not None):
        return "its ranks are now bound"
    if needs.threads > 1 and needs.ranks == 1 and not task.launcher and calls_launcher(task):
        return "the mpirun in `run` no longer binds its threads to one core"
    if task.container and (needs.threads or task.env) and _has_singularity_alone():
        return "SingularityCE now gets `env` and the thread counts"
    confined = run.node.get("cpus_offered") == "1" and run.node.get("cpus") != "1"
    if machine.scheduler == "pbs" and machine.exclusive and confined and not (needs.threads or machine.cpus):
        return "its job had one CPU, and now has the whole node"
    if machine.scheduler == "local" or machine.exclusive:
        return ""
    if needs.threads and (binding == "own" or needs.ranks > 1):
        return "it no longer has the CPUs of the other cells of its job"
    has_hardware_threads = run.node.get("cpus") != run.node.get("cores")
    if machine.scheduler == "slurm" and has_hardware_threads and max(needs.threads, 1) * needs.ranks > 1:
        return "each thread or rank now gets a whole core"
    return ""
