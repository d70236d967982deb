"""Looking at each traced process as it starts.

The loader names a program only as it was called. A script may have loaded modules, changed PATH or entered
another folder before it called that, and only the process itself shows so.
"""

import os
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.libc import checked, libc

_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")  # its last field is the length of the name that follows
_MANY_EVENTS = 1 << 16
_TRACE = re.compile(rb"(?:loader|hooked)\.(\d+)\0+")
_LOADS_MODULES = re.compile(
    r"(?s)(?:^|/)(?:lmod|modulecmd(?:\.tcl)?)\0.*?\0(?:load|add|swap|switch|sw)\0(.*)\0"
)


class Process(NamedTuple):
    called: str
    folder: str  # in which it started, if it was called by a relative path
    variables: tuple[tuple[str, str], ...]
    modules: tuple[str, ...]  # those that it was asked to load, if it is the program behind `module`


class Lookout:
    """The loader opens a trace in `folder` for each process. Call `look` whenever this can be read."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        """It keeps the variables with these `names`. Raises OSError if the user has no watch left."""
        self._mark = f"\0LD_DEBUG_OUTPUT={folder}/"
        self._variable = re.compile(f"\0({'|'.join(names)})=([^\0]*)")
        self._processes: dict[Process, None] = {}
        self._events = checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        checked(libc.inotify_add_watch(self._events, os.fsencode(folder), _IN_OPEN))

    def fileno(self) -> int:
        return self._events

    def look(self) -> None:
        for pid in _ids_in(os.read(self._events, _MANY_EVENTS)):
            with suppress(OSError):  # it may have ended
                self._look_at(f"/proc/{pid}")

    def take(self) -> list[Process]:
        """Those since the last call, in order, and each kind once."""
        with suppress(BlockingIOError):  # what is left tells of processes that have ended
            while os.read(self._events, _MANY_EVENTS):
                pass
        taken, self._processes = list(self._processes), {}
        return taken

    def _look_at(self, process: str) -> None:
        command, environment = _read(f"{process}/cmdline"), "\0" + _read(f"{process}/environ")
        if self._mark not in environment:  # it is ending, or its id is that of another namespace
            return
        called, loads = command.partition("\0")[0], _LOADS_MODULES.search(command)
        folder = os.readlink(f"{process}/cwd") if "/" in called and not os.path.isabs(called) else ""
        variables = tuple(sorted(self._variable.findall(environment)))
        self._processes[Process(called, folder, variables, tuple(loads[1].split("\0")) if loads else ())] = (
            None
        )


def _ids_in(events: bytes) -> Iterator[int]:
    offset = 0
    while offset < len(events):
        start = offset + _EVENT.size
        offset = start + _EVENT.unpack_from(events, offset)[-1]
        if trace := _TRACE.fullmatch(events, start, offset):
            yield int(trace[1])


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.readall())
