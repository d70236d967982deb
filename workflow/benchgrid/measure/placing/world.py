"""Whether the ranks of an MPI program can have found each other.

Under a launcher whose interface their library does not speak, each runs alone, and all succeed.
"""

import re
from collections.abc import Iterable, Sequence

from benchgrid.measure.placing.observe import PMI, PMIX, Rank
from benchgrid.measure.software.traces import Started
from benchgrid.model.task import Task

_MPICH = re.compile(r"/lib(mpich\.so|mpi\.so\.12)")  # also Intel MPI and MVAPICH
_OPEN_MPI = re.compile(r"/libopen-pal\.so")
_STARTED_OPEN_MPI = re.compile(r"/mca_pml_")  # it loads these in MPI_Init, and not by being linked
_SITES_OWN = re.compile(r"/libpmi2?\.so")  # Slurm's, Cray's or Flux's, which need none of the variables
_PMIX = re.compile(r"/libpmix\.so")
_MEANT = re.compile(r"--mpi[= ]none")


def estrangement(task: Task, ranks: Sequence[Rank], processes: Iterable[Started]) -> str:
    """In words, if the `ranks` that a launcher started together were worlds of their own."""
    is_one_launch = len({rank.launch for rank in ranks}) == 1
    if task.needs.ranks < 2 or not is_one_launch or _MEANT.search(f"{task.launcher} {task.run}"):
        return ""
    given = ranks[0].env.keys()
    has_pmi, has_pmix = not given.isdisjoint(PMI), not given.isdisjoint(PMIX)
    if not (has_pmi or has_pmix or "SLURM_STEP_ID" in given):
        return ""  # a launcher that is not meant for MPI
    for _, libraries in processes:
        loaded = "\n".join(libraries)
        if _SITES_OWN.search(loaded):
            continue
        if _OPEN_MPI.search(loaded):
            if _STARTED_OPEN_MPI.search(loaded) and not has_pmix:
                return _in_words(len(ranks), "Open MPI", "pmix")
        elif _MPICH.search(loaded) and not (has_pmi or (has_pmix and _PMIX.search(loaded))):
            return _in_words(len(ranks), "MPICH or Intel MPI", "pmi2")
    return ""


def _in_words(count: int, library: str, interface: str) -> str:
    return (
        f"the cell has {count} ranks, but each was alone as rank 0 of 1: the program uses {library}, and the "
        f"launcher did not tell it of the others; use that MPI's own mpirun, or srun --mpi={interface}. "
        "If separate copies are meant, write srun --mpi=none"
    )
