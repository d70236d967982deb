"""The launchers that a repeat ran past benchgrid's hooks. Their ranks have not reported.

The loader names every program that ran, be it called by a script, a makefile or another program.
"""

import os
import re

from benchgrid.measure.placing.binding import LAUNCHER
from benchgrid.measure.placing.hooks import BY_AGENT
from benchgrid.measure.placing.observe import Reports
from benchgrid.measure.software.observation import Seen
from benchgrid.model.task import Task

_OF_OPEN_MPI = re.compile(r"/lib(open-rte|prrte)\.so")
_NAMES_OF_OPEN_MPI = ("mpirun", "mpiexec", "orterun", "prterun")
_START_DAEMONS = frozenset(("srun", "aprun", "ssh", "rsh", "pbs_tmrsh", "blaunch", "qrsh"))


def launcher_in(seen: Seen, launched: Reports, task: Task) -> str:
    """The name of one, if there is any. `launched` has the reports of the ranks that `run` started."""
    if launched.pointed_out:  # any other launch is then a helper's
        return ""
    unwatched, ran_open_mpi = set(), False
    by_agent = any(rank.launch.startswith(BY_AGENT) for rank in launched.ranks)
    for program, libraries in seen.unhooked:
        if not LAUNCHER.fullmatch(name := os.path.basename(program)) or _only_says_its_version(name, task):
            continue
        # One that is linked statically shows only by its ranks.
        is_open_mpi = any(map(_OF_OPEN_MPI.search, libraries)) or (by_agent and name in _NAMES_OF_OPEN_MPI)
        if launched.has_agent and is_open_mpi:
            ran_open_mpi = True
        else:
            unwatched.add(name)
    if ran_open_mpi and task.needs.nodes > 1:
        unwatched -= _START_DAEMONS
    if not (launched.ranks or task.launcher):
        # A script that only wraps another launcher, as Intel's mpirun does, shows by that one.
        named = (name for name in seen.untraceable if LAUNCHER.fullmatch(name))
        unwatched.update(
            name for name in named if not any(map(LAUNCHER.fullmatch, seen.untraceable[name] - {name}))
        )
    return min(unwatched, default="")


def _only_says_its_version(name: str, task: Task) -> bool:
    following = re.findall(rf"(?<![\w.]){re.escape(name)}(?![\w.]) *([\w-]*)", task.run)
    return bool(following) and set(following) <= {"--version", "-V"}
