"""The shared libraries that a compiled program finds by its own place, through `$ORIGIN` in its run path.

A copy of the program alone would not find them, or would load the system's of the same name in silence.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from benchgrid.plan.walk import is_compiled

_BESIDE = re.compile(r"\$(?:ORIGIN|\{ORIGIN\})(/.*)?")


class Library(NamedTuple):
    path: str  # at which the program's copy looks for it
    original: str  # at which the program looks for it. They differ if the program is a link


def looked_for_by(program: str) -> Iterator[Library]:
    """With those that they need in turn, and with the places that are first searched in vain."""
    waiting: list[tuple[Library, list[Library]]] = [(Library(program, os.path.realpath(program)), [])]
    seen: set[str] = set()
    while waiting:
        file, inherited = waiting.pop()
        needed, run_path = _dynamic_entries(file.original)
        folders = [_beside(file, match[1] or "") for match in map(_BESIDE.fullmatch, run_path) if match]
        folders += inherited
        for name in needed:
            for folder in () if name in seen else folders:
                library = Library(*(os.path.normpath(f"{place}/{name}") for place in folder))
                yield library
                if os.path.isfile(library.original):
                    seen.add(name)
                    waiting.append((library, folders))
                    break


def _beside(file: Library, rest: str) -> Library:
    path, original = (f"{os.path.dirname(place) or '.'}{rest}" for place in file)
    return Library(os.path.normpath(path), os.path.relpath(os.path.realpath(original)))


def _dynamic_entries(path: str) -> tuple[list[str], list[str]]:
    """The names of the libraries that it needs, and its run path. Both are empty for any other file."""
    if not is_compiled(path):
        return [], []
    from elftools.common.exceptions import ELFError
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile

    with open(path, "rb") as file:
        try:
            parts = [part for part in ELFFile(file).iter_segments() if isinstance(part, DynamicSegment)]
            tags = [tag for part in parts for tag in part.iter_tags()]
        except (ELFError, OSError, OverflowError, ValueError):  # an archive, or a damaged file
            return [], []
    needed = [tag.needed for tag in tags if hasattr(tag, "needed") and "/" not in tag.needed]
    lists = [getattr(tag, kind) for tag in tags for kind in ("runpath", "rpath") if hasattr(tag, kind)]
    return needed, ":".join(lists).split(":")
