"""Having the dynamic loader, the shell and Python say what a command really loads."""

import os
import pickle
import re
import shlex
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchgrid.base.digest import digest
from benchgrid.measure.software import compiled, origins
from benchgrid.measure.software.lookout import Lookout, Process, Sight
from benchgrid.measure.software.variables import COMPILERS, SEARCH_PATHS

_DUMPED = (
    *SEARCH_PATHS,
    "LOADEDMODULES",
    "_LMFILES_",
    "LMOD_MODULERCFILE",
    "MODULERCFILE",
    "LIBRARY_PATH",
    *COMPILERS,
)
_LOADED = re.compile(rf"\t(calling init|initialize program): (.+)|\t search path=.*?{origins.IN_A_TRACE}")
_STARTED = "initialize program"
# The loader writes to the first free descriptor. If that were one that scripts use, as in `exec 3>log`, its
# last lines would end up in their files.
_RESERVE = "".join(f"[ -e /dev/fd/{number} ] || exec {number}</dev/null; " for number in range(3, 10))
# A container that the command starts may not see the folder for traces, and the loader would then print them.
_NOT_IN_CONTAINERS = "".join(
    f"export {prefix}ENV_LD_DEBUG= {prefix}ENV_SUNPRO_DEPENDENCIES=/dev/null {prefix}ENV_CCACHE_DISABLE=1; "
    for prefix in ("APPTAINER", "SINGULARITY")
)
# Between a launcher's stand-in and its ranks, the traces get another name.
_RENAME = "case ${{LD_DEBUG_OUTPUT-}} in */seen/{0}) LD_DEBUG_OUTPUT=${{LD_DEBUG_OUTPUT%{0}}}{1} ;; esac"
ENTER_HOOKED, LEAVE_HOOKED = _RENAME.format("loader", "hooked"), _RENAME.format("hooked", "loader")
TRACED_RANKS = 8  # no more write their traces to the job's own folder
FOLDER = "_bg_seen"  # a shell's variable for the folder of its traces, which a rank's watcher sets
_RANK = "${OMPI_COMM_WORLD_RANK:-${PMIX_RANK:-${PMI_RANK:-${SLURM_PROCID:-0}}}}"


class Started(NamedTuple):
    program: str
    libraries: set[str]  # of its process


class Call(NamedTuple):
    name: str
    origin: str  # the folder of its program, behind all links; empty if the loader did not tell


@dataclass
class Traces:
    programs: list[str] = field(default_factory=list)  # as they were called, in the order of their processes
    in_setup: list[str] = field(default_factory=list)
    unhooked: list[Started] = field(default_factory=list)  # those that no launcher's stand-in had started
    libraries: set[str] = field(default_factory=set)
    imported: set[tuple[str, str]] = field(default_factory=set)  # a module's name and file
    silent_pythons: set[str] = field(default_factory=set)  # those that did not say what they imported
    headers: set[str] = field(default_factory=set)
    shells: list[dict[str, str]] = field(default_factory=list)  # the variables after setup, then at the end
    processes: list[Process] = field(default_factory=list)  # those that the lookout saw
    unseen: set[Call] = field(default_factory=set)  # those that it missed, unless called by absolute path
    most_in_a_rank: int = 0  # processes, among the ranks that had a watcher

    def add(self, rank: "Traces") -> None:
        self.programs += rank.programs
        self.unhooked += rank.unhooked
        self.libraries |= rank.libraries
        self.imported |= rank.imported
        self.silent_pythons |= rank.silent_pythons
        self.shells = self.shells or rank.shells
        self.processes += rank.processes
        self.unseen |= rank.unseen
        self.most_in_a_rank = max(self.most_in_a_rank, len(rank.programs))


