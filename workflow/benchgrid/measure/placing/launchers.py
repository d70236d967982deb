"""What srun and mpirun are told through their environment. Their own options overrule all of it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.hardware import read
from benchgrid.measure.placing.binding import (
    binds_own_ranks,
    binds_ranks,
    has_own_ranks_watched,
    may_call_srun,
    may_share_cores,
    names_srun,
)
from benchgrid.model.task import Task

# How Open MPI, MPICH and Intel MPI, Cray's PALS, MVAPICH, torchrun and srun number a node's ranks.
LOCAL_RANKS = (
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "LOCAL_RANK",
    "SLURM_LOCALID",
)
# Open MPI 4 and 5 otherwise bind each of one or two ranks to a single core, and more to a socket each.
_UNBOUND_RANKS = {
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
# Intel MPI, Cray's PALS and MVAPICH also bind unasked, each in its own way.
_OTHERS_UNBOUND = {"I_MPI_PIN": "off", "PALS_CPU_BIND": "none", "MV2_ENABLE_AFFINITY": "0"}
# Each version of Slurm reads one of these, and some stop if they disagree.
_CPUS_PER_TASK = ("SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK")


class Step(NamedTuple):
    """What srun is to give each rank."""

    cpus: int
    whole_cores: bool
    binds: bool  # if not, it hands over the whole job, and each rank binds itself


class Settings(NamedTuple):
    env: dict[str, str]
    unset: tuple[str, ...]  # variables of the job that would mislead the launcher or its ranks


def settings(task: Task, binding: str, step: Step, *, own_job: bool) -> Settings:
    """`own_job` is false if the job was not made for the cell, as when a local machine is driven in one."""
    needs = task.needs
    env: dict[str, str] = {}
    binds = binds_ranks(task, binding) or binds_own_ranks(task)
    unset = list(LOCAL_RANKS) if task.launcher or binds else []
    if binds or (needs.threads > 1 and (task.launcher or has_own_ranks_watched(task))):
        env |= _UNBOUND_RANKS
    if binds:
        env |= _OTHERS_UNBOUND
    if "SLURM_JOB_ID" in os.environ:
        if task.launcher or not own_job:
            env |= _slurm_tasks(task)
            unset.append("SLURM_NTASKS_PER_NODE")
        env |= _slurm_cpus(task, step)
        unset += ["SLURM_TRES_PER_TASK", *_CPUS_PER_TASK]
    return Settings(env, tuple(unset))


def pbs_hosts(task: Task, path: Path) -> dict[str, str]:
    """An Open MPI that was built without PBS, as Debian's is, does not know the job's other nodes.

    They are written to `path`. In PBS's own file, a host that stands once would get a rank for each core.
    """
    if task.needs.nodes == 1 or not (hosts := read(os.environ.get("PBS_NODEFILE", "")).split()):
        return {}
    path.write_text("".join(f"{host} slots={task.needs.ranks_per_node}\n" for host in dict.fromkeys(hosts)))
    return dict.fromkeys(("OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile"), str(path))


def _slurm_tasks(task: Task) -> dict[str, str]:
    needs = task.needs
    env = dict.fromkeys(("SLURM_NTASKS", "SLURM_NPROCS"), str(needs.ranks))
    env |= dict.fromkeys(("SLURM_JOB_NUM_NODES", "SLURM_NNODES"), str(needs.nodes))
    if needs.nodes > 1:
        env["SLURM_NTASKS_PER_NODE"] = str(needs.ranks_per_node)
    return env


def _slurm_cpus(task: Task, step: Step) -> dict[str, str]:
    """The job's own count is that of its widest cell, and would reach the srun that an mpirun calls."""
    env = {}
    resources = os.environ.get("SLURM_TRES_PER_TASK", "").split(",")
    if others := [resource for resource in resources if resource and not re.match("cpu[:=]", resource)]:
        env["SLURM_TRES_PER_TASK"] = ",".join(others)
    if not task.launcher or "SLURM_CPUS_PER_TASK" in f"{task.setup} {task.launcher} {task.run}":
        env["SLURM_CPUS_PER_TASK"] = str(step.cpus)
    if not (step.binds and may_call_srun(task)):
        return (env | {"SLURM_CPU_BIND": "none"}) if task.launcher or not step.binds else env
    env |= dict.fromkeys(_CPUS_PER_TASK, str(step.cpus))
    if not names_srun(task):
        return env
    # With no more CPUs than that, either each is a core, or the job has none to leave idle.
    has_spare = int(os.environ.get("SLURM_CPUS_ON_NODE", 0)) >= 2 * step.cpus * task.needs.ranks_per_node
    if step.whole_cores and has_spare and "SLURM_HINT" not in os.environ and not may_share_cores(task):
        env["SLURM_THREADS_PER_CORE"] = "1"
    if "SLURM_DISTRIBUTION" not in os.environ:
        env["SLURM_DISTRIBUTION"] = "block:block"
    return env
