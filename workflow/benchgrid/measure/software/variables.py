"""Which of the caller's variables count as a run's software."""

import re
from collections.abc import Mapping

from benchgrid.base.digest import digest
from benchgrid.measure.environment import CALLERS_OWN

# They count by what is found through them, so that an unrelated entry changes nothing.
SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "MODULEPATH")
FIND_BUILD_INPUTS = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
    *("CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH"),
)
COMPILERS = (
    *("CC", "CXX", "FC", "F77", "F90", "CUDACXX"),
    *(f"{mpi}_{language}" for mpi in ("OMPI", "MPICH", "I_MPI") for language in ("CC", "CXX", "FC")),
)
STEER_BUILDS = (
    *COMPILERS,
    *("CFLAGS", "CXXFLAGS", "FFLAGS", "FCFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "RUSTFLAGS"),
    *("CUDAFLAGS", "CUDAARCHS", "NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "CMAKE_BUILD_TYPE"),
    *("CMAKE_TOOLCHAIN_FILE", "CUDAHOSTCXX", "OMPI_CFLAGS", "OMPI_CXXFLAGS", "OMPI_FCFLAGS", "OMPI_LDFLAGS"),
    *("PE_ENV", "CRAY_CPU_TARGET", "CRAY_ACCEL_TARGET", "CRAYPE_LINK_TYPE"),
)
STEER_RUNS = (
    *("LD_PRELOAD", "GLIBC_TUNABLES", "MALLOC_ARENA_MAX", "OPENBLAS_CORETYPE", "MKL_ENABLE_INSTRUCTIONS"),
    "CUDA_LAUNCH_BLOCKING",
)
NAMES_A_CACHE = re.compile(r".*CACHE_?(DIR|HOME|PATH)")
# These say who runs a job and where, or are search paths.
_NEVER = re.compile(
    "|".join((*SEARCH_PATHS, *FIND_BUILD_INPUTS)) + r"|MANPATH|LOADEDMODULES|_.*"
    r"|(OLD)?PWD|HOME|USER|LOGNAME|SHELL|SHLVL|TERM|TMPDIR|HOSTNAME|DISPLAY|(CUDA|ROCR)_VISIBLE_DEVICES"
    r"|(SLURM|PBS|SSH|XDG|PMIX?|OMPI_COMM_WORLD)_.*"
)


def counts(name: str) -> bool:
    return not (_NEVER.fullmatch(name) or CALLERS_OWN.fullmatch(name))


def key_for_builds(variables: Mapping[str, str]) -> str:
    """A kept build serves only where this is the same. Building again is cheap beside a wrong binary."""
    names = (*SEARCH_PATHS, *FIND_BUILD_INPUTS, *STEER_BUILDS, "LOADEDMODULES")
    return digest([variables.get(name) for name in names], 16)
