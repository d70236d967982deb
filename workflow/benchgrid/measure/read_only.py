"""Showing a process a folder that it cannot write to: in a mount namespace of its own, or with Landlock."""

import ctypes
import os
import re
import struct
import subprocess
from typing import NamedTuple

from benchgrid.measure import landlock
from benchgrid.measure.libc import checked, libc, syscall

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _SLAVE = 1, 32, 4096, 16384, 1 << 19
# A user's namespace may not drop these. They have the same numbers for statvfs and for mount.
_LOCKED_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC
_SET_MOUNT_ATTRIBUTES, _WITH_THOSE_BELOW = 442, 0x8000  # a system call of Linux 5.12, and its flag
_OF_A_USER_NAMESPACE = re.compile(
    rb"Operation not permitted|Bad owner|ch(own|grp)|(owner|group|acl).*Invalid arg"
)
_OF_A_WRITE = re.compile(rb"Read-only file system|unable to open database file|a readonly database")


class ReadOnly(NamedTuple):
    folder: str
    writable: tuple[str, ...] = ()  # files and folders inside it, which need not exist yet
    by_landlock: bool = False
    further: tuple[str, ...] = ()  # read-only too: the file systems below it, and what its links lead to
    second_names: tuple[str, ...] = ()  # at which other mounts show the same folder

    def enter(self) -> None:
        """For a new process, before it starts its program. The file systems and their speed stay the same."""
        if self.by_landlock:
            landlock.forbid_writing((self.folder, *self.further), self.writable)
            return
        _leave_the_common_mounts()
        _mount("none", "/", _RECURSIVE | _SLAVE)
        for path in filter(os.path.exists, self.writable):
            _mount(path, path, _BIND | _RECURSIVE)
        for path in (*filter(os.path.exists, self.further), self.folder):
            _mount(path, path, _BIND | _RECURSIVE)
            _mount("none", path, _REMOUNT | _BIND | _READ_ONLY | os.statvfs(path).f_flag & _LOCKED_FLAGS)
        for path in filter(os.path.exists, self.second_names):
            _mount(self.folder, path, _BIND | _RECURSIVE)
        os.chdir(os.getcwd())  # which still lay on the mount underneath

    def join(self, process: int) -> None:
        """Enter the view that `process` has made. Raises FileNotFoundError if that has ended."""
        folder = os.getcwd()
        with open(f"/proc/{process}/ns/user", "rb") as users, open(f"/proc/{process}/ns/mnt", "rb") as mounts:
            if not os.path.samefile(users.name, "/proc/self/ns/user"):
                checked(libc.setns(users.fileno(), _NEW_USERS))
            checked(libc.setns(mounts.fileno(), _NEW_MOUNTS))
        os.chdir(folder)

    def is_current_in(self, process: int) -> bool:
        """A view allows only what existed when it was entered. Landlock's allows too much to check."""
        existing = filter(os.path.exists, self.writable)
        return not self.by_landlock and all(
            os.access(f"/proc/{process}/root{path}", os.W_OK) for path in existing
        )

    def is_possible(self) -> bool:
        """Many sites forbid their users namespaces."""
        try:
            return not subprocess.call(["/bin/sh", "-c", ":"], preexec_fn=self.enter, cwd="/")
        except subprocess.SubprocessError:
            return False


class Mount(NamedTuple):
    source: str
    target: str  # in a container
    is_writable: bool


class View(NamedTuple):
    """How a command's processes are kept from writing to the project."""

    of_command: ReadOnly | None = None
    of_ranks: ReadOnly | None = None  # for those that are started outside the command's own
    in_container: tuple[Mount, ...] = ()
    bars_srun: bool = False  # from starting tasks that would not enter the view
    logs: tuple[str, ...] = ()  # files of the project that may only grow

    def explanation(self, output: bytes) -> str:
        """What the view may have had to do with the failure of a process that printed this."""
        by_landlock = any(each and each.by_landlock for each in (self.of_command, self.of_ranks))
        has_view = self.of_command or self.of_ranks or self.in_container
        if by_landlock and b"Permission denied" in output:
            above = "nor can a file be made directly in a folder above the project"
            return f"{RULE}; {above}, unless you write read_only_view: false"
        if has_view and _OF_A_WRITE.search(output):
            return RULE
        if has_view and b"Invalid cross-device link" in output:
            return OWN_MOUNTS
        if (self.of_command or self.of_ranks) and os.getuid() and _OF_A_USER_NAMESPACE.search(output):
            return f"{NO_OTHER_USERS}; if that is the cause, write read_only_view: false"
        return ""


UNGUARDED = View()
RULE = "a project file can be changed only as a copy, by its relative path, or if in_place lists it"
OPT_OUT = "give its kernel or machine read_only_view: if_possible"
NO_OTHER_USERS = "its read-only view of the project knows no other users and groups"
OWN_MOUNTS = "in a read-only view, the project and each path of in_place is a mount of its own"
LANDLOCK = "Landlock"
NO_MEANS = "this system offers neither namespaces nor Landlock for a read-only view"


def means_for(folder: str) -> str:
    """What can make it read-only on this system; empty if nothing can."""
    if ReadOnly(folder).is_possible():
        return "mount namespaces"
    return LANDLOCK if landlock.is_available() else ""


def _leave_the_common_mounts() -> None:
    if not libc.unshare(_NEW_MOUNTS):  # only root may
        return
    user, group = os.getuid(), os.getgid()
    checked(libc.unshare(_NEW_USERS | _NEW_MOUNTS))
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in settings.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    # A file's capabilities give no real power here, but would keep the loader from reporting its program.
    attributes = struct.pack("=4Q", os.ST_NOSUID, 0, 0, 0)
    syscall(_SET_MOUNT_ATTRIBUTES, -1, b"/", _WITH_THOSE_BELOW, attributes, len(attributes))


def _mount(source: str, target: str, flags: int) -> None:
    checked(libc.mount(os.fsencode(source), os.fsencode(target), None, ctypes.c_ulong(flags), None))
