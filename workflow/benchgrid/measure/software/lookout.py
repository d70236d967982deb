"""Looking at each traced process as it starts.

The loader names a program only as it was called. A script may have loaded modules, changed PATH or entered
another folder before it called that, and only the process itself shows so. None of this is stored.
"""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.libc import checked, libc

_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")  # its last field is the length of the name that follows
_MANY_EVENTS = 1 << 16
_TRACE = re.compile(rb"(?:loader|hooked)\.(\d+)\0+")
# Those that hold paths or modules, apart from those that differ from one process to the next.
_TELLING = re.compile(r"\0(?!(?:_|PWD|OLDPWD)=)(\w+(?==:*/)|LOADEDMODULES|\w*PATH)=([^\0]*)")
Variables = tuple[tuple[str, str], ...]


class Process(NamedTuple):
    arguments: tuple[str, ...]  # the first is the name by which it was called
    variables: Variables
    folder: str = ""  # in which it started
    program: str = ""  # behind all links

    def variable(self, name: str) -> str:
        return dict(self.variables).get(name, "")


class Sight(NamedTuple):
    processes: list[Process]  # in order, and each kind once
    calls: set[tuple[str, str]]  # the id and name of each that was seen whole


class Lookout:
    """The loader opens a trace in `folder` for each process. Call `look` whenever this can be read."""

    def __init__(self, folder: Path) -> None:
        """Raises OSError if the user has no inotify watch left."""
        self._mark = f"\0LD_DEBUG_OUTPUT={folder}/"
        self._processes: dict[Process, None] = {}
        self._calls: set[tuple[str, str]] = set()
        self._variables: dict[Variables, Variables] = {}  # thousands of processes may have the same
        self._events = checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        checked(libc.inotify_add_watch(self._events, os.fsencode(folder), _IN_OPEN))

    def fileno(self) -> int:
        return self._events

    def look(self) -> None:
        for pid in _ids_in(os.read(self._events, _MANY_EVENTS)):
            with suppress(OSError):  # it may have ended
                self._look_at(pid)

    def take(self) -> Sight:
        """What it saw since the last call."""
        with suppress(BlockingIOError):  # what is left tells of processes that have ended
            while os.read(self._events, _MANY_EVENTS):
                pass
        taken = Sight(list(self._processes), self._calls)
        self._processes, self._calls, self._variables = {}, set(), {}
        return taken

    def _look_at(self, pid: str) -> None:
        process = f"/proc/{pid}"
        command, environment = _read(f"{process}/cmdline"), "\0" + _read(f"{process}/environ")
        places = []
        with suppress(OSError):
            places = [os.readlink(f"{process}/{link}") for link in ("cwd", "exe")]
        if self._mark in environment:  # or else it is ending, or its id is that of another namespace
            variables = tuple(sorted(_TELLING.findall(environment)))
            arguments = tuple(command.removesuffix("\0").split("\0"))
            variables = self._variables.setdefault(variables, variables)
            self._processes[Process(arguments, variables, *places)] = None
            if places:
                self._calls.add((pid, arguments[0]))


def _ids_in(events: bytes) -> Iterator[str]:
    offset = 0
    while offset < len(events):
        start = offset + _EVENT.size
        offset = start + _EVENT.unpack_from(events, offset)[-1]
        if trace := _TRACE.fullmatch(events, start, offset):
            yield trace[1].decode()


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.readall())
