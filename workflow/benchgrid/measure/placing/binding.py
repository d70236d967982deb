"""Who binds a cell's threads and ranks: benchgrid, or the config in its own words."""

import os
import re
from collections.abc import Mapping

from benchgrid.model.task import Task

AS_RANK = "BENCHGRID_AS_RANK"  # names the command that a user puts before the program of a rank
_COUNTS = ("ranks", "ranks_per_node", "nodes", "gpus")
_OPENMP_PLACES = ("OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
_LAUNCHER_SETTINGS = re.compile(
    r"I_MPI_PIN(_DOMAIN|_PROCESSOR_LIST|_ORDER|_CELL)?|HYDRA_(BINDING|MAPPING)|MV2_(CPU_.*|ENABLE_AFFINITY)"
    r"|(SLURM|PALS)_CPU_BIND|PALS_DEPTH|(OMPI|PRTE)_MCA_(hwloc|rmaps)_.*(_policy|_cpu_list|_cpu_set)"
)
_LAUNCHER_OPTIONS = re.compile(
    r"\s--?(bind-to|cpu[-_]bind|cpu-(set|list)|rankfile|binding|hint|threads-per-core|npersocket)\b"
    r"|\s--?map-by[ =]\S*(?i:pe=|socket|package|numa|cache|core|hwthread)"  # not by node, which binds nothing
    r"|\blikwid-"
)
_HARDWARE_THREADS = re.compile(r"hwthread|\bmultithread|threads-per-core[= ][2-9]|\blikwid-")
_SRUN = re.compile(r"\bsrun\b")
MPIRUN = re.compile(r"\b(mpirun|mpiexec)\b")
LAUNCHER = re.compile(
    r"(mpi(run|exec)|orterun|prterun)(\.(?!sh$|py$)\w+|_rsh|_mpt)?|(s|ap|js|ib|osh|charm)run|pbsdsh|pbs_tmrsh|blaunch|(s|r|qr)sh"
    r"|flux-job"
)
STARTS_STEPS = re.compile(r"\b(srun|pbsdsh|aprun)(\s|$)")  # their ranks are no children of the job's
_BACKGROUND = re.compile(r"(?<![&<>|])&(?![&>])")


def binding_of(task: Task, env: Mapping[str, str]) -> str:
    """One of close, spread and none; or `own` if the config or `env` spells out a binding."""
    if task.bind:
        return task.bind
    places = [env[name] for name in _OPENMP_PLACES if name in env]
    if task.launcher and task.needs.ranks_per_node > 1:
        # OpenMP places threads within their rank's CPUs. Unbound ranks would all choose the same ones.
        if any(re.search(r"\d", text) for text in places):
            return "own"
    elif places or env.get("OMP_PROC_BIND", "close").lower() not in ("close", "true"):
        return "own"
    if not task.launcher:
        return "close"
    # Without `threads`, a rank gets one core, which would not do for threads that the config counts itself.
    counts_threads = not task.needs.threads and any(
        name.endswith("_NUM_THREADS") and text != "1" for name, text in task.env.items()
    )
    in_launcher = _LAUNCHER_OPTIONS.search(task.launcher) or any(map(_LAUNCHER_SETTINGS.fullmatch, env))
    return "own" if counts_threads or in_launcher else "close"


def binds_ranks(task: Task, binding: str) -> bool:
    """Whether benchgrid binds what the launcher starts. One rank that asks for nothing is left as it is."""
    asks = task.needs.threads or task.needs.ranks > 1 or task.numa is not None or binding != "close"
    return bool(task.launcher and asks and binding != "own")


def may_share_cores(task: Task) -> bool:
    """Whether the config says that threads may lie on one core while other cores are free."""
    return task.bind == "none" or bool(_HARDWARE_THREADS.search(task.launcher or task.run))


def binds_own_ranks(task: Task) -> bool:
    """Whether benchgrid binds the ranks that `run` starts. It does so only if the cell says how."""
    return bool(task.bind or task.numa is not None) and task.needs.ranks > 1 and not task.launcher


def has_own_ranks_watched(task: Task) -> bool:
    """Whether any ranks that `run`, or a script that it calls, may start are to report."""
    if task.launcher or task.builtin:
        return False
    if promises_placement(task) or AS_RANK in task.run:
        return True
    # srun also hides what a rank leaves in the background. Further nodes would not see the job's folder.
    return os.environ.get("SLURM_JOB_NUM_NODES") == "1" and (bool(task.run_files) or names_srun(task))


def promises_placement(task: Task) -> bool:
    """Whether the row states more of its placement than that it has one thread."""
    named = any(name in _COUNTS for name, _ in task.cell.params)
    return named or task.needs.ranks > 1 or task.needs.threads > 1 or task.needs.gpus > 0


def states_ranks(task: Task) -> bool:
    """Whether the count of ranks is more than the default of one for each node."""
    named = any(name in ("ranks", "ranks_per_node") for name, _ in task.cell.params)
    return named or task.needs.ranks > task.needs.nodes


def uses_background(task: Task) -> bool:
    return bool(_BACKGROUND.search(task.run))


def calls_launcher(task: Task) -> bool:
    return bool(_SRUN.search(task.run) or MPIRUN.search(task.run))


def names_srun(task: Task) -> bool:
    return bool(_SRUN.search(task.launcher or task.run))


def may_call_srun(task: Task) -> bool:
    """Whether an srun would start the cell's ranks, and not the daemons of an mpirun.

    A launcher that hides its srun in a script gets the whole job, and its ranks are bound all the same.
    """
    return names_srun(task) or not (task.launcher or MPIRUN.search(task.run))
