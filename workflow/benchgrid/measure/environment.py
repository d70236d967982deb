"""The environment of a cell's processes."""

import os
import re
from collections.abc import Mapping

# What sets threads and placement. The job script reads this as a POSIX expression too.
CALLERS_OWN = re.compile(
    "(APPTAINERENV_|SINGULARITYENV_)?("
    "(OMP|GOMP|KMP|SBATCH|SRUN)_.*|.*_(NUM|MAX|MAXIMUM)_THREADS|.*_THREAD_LIMIT|MKL_DYNAMIC|MKL_THREADING_LAYER"
    "|NUMBA_THREADING_LAYER|BLIS_.._NT|OPENBLAS_MAIN_FREE|POCL_(AFFINITY|MAX_PTHREAD_COUNT|CPU_MAX_CU_COUNT)"
    "|GOMAXPROCS|TF_NUM_.*_THREADS|ACC_NUM_CORES|I_MPI_PIN.*|MV2_(CPU_.*|ENABLE_AFFINITY)"
    "|(OMPI|PRTE)_MCA_(hwloc|rmaps)_.*(_policy|_cpu_list|_cpu_set)|SLURM_(CPU|MEM)_BIND.*)"
)
THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "JULIA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POCL_MAX_PTHREAD_COUNT",
    "POCL_CPU_MAX_CU_COUNT",
)
# Only these are stored with a run. Any other variable could hold a secret.
RECORDED = (
    "LD_PRELOAD",
    "LD_LIBRARY_PATH",
    "GLIBC_TUNABLES",
    "MALLOC_ARENA_MAX",
    "OPENBLAS_CORETYPE",
    "MKL_ENABLE_INSTRUCTIONS",
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "CUDA_LAUNCH_BLOCKING",
    "OMP_NUM_THREADS",
    "OMP_PROC_BIND",
    "OMP_PLACES",
    "LOADEDMODULES",
    "CC",
    "CXX",
    "FC",
    "CFLAGS",
    "CXXFLAGS",
    "FFLAGS",
)
_HOST_PYTHON = re.compile(
    r"(APPTAINERENV_|SINGULARITYENV_)?(PYTHON(PATH|HOME|USERBASE|STARTUP)|VIRTUAL_ENV|CONDA_.*)"
)


def for_container(inherited: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """Keep what launchers set, which --cleanenv would drop, but none of the host's Python.

    The prefix makes the config's variables overrule those of the image.
    """
    kept = {name: value for name, value in inherited.items() if not _HOST_PYTHON.fullmatch(name)}
    return kept | {f"APPTAINERENV_{name}": value for name, value in {"PYTHONNOUSERSITE": "1", **own}.items()}


def recorded(own: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name in RECORDED if (value := own.get(name, os.environ.get(name)))}
