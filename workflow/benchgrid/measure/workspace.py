"""Private work folders."""

import glob
import json
import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from benchgrid.digest import file_digest
from benchgrid.spec import File

_COMPILED = (b"\x7fELF", b"!<arch>")
_LINKED_FROM = 256 << 20
_LONG_AGO = 86400.0
Snapshot = dict[str, tuple[int, int, int]]


@cache
def _times(archive: zipfile.ZipFile) -> dict[str, float]:
    return dict(json.loads(archive.read("times.json")))


def stage(files: Iterable[File], folder: Path, archive: zipfile.ZipFile) -> None:
    """Put frozen files, and links to large ones, at their paths below `folder`, unless a build made them."""
    if not folder.exists():
        folder.mkdir(parents=True)
    now = time.time()
    for file in files:
        target = Path(os.path.normpath(folder / file.path))
        if os.path.isabs(file.path) or os.path.lexists(target):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if file.linked:
            target.symlink_to(file.source)
            continue
        target.write_bytes(content := archive.read(f"files/{file.digest}"))
        target.chmod(0o755 if file.executable else 0o644)
        # make must see what it sees in the project, except that object files were made with other flags.
        modified = _LONG_AGO if content.startswith(_COMPILED) else min(_times(archive)[file.path], now - 1)
        os.utime(target, (modified, modified))


def write_templates(templates: Mapping[str, str], folder: Path) -> None:
    for name, text in templates.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))


def inner(root: Path, files: Iterable[File]) -> Path:
    """The work folder below `root`, deep enough for every file whose path starts with `..`."""
    return root.joinpath(*["work"] * max((file.path.split("/").count("..") for file in files), default=0))


def copy_build(build: Path, target: Path) -> None:
    def copy(source: str, destination: str) -> None:
        if os.path.isfile(source):
            (os.symlink if os.path.getsize(source) >= _LINKED_FROM else shutil.copy2)(source, destination)

    shutil.copytree(build, target, symlinks=True, copy_function=copy, dirs_exist_ok=True)


def _stamp(path: str) -> tuple[int, int, int]:
    status = os.lstat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def snapshot(root: Path) -> Snapshot:
    """Differs once anything below `root` is made, changed or removed."""
    found = {}
    for folder, subfolders, names in os.walk(root):
        found[folder] = (0, 0, 0)
        for path in (f"{folder}/{name}" for name in subfolders + names):
            found[path] = _stamp(path)
    return found


def written(pattern: str, folder: Path, before: Snapshot) -> list[str]:
    """The files that a name, folder or pattern of `outputs` stands for, and that a repeat wrote."""
    if os.path.exists(folder / pattern):
        pattern = glob.escape(pattern) + "/**" * (folder / pattern).is_dir()
    names = []
    for name in map(os.path.normpath, sorted(glob.glob(pattern, root_dir=folder, recursive=True))):
        if os.path.isfile(path := f"{folder}/{name}") and before.get(path) != _stamp(path):
            names.append(name)
    return names


class WorkFolders:
    """Empty folders below `scratch`. One that a cell left empty is used again, as making one is slow."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._empty: list[Path] = []

    def take(self) -> Path:
        return self._empty.pop() if self._empty else Path(tempfile.mkdtemp(prefix="cell-", dir=self._scratch))

    def give_back(self, folder: Path) -> None:
        if os.access(folder, os.R_OK | os.W_OK) and not os.listdir(folder):
            self._empty.append(folder)
        else:
            shutil.rmtree(folder, ignore_errors=True)


class LinkedFiles:
    """Files that are too large to freeze, or that stay where they are."""

    def __init__(self, planned: float) -> None:
        self._planned = planned
        self._verified: dict[File, int] = {}

    def changed(self, files: Iterable[File]) -> str:
        """The first of `files` that was edited after the batch was planned, if any."""
        for file in files:
            if not file.linked or os.path.isdir(file.source):
                continue
            try:
                # A program in /usr may be another file on the node than on the submit host, or none.
                touched = os.stat(file.source).st_ctime_ns
            except OSError:
                if os.path.isabs(file.path):
                    continue
                return file.path
            if touched / 1e9 > self._planned - 2 and self._verified.get(file) != touched:
                if file_digest(file.source) != file.digest:
                    return file.path
                self._verified[file] = touched
        return ""


def fresh_fifos(folder: Path, *names: str) -> list[Path]:
    """New ones, which hold nothing that an earlier process left unread."""
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).unlink(missing_ok=True)
        os.mkfifo(folder / name)
    return [folder / name for name in names]
