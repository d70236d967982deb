"""Which of the project's files a cell may write to, if nothing keeps it from them."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchgrid.base import folders
from benchgrid.base.paths import lies_in
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.witness import SOURCE, Witness

_UNKNOWN = re.compile(r"\$\{?\w*\}?")
_FINDS_ITS_FOLDER = re.compile(rb"\$\{?0|BASH_SOURCE|__file__")


class Reach(NamedTuple):
    files: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()  # those that count as the cell's own, and must not change
    vital: frozenset[str] = frozenset()  # those from which not even the program is kept

    def __or__(self, other: "Reach") -> "Reach":
        return Reach(*map(frozenset.union, self, other))


def reach_of(
    witness: Witness, paths: Iterable[str], mentioned: Mentions, free: tuple[str, ...], *, is_guarded: bool
) -> Reach:
    """The files at or below `paths`, and those that a script there may find beside itself. None is `free`.

    A program that `is_guarded` is most likely kept from them, so the whole project is not worth a copy.
    """
    project = os.path.realpath(witness.batch.project)
    own = (witness.batch.store, folders.RESULTS, folders.STATE)
    unvisited = (*free, *(os.path.realpath(os.path.join(project, path)) for path in own))
    words = mentioned.words.union(*(path.split("/") for path in mentioned.written))

    def below(folder: str, *, whole: bool) -> Iterator[str]:
        if lies_in(folder, *unvisited):
            return
        with suppress(OSError):
            named = [f"{folder}/{name}" for name in words.intersection(os.listdir(folder))]
            yield from named
            for path in named:
                if os.path.isdir(path) and not os.path.islink(path):
                    yield from below(path, whole=words.isdisjoint(os.listdir(path)))
            if whole:
                yield from (f"{folder}/{name}" for name, _ in witness.recorder.asker.files_in(folder))

    found = set()
    for path in (match for spelt in paths for match in _matches(spelt)):
        found.add(path)
        if os.path.isdir(path):
            found.update(below(path, whole=path != project))
        elif os.path.isfile(path) and _finds_its_folder(witness.head_of(path)):
            for folder in Path(path).parents:
                if folder.is_relative_to(project):
                    found.update(below(str(folder), whole=False))

    def files(paths: Iterable[str]) -> frozenset[str]:
        real = (path for path in map(os.path.realpath, paths) if lies_in(path, project))
        return frozenset(path for path in real if os.path.isfile(path) and not lies_in(path, *free))

    named = files(found)
    if is_guarded:
        return Reach(named, named)
    everything = named | files(below(project, whole=True) if project in found else ())
    return Reach(everything, named, everything)


def _matches(spelt: str) -> list[str]:
    """A variable that is not known may be anything, and a missing path may be how some names start."""
    if spelt.endswith("\0"):  # a compiled program also names its sources, and the folder where it was built
        return [spelt[:-1]] if os.path.isfile(spelt[:-1]) and not SOURCE.fullmatch(spelt[:-1]) else []
    path = os.path.normpath(spelt)
    return [path] if os.path.exists(path) else glob.glob(_UNKNOWN.sub("*", path) + "*")


def _finds_its_folder(head: bytes) -> bool:
    return b"\0" not in head and bool(_FINDS_ITS_FOLDER.search(head))
