"""Running one process: its output, its time, and its end."""

import fcntl
import math
import os
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from benchgrid.base.clock import duration
from benchgrid.measure.complaints import complaint
from benchgrid.measure.fifos import fresh_fifos
from benchgrid.measure.leftovers import Leftover, outliving
from benchgrid.measure.placing import usage
from benchgrid.measure.placing.bar import REASON, Bar
from benchgrid.measure.placing.glances import Glances
from benchgrid.measure.read_only import UNGUARDED, View
from benchgrid.measure.signals import Signals, descendants
from benchgrid.measure.software.lookout import Lookout
from benchgrid.measure.starter import Exit, Request, Starter

MOST_OUTPUT = 128 << 20
_KEPT_OF_TOO_MUCH = 64 << 10
_DRAIN = 1.0  # how long a background process may go on printing
_TELLING = 0.1  # in a shorter time, the counters of the CPUs tell little


class Command(NamedTuple):
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str] | None  # None: our own, which saves encoding it
    cpus: Sequence[int] = ()
    # A folder with the FIFOs `say` and `go`. The script says when its set-up is done and when the program
    # has ended, and waits each time, so that neither set-up nor a container's start is timed.
    gate: Path | None = None
    watched: bool = False  # whether to note what else ran during it, and what it left running
    view: View = UNGUARDED
    bar: Bar | None = None
    glances: Glances | None = None
    lookout: Lookout | None = None
    in_place: Sequence[str] = ()  # links in `folder`, which must stay


class Observer(Protocol):
    def begin(self, said: str) -> None: ...
    def end(self) -> None: ...


@dataclass
class Ended:
    status: int = 0  # negative: the signal that ended it
    wall_time: float = 0.0
    cpu_time: float = 0.0
    cut: str = ""  # time, output or bar: the limit that it passed
    timed: bool = True  # False if it ended before its gate opened
    output: dict[str, bytes] = field(default_factory=dict)
    timed_cpu_time: float = 0.0  # without what came before the gate
    preemptions: int = 0
    cpus: dict[int, usage.Times] = field(default_factory=dict)  # while it was timed, if that took long enough
    leftovers: list[Leftover] = field(default_factory=list)
    view: View = UNGUARDED


def run(
    command: Command, limit: float, signals: Signals, starter: Starter, lock: int, observer: Observer | None
) -> Ended:
    """Run `command` for at most `limit` seconds. No process of it is left afterwards, whatever happens."""
    with ExitStack() as stack:
        process = _Process(command, stack, signals, starter, observer)
        try:
            process.start(lock)
            process.watch(limit)
        finally:
            process.clean_up()
    return process.ended


def last_words(ended: Ended) -> str:
    """The part of its output that most likely says what went wrong."""
    output = ended.output["stderr"].strip() or ended.output["stdout"]
    return complaint(output[-8192:].decode(errors="replace"))


def failure(ended: Ended, timeout: float) -> str:
    """Why the process counts as failed; empty if it does not."""
    if ended.cut == "time":
        return f"ran longer than its timeout of {duration(timeout)}"
    if ended.cut == "output":
        return f"printed more than the limit of {MOST_OUTPUT >> 20} MiB"
    if ended.cut == "bar":
        return REASON
    if not ended.status:
        return "" if ended.timed else "never started: its setup ended the shell"
    number = -ended.status if ended.status < 0 else ended.status - 128
    name = signal.Signals(number).name if 0 < number < 32 else ""
    how = f"was killed by {name or number}" if ended.status < 0 else f"exited with status {ended.status}"
    how += f" ({name})" if name and ended.status > 0 else ""
    how += ", perhaps for lack of memory" if name == "SIGKILL" else ""
    words = last_words(ended)
    if "No such file" in words or "No rule to make" in words:
        words += " (a project file that no command names must be listed in sources)"
    if explanation := ended.view.explanation(b"".join(ended.output.values())):
        words += f" ({explanation})"
    return ": ".join(filter(None, (how if ended.timed else f"has a setup that {how}", words)))


