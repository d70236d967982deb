"""Which of the paths that an observed process used are its software, and where they really lie."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence

from benchgrid.base.paths import lies_in
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.left_out import environments_among
from benchgrid.measure.software.witness import Witness
from benchgrid.model.task import Task

_CACHE = re.compile(r".*/\.?(cache|triton|cupy|nv)/")


class Scope:
    """Made just before the process starts."""

    def __init__(self, witness: Witness, task: Task) -> None:
        self._witness, self._own = witness, witness.own
        self._in_place = [f"{witness.batch.project}/{path}" for path in task.in_place]
        self._environments = environments_among(task.files)
        self._started = time.time()
        self.unsettled = False  # something that it loaded was replaced meanwhile

    def counts(self, path: str) -> bool:
        """The cell's own files are in its fingerprint, and what it makes as it runs is no input."""
        if not os.path.isabs(path) or path.startswith(self._own) or path in self._witness.written:
            return False
        try:
            changed = os.stat(path).st_ctime
        except OSError:
            return False
        if _CACHE.match(path) and path.endswith(".so") and "-packages/" not in path:  # compiled just in time
            return False
        if self._started <= changed <= time.time():
            self.unsettled = True
            return False
        return True

    def is_the_cells(self, path: str) -> bool:
        """Whether it lies where the cell works."""
        return lies_in(path, *self._own, *self._in_place)

    def is_really_the_cells(self, real_path: str) -> bool:
        """Likewise, for a path whose links are resolved."""
        return lies_in(real_path, *map(os.path.realpath, (*self._own, *self._in_place)))

    def search_path(self, shells: Iterable[Mapping[str, str]]) -> list[str]:
        folders = (folder for shell in shells for folder in self._folders(shell.get("PATH", "")))
        return list(dict.fromkeys(folders))

    def in_environment(self, path: str) -> str:
        """A file or folder of an environment that the work folder links to, by its path in the project."""
        if os.path.isabs(path) and not path.startswith(self._own):
            return path
        for file in self._environments:
            if below := f"/{path}".partition(f"/{file.path}/")[2]:
                return f"{file.source}/{below}"
        return path

    def outside(self, path: str) -> str:
        """Where a file lies that was reached through a link in the work folder."""
        return os.path.realpath(path) if path.startswith(self._own) else os.path.normpath(path)

    def _folders(self, search_path: str) -> Sequence[str]:
        if self._environments:
            search_path = ":".join(map(self.in_environment, search_path.split(":")))
        return folders_of(search_path)
