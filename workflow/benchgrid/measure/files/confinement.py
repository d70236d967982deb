"""Which processes of a command can be shown the project read-only, without hindering them.

A view takes a user namespace. Privileged helpers do not work in one, and it does not reach the ranks that
a scheduler or ssh starts, so these enter one by themselves.
"""

import os
import re
import stat
from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from benchgrid.measure.apptainer import image_has
from benchgrid.measure.commands import Shell
from benchgrid.measure.placing.binding import LAUNCHER, MPIRUN
from benchgrid.measure.read_only import ReadOnly
from benchgrid.measure.software import mentions
from benchgrid.measure.software.witness import SYSTEM_PROGRAMS

_START_CONTAINERS = ("apptainer", "singularity", "docker", "podman", "enroot", "shifter")
# These are setuid, call a helper that is, or check who owns the system's files.
_NEED_THE_HOST = re.compile(
    rf"sudo|doas|fusermount3?|pbs(dsh|_\w+)|aprun|ssh|scp|likwid-\w+|{'|'.join(_START_CONTAINERS)}"
)
# After these, a rank would not find our Python, or Python's start would be counted as the program's work.
_BEFORE_A_RANK = re.compile(rf"(?<![\w-])(perf |time |likwid-|--container|{'|'.join(_START_CONTAINERS)})")


class Confined(Enum):
    NOTHING = auto()
    CONTAINER = auto()
    RANKS = auto()  # but neither their launcher nor the setup
    COMMAND = auto()  # with the ranks that start through a script of ours


class Confinement:
    def __init__(self, project: str, scheduler: str, program: Callable[[str], str]) -> None:
        """`program` finds a name on PATH."""
        self._project, self._program = project, program
        self._in_a_job = scheduler != "local" or "SLURM_JOB_ID" in os.environ

    def of(self, shell: Shell, words: frozenset[str], inner: frozenset[str], *, timed: bool) -> Confined:
        """The command mentions `words`. The `inner` ones are not only the setup's or the launcher's."""
        launcher, has_nodes = shell.task.launcher if timed else "", timed and shell.task.needs.nodes > 1
        if shell.image:  # a mount would hide the image's own folder of that name
            return Confined.NOTHING if image_has(shell.image, self._project) else Confined.CONTAINER
        if self._needs_the_host(inner) or not self._has_namespaces:
            return Confined.NOTHING
        if launcher and (has_nodes or self.starts_elsewhere(mentions.in_shell(launcher).words)):
            return Confined.NOTHING if _BEFORE_A_RANK.search(launcher) else Confined.RANKS
        may_use_ssh = has_nodes and ("srun" not in words or any(map(MPIRUN.match, words)))
        return Confined.NOTHING if may_use_ssh or self._needs_the_host(words) else Confined.COMMAND

    def starts_elsewhere(self, words: frozenset[str]) -> bool:
        """Whether one of these programs may have its ranks started outside of its own namespace."""
        launchers = filter(LAUNCHER.fullmatch, words)
        return any(self._in_a_job or not MPIRUN.match(word) for word in launchers)

    def _needs_the_host(self, words: frozenset[str]) -> bool:
        return any(
            _NEED_THE_HOST.fullmatch(word) or _is_a_sites_helper(self._program(word)) for word in words
        )

    @cached_property
    def _has_namespaces(self) -> bool:
        return ReadOnly(self._project).is_possible()


def _is_a_sites_helper(program: str) -> bool:
    """The system's own setuid programs have names that any text may hold, such as `at` and `wall`."""
    if not program or program.startswith(SYSTEM_PROGRAMS):
        return False
    return bool(Path(program).stat().st_mode & (stat.S_ISUID | stat.S_ISGID))
