"""What went into a build although no tool reports it. It is looked up as the tools' own arguments say."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from benchgrid.measure.software.caller import SYSTEM_HEADERS, folders_of
from benchgrid.measure.software.compiled import is_compiler, worth_recording
from benchgrid.measure.software.lookout import Process

_LINKER = re.compile(r"(.*[/-])?(ld(\.\w+)?|lld|mold)")
_GCC = re.compile(r"(.*[/-])?(gcc|g\+\+|cc|c\+\+)(-\d+)?")
_PKG_CONFIG = re.compile(r"(.*[/-])?(pkg-config|pkgconf)")
_FORTRAN = re.compile(r".*\.(?i:f|for|ftn|fpp|f\d\d|cuf)")
_SOURCE = re.compile(rf".*\.(c|cc|cpp|cxx|C|cu|hip)|{_FORTRAN.pattern}")
_INCLUDED = re.compile(rb"""(?im)^[ \t]*#?[ \t]*include[ \t]*[<"']([^>"'\n\0]+)""")
_USED = re.compile(rb"(?im)^[ \t]*use\b(?:[ \t]*,[ \t]*non_intrinsic)?[ \t:]*(\w+)")
_FIND_HEADERS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "INCLUDE")
_SYSTEM_PACKAGES = (
    "/usr/local/lib*/pkgconfig",
    "/usr/lib*/pkgconfig",
    "/usr/lib/*/pkgconfig",
    "/usr/share/pkgconfig",
)


def libraries_of(processes: Sequence[Process]) -> Iterator[str]:
    """A shared one counts by the link that the linker found, since that may come to lead to a newer one."""
    for process in filter(_may_link, processes):
        yield from (os.path.join(process.folder, word) for word in process.arguments if word.endswith(".a"))
        folders = _folders(process, ("-L",), ("LIBRARY_PATH",))
        may_be_static = any(word.endswith("static") for word in process.arguments)
        for name in _values(process, ("-l",)):
            yield _first([name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"], folders)
            if may_be_static:
                yield _first([f"lib{name}.a"], folders)


def headers_of(processes: Sequence[Process]) -> Iterator[str]:
    """With Fortran's modules. Every `include` counts, whatever `#if` stands around it."""
    sources: dict[tuple[str, ...], set[str]] = {}  # by the folders that are searched for them
    for process in processes:
        if is_compiler(process.program) and not _reports_its_headers(process):
            options = ("-I", "-iquote", "-isystem", "-J", "-module")
            folders = (process.folder, *_folders(process, options, _FIND_HEADERS), *SYSTEM_HEADERS)
            named = filter(_SOURCE.fullmatch, process.arguments)
            sources.setdefault(folders, set()).update(os.path.join(process.folder, word) for word in named)
    names_in = cache(_names_in)
    for folders, found in sources.items():
        waiting = list(filter(os.path.isfile, found))
        while waiting:
            beside = os.path.dirname(file := waiting.pop())
            for name in names_in(file):
                for path in worth_recording([_first([name], (beside, *folders))]):
                    if path not in found:
                        found.add(path)
                        waiting.append(path)
        yield from found


def packages_of(processes: Sequence[Process], programs: Iterable[str], words: Iterable[str]) -> Iterator[str]:
    """The files of pkg-config. It may end before it is looked at, so the commands' `words` count too."""
    if not any(map(_PKG_CONFIG.fullmatch, programs)):
        return
    calls = (each.arguments[1:] for each in processes if _PKG_CONFIG.fullmatch(each.arguments[0]))
    names = set(words).union(word.partition(" ")[0] for arguments in calls for word in arguments)
    of_the_system = [folder for pattern in _SYSTEM_PACKAGES for folder in sorted(glob.glob(pattern))]
    for search_path in {process.variable("PKG_CONFIG_PATH") for process in processes}:
        files: dict[str, str] = {}
        for folder in (*folders_of(search_path), *of_the_system):
            files = {path.stem: str(path) for path in Path(folder).glob("*.pc")} | files
        yield from (files[name] for name in names & files.keys())


def _may_link(process: Process) -> bool:
    return is_compiler(process.program) or bool(_LINKER.fullmatch(process.program))


def _first(names: Sequence[str], folders: Sequence[str]) -> str:
    """Empty if no folder has such a file that can be read."""
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)), "")


def _reports_its_headers(compiler: Process) -> bool:
    """GCC does so by a variable, unless an option asks for a list. -MD's list is read if it is called *.d."""
    arguments = compiler.arguments
    if any(map(_FORTRAN.fullmatch, arguments)):
        return False
    if "-MD" in arguments:
        return all(file.endswith(".d") for file in _values(compiler, ("-MF",)))
    return bool(_GCC.fullmatch(compiler.program)) and not any(word.startswith("-M") for word in arguments)


def _names_in(file: str) -> list[str]:
    text = b"" if file.endswith(".mod") else Path(file).read_bytes()
    modules = _USED.findall(text) if _FORTRAN.fullmatch(file) else []
    return list(map(os.fsdecode, (*_INCLUDED.findall(text), *(name.lower() + b".mod" for name in modules))))


def _folders(process: Process, options: tuple[str, ...], variables: Sequence[str]) -> list[str]:
    listed = (folder for name in variables for folder in folders_of(process.variable(name)))
    return [os.path.join(process.folder, folder) for folder in (*_values(process, options), *listed)]


def _values(process: Process, options: tuple[str, ...]) -> Iterator[str]:
    """Those that follow these options, with or without a space."""
    for word, following in zip(process.arguments, (*process.arguments[1:], ""), strict=True):
        yield from (word.removeprefix(option) or following for option in options if word.startswith(option))
