"""The paths in the project that a cell may write to, although it sees the rest read-only."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from benchgrid.measure.files import imports
from benchgrid.measure.files.ways import Ways
from benchgrid.measure.software import mentions
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.witness import Witness
from benchgrid.model.task import Task

_NAMES_A_WRITABLE_FOLDER = re.compile(r".*CACHE_?(DIR|HOME|PATH)|VIRTUAL_ENV|CONDA_PREFIX")
_ASSIGNED = re.compile(r"""\b([A-Z_]+)=["']?([^\s"';]+)""")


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
            "~/.cache",
            *named,
            *filter(imports.is_environment, tops),
        )
        return self._ways.in_project(mentions.expanded(folders, {})) - {self._project}

    def of(self, task: Task, texts: list[Texts], mentioned: Mentions) -> tuple[str, ...]:
        """`>>` destroys nothing, unless `>` writes to the same file."""
        ways = self._ways
        assigned = (pair for text in texts for pair in _ASSIGNED.findall(text.commands))
        caches = self._caches([*task.env.items(), *assigned])
        appended = ways.in_project(ways.expanded(mentioned.appended, task))
        appended -= ways.in_project(ways.expanded(mentioned.written, task))
        for path in appended:
            if "$" not in path:
                with suppress(OSError):
                    open(path, "x").close()
        in_place = [f"{self._project}/{path}" for path in task.in_place]
        in_place += [file.source for file in task.build_files if file.path in task.in_place]  # of a revision
        declared = ways.in_project([*in_place, *imports.environments_of(task)])
        return tuple(sorted(self.always | caches | appended | declared))

    def _caches(self, variables: Iterable[tuple[str, str]]) -> set[str]:
        """The folders in the project that these variables give a tool to write to. Missing ones are made."""
        named = (text for name, text in variables if _NAMES_A_WRITABLE_FOLDER.fullmatch(name))
        found = self._ways.in_project(mentions.expanded(named, self._witness.inherited)) - {self._project}
        for folder in (path for path in found if "$" not in path):
            with suppress(OSError):
                os.makedirs(folder, exist_ok=True)
        return found
