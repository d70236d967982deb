"""Making the project read-only for a rank that a scheduler or ssh has started, outside of the job's view.

The ranks of a node share one namespace. In separate ones they could not read each other's memory, and MPI
would fall back on slower ways to pass their messages.
"""

import json
import os
import shlex
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from benchgrid.measure.node_lock import take_name
from benchgrid.measure.own_programs import command_for, loader_variables
from benchgrid.measure.read_only import ReadOnly

BEGAN = "BENCHGRID_BEGAN"  # by the rank's clock, so that entering is not timed
_FOR_THE_LOADER = ("LD_DEBUG", "LD_PRELOAD", "LD_LIBRARY_PATH")


def entering(view: ReadOnly | None, folder: Path, again: str) -> str:
    """A first line for a rank's bash, which starts `again` inside the view unless it is there already.

    The `folder` is new for each repeat, and all ranks see it.
    """
    if not view:
        return ""
    (description := folder / "view").write_text(json.dumps(view))
    python = shlex.join([*command_for(__name__), str(description)])
    its_own = " ".join(f'"${{{name}+{name}=${name}}}"' for name in _FOR_THE_LOADER)
    return (
        f'if [ -z "${{{BEGAN}+set}}" ] && [ -w {shlex.quote(view.folder)} ]; then '
        f"{BEGAN}=${{EPOCHREALTIME-}} {loader_variables()} exec {python} {its_own} {again}; fi\n"
    )


def main() -> None:
    description, *arguments = sys.argv[1:]
    its_own, command = arguments[: len(_FOR_THE_LOADER)], arguments[len(_FOR_THE_LOADER) :]
    try:
        _enter(ReadOnly(*json.loads(Path(description).read_text())), Path(description).parent)
    except OSError as error:
        sys.exit(f"{socket.gethostname()} refused a read-only view of the project: {error.strerror}")
    # At its start, Python has changed its locale's variables and two signals.
    given = map(os.fsdecode, Path("/proc/self/environ").read_bytes().split(b"\0"))
    variables = [text for text in given if text.partition("=")[0] not in _FOR_THE_LOADER] + its_own
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(command[0], command, dict(text.split("=", 1) for text in variables if text.find("=") > 0))


def _enter(view: ReadOnly, folder: Path) -> None:
    """The node's first rank makes the view, and leaves its number for the others."""
    if view.by_landlock:  # it is then the node's only rank
        view.enter()
        return
    maker = folder / f"view-on-{socket.gethostname()}"
    with socket.socket(socket.AF_UNIX) as turn:
        while not take_name(turn, f"view-{os.getuid()}-{folder.name}"):
            time.sleep(0.001)
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):  # it may have ended
            process, mounts = maker.read_text().split()
            if os.readlink(f"/proc/{process}/ns/mnt") == mounts:
                view.join(int(process))
                return
        view.enter()
        maker.write_text(f"{os.getpid()} {os.readlink('/proc/self/ns/mnt')}")
