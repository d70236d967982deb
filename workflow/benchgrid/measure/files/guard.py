"""Protecting the project from a cell that knows its absolute path, which leads past the copies.

Such a cell sees the project read-only. For the processes that cannot be shown it so, spare copies are kept.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from benchgrid.base.paths import lies_in
from benchgrid.measure.binds import Bind, binds_of
from benchgrid.measure.commands import Shell
from benchgrid.measure.files import container_view, frozen, imports
from benchgrid.measure.files.confinement import Confined, Confinement
from benchgrid.measure.files.reach import Reach, reach_of
from benchgrid.measure.files.spares import Spares
from benchgrid.measure.files.spellings import Spellings
from benchgrid.measure.read_only import UNGUARDED, ReadOnly, View
from benchgrid.measure.software import mentions
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.questions import find_program
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.variables import counts
from benchgrid.measure.software.witness import Witness
from benchgrid.model.task import Task

_NO_REACH = Reach()
_UNTIMED = ("build", "prepare")
# Tools set these to the project by themselves, so they count only for a cell that names them.
_SET_BY_TOOLS = re.compile(r"(BENCHGRID|SNAKEMAKE|GIT|GITHUB|RUNNER|CI|DIRENV|VSCODE|PIXI)_.*|WORKSPACE")
_NAMES_A_WRITABLE_FOLDER = re.compile(r".*CACHE_?(DIR|HOME|PATH)|VIRTUAL_ENV|CONDA_PREFIX")
_ASSIGNED = re.compile(r"""\b([A-Z_]+)=["']?([^\s"';]+)""")
_USER_SITE = os.path.expanduser("~/.local")
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


class _Protection(NamedTuple):
    view: View = UNGUARDED
    reach: Reach = _NO_REACH  # of the processes outside the view


class Guard:
    def __init__(self, witness: Witness, spares: Spares) -> None:
        self._witness, self._spares = witness, spares
        self._project = os.path.realpath(witness.batch.project)
        search_path = folders_of(witness.inherited.get("PATH", ""))
        self._program = cache(lambda word: find_program(word, search_path))
        self._confinement = Confinement(self._project, witness.batch.scheduler, self._program)
        self._spellings = Spellings(self._project, witness.inherited)
        self._spelt_in = cache(self._paths_in_file)
        self._real = cache(os.path.realpath)
        self._editable_in = cache(lambda prefix: imports.editable_in(prefix, self._spellings))
        self._bytecode_folders = cache(lambda roots: tuple(imports.bytecode_folders(roots)))

    def around(self, shell: Shell) -> Shell:
        """The shell in which the cell's processes cannot destroy a file of the project. Raises NoRoom."""
        task = shell.task
        untimed = self._protection(shell, [kind for kind in _UNTIMED if getattr(task, kind)])
        timed = self._protection(shell, ["run"])
        self._spares.keep(task, untimed.reach | timed.reach)
        if untimed.view == timed.view == UNGUARDED:
            return shell
        return replace(shell, untimed_view=untimed.view, timed_view=timed.view)

    def _protection(self, shell: Shell, kinds: list[str]) -> _Protection:
        """That from those kinds of process."""
        if not kinds:
            return _Protection()
        task = shell.task
        texts = [Texts(self._witness, task, kind) for kind in kinds]
        mentioned = self._mentioned(task, texts)
        spelt = self._spelt_by(task, texts, mentioned) | self._spelt_in_inputs(task)
        imported = self._imported_from(task, mentioned)
        binds = binds_of(task, self._witness.inherited)
        possible = {path.removesuffix("\0") for path in spelt} | imported | self._renamed_by(binds)
        if task.in_place:  # what lies there may link to the rest of the project, or name it
            possible.add(self._project)
        if any(text.script for text in texts):
            possible |= self._in_callers_variables
        free = self._writable(task, texts, mentioned) if possible else ()
        if all(lies_in(path, *free) for path in possible):
            return _Protection()
        inner = mentioned.words - frozenset.intersection(*(text.words_only_around() for text in texts))
        confined = self._confinement.of(shell, mentioned.words, inner, timed="run" in kinds)
        view = self._view(confined, free, imported, binds)
        if confined is Confined.NOTHING or self._confinement.starts_elsewhere(inner):
            reach = reach_of(self._witness, spelt | imported, mentioned, free, is_guarded=view != UNGUARDED)
            return _Protection(view, reach)
        if confined is Confined.COMMAND or not (task.launcher and "run" in kinds):
            return _Protection(view)
        outside = [Texts(self._witness, task, "launcher")]
        mentioned = self._mentioned(task, outside)
        spelt = self._spelt_by(task, outside, mentioned)
        return _Protection(view, reach_of(self._witness, spelt, mentioned, free, is_guarded=True))

    def _view(
        self,
        confined: Confined,
        free: tuple[str, ...],
        imported: frozenset[str],
        binds: list[Bind],
    ) -> View:
        if confined is Confined.NOTHING:
            return UNGUARDED
        if confined is Confined.CONTAINER:
            return View(in_container=container_view.mounts_for(ReadOnly(self._project, free), binds))
        project = ReadOnly(self._project, (*free, *self._bytecode_folders(imported)))
        return View(of_command=project if confined is Confined.COMMAND else None, of_ranks=project)

    def _renamed_by(self, binds: list[Bind]) -> set[str]:
        """The parts of the project that a container shows under a name which no spelling gives away."""
        sources = {source for source, target in binds if source != target}
        return self._in_project(self._project if lies_in(self._project, path) else path for path in sources)

    def _mentioned(self, task: Task, texts: list[Texts]) -> Mentions:
        def scripts(mentioned: Mentions) -> Iterator[tuple[str, str]]:
            given = filter(os.path.isfile, self._expanded(mentioned.paths, task))
            for path in filter(None, (*map(self._program, mentioned.words), *given)):
                if text := self._witness.script_at(path):
                    yield path, text

        found = Mentions()
        for text in texts:
            found |= text.mentions()
        return mentions.with_scripts(found, scripts)

    def _spelt_by(self, task: Task, texts: list[Texts], mentioned: Mentions) -> set[str]:
        """The paths in the project that these commands spell, or the scripts that they name."""
        variables = {f"${name}" for name in mentioned.variables}
        paths = self._expanded(mentioned.paths | mentioned.written | mentioned.appended | variables, task)
        spelt = self._in_project([*paths, *filter(None, map(self._program, mentioned.words))])
        for text in texts:
            spelt.update(self._spellings.in_text(text.commands))
        # In a folder that is linked and not copied, `..` is the project's own folder.
        climbs_out = task.in_place and any("../" in text.commands for text in texts)
        above = paths.union(filter(os.path.isabs, task.env.values()))
        if climbs_out or self._spellings.is_reached_from(above, mentioned.words):
            spelt.add(self._project)
        return spelt

    def _spelt_in_inputs(self, task: Task) -> set[str]:
        """Those in the task's variables, templates and files."""
        spelt = self._in_project(self._expanded(frozenset(f"${name}" for name in task.env), task))
        for text in (*task.env.values(), *task.templates.values()):
            spelt.update(self._spellings.in_text(text))
        if self._naming_the_project:
            for digest in self._naming_the_project.intersection(file.digest for file in task.files):
                spelt |= self._spelt_in(digest)
        return spelt

    def _imported_from(self, task: Task, mentioned: Mentions) -> frozenset[str]:
        """The folders of the project in which a Python that the task starts looks for modules."""
        words = ("python3" if word.endswith(".py") else word for word in mentioned.words)
        prefixes = {
            os.path.dirname(os.path.dirname(program))
            for program in filter(None, map(self._program, words))
            if "python" in program or "python" in self._witness.script_at(program).partition("\n")[0]
        }
        prefixes.update(file.source for file in task.files if file.linked and _is_environment(file.source))
        if not prefixes:
            return frozenset()
        editable = (path for prefix in (*prefixes, _USER_SITE) for path in self._editable_in(prefix))
        searched = folders_of(self._witness.inherited.get("PYTHONPATH", ""))
        return frozenset(self._in_project([*editable, *searched]))

    def _expanded(self, paths: frozenset[str], task: Task) -> set[str]:
        return mentions.expanded(paths, self._witness.inherited | dict(task.env)) if paths else set()

    def _in_project(self, paths: Iterable[str]) -> set[str]:
        return {path for path in map(self._real, paths) if lies_in(path, self._project)}

    @cached_property
    def _naming_the_project(self) -> set[str]:
        archive = self._witness.archive
        return {digest for name in self._spellings.names for digest in frozen.spelling(archive, name)}

    def _paths_in_file(self, digest: str) -> set[str]:
        return set(self._spellings.in_text(os.fsdecode(frozen.content_of(self._witness.archive, digest))))

    @cached_property
    def _in_callers_variables(self) -> set[str]:
        paths = {
            path
            for name, text in self._witness.inherited.items()
            for path in self._spellings.in_text(text)
            if counts(name) and not _SET_BY_TOOLS.fullmatch(name)
        }
        return {path for path in paths if not lies_in(path, *self._always_writable)}

    @cached_property
    def _always_writable(self) -> set[str]:
        """Python caches its bytecode in an environment, and like other tools is slower if it cannot."""
        tops = (f"{self._project}/{name}" for name in os.listdir(self._project))
        named = self._caches(self._witness.inherited.items())
        of_the_setup = f"{os.path.dirname(self._witness.archive.filename or '')}/setup"
        folders = (*self._witness.own, of_the_setup, "~/.cache", *named, *filter(_is_environment, tops))
        return self._in_project(mentions.expanded(folders, {})) - {self._project}

    def _caches(self, variables: Iterable[tuple[str, str]]) -> set[str]:
        """The folders in the project that these variables give a tool to write to. Missing ones are made."""
        named = (text for name, text in variables if _NAMES_A_WRITABLE_FOLDER.fullmatch(name))
        found = self._in_project(mentions.expanded(named, self._witness.inherited)) - {self._project}
        for folder in (path for path in found if "$" not in path):
            with suppress(OSError):
                os.makedirs(folder, exist_ok=True)
        return found

    def _writable(self, task: Task, texts: list[Texts], mentioned: Mentions) -> tuple[str, ...]:
        """`>>` destroys nothing, unless `>` writes to the same file."""
        assigned = (pair for text in texts for pair in _ASSIGNED.findall(text.commands))
        caches = self._caches([*task.env.items(), *assigned])
        appended = self._in_project(self._expanded(mentioned.appended, task))
        appended -= self._in_project(self._expanded(mentioned.written, task))
        for path in appended:
            if "$" not in path:
                with suppress(OSError):
                    open(path, "x").close()
        environments = (file.source for file in task.files if file.linked and _is_environment(file.source))
        in_place = [f"{self._project}/{path}" for path in task.in_place]
        in_place += [file.source for file in task.build_files if file.path in task.in_place]  # of a revision
        return tuple(
            sorted(self._always_writable | caches | appended | self._in_project([*in_place, *environments]))
        )


def _is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in _MARKS_OF_AN_ENVIRONMENT)
