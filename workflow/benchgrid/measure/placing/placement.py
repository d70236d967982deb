"""Which CPUs and GPUs a cell gets. That depends on the cell and its job's node, never on other cells."""

import os
import shutil
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from benchgrid.measure.environment import THREAD_COUNTS, inherited
from benchgrid.measure.hardware import cpu_list, numa_nodes
from benchgrid.measure.placing import gpus, launchers
from benchgrid.measure.placing.binding import binding_of, binds_own_ranks, binds_ranks, names_srun
from benchgrid.measure.placing.cores import choose, cores_first, cores_of
from benchgrid.model.batch import Batch
from benchgrid.model.task import Task


class Lacking(Exception):
    """The machine lacks what the cell needs."""


class Placement(NamedTuple):
    cpus: tuple[int, ...]  # of the program, or of its launcher
    env: dict[str, str]
    prefix: tuple[str, ...] = ()  # in front of the program, or of each rank
    binding: str = "close"
    cores: int = 1  # how many the cell could have on each node
    pins: Sequence[Sequence[int]] = ()  # the CPUs of each rank of a node, unless the launcher binds it
    for_launcher: launchers.Settings = launchers.Settings({}, ())
    numa_cpus: frozenset[int] = frozenset()  # all those of the cell's NUMA node
    overrules_launcher: bool = False  # the pins also hold for ranks that the launcher has bound


@cache
def job_cpus() -> list[int]:
    return cores_first(os.sched_getaffinity(0))


def _granted(batch: Batch) -> int | None:
    """Without cgroups or affinity a scheduler leaves a job the whole node, whatever it was granted."""
    if batch.scheduler == "local":
        return batch.request.cpus[0]
    if batch.scheduler == "pbs" and batch.request.exclusive:
        return None
    names = ["SLURM_CPUS_ON_NODE"] if batch.scheduler == "slurm" else ["NCPUS", "PBS_NUM_PPN"]
    return next((int(os.environ[name]) for name in names if name in os.environ), None)


def place(task: Task, batch: Batch, node: Mapping[str, str]) -> Placement:
    needs, configured = task.needs, inherited() | dict(task.env)
    if batch.scheduler == "local":
        _check_this_computer(task, node, configured)
    offered = job_cpus()[: _granted(batch)]
    prefix, numa_cpus = _numa_node(task.numa, offered) if task.numa is not None else ((), frozenset())
    offered = _share(task, batch, node, [cpu for cpu in offered if cpu in numa_cpus] or offered)
    binding = binding_of(task, configured)
    least = min(batch.request.least_cpus, len(offered) // needs.ranks_per_node)
    width = needs.threads or least  # the CPUs of one rank
    cores = len(cores_of(offered))
    env = _thread_counts(needs.threads)
    if (count := gpus.wanted(task)) is not None:
        env |= gpus.narrowed(configured, node, count, portable=needs.nodes > 1)

    # srun can give each rank cores of its own that lie side by side. All else is done in the rank.
    whole_cores = width * needs.ranks_per_node <= cores
    left_to_launcher = binding == "own" or not (task.launcher or binds_own_ranks(task))
    exact = left_to_launcher or (binding == "close" and whole_cores and not prefix)
    step = launchers.Step(max(width, least) if binding == "own" else width, whole_cores, exact)
    settings = launchers.settings(task, binding, step, own_job=batch.scheduler != "local")

    cpus, pins = offered, []
    if binds_ranks(task, binding) or (binds_own_ranks(task) and binding != "own"):
        pins = _pins(task, offered, width, binding)
    elif task.launcher and prefix:
        pins = [offered] * needs.ranks_per_node
    elif needs.ranks == 1 and binding in ("close", "spread") and (needs.threads or binding == "spread"):
        cpus = choose(offered, needs.threads or len(offered), spread=binding == "spread")
        if not task.builtin:  # those pin their own threads
            env |= {"OMP_PROC_BIND": binding, "OMP_PLACES": "threads"}
    # On other nodes that it shares, the job has other CPUs than here.
    alike = needs.nodes == 1 or batch.request.exclusive
    overrules = task.bind in ("close", "spread") and alike and not (exact and names_srun(task))
    return Placement(tuple(cpus), env, prefix, binding, cores, pins, settings, numa_cpus, overrules)


def _check_this_computer(task: Task, node: Mapping[str, str], env: Mapping[str, str]) -> None:
    needs, host = task.needs, node["host"]
    if needs.nodes > 1:
        raise Lacking(f"it needs {needs.nodes} nodes, and a local machine is one")
    if wanted := gpus.wanted(task):
        seen = gpus.visible(env, node)
        uncounted = seen is None and gpus.has_amd_driver()
        if wanted > len(seen or ()) and not uncounted:
            raise Lacking(f"it needs {wanted} GPUs, and {host} has {len(seen or ())}")
    if needs.memory > (memory := int(node["memory"])):
        raise Lacking(f"it needs {needs.memory >> 20} MiB of memory, and {host} has {memory >> 20}")


def _share(task: Task, batch: Batch, node: Mapping[str, str], offered: list[int]) -> list[int]:
    """Those of the job's CPUs that the cell may use."""
    threads, ranks = task.needs.threads, task.needs.ranks_per_node
    if (wanted := max(threads, 1) * ranks) > len(offered):
        what = f"{threads} threads" if ranks == 1 else f"{wanted} CPUs for {ranks} ranks"
        raise Lacking(f"it needs {what}, and {node['host']} offers {len(offered)} CPUs")
    if threads and batch.scheduler != "local" and not batch.request.exclusive:
        # The job is as wide as its widest cell. This one gets what it would have asked for alone.
        return offered[: max(threads, batch.request.least_cpus) * ranks]
    return offered


def _numa_node(index: int, offered: list[int]) -> tuple[tuple[str, ...], frozenset[int]]:
    """For the `index`th NUMA node on which the job has CPUs: the command that binds to it, and its CPUs."""
    if not (numactl := shutil.which("numactl")):
        raise Lacking("it needs numactl for numa:, and that is not on PATH")
    nodes = {node: frozenset(cpu_list(cpus)) for node, cpus in numa_nodes().items()}
    ours = [((numactl, f"--membind={node}"), cpus) for node, cpus in nodes.items() if cpus & set(offered)]
    if index >= len(ours):
        raise Lacking(f"it needs NUMA node {index}, and the job has CPUs on {len(ours)}")
    return ours[index]


def _thread_counts(threads: int) -> dict[str, str]:
    if not threads:
        return {}
    return dict.fromkeys(THREAD_COUNTS, str(threads)) | {"OMP_DYNAMIC": "false", "MKL_DYNAMIC": "false"}


def _pins(task: Task, offered: list[int], width: int, binding: str) -> list[list[int]]:
    ranks = task.needs.ranks_per_node
    if binding == "none" or (task.needs.ranks == 1 and not task.needs.threads):
        return [offered] * ranks
    cpus = choose(offered, width * ranks, spread=binding == "spread")
    return [cpus[rank * width : (rank + 1) * width] for rank in range(ranks)]