class Tracer:
    def __init__(self, scratch: Path, archive: zipfile.ZipFile) -> None:
        self.folder, self._hook = scratch / "seen", scratch / "hook"
        self.folder.mkdir()
        self._hook.mkdir()
        hook = archive.read("benchgrid/measure/software/python_hook.py")
        (self._hook / "sitecustomize.py").write_bytes(hook)
        self.lookout: Lookout | None = None
        with suppress(OSError):
            self.lookout = Lookout(self.folder)

    def prelude(self, *, python: bool, at_start: bool, at_end: bool, headers: bool = False) -> str:
        """Shell text that starts the tracing. The shell can also say its variables, now and when it ends."""
        seen, values = f'"${FOLDER}"', " ".join(f'"${{{name}-}}"' for name in _DUMPED)
        text = f"{FOLDER}=${{{FOLDER}:-{shlex.quote(str(self.folder))}}}; {_RESERVE}{_NOT_IN_CONTAINERS}"
        if at_start:
            text += f"printf '%s\\0' {values} >{seen}/start.$$; "
        if at_end:
            dump = f"printf '%s\\0' {values} >{seen}/end.$$"
            text += f"trap {shlex.quote(dump)} EXIT; "
        if python:
            text += f'export PYTHONPATH={shlex.quote(str(self._hook))}"${{PYTHONPATH:+:$PYTHONPATH}}"; '
        # GCC takes what follows a space as the target of its rules.
        if headers and " " not in str(self.folder):
            # ccache would hide the compiler and its headers. With this variable, 4.7 even compiles nothing.
            text += f"export SUNPRO_DEPENDENCIES={seen}/headers' build' CCACHE_DISABLE=1; "
        return f"{text}export LD_DEBUG=libs LD_DEBUG_OUTPUT={seen}/loader; "

    def around_setup(self) -> tuple[str, str]:
        """Shell text for before and after a setup. What that runs is no software of the run."""
        output = shlex.quote(f"{self.folder}/setup")
        start = f"{_RESERVE}{_NOT_IN_CONTAINERS}export LD_DEBUG=libs LD_DEBUG_OUTPUT={output}; "
        return start, "\nunset LD_DEBUG LD_DEBUG_OUTPUT"

    def collect(self) -> Traces:
        """What was traced since the last call."""
        return take_from(self.folder, self.lookout)


def take_from(folder: Path, lookout: Lookout | None) -> Traces:
    """It leaves the folder empty."""
    traces, shells, of_ranks = Traces(), {}, []
    names = set(os.listdir(folder))
    traces.processes, seen = lookout.take() if lookout else Sight([], set())
    for name in sorted(names, key=lambda name: (len(name), name)):
        kind, _, process = name.partition(".")
        with open(path := f"{folder}/{name}", "rb") as file:
            text = os.fsdecode(content := file.read())
        os.unlink(path)
        if kind in ("loader", "hooked"):
            calls = _read_loader(text, traces, hooked=kind == "hooked", spoke=f"python.{process}" in names)
            unseen = (call for call in calls if (process, call.name) not in seen)
            traces.unseen.update(call for call in unseen if not os.path.isabs(call.name))
        elif kind == "setup":
            traces.in_setup += [name for event, name, _ in _LOADED.findall(text) if event == _STARTED]
        elif kind == "headers":
            traces.headers = compiled.in_rules(text)
        elif kind == "python":
            _read_python(text, traces)
        elif kind == "rank":
            with suppress(EOFError, pickle.UnpicklingError):  # its job was cut short
                of_ranks.append(pickle.loads(content))
        else:
            shells[kind] = dict(zip(_DUMPED, text.split("\0"), strict=False))
    traces.shells = [shells[kind] for kind in ("start", "end") if kind in shells]
    for rank in of_ranks:
        traces.add(rank)
    return traces


def hand_on(rank: Traces, folder: Path) -> None:
    """Leave a rank's traces in the job's folder, unless another has run the same from the same places."""
    places = {(each.program, *map(each.variable, _DUMPED)) for each in rank.processes}
    used = [sorted(set(rank.programs)), sorted(rank.libraries), sorted(rank.imported)]
    key = digest([used, sorted(places), sorted(rank.unseen)])
    with suppress(FileExistsError), open(folder / f"rank.{key}", "xb") as file:
        pickle.dump(rank, file)


def in_first_ranks(prelude: str) -> str:
    """And in all that have a watcher. Thousands would be too many for one folder of a shared file system."""
    chosen = f"case ${{{FOLDER}:-{_RANK}}} in /* | [0-{TRACED_RANKS - 1}])"
    return f"{chosen} {prelude.removesuffix('; ')} ;; esac; "


def leaked_into(output: bytes) -> bool:
    """Whether a loader could not reach its file, and so printed its trace among the program's output."""
    return b":\tcalling init: /" in output


def _read_loader(text: str, traces: Traces, *, hooked: bool, spoke: bool) -> list[Call]:
    """One process runs several programs if it calls `exec`. `spoke`: whether it listed Python's imports."""
    program, origin, libraries, calls = "", "", set[str](), []
    for event, subject, folder in _LOADED.findall(text):
        if folder:
            origin = folder
        elif event != _STARTED:
            libraries.add(subject)
        else:
            traces.programs.append(program := subject)
            calls.append(Call(program, origin))
            origin = ""
            if not hooked:
                traces.unhooked.append(Started(program, libraries))
    traces.libraries |= libraries
    if not spoke and re.fullmatch(r"python[\d.]*", os.path.basename(program)):
        traces.silent_pythons.add(program)
    return calls


def _read_python(text: str, traces: Traces) -> None:
    """The standard library is left out: it changes with the interpreter."""
    standard, *lines = text.splitlines() or [""]
    for name, _, path in (line.partition("\t") for line in lines):
        if path and (not path.startswith(f"{standard}/") or "-packages/" in path):
            traces.imported.add((name, path))
