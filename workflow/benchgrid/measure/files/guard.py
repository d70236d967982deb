"""Protecting the project from a cell that reaches it by an absolute path, which leads past the copies.

A cell sees the project read-only. If it cannot be shown it so, it runs only where the config allows that, and
only if it names no path there.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from benchgrid.base.paths import lies_in
from benchgrid.measure import landlock
from benchgrid.measure.apptainer import has_its_own
from benchgrid.measure.binds import binds_of
from benchgrid.measure.commands import Shell
from benchgrid.measure.files import container_view, imports, privileges
from benchgrid.measure.files.confinement import Confined, Confinement, Part
from benchgrid.measure.files.ways import Way, Ways
from benchgrid.measure.files.writable import Writable
from benchgrid.measure.placing import bar
from benchgrid.measure.read_only import OPT_OUT, OWN_MOUNTS, RULE, UNGUARDED, Mount, ReadOnly, View
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.observation import Seen
from benchgrid.measure.software.texts import OF_AN_IMAGE, Texts
from benchgrid.measure.software.witness import Witness
from benchgrid.model.task import Task

_UNTIMED = ("build", "prepare")
_NOT_MEASURED = "it was not measured, since it could change the project"


class Unguarded(Exception):
    """Nothing could keep the cell from changing a project file."""


class Review(NamedTuple):
    failure: str  # the process's, with its mend if the view may be its cause
    was_in_the_way: bool = False  # the process then does not count


def _project_in(shell: Shell, *, timed: bool) -> ReadOnly | None:
    """How that kind of process or its ranks saw the project, if they had a view on the host."""
    view = shell.timed_view if timed else shell.untimed_view
    return view.of_command or view.of_ranks


class Guard:
    def __init__(self, witness: Witness, node: Mapping[str, str]) -> None:
        self._witness, self._ways = witness, Ways(witness)
        self._project = self._ways.project
        self._writable = Writable(witness, self._ways)
        self._confinement = Confinement(self._ways, witness.batch.scheduler, node)
        self._bytecode_folders = cache(lambda roots: tuple(imports.bytecode_folders(roots)))
        self._hindrances: dict[tuple[str, bool], str] = {}  # by kernel, and by whether they were timed
        self._movers: set[tuple[str, bool]] = set()

    def around(self, shell: Shell) -> Shell:
        """The shell in which the cell's processes cannot change a file of the project. Raises Unguarded."""
        task = shell.task
        if task.builtin and not (task.setup or task.launcher):  # nothing but benchgrid's own code runs
            return shell
        if "." in task.in_place:  # as only the checks of `doctor` have it
            return shell
        untimed_kinds = [kind for kind in _UNTIMED if getattr(task, kind)]
        untimed = self._view(shell, untimed_kinds) if untimed_kinds else UNGUARDED
        return replace(shell, untimed_view=untimed, timed_view=self._view(shell, ["run"]))

    def review(self, shell: Shell, seen: Seen, failure: str, *, timed: bool) -> Review:
        """Whether a process ran a program that its view hinders.

        If it was in the way, `around` gives such processes of this kernel another view from now on, or none.
        """
        project = _project_in(shell, timed=timed)
        if not project or RULE in failure or bar.REASON in failure:
            return Review(failure)
        kind, called = (shell.task.cell.kernel, timed), seen.in_setup + seen.programs
        hindrance = privileges.run_among(called, self._ways.program, failure)
        if hindrance and failure and shell.task.needs_view:  # it cannot be tried without one
            return Review(f"{failure} ({hindrance}; if that is the cause, {OPT_OUT})")
        moves = (timed and "mv" in map(os.path.basename, seen.programs)) or OWN_MOUNTS in failure
        if moves and not (hindrance or project.by_landlock) and self._has_mounts_in_place(shell.task):
            if landlock.is_available():
                self._movers.add(kind)
                return Review(failure, was_in_the_way=True)
            hindrance = f"it moves or links files, and {OWN_MOUNTS}"
        if hindrance:
            self._hindrances[kind] = hindrance
        return Review(failure, bool(hindrance))

    def _has_mounts_in_place(self, task: Task) -> bool:
        """Between two mounts, `mv` copies a file that it would have renamed."""
        inside = self._ways.in_project(f"{self._project}/{path}" for path in task.in_place)
        return any(map(os.path.isdir, inside))

    def _view(self, shell: Shell, kinds: list[str]) -> View:
        """That of those kinds of process."""
        task, ways = shell.task, self._ways
        texts = [Texts(self._witness, task, kind) for kind in kinds]
        mentioned = ways.mentioned(task, texts)
        logs = self._writable.logs(task, mentioned, writable := self._writable.of(task, texts))
        free = (*sorted(writable), *logs)
        if shell.image:
            named = ways.in_commands(task, texts, mentioned) | ways.in_inputs(task)
            targets = ways.behind_links(way for way in named if not self._is_free(way.path, free))
            return View(in_container=self._mounts(shell, free, targets), logs=logs)
        imported, inputs = ways.imported(task, mentioned), ways.in_inputs(task)
        free += self._bytecode_folders(frozenset(way.path for way in imported))
        return self._view_on_the_host(task, texts, mentioned, free, inputs)._replace(logs=logs)

    def _is_free(self, path: str, free: tuple[str, ...]) -> bool:
        return lies_in(self._ways.real(path), *free)

    def _mounts(self, shell: Shell, free: tuple[str, ...], targets: tuple[str, ...]) -> tuple[Mount, ...]:
        binds = binds_of(shell.task, self._witness.inherited)
        # A mount would hide the image's own folder of that name.
        is_shown = {path: not path.startswith(OF_AN_IMAGE) for path in targets}
        archive = self._witness.archive.filename or ""
        is_shown[self._project] = not has_its_own(shell.image, self._project, archive)
        return tuple(
            mount
            for path in is_shown
            for mount in container_view.mounts_for(ReadOnly(path, free), binds, is_shown[path])
        )

    def _view_on_the_host(
        self, task: Task, texts: list[Texts], in_all_parts: Mentions, free: tuple[str, ...], inputs: set[Way]
    ) -> View:
        ways = self._ways

        def part(name: str, given: set[Way]) -> Part:
            own = [text.only(name) for text in texts]
            if not any(text.commands for text in own):
                return Part(frozenset(), set())
            is_all = name == "script" and not any(text.around.strip() for text in texts)
            mentioned = in_all_parts if is_all else ways.mentioned(task, own)
            known = ways.in_commands(task, own, mentioned) | ways.imported(task, mentioned) | given
            to_data = ways.to_data(known, task, in_all_parts, builds=texts[0].kind == "build")
            words = mentioned.words | ways.expanded(mentioned.paths, task)
            return Part(words, {way for way in to_data if not self._is_free(way.path, free)})

        setup, launcher, script = part("setup", set()), part("launcher", set()), part("script", inputs)
        timed, named = texts[0].kind == "run", script.named | setup.named | launcher.named
        kind = task.cell.kernel, timed
        project = self._confinement.read_only(free, ways.behind_links(named), moves=kind in self._movers)
        if not task.has_view:
            view, gap = Confined(gap="it has read_only_view: false")
        elif hindrance := self._hindrances.get(kind):
            view, gap = Confined(gap=hindrance)
        elif timed and task.launcher:
            view, gap = self._confinement.of_launch(task, project, setup, launcher, script)
        else:
            view, gap = self._confinement.of_script(task, project, setup, script, timed=timed)
        if gap and named:
            raise Unguarded(f"{_NOT_MEASURED}: {self._refusal(named, gap)}")
        if gap and task.needs_view:
            raise Unguarded(f"{_NOT_MEASURED}: {gap}. To run it on its copies all the same, {OPT_OUT}")
        return view

    def _refusal(self, named: set[Way], gap: str) -> str:
        """It gives the clearest way: to a file that exists, and by the name of the file that holds it."""
        way = min(named, key=lambda way: (not os.path.exists(way.path), way.path, way.who == "it names", way))
        words = f"{way.who} {way.path}, and {gap}. {way.mend}"
        if (name := os.path.relpath(way.path, self._project)) == ".":
            return words
        return f"{words}; or list {name} in in_place, and also in sources if it is an input"
