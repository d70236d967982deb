"""The environment of a cell's processes."""

import os
import re
from collections.abc import Mapping
from functools import cache

# What sets threads and placement. The job script reads this as a POSIX expression too.
CALLERS_OWN = re.compile(
    "(APPTAINERENV_|SINGULARITYENV_)?("
    "(OMP|GOMP|KMP|SBATCH|SRUN)_.*|.*_(NUM|MAX|MAXIMUM)_THREADS|.*_THREAD_LIMIT|MKL_DYNAMIC|MKL_THREADING_LAYER"
    "|NUMBA_THREADING_LAYER|BLIS_.._NT|OPENBLAS_MAIN_FREE|POCL_(AFFINITY|MAX_PTHREAD_COUNT|CPU_MAX_CU_COUNT)"
    "|GOMAXPROCS|TF_NUM_.*_THREADS|ACC_NUM_CORES|I_MPI_PIN.*|MV2_(CPU_.*|ENABLE_AFFINITY)"
    "|(OMPI|PRTE)_MCA_(hwloc|rmaps)_.*(_policy|_cpu_list|_cpu_set)|SLURM_(CPU|MEM)_BIND.*"
    "|HYDRA_(BINDING|MAPPING)|PALS_(CPU_BIND|DEPTH))"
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
CONTAINER_PREFIXES = ("APPTAINERENV_", "SINGULARITYENV_")
_OF_A_JOB = re.compile(
    "SLURM_(JOB|STEP|ARRAY_|NTASKS|NPROCS|NNODES|NODE|TASK|CPUS_|CPU_BIND|MEM_|GPU|TRES_|HINT|THREADS_PER_CORE"
    "|DISTRIBUTION|EXPORT_ENV|GET_USER_ENV|OPEN_MODE|PROCID|LOCALID|GTIDS|SRUN_|LAUNCH_|HET_|RESTART_COUNT"
    "|OVERCOMMIT|PTY_).*"
)
_OF_THE_IMAGE = re.compile("PATH|HOME|LD_.*|PYTHON.*")
_HOST_PYTHON = re.compile(
    r"(APPTAINERENV_|SINGULARITYENV_)?(PYTHON(PATH|HOME|USERBASE|STARTUP)|VIRTUAL_ENV|CONDA_.*)"
)


@cache
def inherited() -> dict[str, str]:
    """The job's own environment, which is slow to read again for each process."""
    return dict(os.environ)


def for_submission(caller: Mapping[str, str]) -> dict[str, str]:
    """Without what describes the job in which the driver itself may run. Slurm would pass that on."""
    return {name: value for name, value in caller.items() if not _OF_A_JOB.fullmatch(name)}


def without_host_python(env: Mapping[str, str]) -> dict[str, str]:
    """For a container. --cleanenv would also drop what launchers set."""
    return {name: value for name, value in env.items() if not _HOST_PYTHON.fullmatch(name)}


def for_container(own: Mapping[str, str]) -> dict[str, str]:
    """The config's variables, in the forms in which they overrule those of an image."""
    inside = {"PYTHONNOUSERSITE": "1", **own}
    return {f"{prefix}{name}": value for prefix in CONTAINER_PREFIXES for name, value in inside.items()}


def outside_container(own: Mapping[str, str]) -> dict[str, str]:
    """The config's variables that a container's launcher gets too. Paths into the image would break it."""
    return {name: value for name, value in own.items() if not _OF_THE_IMAGE.fullmatch(name)}


def recorded(own: Mapping[str, str]) -> dict[str, str]:
    env = inherited()
    return {name: value for name in RECORDED if (value := own.get(name, env.get(name)))}
