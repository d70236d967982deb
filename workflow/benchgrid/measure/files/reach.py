"""Which of the project's files a cell may write to, if nothing keeps it from them."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from benchgrid.base import folders
from benchgrid.measure.software.witness import Witness

_MOST_FILES = 2000  # of a larger folder, only the files that are named
_UNKNOWN = re.compile(r"\$\{?\w*\}?")
_FINDS_ITS_FOLDER = re.compile(rb"\$\{?0|BASH_SOURCE|__file__")


def files_in_reach(
    witness: Witness, paths: Iterable[str], words: frozenset[str], free: tuple[str, ...]
) -> set[str]:
    """The files at `paths`, and those below them that `words` lead to. None starts like one of `free`."""
    project = os.path.realpath(witness.batch.project)
    own = (witness.batch.store, folders.RESULTS, folders.STATE)
    unvisited = (*free, *(f"{os.path.realpath(os.path.join(project, path))}/" for path in own))

    def below(folder: str, *, whole: bool) -> Iterator[str]:
        if f"{folder}/".startswith(unvisited):
            return
        with suppress(OSError):
            named = [f"{folder}/{name}" for name in words.intersection(os.listdir(folder))]
            yield from named
            for path in named:
                if os.path.isdir(path) and not os.path.islink(path):
                    yield from below(path, whole=words.isdisjoint(os.listdir(path)))
            if whole and len(files := witness.recorder.asker.files_in(folder)) <= _MOST_FILES:
                yield from (f"{folder}/{name}" for name, _ in files)

    found = set()
    for path in (match for spelt in paths for match in _matches(spelt)):
        found.add(path)
        if os.path.isdir(path):
            found.update(below(path, whole=path != project))
        elif os.path.isfile(path) and _finds_its_folder(witness.head_of(path)):
            for folder in Path(path).parents:
                if folder.is_relative_to(project):
                    found.update(below(str(folder), whole=False))
    real = map(os.path.realpath, found)
    return {path for path in real if path.startswith(f"{project}/") and not f"{path}/".startswith(free)}


def _matches(spelt: str) -> list[str]:
    """A variable that is not known may be anything."""
    path = os.path.normpath(spelt)
    return [path] if os.path.exists(path) else glob.glob(_UNKNOWN.sub("*", path))


def _finds_its_folder(head: bytes) -> bool:
    return b"\0" not in head and bool(_FINDS_ITS_FOLDER.search(head))
