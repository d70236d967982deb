"""Spare copies of the project's files that a program can reach and cannot be kept from writing to."""

import filecmp
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from benchgrid.measure.files.reach import Reach
from benchgrid.measure.files.snapshots import Stamp, stamp
from benchgrid.measure.files.workspace import NoRoom
from benchgrid.model.batch import Batch
from benchgrid.model.task import Task

_ROOM = 4 << 30  # for all copies of a job
_WORTH_FLUSHING = 1 << 20
_ABANDONED = 7 * 86400.0  # by then the job that made a folder has ended


class Spares:
    """They lie in the project's file system, so that they outlast a job that is killed.

    A changed file is never put back, since it may be its owner who edited it meanwhile.
    """

    def __init__(self, batch: Batch) -> None:
        self._project, self._parent = os.path.realpath(batch.project), Path(batch.images).with_name("spares")
        self._folder: Path | None = None
        self._stamps: dict[str, Stamp | None] = {}
        self._copies: dict[str, Path] = {}  # the folder in which each has its path in the project
        self._sizes: dict[str, int] = {}
        self._room = _ROOM
        self._reach: dict[str, Reach] = {}  # by the task's fingerprint

    def keep(self, task: Task, reach: Reach) -> None:
        """Raises NoRoom unless each vital file has a copy, or is protected from writing."""
        if not (files := reach.files):
            return
        self._reach[task.fingerprint] = reach
        for path in sorted(files, key=lambda path: (path not in reach.vital, os.path.getsize(path), path)):
            if self._stamps.get(path) != (now := _stamp(path)):
                self._leave([path])
                self._stamps[path] = now
            trouble = "" if path in self._copies else self._copy(path)
            if trouble and path in reach.vital and os.stat(path).st_mode & stat.S_IWUSR:
                del self._reach[task.fingerprint]
                raise NoRoom(
                    f"the cell can write to the project's {self._name(path)}, and no spare copy can be kept: "
                    f"{trouble}. Use a relative path, take the file's write permission away, or list it in "
                    "in_place"
                )
        if self._folder:
            with suppress(OSError):
                os.utime(self._folder)

    def changes(self, task: Task) -> str:
        """What has become of the files that the task names since they were kept, in words; or nothing."""
        reach = self._reach.get(task.fingerprint)
        if not (changed := sorted(filter(self._has_changed, reach.named if reach else ()))):
            return ""
        return self._account(changed, f"while {task.cell} ran, so the cell was not measured")

    def release(self, task: Task) -> str:
        """Likewise for the other files in its reach, which have no bearing on its result."""
        if not (reach := self._reach.pop(task.fingerprint, None)):
            return ""
        changed = sorted(filter(self._has_changed, reach.files - reach.named))
        for path in [path for path in changed if self._has_only_grown(path)]:
            changed.remove(path)
            self._drop(path)
        return self._account(changed, "while it ran") if changed else ""

    def close(self) -> None:
        """Only the copies of changed files stay."""
        self._drop_unchanged(list(self._copies))

    def _account(self, changed: list[str], when: str) -> str:
        self._leave(changed)
        # If the program has changed the file before, only the oldest copy is the original.
        holding = (
            folder
            for folder in self._parent.glob("job-*")
            if any((folder / self._name(path)).is_file() for path in changed)
        )
        folders = ", then in ".join(map(str, sorted(holding, key=os.path.getmtime)))
        earlier = f"The earlier content is in {folders}. " if folders else ""
        return (
            f"{', '.join(map(self._name, changed[:3]))} changed {when}. {earlier}"
            "If the program writes there, give it a relative path, or list the path in in_place"
        )

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self._project)

    def _has_only_grown(self, path: str) -> bool:
        """As a log does, such as that of Snakemake itself."""
        with (
            suppress(KeyError, OSError),
            (self._copies[path] / self._name(path)).open("rb") as copy,
            open(path, "rb") as file,
        ):
            return all(file.read(len(piece)) == piece for piece in iter(lambda: copy.read(1 << 20), b""))
        return False

    def _drop_unchanged(self, paths: Iterable[str]) -> None:
        for path in paths:
            if not self._has_changed(path):
                self._drop(path)

    def _leave(self, paths: Iterable[str]) -> None:
        """Leave their copies for good. Later copies get another folder."""
        folders = {self._copies.pop(path) for path in paths if path in self._copies}
        if folders:
            self._folder = None

    def _has_changed(self, path: str) -> bool:
        return _stamp(path) != self._stamps[path]

    def _copy(self, path: str) -> str:
        """Why there is no copy, if there is none. The file is watched all the same."""
        try:
            status = os.stat(path)
            if status.st_size > self._room:
                self._drop_unchanged(
                    set(self._copies).difference(*(each.files for each in self._reach.values()))
                )
            if status.st_size > self._room:
                return f"a job keeps no more than {_ROOM >> 30} GiB of them"
            if not (self._folder and self._folder.exists()):
                self._remove_abandoned()
                self._parent.mkdir(parents=True, exist_ok=True)
                self._folder = Path(tempfile.mkdtemp(prefix="job-", dir=self._parent))
            self._copies[path], self._sizes[path] = self._folder, status.st_size
            self._room -= status.st_size
            copy = self._folder / self._name(path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
            if status.st_size >= _WORTH_FLUSHING:  # or the disk would be busy while the program is timed
                with copy.open("rb") as file:
                    os.fsync(file.fileno())
        except OSError as error:
            if path in self._copies:
                self._drop(path)
                self._folder = None
            return error.strerror or str(error)
        return ""

    def _remove_abandoned(self) -> None:
        """A job that is killed leaves all its copies. Those that equal the project's files save nothing."""
        for folder in list(self._parent.glob("job-*")):
            with suppress(OSError):
                if folder.stat().st_mtime > time.time() - _ABANDONED:
                    continue
                for copy in list(filter(Path.is_file, folder.rglob("*"))):
                    original = self._project / copy.relative_to(folder)
                    if original.is_file() and filecmp.cmp(copy, original):
                        _remove(copy)

    def _drop(self, path: str) -> None:
        _remove(self._copies.pop(path) / self._name(path))
        self._room += self._sizes.pop(path)


def _remove(copy: Path) -> None:
    with suppress(OSError):  # other copies may lie in its folder
        copy.unlink(missing_ok=True)
        os.removedirs(copy.parent)


def _stamp(path: str) -> Stamp | None:
    return stamp(path) if os.path.lexists(path) else None
