"""Which processes of a command can be shown the project read-only, without hindering them.

Privileged helpers do not work in a view. Nor does it reach the ranks that a scheduler or ssh starts, so
these enter one by themselves.
"""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from benchgrid.base.paths import lies_in
from benchgrid.measure.apptainer import CONTAINER_TOOLS
from benchgrid.measure.files import privileges
from benchgrid.measure.files.ways import Way, Ways
from benchgrid.measure.hardware import ask
from benchgrid.measure.placing.binding import LAUNCHER, MPIRUN
from benchgrid.measure.read_only import LANDLOCK, NO_MEANS, UNGUARDED, ReadOnly, View, means_for
from benchgrid.measure.software.places import mounts
from benchgrid.model.task import Task

# After these, a rank would not find our Python, or Python's start would be counted as the program's work.
_BEFORE_A_RANK = re.compile(rf"(?<![\w-])(perf(?= )|time(?= )|likwid-\w+|--container|{CONTAINER_TOOLS})")


class Part(NamedTuple):
    """A kernel's setup, its launcher or its script, with the scripts that it calls."""

    words: frozenset[str]  # with its absolute paths
    named: set[Way]  # the paths in the project that it knows, and must not write to


class Confined(NamedTuple):
    view: View = UNGUARDED
    gap: str = ""  # why a process may run outside of the view, if one may


class Confinement:
    def __init__(self, ways: Ways, scheduler: str, node: Mapping[str, str]) -> None:
        self._project, self._program, self._node = ways.project, ways.program, node
        self._second_names = ways.second_names
        inside = {mount.point for mount in mounts() if lies_in(mount.point, self._project)}
        self._mounted_inside = sorted(inside - {self._project})
        self._in_slurm = "SLURM_JOB_ID" in os.environ
        self._in_a_job = scheduler != "local" or self._in_slurm

    def read_only(self, free: tuple[str, ...], behind_links: tuple[str, ...], *, moves: bool) -> ReadOnly:
        """The project and what its links lead to, apart from the `free` paths.

        A process that `moves` files between these gets Landlock, which makes no mounts of them.
        """
        writable = tuple(path for path in free if lies_in(path, self._project, *behind_links))
        further = tuple(path for path in (*self._mounted_inside, *behind_links) if not lies_in(path, *free))
        by_landlock = moves or self._means == LANDLOCK
        return ReadOnly(self._project, writable, by_landlock, further, self._second_names)

    def of_script(self, task: Task, project: ReadOnly, setup: Part, script: Part, *, timed: bool) -> Confined:
        """For a script without a launcher."""
        words, named = setup.words | script.words, bool(setup.named or script.named)
        is_tried, is_spread = _is_tried(task, named), timed and task.needs.nodes > 1
        if gap := self._lack or ("" if is_tried else self._hindered(words)):
            return Confined(gap=gap)
        of_ranks = None if project.by_landlock else project
        view = View(project, of_ranks, bars_srun=named or (timed and is_tried and not of_ranks))
        if is_tried and (of_ranks or not is_spread):
            return Confined(view)
        may_use_ssh = is_spread and ("srun" not in words or any(map(MPIRUN.match, words)))
        # A view may hinder ssh, so it is tried only where the cell could otherwise not run at all.
        if may_use_ssh and not (named and self._in_slurm):
            return Confined(gap="`run` reaches the further nodes by itself, and not through a `launcher`")
        return Confined(view, self._escape_from(setup, script))

    def of_launch(self, task: Task, project: ReadOnly, setup: Part, launcher: Part, script: Part) -> Confined:
        named = any(part.named for part in (setup, launcher, script))
        is_tried = _is_tried(task, named)
        if gap := self._lack or ("" if is_tried else self._hindered(script.words)):
            return Confined(gap=gap)
        # Ranks that Landlock restricts one by one could not read each other's memory, as MPI has them do.
        of_ranks = None if project.by_landlock and task.needs.ranks_per_node > 1 else project
        view = View(project, of_ranks, bars_srun=named)
        hindered, before = self._hindered(setup.words | launcher.words), _BEFORE_A_RANK.search(task.launcher)
        escape = self._escape_from(setup, script) if named else ""
        is_local = task.needs.nodes == 1 and not any(map(self._starts_elsewhere, launcher.words))
        # Behind a launcher that the view may hinder, the ranks enter it by themselves if they can.
        if is_local and (not hindered or (is_tried and (before or not of_ranks))):
            return Confined(view, escape)
        if before:
            return Confined(gap=f"a rank cannot enter a read-only view behind {before[0]}")
        if not of_ranks:
            return Confined(gap="its view would be Landlock's, which the ranks of a node cannot share")
        if launcher.named:
            return Confined(gap="the `launcher` works outside of the read-only view of its ranks")
        if setup.named:  # a view may hinder the launcher's ssh, so only this is worth one
            return Confined(view, hindered or escape)
        return Confined(view._replace(of_command=None), escape)

    def _starts_elsewhere(self, word: str) -> bool:
        """Whether it is a launcher that may have its ranks started by a daemon."""
        return bool(LAUNCHER.fullmatch(word)) and (self._in_a_job or not MPIRUN.match(word))

    def _escape_from(self, setup: Part, script: Part) -> str:
        """In a script srun is barred, and under Slurm an mpirun needs it to leave the view."""
        unbarred = {
            word for word in script.words if word != "srun" and not (self._in_slurm and MPIRUN.match(word))
        }
        for word in sorted(unbarred | (setup.words if setup.named else set())):
            if self._starts_elsewhere(word):
                return f"{word} may start processes outside of a read-only view, unless it is the `launcher`"
        return ""

    def _hindered(self, words: frozenset[str]) -> str:
        return privileges.named_among(words, self._program)

    @cached_property
    def _lack(self) -> str:
        return "" if self._means else NO_MEANS

    @cached_property
    def _means(self) -> str:
        if self._node.get("gpus"):
            # CUDA calls this setuid helper to load a part of its driver, which in a view it could not.
            ask("nvidia-modprobe", "-u", "-c=0")
        return means_for(self._project)


def _is_tried(task: Task, names_the_project: bool) -> bool:
    """Whether it gets a view although a script speaks of sudo or ssh, as many a Makefile does in vain.

    It could not run at all without one, and the process will show whether the view hinders it.
    """
    return task.needs_view and not names_the_project
