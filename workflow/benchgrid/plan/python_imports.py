"""The modules that a Python script imports from its own folder.

A copy of the script alone would not find them, or would import installed ones of the same name in silence.
"""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

# Not `ast`, since the script may be written for a newer Python than ours.
_IMPORT = re.compile(
    r"""(?m)(?:^|[;:"'])[ \t]*(?:from +([\w.]+) +)?import\b[ \t]*"""
    r"""(\((?>#.*|[^()])*+\)|(?:\\\r?\n|[\w \t.,*])+)"""
)
_IMPORT_BY_NAME = re.compile(r"""(?:import_module|__import__)\(\s*["'](\w[\w.]*)["']""")
_RUN_AS_MODULE = re.compile(r"\s-m\s*(\w[\w.]*)")
_CALLS_PYTHON = re.compile(r"(?i)\bpython")


def names_in_file(path: str) -> Iterator[str]:
    """The modules that it may import, if it holds Python."""
    if os.path.isfile(path) and (path.endswith(".py") or _is_run_by_python(path)):
        yield from _names_in(Path(path).read_text("utf-8-sig", errors="replace"))


def _is_run_by_python(path: str) -> bool:
    with open(path, "rb") as file:
        first_line = file.readline(256)
    return first_line.startswith(b"#!") and b"python" in first_line


def names_in_commands(commands: str) -> list[str]:
    """The modules that `python -m` and `python -c` look for in the folder where they start."""
    if not _CALLS_PYTHON.search(commands):
        return []
    return [*_RUN_AS_MODULE.findall(commands), *_names_in(commands)]


def _names_in(text: str) -> Iterator[str]:
    yield from _IMPORT_BY_NAME.findall(text)
    for package, listed in _IMPORT.findall(text):
        if package.startswith("."):  # its package comes whole
            continue
        names = re.findall(r"(?:^|,)[\s(\\]*(\w[\w.]*)", re.sub("#.*", "", listed))
        yield from (package, *(f"{package}.{name}" for name in names)) if package else names


def paths_of(name: str, folder: str) -> Iterator[str]:
    """A package's compiled modules are named too, since its folder comes without what git ignores."""
    first, _, rest = name.partition(".")
    path = os.path.normpath(f"{folder}/{first}")
    if os.path.isfile(f"{path}/__init__.py"):
        yield path
        yield from glob.glob(f"{glob.escape(path)}/**/*.so", recursive=True)
        return
    for ending in (".py", ".so", ".*.so"):
        yield from filter(os.path.isfile, glob.glob(glob.escape(path) + ending))
    if rest and os.path.isdir(path):
        yield from paths_of(rest, path)
