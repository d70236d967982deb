"""The paths that a cell may write to, although it sees the project read-only."""

import glob
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from benchgrid.base.paths import lies_in
from benchgrid.measure.files.ways import Ways
from benchgrid.measure.software import mentions
from benchgrid.measure.software.left_out import environments_among, is_environment
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.variables import NAMES_A_CACHE
from benchgrid.measure.software.witness import Witness
from benchgrid.model.task import Task

_NAMES_A_WRITABLE_FOLDER = re.compile(f"{NAMES_A_CACHE.pattern}|VIRTUAL_ENV|CONDA_PREFIX")
_OF_A_PROJECT = ("/.git/", "/.github/", "/.snakemake/", "/.benchgrid-jobs/")


class Writable:
    def __init__(self, witness: Witness, ways: Ways) -> None:
        self._witness, self._ways, self._project = witness, ways, ways.project

    @cached_property
    def always(self) -> set[str]:
        """Python caches its bytecode in an environment, and like other tools is slower if it cannot."""
        tops = (f"{self._project}/{name}" for name in os.listdir(self._project))
        named = self._caches(self._witness.inherited.items())
        of_the_setup = f"{os.path.dirname(self._witness.archive.filename or '')}/setup"
        folders = (
            *self._witness.own,
            of_the_setup,
            *self._of_the_home(),
            *named,
            *filter(is_environment, tops),
        )
        return self._real(mentions.expanded(folders, {}))

    def of(self, task: Task, texts: list[Texts]) -> set[str]:
        """Those that it may change in any way."""
        assigned = (pair for text in texts for pair in mentions.ASSIGNED.findall(text.commands))
        in_place = [f"{self._project}/{path}" for path in task.in_place]
        in_place += [file.source for file in task.build_files if file.path in task.in_place]  # of a revision
        declared = self._real([*in_place, *(file.source for file in environments_among(task.files))])
        return self.always | self._caches([*task.env.items(), *assigned]) | declared

    def logs(self, task: Task, mentioned: Mentions, free: set[str]) -> tuple[str, ...]:
        """The further files behind `>>`, unless `>` writes to them too. Missing ones are made."""
        ways = self._ways
        appended = ways.reached_by(ways.expanded(mentioned.appended, task))
        appended -= ways.reached_by(ways.expanded(mentioned.written, task))
        paths = sorted(path for path in appended if "$" not in path and not lies_in(path, *free))
        for path in paths:
            with suppress(OSError):
                open(path, "x").close()
        return tuple(path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK | os.W_OK))

    def _real(self, paths: Iterable[str]) -> set[str]:
        """A link may lead to a folder above the project, which must not make all of that writable."""
        return {path for path in map(self._ways.real, paths) if not lies_in(self._project, path)}

    def _of_the_home(self) -> list[str]:
        """Programs keep their caches in its hidden folders, and the project may be or hold the home."""
        home = os.path.expanduser("~")
        if not self._ways.in_project([home]):
            return [f"{home}/.cache"]
        hidden = glob.glob(f"{glob.escape(home)}/.*/")
        return [folder for folder in hidden if not folder.endswith(_OF_A_PROJECT)]

    def _caches(self, variables: Iterable[tuple[str, str]]) -> set[str]:
        """The folders that these variables give a tool to write to. Those missing in the project are made."""
        named = (text for name, text in variables if _NAMES_A_WRITABLE_FOLDER.fullmatch(name))
        found = self._real(mentions.expanded(named, self._witness.inherited))
        for folder in (path for path in self._ways.in_project(found) if "$" not in path):
            with suppress(OSError):
                os.makedirs(folder, exist_ok=True)
        return found
