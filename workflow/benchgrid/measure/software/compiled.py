"""The headers and static libraries that went into a build, which the loader never sees."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_ABSOLUTE = re.compile(r"(?<![^\s=\"'])/(?:[^\s\\:\"']|\\ )+")
# These change with the compiler or with the C library, which are counted themselves.
_OF_THE_SYSTEM = re.compile(
    r".*/(lib\w*/(gcc|clang)|include/c\+\+)/|/usr/include/(linux|asm\S*|\w+-linux-\w+)/"
)
_COMPILER = re.compile(
    r"(\w+-)*(gcc|g\+\+|cc|c\+\+|CC|ftn|gfortran|f77|f95|(arm|amd)?[cf]lang(\+\+)?|icp?[cx]|ifx|ifort"
    r"|nvcc|nvc(\+\+)?|nvfortran|hipcc|mpi\w*(cc|cxx|c\+\+|fort|f90)|rustc)(-\d+)?"
)
_OF_A_PACKAGE = re.compile(r"(?m)^\w+_DIR:PATH=(/.+)$")
_NINJA_HEADER = len(b"# ninjadeps\n") + 4
_NINJA_DEPENDENCIES = 1 << 31


def is_compiler(program: str) -> bool:
    return bool(_COMPILER.fullmatch(os.path.basename(program)))


def in_rules(text: str) -> set[str]:
    """The absolute paths in rules for make, as a compiler writes them, or in a linker's command line."""
    return {path.replace("\\ ", " ") for path in _ABSOLUTE.findall(text)}


def listed_by(made: Iterable[str]) -> set[str]:
    """What make, CMake and Ninja noted, in those of a build's files that hold such notes."""
    found: set[str] = set()
    for path in made:
        name = os.path.basename(path)
        if name == ".ninja_deps":
            found.update(_in_ninja_log(Path(path).read_bytes()))
        elif name.endswith(".d"):
            found |= in_rules(os.fsdecode(Path(path).read_bytes()))
        elif name == "CMakeCache.txt":
            for folder in _OF_A_PACKAGE.findall(os.fsdecode(Path(path).read_bytes())):
                found.update(map(str, Path(folder).glob("*.cmake")))
        elif name in ("link.txt", "build.ninja"):
            found.update(
                word for word in in_rules(os.fsdecode(Path(path).read_bytes())) if word.endswith(".a")
            )
    return found


def _in_ninja_log(log: bytes) -> Iterator[str]:
    """Each record has its size in front. That of a path is padded with zeros, and ends in a checksum."""
    offset = _NINJA_HEADER
    while offset + 4 <= len(log):
        size = int.from_bytes(log[offset : offset + 4], "little")
        start, offset = offset + 4, offset + 4 + size % _NINJA_DEPENDENCIES
        if size < _NINJA_DEPENDENCIES:
            yield os.fsdecode(log[start : offset - 4].rstrip(b"\0"))


def worth_recording(paths: Iterable[str]) -> list[str]:
    whole = {os.path.normpath(path) for path in paths if os.path.isabs(path) and "\0" not in path}
    return sorted(path for path in whole if not _OF_THE_SYSTEM.match(path) and os.path.isfile(path))
