"""The process that starts a job's commands and waits for them.

It enters a view of the project once, and its commands inherit that. So a command is timed in a view as it is
without one, while the job itself can still write to the store.
"""

import gc
import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from benchgrid.measure.read_only import ReadOnly
from benchgrid.measure.signals import (
    STOP_SIGNALS,
    Signals,
    Stopped,
    adopt_orphans,
    end_descendants,
    has_children,
)

_DESCRIPTORS = 3  # stdout, stderr and the node's lock


class Request(NamedTuple):
    argv: Sequence[str]
    folder: str
    env: Mapping[str, str] | None
    cpus: Sequence[int]


class Started(NamedTuple):
    pid: int
    time: float  # of perf_counter, which is one clock for all of a node's processes


class Exit(NamedTuple):
    status: int  # negative: the signal that ended it
    time: float
    cpu_time: float
    preemptions: int
    left_some: bool  # processes, which have become the starter's children


class Starter:
    """The job's side. Call `enter`, then `start`, and `exit` once the starter can be read."""

    def __init__(self, signals: Signals) -> None:
        self._signals = signals
        self.pid = 0
        self._view: ReadOnly | None = None

    def enter(self, view: ReadOnly | None) -> None:
        """The process of the last command is kept, if it still has that view."""
        if self.pid and view == self._view and (not view or view.is_current_in(self.pid)):
            return
        self.dismiss()
        self._socket, theirs = socket.socketpair()
        with theirs:
            self.pid, self._view = os.fork(), view
            if not self.pid:
                try:
                    _serve(theirs, view)
                finally:
                    os._exit(0)
        self._connection = Connection(os.dup(self._socket.fileno()))
        if refusal := self._answer():
            self.dismiss()
            raise OSError(f"the system refused a read-only view of the project: {refusal}")

    def start(self, request: Request, stdout: int, stderr: int, lock: int) -> Started:
        try:
            socket.send_fds(self._socket, [b"."], [stdout, stderr, lock])
            self._connection.send(request)
        except ConnectionError as error:
            raise self._loss() from error
        answer: Started | Exception = self._answer()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def fileno(self) -> int:
        return self._socket.fileno()

    def exit(self) -> Exit:
        return Exit(*self._answer())

    def dismiss(self, grace: float = 0.0) -> None:
        """End it, and with it every other process below the job."""
        if self.pid:
            self._connection.close()
            self._socket.close()
            self.pid = 0
        end_descendants(grace)

    def _answer(self) -> Any:
        try:
            return self._connection.recv()
        except (EOFError, ConnectionError) as error:
            raise self._loss() from error

    def _loss(self) -> Stopped:
        """A scheduler signals a job's processes one by one, and ours would tell more."""
        self._signals.sleep(1.0)
        return Stopped("the process that starts its commands was killed")


def _serve(job: socket.socket, view: ReadOnly | None) -> None:
    _let_go_of_the_job(job.fileno())
    adopt_orphans()
    connection = Connection(os.dup(job.fileno()))
    try:
        if view:
            view.enter()
    except OSError as error:
        connection.send(error.strerror)
        return
    connection.send("")
    while descriptors := socket.recv_fds(job, 1, _DESCRIPTORS)[1]:
        try:
            process, began = _start(connection.recv(), *descriptors)
        except (OSError, ValueError) as error:
            connection.send(error)
            continue
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        connection.send(Started(process.pid, began))
        connection.send(_wait_for(process))


def _let_go_of_the_job(kept: int) -> None:
    """Its locks and pipes are replaced and not closed, since its objects still know their numbers."""
    gc.freeze()
    signal.set_wakeup_fd(-1)
    for number in (*STOP_SIGNALS, signal.SIGCHLD, signal.SIGCONT):
        signal.signal(number, signal.SIG_DFL)
    inherited, nothing = set(map(int, os.listdir("/proc/self/fd"))), os.open(os.devnull, os.O_RDWR)
    for descriptor in inherited - {kept, nothing}:
        os.dup2(nothing, descriptor)
    os.chdir("/")


def _start(request: Request, stdout: int, stderr: int, lock: int) -> tuple[subprocess.Popen[bytes], float]:
    own_cpus = os.sched_getaffinity(0)
    moves = request.cpus and set(request.cpus) != own_cpus
    if moves:
        os.sched_setaffinity(0, request.cpus)
    try:
        began = time.perf_counter()
        # It inherits the node's lock: should it outlive us, the next batch waits for it. And it stays in
        # the job's session, by which PBS suspends a job and counts its memory.
        process = subprocess.Popen(
            request.argv,
            cwd=request.folder,
            env=request.env,
            stdout=stdout,
            stderr=stderr,
            pass_fds=(lock,),
            process_group=0,
        )
    finally:
        if moves:
            os.sched_setaffinity(0, own_cpus)
    return process, began


def _wait_for(process: subprocess.Popen[bytes]) -> Exit:
    pid = 0
    while pid != process.pid:  # the others are orphans
        pid, status, used = os.wait4(-1, 0)
    now = time.perf_counter()
    process.returncode = os.waitstatus_to_exitcode(status)
    return Exit(process.returncode, now, used.ru_utime + used.ru_stime, used.ru_nivcsw, has_children())
