"""Watching the software of each rank of a wide cell, on the rank's own node.

The job cannot look at the processes of a further node, and thousands of ranks would swamp a shared file
system with their traces. So a small program beside each rank takes them in the node's memory, and hands on
one summary.
"""

import os
import select
import shlex
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.own_programs import command_for, loader_variables
from benchgrid.measure.software import traces
from benchgrid.measure.software.lookout import Lookout
from benchgrid.model.task import Task

_MEMORY = "/dev/shm"


class Watcher(NamedTuple):
    """The text of bash for before and after a rank's program. It does nothing if the watcher cannot start."""

    start: str = ""
    end: str = ""
    tracing: str = ""  # for the program of a rank that `run` starts, and that has no prelude of its own


NO_WATCHER = Watcher()


def watcher_for(task: Task, seen: Path, prelude: str) -> Watcher:
    """A few ranks on the job's own node need none. In a container, the image stands for the software."""
    if task.container or (task.needs.nodes == 1 and task.needs.ranks <= traces.TRACED_RANKS):
        return NO_WATCHER
    program = shlex.join([*command_for(__name__), str(seen)])
    return Watcher(
        f"coproc _bg_watcher {{ {loader_variables()} exec {program} 2>/dev/null; }}; "
        f'read -r {traces.FOLDER} 2>/dev/null <&"${{_bg_watcher[0]-}}" || unset {traces.FOLDER}; ',
        f'if [ "${{{traces.FOLDER}-}}" ] && [ "${{_bg_watcher_PID-}}" ]; then '
        'echo >&"${_bg_watcher[1]}"; wait $_bg_watcher_PID; fi 2>/dev/null; ',
        f'if [ "${{{traces.FOLDER}-}}" ]; then {prelude}fi; ',
    )


def main() -> None:
    """It prints the folder for the rank's traces, and watches that until it reads a line."""
    for number in (signal.SIGUSR1, signal.SIGUSR2):  # launchers pass these on to all of a rank's processes
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="benchgrid-", dir=_MEMORY) as own:
        (seen := Path(own, "seen")).mkdir()
        lookout = None
        with suppress(OSError):  # a node may have more ranks than a user has inotify instances
            lookout = Lookout(seen)
        print(seen, flush=True)
        while lookout and sys.stdin not in select.select([sys.stdin, lookout], [], [])[0]:
            lookout.look()
        sys.stdin.readline()
        traces.hand_on(traces.take_from(seen, lookout), Path(sys.argv[1]))
    os._exit(0)  # the rank is waiting
