"""The mounts that make the project read-only in a container, wherever it appears there."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from benchgrid.base.paths import lies_in
from benchgrid.measure.read_only import Mount, ReadOnly

Bind = tuple[str, str]  # a real path of the host, and where the container shows it
_BINDS = re.compile(r"(APPTAINER|SINGULARITY)_BIND(PATH)?|--bind|-B|--home|-H")
_MOUNTS = re.compile(r"(APPTAINER|SINGULARITY)_MOUNT|--mount")


def binds_of(arguments: Sequence[str], variables: Mapping[str, str]) -> Iterator[Bind]:
    """Those that the user asks for. A relative path means the work folder's copy."""
    words = [part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    for option, text in (*pairwise(words), *variables.items()):
        if _BINDS.fullmatch(option):
            found = [[*bind.split(":"), ""][:2] for bind in text.split(",")]
        elif _MOUNTS.fullmatch(option):
            found = [_ends_of(fields) for fields in csv.reader(text.splitlines())]
        else:
            continue
        for source, target in found:
            if os.path.isabs(source):
                yield os.path.realpath(source), target or source


def _ends_of(fields: list[str]) -> list[str]:
    given = dict(field.split("=", 1) for field in fields if "=" in field)
    return [
        given.get("source") or given.get("src", ""),
        given.get("destination") or given.get("dst") or given.get("target", ""),
    ]


def mounts_for(view: ReadOnly, binds: Iterable[Bind]) -> tuple[Mount, ...]:
    """Apptainer binds the home folder by itself, and sites bind file systems, perhaps by a link's name."""
    tops = [os.path.expanduser("~"), *filter(os.path.islink, (f"/{name}" for name in os.listdir("/")))]
    places = {view.folder: view.folder}
    for source, target in (*((os.path.realpath(top), top) for top in tops), *binds):
        if lies_in(view.folder, source):
            places[os.path.normpath(f"{target}/{os.path.relpath(view.folder, source)}")] = view.folder
        elif lies_in(source, view.folder) and not lies_in(source, *view.writable):
            places[os.path.normpath(target)] = source
    mounts = []
    for target, source in sorted(places.items()):
        mounts.append(Mount(source, target, is_writable=False))
        inside = (path for path in sorted(set(view.writable)) if lies_in(path, source))
        mounts += [Mount(path, target + path.removeprefix(source), is_writable=True) for path in inside]
    return tuple(mounts)
