"""Protecting the project from a cell that knows its absolute path, which leads past the copies.

Such a cell sees the project read-only. If it names a path there and cannot be shown it so, it does not run.
"""

import os
from dataclasses import replace
from functools import cache

from benchgrid.base.paths import lies_in
from benchgrid.measure.apptainer import has_its_own
from benchgrid.measure.binds import Bind, binds_of
from benchgrid.measure.commands import Shell
from benchgrid.measure.files import container_view, imports
from benchgrid.measure.files.confinement import Confinement, Part
from benchgrid.measure.files.ways import Way, Ways
from benchgrid.measure.files.writable import Writable
from benchgrid.measure.read_only import UNGUARDED, ReadOnly, View
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.witness import Witness
from benchgrid.model.task import Task

_UNTIMED = ("build", "prepare")
# These look for their manifest in the folders above, and then write beside it.
_SEARCH_UPWARDS = frozenset(("cargo", "go", "hatch", "npm", "pdm", "pixi", "pnpm", "poetry", "uv", "yarn"))


class Unguarded(Exception):
    """Nothing could keep the cell from changing a project file."""


class Guard:
    def __init__(self, witness: Witness) -> None:
        self._witness, self._ways = witness, Ways(witness)
        self._project = self._ways.project
        self._writable = Writable(witness, self._ways)
        self._confinement = Confinement(self._project, witness.batch.scheduler, self._ways.program)
        self._bytecode_folders = cache(lambda roots: tuple(imports.bytecode_folders(roots)))

    def around(self, shell: Shell) -> Shell:
        """The shell in which the cell's processes cannot change a file of the project. Raises Unguarded."""
        untimed_kinds = [kind for kind in _UNTIMED if getattr(shell.task, kind)]
        untimed = self._view(shell, untimed_kinds) if untimed_kinds else UNGUARDED
        timed = self._view(shell, ["run"])
        if untimed == timed == UNGUARDED:
            return shell
        return replace(shell, untimed_view=untimed, timed_view=timed)

    def _view(self, shell: Shell, kinds: list[str]) -> View:
        """That of those kinds of process. They get one whenever they may know the way to the project."""
        task, ways = shell.task, self._ways
        texts = [Texts(self._witness, task, kind) for kind in kinds]
        mentioned = ways.mentioned(task, texts)
        imported, inputs = ways.imported(task, mentioned), ways.in_inputs(task)
        binds = binds_of(task, self._witness.inherited)
        known = ways.in_commands(task, texts, mentioned) | inputs | imported
        possible = {way.path for way in known} | self._renamed_by(binds)
        if task.in_place:  # what lies there may name the rest of the project
            possible.add(self._project)
        if not _SEARCH_UPWARDS.isdisjoint(mentioned.words) and self._works_in_the_project(kinds):
            possible.add(self._project)
        if any(text.script for text in texts):
            possible |= {
                path for path in ways.in_callers_variables if not lies_in(path, *self._writable.always)
            }
        free = self._writable.of(task, texts, mentioned) if possible else ()
        if all(lies_in(path, *free) for path in possible):
            return UNGUARDED
        if shell.image:
            # A mount would hide the image's own folder of that name.
            is_shown = not has_its_own(shell.image, self._project, self._witness.archive.filename or "")
            return View(
                in_container=container_view.mounts_for(ReadOnly(self._project, free), binds, is_shown)
            )
        free += self._bytecode_folders(frozenset(way.path for way in imported))
        return self._view_on_the_host(task, texts, mentioned, free, inputs)

    def _view_on_the_host(
        self, task: Task, texts: list[Texts], in_all_parts: Mentions, free: tuple[str, ...], inputs: set[Way]
    ) -> View:
        ways = self._ways

        def part(name: str, given: set[Way]) -> Part:
            own = [text.only(name) for text in texts]
            if not any(text.commands for text in own):
                return Part(frozenset(), set())
            mentioned = ways.mentioned(task, own)
            known = ways.in_commands(task, own, mentioned) | ways.imported(task, mentioned) | given
            to_data = ways.to_data(known, task, in_all_parts, builds=texts[0].kind == "build")
            return Part(mentioned.words, {way for way in to_data if not lies_in(way.path, *free)})

        setup, launcher, script = part("setup", set()), part("launcher", set()), part("script", inputs)
        timed = texts[0].kind == "run"
        if timed and task.launcher:
            view, gap = self._confinement.of_launch(task, free, setup, launcher, script)
        else:
            view, gap = self._confinement.of_script(task, free, setup, script, timed=timed)
        if gap and (named := script.named | setup.named | launcher.named):
            raise Unguarded(self._refusal(named, gap))
        return view

    def _works_in_the_project(self, kinds: list[str]) -> bool:
        folders = self._witness.own if "build" in kinds else [self._witness.scratch]
        return bool(self._ways.in_project(folders))

    def _renamed_by(self, binds: list[Bind]) -> set[str]:
        """The parts of the project that a container shows under a name which no spelling gives away."""
        sources = {source for source, target in binds if source != target}
        return self._ways.in_project(
            self._project if lies_in(self._project, path) else path for path in sources
        )

    def _refusal(self, named: set[Way], gap: str) -> str:
        """It gives the clearest way: to a file that exists, and by the name of the file that holds it."""
        way = min(named, key=lambda way: (not os.path.exists(way.path), way.path, way.who == "it names", way))
        words = (
            f"it was not run, since it could change the project: {way.who} {way.path}, and {gap}. {way.mend}"
        )
        if (name := os.path.relpath(way.path, self._project)) == ".":
            return words
        return f"{words}; or list {name} in in_place, and also in sources if it is an input"