class _Process:
    def __init__(
        self,
        command: Command,
        stack: ExitStack,
        signals: Signals,
        starter: Starter,
        observer: Observer | None,
    ) -> None:
        self._command, self._stack, self._signals, self._observer = command, stack, signals, observer
        self._counters = b""
        self._before_gate: set[int] = set()
        self._buffers: dict[int, bytearray] = {}
        self._starter, self._pid = starter, 0
        self._exit: Exit | None = None
        fifos = fresh_fifos(command.gate, "say", "go") if command.gate else []
        self._gate = [self._closing(os.open(fifo, os.O_RDWR)) for fifo in fifos]
        self._began = self._finished = 0.0
        self.ended = Ended(timed=not self._gate, view=command.view)

    def _closing(self, descriptor: int) -> int:
        self._stack.callback(os.close, descriptor)
        return descriptor

    def start(self, lock: int) -> None:
        command = self._command
        self._starter.enter(command.view.of_command)
        with ExitStack() as started:
            writers = []
            for _ in ("stdout", "stderr"):
                reader, writer = os.pipe()
                started.callback(os.close, writer)
                # A larger pipe lets a talkative program go on while we are not reading.
                with suppress(OSError):
                    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1 << 20)
                self._buffers[self._closing(reader)] = bytearray()
                writers.append(writer)
            self._begin()
            request = Request(command.argv, str(command.folder), command.env, command.cpus)
            self._pid, self._began = self._starter.start(request, writers[0], writers[1], lock)

    def _begin(self) -> None:
        if self._command.watched:
            self._counters = usage.cpu_counters()
        self._began = time.perf_counter()

    def _finish(self, now: float) -> None:
        self._finished = now
        if not self._command.watched:
            return
        if now - self._began >= _TELLING:
            self.ended.cpus = usage.times_between(self._counters, usage.cpu_counters())
        if self._gate:
            self.ended.timed_cpu_time += usage.cpu_time_of(descendants(self._starter.pid))
        else:
            self.ended.timed_cpu_time = self.ended.cpu_time
        if not self._exit or self._exit.left_some:
            span = now - self._began
            self.ended.leftovers = outliving(span, self._starter.pid, self._before_gate, self._signals)

    def watch(self, limit: float) -> None:
        deadline, pipes, prolonged = self._began + limit, list(self._buffers), False
        starter, lookout = self._starter.fileno(), self._command.lookout
        others = self._gate[:1] + ([lookout.fileno()] if lookout else [])
        while pipes or not self._exit:
            awaited = pipes + others + ([] if self._exit else [starter])
            ready = self._signals.wait(min(deadline, self._next_glance()) - time.perf_counter(), awaited)
            now = time.perf_counter()
            if lookout and lookout.fileno() in ready:
                ready.remove(lookout.fileno())
                lookout.look()
            if self._signals.continued and not prolonged and not self._exit:
                # The time for which the job was suspended is not the program's.
                deadline, prolonged = now + limit, True
            if starter in ready:
                ready.remove(starter)
                self._note(self._starter.exit())
                deadline = time.perf_counter() + _DRAIN
            if self._command.glances and now >= self._next_glance():
                self._command.glances.look(now - self._began)
            for descriptor in ready:
                if descriptor not in self._buffers:
                    self._open_gate(now)
                elif data := os.read(descriptor, 1 << 20):
                    self._buffers[descriptor] += data
                else:
                    pipes.remove(descriptor)
            if sum(map(len, self._buffers.values())) > MOST_OUTPUT:
                self.ended.cut = "output"
            elif self._has_hit_the_bar(ready):
                self.ended.cut = "bar"
            elif now >= deadline and not self._exit:
                self.ended.cut = "time"
            if self.ended.cut or now >= deadline:
                return

    def _has_hit_the_bar(self, ready: Sequence[int]) -> bool:
        """Only a complaint or the command's end is worth a look, since the file system may be slow."""
        _, stderr = self._buffers
        is_worth_a_look = stderr in ready or self._exit
        return bool(self._command.bar and is_worth_a_look and self._command.bar.was_hit())

    def _next_glance(self) -> float:
        glances = self._command.glances
        return self._began + glances.due if glances and self.ended.timed and not self._finished else math.inf

    def _note(self, exit: Exit) -> None:
        self._exit, ended = exit, self.ended
        ended.status, ended.cpu_time, ended.preemptions = exit.status, exit.cpu_time, exit.preemptions
        if self._gate:
            self._finished = self._finished or exit.time
        else:
            self._finish(exit.time)

    def _open_gate(self, now: float) -> None:
        said = os.read(self._gate[0], 256).decode(errors="replace").strip()
        if self.ended.timed:
            self._finish(now)
            if self._observer:
                self._observer.end()
        else:
            if self._observer:
                self._observer.begin(said)
            if self._command.watched:
                self._before_gate = set(descendants(self._starter.pid))
                self.ended.timed_cpu_time = -usage.cpu_time_of(self._before_gate)
            self.ended.timed = True
            self._begin()
        os.write(self._gate[1], b"\n")

    def clean_up(self) -> None:
        self.ended.wall_time = (self._finished or time.perf_counter()) - self._began
        if not self._exit or self._exit.left_some or self._observer:
            self._starter.dismiss(grace=0.0 if self._exit else 2.0)
        if self._pid:
            with suppress(ProcessLookupError, PermissionError):  # for where orphans cannot be adopted
                os.killpg(self._pid, signal.SIGKILL)
        for name, data in zip(("stdout", "stderr"), self._buffers.values(), strict=False):
            if self.ended.cut == "output" and len(data) > 2 * _KEPT_OF_TOO_MUCH:
                data[_KEPT_OF_TOO_MUCH:-_KEPT_OF_TOO_MUCH] = b"\n[...]\n"
            self.ended.output[name] = bytes(data)
