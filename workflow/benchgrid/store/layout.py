"""The store's folders: what is in them, and how they are made so that git and other users can keep them."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from benchgrid.base.atomic import write_atomically
from benchgrid.base.digest import digest
from benchgrid.store import format1
from benchgrid.store.record import FORMAT, seal

IMPORTED, DECLARED = "imported", "declared"
# The nightly runs never look into a folder whose name starts with a plus.
REVISIONS = "+revisions"  # a store within the store, for the runs of `ab` and `bisect`
JOURNAL_SUFFIX = "runs"
_FIXED_FILES = {
    ".gitattributes": b"# Git must not convert the store's line ends.\n* -text -ident\n",
    ".gitignore": b"# No rule further up, such as *.log, may leave out a part of the store.\n!*\n.*.tmp\n",
    # A release that knows only format 1 would overlook the journals. This makes it refuse the store.
    f"+format/{FORMAT}/format.json": seal({"format": FORMAT}),
}


def subfolders(path: Path) -> list[str]:
    if not path.exists():
        return []
    with os.scandir(path) as entries:
        return sorted(entry.name for entry in entries if entry.is_dir() and entry.name[0] not in ".+")


def list_folder(path: Path) -> dict[str, str]:
    """The files of runs in a folder, each with a stamp that changes when the file does."""
    stamps = {}
    for name in sorted(os.listdir(path)):
        if name.rpartition(".")[2] in (JOURNAL_SUFFIX, *format1.SUFFIXES) and not name.startswith("."):
            try:
                status = os.stat(f"{path}/{name}")
                stamps[name] = f"{status.st_size}:{status.st_mtime_ns}"
            except FileNotFoundError:  # a running batch has just renamed it
                stamps[name] = "moved"
    return stamps


def list_store(store: Path) -> dict[str, str]:
    """Each folder of runs, with a stamp. One that cannot be listed, a machine's too, has an empty stamp."""
    listing = {}
    for machine in subfolders(store):
        try:
            folders = [f"{machine}/{batch}" for batch in subfolders(store / machine)]
        except PermissionError:
            listing[machine] = ""
            continue
        for folder in folders:
            try:
                listing[folder] = digest(list_folder(store / folder), 16)
            except PermissionError:
                listing[folder] = ""
    return listing


def signature(store: Path, listing: Mapping[str, str]) -> str:
    return digest([listing, subfolders(store), has_revisions(store) and list_store(store / REVISIONS)])


def has_revisions(store: Path) -> bool:
    return os.access(store / REVISIONS, os.R_OK | os.X_OK)


def driven_machines(store: Path) -> set[str]:
    """Machines that a driver has worked on: those with a folder that is not just for imported logs."""
    readable = [machine for machine in subfolders(store) if os.access(store / machine, os.R_OK | os.X_OK)]
    return {machine for machine in readable if subfolders(store / machine) != [IMPORTED]}


def share(store: Path, path: Path) -> None:
    """Open a file or folder to those who may write to the store, whatever its owner's umask and group are."""
    root = store.stat()
    rights = root.st_mode & stat.S_IRWXG if root.st_mode & stat.S_IWGRP else 0
    if root.st_mode & stat.S_IWOTH:
        rights |= root.st_mode & stat.S_IRWXO
    if not rights:
        return
    own = path.stat()
    with suppress(OSError):  # it is another user's, or the file system has no such rights
        if own.st_gid != root.st_gid:
            os.chown(path, -1, root.st_gid)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(own.st_mode) | (rights if stat.S_ISDIR(own.st_mode) else rights & 0o666))


def make_folder(store: Path, folder: str) -> None:
    """Make `folder`, which is relative to the store, ready to be written to."""
    _make_shared(store, folder)
    for name, content in _FIXED_FILES.items():
        with suppress(PermissionError):  # a user may have rights only to one machine's folder
            if not (store / name).exists():
                _make_shared(store, os.path.dirname(name))
                write_atomically(store / name, content)
                share(store, store / name)


def _make_shared(store: Path, folder: str) -> None:
    store.mkdir(parents=True, exist_ok=True)
    path = store
    for name in Path(folder).parts:
        path /= name
        path.mkdir(exist_ok=True)
        share(store, path)
