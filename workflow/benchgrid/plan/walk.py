"""What a named folder holds: all but build products, editors' backups and benchgrid's own folders."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from benchgrid.measure.software.left_out import BUILD_TREE_MARKS, DROPPINGS, is_environment

if TYPE_CHECKING:
    from pathspec import PathSpec

_Ignores = list[tuple[str, "PathSpec"]]
_COMPILED = (b"\x7fELF", b"!<arch>")
# Data has endings such as .obj, .a and .d too, so those are told by their name or content.
_PRODUCT = re.compile(r"lib.*\.a|.*\.(o|so|lo|la|gch|pch|smod|pyc|class|cubin)")
_RULE_FOR_MAKE = re.compile(rb"[^\s:]+\.(o|obj|lo|d)\b[^\n:]*:|[^\s:]+ ?:[\s\\]+\S+\.([cfF]\w*|rs)\s")


def is_compiled(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(8).startswith(_COMPILED)


def walk(folder: str, is_own: Callable[[str], bool]) -> Iterator[str]:
    """The paths of its files and, with a slash at their end, of the empty folders in it."""
    above = [] if os.path.isabs(folder) else [str(parent) for parent in Path(folder).parents][::-1]
    ignores = [ignore for parent in above for ignore in _ignore_in(parent)]
    # A folder that git ignores whole was named on purpose, with whatever was built in it.
    return _walk(folder, is_own, [] if _ignored_whole(folder, ignores) else ignores, set())


def _walk(folder: str, is_own: Callable[[str], bool], ignores: _Ignores, inside: set[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in inside:  # a link to a folder above
        return
    ignores = ignores + _ignore_in(folder)
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    if inside and not entries:
        yield f"{folder}/"
    for entry in entries:
        path = entry.name if folder == "." else entry.path
        if DROPPINGS.fullmatch(entry.name):
            continue
        if entry.is_dir():
            left_out = is_own(path) or is_environment(path)
            if not (left_out or (_ignored(f"{path}/", ignores) and _is_build_tree(path))):
                yield from _walk(path, is_own, ignores, inside | {real})
        elif entry.is_file() and not (_ignored(path, ignores) and _is_product(path)):
            yield path


def _is_product(path: str) -> bool:
    """Asked only of what git ignores. That may as well be data which is too large for git."""
    if _PRODUCT.fullmatch(name := os.path.basename(path)) or name in BUILD_TREE_MARKS:
        return True
    with open(path, "rb") as file:
        head = file.read(1024)
    is_fortran_module = path.endswith(".mod") and head.startswith(b"\x1f\x8b")
    is_rule = path.endswith(".d") and bool(_RULE_FOR_MAKE.match(head))
    return head.startswith(_COMPILED) or is_fortran_module or is_rule


def _is_build_tree(folder: str) -> bool:
    if os.path.basename(folder) == "CMakeFiles":
        return True
    names = os.listdir(folder)
    return any(
        name in BUILD_TREE_MARKS or name in ("build.ninja", "config.status") or name.endswith(".o")
        for name in names
    )


def _ignore_in(folder: str) -> _Ignores:
    if not os.path.isfile(path := os.path.join(folder, ".gitignore")):
        return []
    from pathspec import GitIgnoreSpec

    lines = Path(path).read_text("utf-8-sig", "replace").splitlines()
    return [("" if folder == "." else folder + "/", GitIgnoreSpec.from_lines(lines))]


def _ignored(path: str, ignores: _Ignores) -> bool:
    verdicts = (spec.check_file(path.removeprefix(base)).include for base, spec in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _ignored_whole(folder: str, ignores: _Ignores) -> bool:
    """Whether the folder is ignored, or any file in it would be whatever its name, as by `data/*`."""
    name_that_no_pattern_spells = "\x01"
    return _ignored(f"{folder}/", ignores) or _ignored(f"{folder}/{name_that_no_pattern_spells}", ignores)
