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

from benchgrid.measure.files.snapshots import Stamp, stamp
from benchgrid.model.batch import Batch
from benchgrid.model.task import Task

_ROOM = 4 << 30  # for all copies of a job
_LARGE = 32 << 20
_ABANDONED = 7 * 86400.0  # by then the job that made a folder has ended


class Spares:
    """They lie in the project's file system, so that they outlast a job that is killed.

    A changed file is never put back, since it may be its owner who edited it meanwhile.
    """

    def __init__(self, batch: Batch) -> None:
        self._project, self._parent = os.path.realpath(batch.project), Path(batch.images).with_name("spares")
        self._folder: Path | None = None
        self._room = _ROOM
        self._stamps: dict[str, Stamp | None] = {}
        self._copies: dict[str, Path] = {}  # the folder in which each has its path in the project
        self._watched: dict[str, list[str]] = {}  # by the task's fingerprint

    def keep(self, task: Task, paths: Iterable[str]) -> None:
        watched = self._watched[task.fingerprint] = sorted(filter(os.path.isfile, paths))
        for path in sorted(watched, key=os.path.getsize):
            if self._stamps.get(path) != (now := _stamp(path)):
                self._leave([path])
                self._stamps[path] = now
                self._copy(path)
        if watched and self._folder:
            with suppress(OSError):
                os.utime(self._folder)

    def release(self, task: Task) -> None:
        self._watched.pop(task.fingerprint, None)

    def changes(self, task: Task) -> str:
        """What has become of the task's files since they were kept, in words; or nothing."""
        changed = [path for path in self._watched.get(task.fingerprint, ()) if self._has_changed(path)]
        if not changed:
            return ""
        names = ", ".join(os.path.relpath(path, self._project) for path in changed[:3])
        earlier = "".join(f"The earlier content is in {folder}. " for folder in self._leave(changed))
        return (
            f"{names} changed while {task.cell} ran, so the cell was not measured. {earlier}"
            "If the program writes there, give it a relative path, or list the path in in_place"
        )

    def close(self) -> None:
        """Only the copies of changed files stay."""
        for path in list(self._copies):
            if not self._has_changed(path):
                self._drop(path)

    def _leave(self, paths: Iterable[str]) -> list[Path]:
        """Leave their copies for good, and return the folders that hold them. Later copies get another."""
        folders = {self._copies.pop(path) for path in paths if path in self._copies}
        if folders:
            self._folder = None
        return sorted(folders)

    def _has_changed(self, path: str) -> bool:
        return _stamp(path) != self._stamps[path]

    def _copy(self, path: str) -> None:
        """Without a copy, as on a full disk, the file is still watched."""
        try:
            status = os.stat(path)
            if status.st_size > self._room or not status.st_mode & stat.S_IWUSR or _is_a_large_program(path):
                return
            if not self._folder:
                self._remove_abandoned()
                self._parent.mkdir(parents=True, exist_ok=True)
                self._folder = Path(tempfile.mkdtemp(prefix="job-", dir=self._parent))
            self._copies[path] = self._folder
            copy = self._folder / os.path.relpath(path, self._project)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
            with copy.open("rb") as file:  # or the disk would be busy with it while the program is timed
                os.fsync(file.fileno())
            self._room -= status.st_size
        except OSError:
            if path in self._copies:
                self._drop(path)
                self._folder = None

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
        _remove(self._copies.pop(path) / os.path.relpath(path, self._project))


def _remove(copy: Path) -> None:
    with suppress(OSError):  # other copies may lie in its folder
        copy.unlink(missing_ok=True)
        os.removedirs(copy.parent)


def _is_a_large_program(path: str) -> bool:
    """It is named in order to be run, and every job would copy it."""
    with open(path, "rb") as file:
        return os.path.getsize(path) >= _LARGE and file.read(4) == b"\x7fELF"


def _stamp(path: str) -> Stamp | None:
    return stamp(path) if os.path.lexists(path) else None
