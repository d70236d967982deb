"""Protecting the project from a cell that knows its absolute path, which leads past the copies.

Such a cell sees the project read-only. That takes a user namespace, in which privileged helpers do not
work and which does not reach the ranks that a scheduler starts. In those cases spare copies are kept.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from benchgrid.measure.commands import Shell
from benchgrid.measure.files import frozen
from benchgrid.measure.files.spares import Spares
from benchgrid.measure.read_only import ReadOnly
from benchgrid.measure.software import mentions
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.questions import find_program
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.witness import Witness
from benchgrid.model.task import Task

# These start programs elsewhere, or call a setuid helper without being setuid themselves.
_LEAVE_A_NAMESPACE = ("srun", "pbs", "aprun", "ssh", "scp", "apptainer", "singularity", "docker", "likwid-")
_UNTIMED = ("build", "prepare")
_MPI_LAUNCHERS = ("mpirun", "mpiexec")
_MOST_FILES = 2000  # of a larger folder, only the files that are named get a spare copy


class Guard:
    def __init__(self, witness: Witness, spares: Spares) -> None:
        self._witness, self._spares = witness, spares
        self._project = os.path.realpath(witness.batch.project)
        search_path = folders_of(witness.inherited.get("PATH", ""))
        self._program = cache(lambda word: find_program(word, search_path))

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
        task, mentioned = shell.task, self._mentioned(shell.task, kinds)
        is_in_a_file = any(file.digest in self._spelling_the_project for file in task.files)
        if not (is_in_a_file or mentioned.paths or mentioned.written):
            return None, ()
        variables = self._witness.inherited | dict(task.env)
        spelt = self._in_project(mentioned.paths | mentioned.written, variables)
        if not (is_in_a_file or spelt):
            return None, ()
        free = self._writable(task, self._in_project(mentioned.appended, variables))
        reached = [path for path in spelt if not f"{path}/".startswith(tuple(f"{top}/" for top in free))]
        if (is_in_a_file or reached) and self._stays_inside(shell, mentioned, timed="run" in kinds):
            return ReadOnly(self._project, free), ()
        return None, self._files_at(reached, mentioned)

    def _mentioned(self, task: Task, kinds: list[str]) -> Mentions:
        found = Mentions()
        for kind in kinds:
            found |= Texts(self._witness, task, kind).mentions()
        return mentions.with_scripts(found, self._scripts_on_path)

    def _scripts_on_path(self, mentioned: Mentions) -> Iterator[tuple[str, str]]:
        for path in filter(None, map(self._program, mentioned.words)):
            if text := self._witness.script_at(path):
                yield path, text

    def _in_project(self, paths: frozenset[str], variables: dict[str, str]) -> set[str]:
        real = map(os.path.realpath, mentions.expanded(paths, variables))
        return {path for path in real if f"{path}/".startswith(f"{self._project}/")}

    @cached_property
    def _spelling_the_project(self) -> set[str]:
        return frozen.spelling(self._witness.archive, self._project)

    def _writable(self, task: Task, appended: set[str]) -> tuple[str, ...]:
        """`>>` destroys nothing. Python caches its bytecode in an environment, and is slower if it cannot."""
        for path in appended:
            with suppress(OSError):
                open(path, "a").close()
        tops = [f"{self._project}/{name}" for name in os.listdir(self._project)]
        folders = [*tops, *(file.source for file in task.files if file.linked)]
        environments = [folder for folder in folders if os.path.isfile(f"{folder}/pyvenv.cfg")]
        in_place = [f"{self._project}/{path}" for path in task.in_place]
        paths = [*self._witness.own, "~/.cache", *in_place, *appended, *environments]
        return tuple(sorted(filter(os.path.exists, self._in_project(frozenset(paths), {}))))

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

    def _files_at(self, paths: list[str], mentioned: Mentions) -> Iterator[str]:
        for path in paths:
            if not os.path.isdir(path):
                yield path
                continue
            yield from (f"{path}/{word}" for word in mentioned.words)
            files = self._witness.recorder.asker.files_in(path) if path != self._project else []
            if len(files) <= _MOST_FILES:
                yield from (f"{path}/{name}" for name, _ in files)


def _is_setuid(program: str) -> bool:
    return bool(program and Path(program).stat().st_mode & (stat.S_ISUID | stat.S_ISGID))
