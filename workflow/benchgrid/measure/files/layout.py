"""What a work folder should hold, and where each of its files comes from."""

import os
import stat
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from benchgrid.measure.files import frozen
from benchgrid.measure.software.left_out import is_environment
from benchgrid.model.task import File


class Item(NamedTuple):
    """The kind says what the origin is.

    frozen: the digest of a frozen file. large: a file of the project. made: a file that a build, `prepare` or
    `fetch` made. text: the content. link: the target. A folder has no origin.
    """

    kind: str
    origin: str = ""
    mode: int = 0o644
    modified: float = float("inf")


FOLDER = Item("folder")
Layout = dict[str, Item]  # by the path below the work folder's root, with the folders that lead to each


def start_of(files: Iterable[File]) -> str:
    """Where commands start: below the root, deep enough for every file whose path starts with `..`."""
    above = (file.path.split("/").count("..") for file in files if file.path.startswith(".."))
    return "/".join(["work"] * max(above, default=0))


def of_files(
    files: Iterable[File], start: str, archive: zipfile.ZipFile, in_place: Iterable[str] = ()
) -> Layout:
    """Only `in_place` paths and environments are links. All else is a copy, whatever its size."""
    items, in_place = {}, set(in_place)
    attributes = frozen.index_of(archive).attributes
    for file in files:
        if os.path.isabs(file.path):
            continue
        if file.path in in_place or (file.linked and is_environment(file.source)):
            items[file.path] = Item("link", file.source)
        elif file.linked and os.path.isdir(file.source):
            items.update(_of_tree(file))
        elif not file.digest:
            items[file.path] = FOLDER
        elif file.linked:
            items[file.path] = Item("large", file.source, *attributes[file.source])
        else:
            items[file.path] = Item("frozen", file.digest, *attributes[file.source])
    return _below(start, items)


def _of_tree(tree: File) -> Iterator[tuple[str, Item]]:
    """A folder that never changes, and so need not be frozen."""
    yield tree.path, FOLDER
    for folder, subfolders, names in os.walk(tree.source):
        for source in (f"{folder}/{name}" for name in subfolders + names):
            path, status = tree.path + source.removeprefix(tree.source), os.lstat(source)
            if stat.S_ISLNK(status.st_mode):
                yield path, Item("link", os.readlink(source))
            elif stat.S_ISDIR(status.st_mode):
                yield path, FOLDER
            else:
                yield path, Item("made", source, mode_of_copy(status.st_mode), status.st_mtime)


def mode_of_copy(mode: int) -> int:
    """Its owner can change it, and nobody can read it who cannot read the original."""
    return mode & 0o755 | 0o600


def of_templates(templates: Mapping[str, str], start: str) -> Layout:
    return _below(start, {name: Item("text", text) for name, text in templates.items()})


def _below(start: str, items: Mapping[str, Item]) -> Layout:
    layout = {
        os.path.normpath(os.path.join(start, path)) if start else path: item for path, item in items.items()
    }
    if start:
        layout.setdefault(start, FOLDER)
    return with_parents(layout)


def with_parents(items: Layout) -> Layout:
    layout = dict(items)
    for path in items:
        parent = path.rpartition("/")[0]
        while parent and parent not in layout:
            layout[parent] = FOLDER
            parent = parent.rpartition("/")[0]
    return layout


def merged(*layouts: Layout) -> Layout:
    """Later layouts win, except that a link stays one although another layout has a file below it."""
    whole: Layout = {}
    for layout in layouts:
        whole.update((path, item) for path, item in layout.items() if item != FOLDER or path not in whole)
    return whole
