"""Keeping a process from writing to a folder with Landlock, which needs no namespace.

Landlock can only allow. So all that lies beside the way to the folder is allowed, entry by entry, and nothing
new can be made directly in the folders above it.
"""

import ctypes
import os
import stat
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from benchgrid.base.paths import lies_in
from benchgrid.measure.libc import checked, libc, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # system calls, alike on all architectures
_ASK_FOR_THE_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
_FIRST_TO_STOP_TRUNCATION = 3  # the version in Linux 6.2
_WRITE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGE_ENTRIES = sum(1 << bit for bit in range(4, 14))  # to remove, make, link and rename them
_ON_A_FILE = _WRITE | _TRUNCATE
_ON_A_FOLDER = _ON_A_FILE | _CHANGE_ENTRIES


def is_available() -> bool:
    return syscall(_CREATE_RULESET, None, 0, _ASK_FOR_THE_VERSION) >= _FIRST_TO_STOP_TRUNCATION


def forbid_writing(folders: Sequence[str], writable: Iterable[str]) -> None:
    """For this process and all that it starts. The `writable` paths inside the folders are exempt."""
    handled = struct.pack("=Q", _ON_A_FOLDER)
    ruleset = checked(syscall(_CREATE_RULESET, handled, len(handled), 0))
    above = {
        parent for folder in folders for parent in Path(folder).parents if not lies_in(str(parent), *folders)
    }
    way = [os.stat(path) for path in above.union(map(Path, folders)) if path.exists()]
    for path in (*_entries_of(above), *writable):
        with suppress(OSError):  # it may be gone, or on a file system that does not answer
            _allow(ruleset, path, way)
    checked(libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    checked(syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def _entries_of(folders: Iterable[Path]) -> Iterator[str]:
    for folder in folders:
        with suppress(PermissionError):
            yield from (os.path.join(folder, name) for name in os.listdir(folder))


def _allow(ruleset: int, path: str, way: list[os.stat_result]) -> None:
    """A rule belongs to an inode, so a second mount of a folder on the `way` must get none either."""
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        status = os.fstat(descriptor)
        if not any(os.path.samestat(status, step) for step in way):
            rights = _ON_A_FOLDER if stat.S_ISDIR(status.st_mode) else _ON_A_FILE
            checked(syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0))
    finally:
        os.close(descriptor)
