"""The programs that do not work in a read-only view, which takes their privileges away."""

import os
import re
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress

from benchgrid.measure.apptainer import CONTAINER_TOOLS
from benchgrid.measure.read_only import NO_OTHER_USERS
from benchgrid.measure.software.witness import SYSTEM_PROGRAMS

# These are setuid, call a helper that is, or check who owns the system's files.
_NEED_THE_HOST = re.compile(
    rf"sudo|doas|fusermount3?|pbs(dsh|_\w+)|aprun|ssh|scp|likwid-\w+|{CONTAINER_TOOLS}"
)
_GIVE_FILES_AWAY = frozenset(("chgrp", "chown", "install", "rsync", "setfacl", "tar"))


def named_among(words: Iterable[str], program: Callable[[str], str]) -> str:
    """Why commands with these words and paths cannot have a view, if so. `program` finds a name on PATH."""
    for word in sorted(words):
        if _NEED_THE_HOST.fullmatch(word) or _is_a_sites_helper(program(word)):
            return f"it or one of its scripts has {word}, which does not work in a read-only view"
    return ""


def run_among(called: Iterable[str], program: Callable[[str], str], failure: str) -> str:
    """Why a process that was seen to run these in a view must do without one, if so.

    A helper that lacks its privileges may fail in silence, and leave a cache warm that it was to drop.
    """
    for word in sorted(set(called)):
        path, name = program(word), os.path.basename(word)
        needs_the_host = _NEED_THE_HOST.fullmatch(name) and (failure or _is_setuid(path))
        needs_other_users = name in _GIVE_FILES_AWAY and NO_OTHER_USERS in failure
        if needs_the_host or needs_other_users or _is_a_sites_helper(path):
            return f"it runs {name}, which does not work in a read-only view"
    return ""


def _is_a_sites_helper(path: str) -> bool:
    """The system's own setuid programs have names that any text may hold, such as `at` and `wall`."""
    return _is_capable(path) or (_is_setuid(path) and not path.startswith(SYSTEM_PROGRAMS))


def _is_setuid(path: str) -> bool:
    return os.path.isfile(path) and bool(os.stat(path).st_mode & (stat.S_ISUID | stat.S_ISGID))


def _is_capable(path: str) -> bool:
    with suppress(OSError):
        return "security.capability" in os.listxattr(path)
    return False
