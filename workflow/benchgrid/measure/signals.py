"""Noticing that a batch must stop, and leaving no process behind."""

import os
import select
import signal
import time
from collections.abc import Sequence
from contextlib import suppress

from benchgrid.measure.libc import libc

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_SET_CHILD_SUBREAPER = 36


class Stopped(Exception):
    """The job was cancelled or pre-empted, or its driver is gone. What was cut short is not a result."""


class Signals:
    """Signals, and the closing of `lifelines`, as something to wait on beside a process's output."""

    def __init__(self, lifelines: Sequence[int]) -> None:
        self._wakeup, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._lifelines = list(lifelines)
        self.continued = False  # the job was suspended, or Slurm is about to end it
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for number in (*STOP_SIGNALS, signal.SIGCHLD, signal.SIGCONT):
            signal.signal(number, lambda *_: None)

    def wait(self, seconds: float, descriptors: Sequence[int] = ()) -> list[int]:
        """Those of `descriptors` that can be read. Returns early when a child ends; raises Stopped."""
        ready = select.select([self._wakeup, *self._lifelines, *descriptors], [], [], max(0, seconds))[0]
        numbers = os.read(self._wakeup, 4096) if self._wakeup in ready else b""
        self.continued |= signal.SIGCONT in numbers
        for number in set(numbers) & set(STOP_SIGNALS):
            raise Stopped(f"it was ended by {signal.Signals(number).name}")
        if any(lifeline in ready for lifeline in self._lifelines):
            raise Stopped("the process that started it is gone")
        return [descriptor for descriptor in descriptors if descriptor in ready]

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait(0)
        while (left := end - time.monotonic()) > 0:
            self.wait(left)


def adopt_orphans() -> None:
    """Keep even daemons among this process's descendants."""
    libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def process_fields(pid: int | str) -> list[str]:
    """/proc/PID/stat from the state on; empty if the process is gone."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return []


def descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        if fields := process_fields(name):
            children.setdefault(int(fields[1]), []).append(int(name))
    found = list(children.get(root, ()))
    for pid in found:
        found += children.get(pid, ())
    return found


def signal_descendants(number: int) -> None:
    for pid in descendants(os.getpid()):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def end_descendants(grace: float = 0.0) -> None:
    """Kill and reap every descendant. With `grace`, launchers first get time to end their remote ranks."""
    start, warned = time.monotonic(), False
    while (waited := time.monotonic() - start) < grace + 30:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        if waited >= grace:
            signal_descendants(signal.SIGKILL)
        elif not warned:
            signal_descendants(signal.SIGTERM)
            warned = True
        time.sleep(0.005)
