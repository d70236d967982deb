"""Protecting the project from a cell that knows its absolute path, which leads past the copies.

Such a cell sees the project read-only. That takes a user namespace, in which privileged helpers do not
work and which does not reach the ranks that a scheduler starts. In those cases spare copies are kept.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from benchgrid.measure.commands import Shell
from benchgrid.measure.files import frozen, imports
from benchgrid.measure.files.reach import files_in_reach
from benchgrid.measure.files.spares import Spares
from benchgrid.measure.files.spellings import Spellings
from benchgrid.measure.read_only import ReadOnly
from benchgrid.measure.software import mentions
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.questions import find_program
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.variables import counts
from benchgrid.measure.software.witness import Witness
from benchgrid.model.task import Task

# These start programs elsewhere, or call a setuid helper without being setuid themselves.
_LEAVE_A_NAMESPACE = (
    *("srun", "pbs", "aprun", "ssh", "scp", "likwid-"),
    *("apptainer", "singularity", "docker", "podman", "enroot"),
)
_UNTIMED = ("build", "prepare")
_MPI_LAUNCHERS = ("mpirun", "mpiexec")
# Tools set these to the project by themselves, so they count only for a cell that names them.
_SET_BY_TOOLS = re.compile(r"(BENCHGRID|SNAKEMAKE|GIT|GITHUB|RUNNER|CI|DIRENV|VSCODE|PIXI)_.*|WORKSPACE")
_NAMES_A_WRITABLE_FOLDER = re.compile(r".*CACHE_?(DIR|HOME|PATH)|VIRTUAL_ENV|CONDA_PREFIX")
_USER_SITE = os.path.expanduser("~/.local")
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


class Guard:
    def __init__(self, witness: Witness, spares: Spares) -> None:
        self._witness, self._spares = witness, spares
        self._project = os.path.realpath(witness.batch.project)
        search_path = folders_of(witness.inherited.get("PATH", ""))
        self._program = cache(lambda word: find_program(word, search_path))
        self._spellings = Spellings(self._project, witness.inherited)
        self._spelt_in = cache(self._paths_in_file)
        self._real = cache(os.path.realpath)
        self._editable_in = cache(lambda prefix: imports.editable_in(prefix, self._spellings))
        self._bytecode_folders = cache(lambda roots: tuple(imports.bytecode_folders(roots)))

    def around(self, shell: Shell) -> Shell:
        """The shell in which the cell's processes cannot destroy a file of the project."""
        task = shell.task
        untimed, exposed = self._protection(shell, [kind for kind in _UNTIMED if getattr(task, kind)])
        timed, exposed_by_run = self._protection(shell, ["run"])
        self._spares.keep(task, {*exposed, *exposed_by_run})
        return replace(shell, untimed_view=untimed, timed_view=timed) if untimed or timed else shell

    def _protection(self, shell: Shell, kinds: list[str]) -> tuple[ReadOnly | None, Iterable[str]]:
        """The view of the project for those kinds of process, or else the files that they can reach."""
        if not kinds:
            return None, ()
        task = shell.task
        texts = [Texts(self._witness, task, kind) for kind in kinds]
        mentioned = self._mentioned(task, texts)
        spelt = self._spelt(task, texts, mentioned)
        # A compiled program may hold a path, or read a variable, and never use it. That is worth no copies.
        possible = {path.removesuffix("\0") for path in spelt}
        if any(text.script for text in texts):
            possible |= self._in_callers_variables
        imported = self._imported_from(task, mentioned)
        if not (possible := possible | imported):
            return None, ()
        free = self._writable(task, mentioned)
        tops = tuple(f"{top}/" for top in free)
        if all(f"{path}/".startswith(tops) for path in possible):
            return None, ()
        if self._stays_inside(shell, mentioned, timed="run" in kinds):
            return ReadOnly(self._project, (*free, *self._bytecode_folders(imported))), ()
        named = (path for path in spelt if not path.endswith("\0"))
        words = mentioned.words.union(*(path.split("/") for path in mentioned.written))
        return None, files_in_reach(self._witness, named, words, tops)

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

    def _spelt(self, task: Task, texts: list[Texts], mentioned: Mentions) -> set[str]:
        """The paths in the project that the task spells, in any of its texts and files."""
        variables = {f"${name}" for name in (*mentioned.variables, *task.env)}
        paths = self._expanded(mentioned.paths | mentioned.written | mentioned.appended | variables, task)
        spelt = self._in_project([*paths, *filter(None, map(self._program, mentioned.words))])
        for text in (*(text.commands for text in texts), *task.env.values(), *task.templates.values()):
            spelt.update(self._spellings.in_text(text))
        if self._naming_the_project:
            for digest in self._naming_the_project.intersection(file.digest for file in task.files):
                spelt |= self._spelt_in(digest)
        # In a folder that is linked and not copied, `..` is the project's own folder.
        climbs_out = task.in_place and any("../" in text.commands for text in texts)
        if climbs_out or self._spellings.is_reached_from(paths, mentioned.words):
            spelt.add(self._project)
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
        return {path for path in map(self._real, paths) if f"{path}/".startswith(f"{self._project}/")}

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
        tops = tuple(f"{top}/" for top in self._always_writable) if paths else ()
        return {path for path in paths if not f"{path}/".startswith(tops)}

    @cached_property
    def _always_writable(self) -> set[str]:
        """Python caches its bytecode in an environment, and like other tools is slower if it cannot."""
        tops = (f"{self._project}/{name}" for name in os.listdir(self._project))
        variables = self._witness.inherited
        named = (text for name, text in variables.items() if _NAMES_A_WRITABLE_FOLDER.fullmatch(name))
        of_the_setup = f"{os.path.dirname(self._witness.archive.filename or '')}/setup"
        folders = (*self._witness.own, of_the_setup, "~/.cache", *named, *filter(_is_environment, tops))
        return self._in_project(mentions.expanded(folders, {})) - {self._project}

    def _writable(self, task: Task, mentioned: Mentions) -> tuple[str, ...]:
        """`>>` destroys nothing, unless `>` writes to the same file."""
        appended = self._in_project(self._expanded(mentioned.appended, task))
        appended -= self._in_project(self._expanded(mentioned.written, task))
        for path in appended:
            if "$" not in path:
                with suppress(OSError):
                    open(path, "x").close()
        environments = (file.source for file in task.files if file.linked and _is_environment(file.source))
        in_place = [f"{self._project}/{path}" for path in task.in_place]
        in_place += [file.source for file in task.build_files if file.path in task.in_place]  # of a revision
        return tuple(sorted(self._always_writable | appended | self._in_project([*in_place, *environments])))

    def _stays_inside(self, shell: Shell, mentioned: Mentions, *, timed: bool) -> bool:
        """Whether a namespace would hold all processes, and hinder none."""
        in_a_job = self._witness.batch.scheduler != "local" or "SLURM_JOB_ID" in os.environ
        leaving = (*_LEAVE_A_NAMESPACE, *_MPI_LAUNCHERS) if in_a_job else _LEAVE_A_NAMESPACE
        if shell.image or (timed and shell.task.needs.nodes > 1):
            return False
        if any(word.startswith(leaving) or _is_setuid(self._program(word)) for word in mentioned.words):
            return False
        return self._has_namespaces

    @cached_property
    def _has_namespaces(self) -> bool:
        return ReadOnly(self._project).is_possible()


def _is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in _MARKS_OF_AN_ENVIRONMENT)


def _is_setuid(program: str) -> bool:
    return bool(program and Path(program).stat().st_mode & (stat.S_ISUID | stat.S_ISGID))
