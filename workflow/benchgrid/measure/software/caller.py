"""What a job must know of the shell and the computer from which it was submitted."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from benchgrid.base.digest import digest
from benchgrid.base.secrets import is_secret
from benchgrid.measure.software import places
from benchgrid.measure.software.origins import NOWHERE
from benchgrid.measure.software.variables import FIND_BUILD_INPUTS, SEARCH_PATHS, counts

CALLER_FILE = "caller.json"  # in a batch's archive
BUILD_INPUTS = "build inputs"  # one search path, made of all that lead to headers and static libraries
SYSTEM_HEADERS = ("/usr/local/include", "/usr/include")


class Environment(NamedTuple):
    """As much of an environment as decides the software. It holds no other variable's value."""

    search: dict[str, Sequence[str]]  # the folders of each search path
    hashes: dict[str, str]
    modules: list[str]

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> "Environment":
        search = {name: folders_of(variables.get(name, "")) for name in SEARCH_PATHS}
        inputs = [folder for name in FIND_BUILD_INPUTS for folder in folders_of(variables.get(name, ""))]
        prefixes = (re.sub(r"/[^/]+/pkgconfig$", "", folder) for folder in inputs)
        search[BUILD_INPUTS] = list(dict.fromkeys([*prefixes, *SYSTEM_HEADERS]))
        # The hash of a secret would help to guess it, and a new token changes no result.
        hashes = {
            name: digest(value, 8)
            for name, value in variables.items()
            if value and counts(name) and not is_secret(name, value)
        }
        return cls(search, hashes, list(filter(None, variables.get("LOADEDMODULES", "").split(":"))))


@lru_cache(maxsize=256)
def folders_of(search_path: str) -> Sequence[str]:
    """A relative folder means something else in each work folder, and holds only the cell's own files."""
    folders = filter(os.path.isabs, search_path.split(":"))
    return [os.path.normpath(folder) for folder in folders if not folder.startswith(NOWHERE)]


class Caller(NamedTuple):
    environment: Environment
    host: str
    boot: str
    mounts: list[places.Mount]

    @classmethod
    def here(cls) -> "Caller":
        return cls(Environment.of(os.environ), places.this_host(), places.boot(), places.mounts())

    @classmethod
    def loads(cls, text: bytes) -> "Caller":
        environment, host, boot, mounts = json.loads(text)
        return cls(Environment(*environment), host, boot, [places.Mount(*mount) for mount in mounts])

    @property
    def visible_places(self) -> set[str]:
        return {self.host, *(mount.place for mount in self.mounts if mount.is_shared)}
