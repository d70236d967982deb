"""The compiler and the MPI of a run, in words."""

import os
import re
from functools import cache
from pathlib import Path

from benchgrid.measure.software.compiled import is_compiler
from benchgrid.measure.software.observation import Seen

_MPI_VERSION = re.compile(
    rb"(Open MPI|Intel\(R\) MPI Library|MVAPICH2?|MPICH)(?: v| [Vv]ersion[\s:]+| )(\d+(?:\.\d+)+)"
)


def compiler_of(build: Seen) -> str:
    """The program to ask for its version: the last that the build ran, since earlier ones may be probes.

    A GPU's compiler goes first, because it ends by calling the host's.
    """
    compilers = [program for program in (*build.programs[::-1], *build.scripts) if is_compiler(program)]
    for_gpus = [program for program in compilers if os.path.basename(program) in ("nvcc", "hipcc")]
    return next(iter(for_gpus + compilers), "")


def version_in(output: bytes) -> str:
    return next(
        (line for line in output.decode(errors="replace").splitlines() if re.search(r"\d\.\d", line)), ""
    )


def mpi_of(run: Seen) -> str:
    libraries = (
        path for path in run.libraries if re.match(r"libmpi(ch|_cray|_gnu\w*)?\.so", os.path.basename(path))
    )
    return next(map(_mpi_in, libraries), "")


@cache
def _mpi_in(library: str) -> str:
    said = _MPI_VERSION.search(Path(library).read_bytes())
    return b" ".join(said.groups()).decode() if said else os.path.basename(os.path.realpath(library))
