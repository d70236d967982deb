"""File systems, and which of them a node has in common with the submit host."""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchgrid.base.paths import lies_in

_SHARED = re.compile(
    r"nfs4?|lustre|gpfs|beegfs|ceph|panfs|wekafs|cifs|smb3|dvs|pvfs2|fuse\.(glusterfs|ceph-fuse|daos|quobyte)"
)
_ESCAPED = re.compile(r"\\([0-7]{3})")


class Mount(NamedTuple):
    point: str
    kind: str
    source: str
    root: str  # the folder of the source that is mounted

    @property
    def is_shared(self) -> bool:
        return bool(_SHARED.fullmatch(self.kind)) or self.source == "cvmfs2"

    @property
    def place(self) -> str:
        """The same on every computer that mounts it. Nodes may reach Lustre's servers by other addresses."""
        source = self.source.rpartition(":")[2] if self.kind == "lustre" else self.source
        return f"{self.kind} {source} {self.point}"


@cache
def mounts() -> list[Mount]:
    """Of two at one point, the later hides the earlier."""
    found = []
    for line in Path("/proc/self/mountinfo").read_text(errors="surrogateescape").splitlines():
        words = [_ESCAPED.sub(lambda code: chr(int(code[1], 8)), word) for word in line.split(" ")]
        kind, source = words[words.index("-", 6) + 1 :][:2]
        found.append(Mount(words[4], kind, source, words[3]))
    return found


def mount_of(path: str | Path) -> Mount:
    real = os.path.realpath(path) + "/"
    holding = (mount for mount in reversed(mounts()) if real.startswith(mount.point.rstrip("/") + "/"))
    return max(holding, key=lambda mount: len(mount.point), default=Mount("/", "unknown", "", "/"))


def second_names(folder: str) -> tuple[str, ...]:
    """The further real paths at which other mounts of its file system show this real folder."""
    own = mount_of(folder)
    in_source = own.root / Path(folder).relative_to(own.point)
    paths = {
        str(mount.point / in_source.relative_to(mount.root))
        for mount in mounts()
        if (mount.kind, mount.source) == (own.kind, own.source) and in_source.is_relative_to(mount.root)
    }
    others = (path for path in sorted(paths) if not lies_in(path, folder) and os.path.exists(path))
    return tuple(path for path in others if os.path.samefile(path, folder))


@cache
def boot() -> str:
    """Equal for two processes only if one kernel runs them."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def this_host() -> str:
    return f"host {os.uname().nodename}"


def visible_places() -> set[str]:
    return {this_host(), *(mount.place for mount in mounts() if mount.is_shared)}
