"""Environment modules, read from their files as Lmod and Environment Modules do."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

_MARKED = re.compile(
    r"""^\s*(?:set\s+ModulesVersion\s+"?(?P<old>[^\s"]+)"""
    r"""|module-version\s+(?P<tcl>\S+).*\bdefault\b"""
    r"""|module_version\s*\(\s*["'](?P<lua>[^"']+)["'].*["']default["'])""",
    re.MULTILINE,
)
_READS = re.compile(r"(?m)^[^#\n]*\b(?:source|source[-_]sh|dofile|loadfile)\b(.*)")
_COLLECTIONS = ("~/.config/lmod", "~/.lmod.d", "~/.module")
_ABSOLUTE = re.compile(r"""(?<=[\s"'{:=])/\w[^\s"'}:;)]*""")


def default_of(name: str, module_path: Sequence[str]) -> str:
    """What `module load NAME` loads, such as `gcc/13`: the first marked version, or else the highest.

    The files among `module_path` are those in which a site or a user marks defaults.
    """
    versions = []
    for file in filter(os.path.isfile, reversed(module_path)):
        if marked := _marked_in(Path(file), (name,)):
            return f"{name}/{marked}"
    for top in module_path:
        if os.path.isdir(folder := Path(top, name)):
            if marked := _marked(name, folder, Path(top)):
                return f"{name}/{marked}"
            versions += [
                file.removesuffix(".lua") for file in os.listdir(folder) if file[0] != "." and file[-1] != "~"
            ]
    return f"{name}/{max(versions, key=_rank)}" if versions else ""


def loaded_in(shell: Mapping[str, str]) -> dict[str, str]:
    """The modules that these variables tell of, each with its file if they name that."""
    loaded = list(filter(None, shell.get("LOADEDMODULES", "").split(":")))
    return dict.fromkeys(loaded, "") | dict(zip(loaded, shell.get("_LMFILES_", "").split(":"), strict=False))


@cache
def folders_named_in(module_file: str) -> tuple[str, ...]:
    """Those that a module adds to search paths, or makes its paths from. Each ends in a slash."""
    text = Path(module_file).read_text(errors="replace") if os.path.isfile(module_file) else ""
    paths = map(os.path.normpath, _ABSOLUTE.findall(text))
    return tuple(f"{path}/" for path in paths if os.path.isdir(path))


def found_for(names: Sequence[str], module_path: Sequence[str]) -> dict[str, str]:
    """The modules that `module load` takes for these names, each with its file."""
    found = {}
    for module in (default_of(name, module_path) or name for name in names):
        files = (f"{top}/{module}{ending}" for top in module_path for ending in (".lua", ""))
        if file := next(filter(os.path.isfile, files), ""):
            found[module] = file
    return found


def read_by(module_file: str) -> list[str]:
    """The files from which it takes a part of its text: beside it, or by their absolute path."""
    lines = _READS.findall(Path(module_file).read_text(errors="replace"))
    words = (word for line in lines for word in re.findall(r"[\w./+-]+", line))
    folder = os.path.dirname(module_file)
    return [
        path
        for word in words
        for path in (f"{folder}/{word.lstrip('/')}", word)
        if os.path.isabs(path) and os.path.isfile(path)
    ]


def rule_files(tops: Sequence[str], others: Sequence[str]) -> list[str]:
    """Those outside a module's own folder in which its aliases and defaults may stand."""
    files = (f"{top}/.modulerc{ending}" for top in tops for ending in ("", ".lua"))
    return list(filter(os.path.isfile, (*files, *others)))


def collections_among(words: set[str]) -> list[str]:
    """The files of those that `module restore` may have been given."""
    names = (
        ()
        if words.isdisjoint(("restore", "r"))
        else sorted(word for word in (*words, "default") if "/" not in word)
    )
    files = (os.path.expanduser(f"{folder}/{name}") for folder in _COLLECTIONS for name in names)
    return list(filter(os.path.isfile, files))


def _marked(name: str, folder: Path, top: Path) -> str:
    if (link := folder / "default").is_symlink():
        return link.resolve().name.removesuffix(".lua")
    for parent, spellings in ((folder, (name, "", ".")), (top, (name,))):
        for file in (parent / ".modulerc.lua", parent / ".modulerc", parent / ".version"):
            if file.is_file() and (version := _marked_in(file, spellings)):
                return version
    return ""


def _marked_in(file: Path, spellings: Sequence[str]) -> str:
    for match in _MARKED.finditer(file.read_text(errors="replace")):
        module, _, version = (match["old"] or match["tcl"] or match["lua"]).rpartition("/")
        if module in spellings:
            return version
    return ""


def _rank(version: str) -> list[tuple[int, int, str]]:
    """Numbers count by their value, and a word such as `rc` lies before the release."""
    parts = re.findall(r"\d+|[A-Za-z]+", version)
    return [*((2, int(part), "") if part.isdigit() else (0, 0, part) for part in parts), (1, 0, "")]


def files_for(top: str, words: frozenset[str]) -> list[str]:
    """Those of all versions of the modules in a folder of modules that the words may name."""
    try:
        names = [name for name in os.listdir(top) if name.removesuffix(".lua") in words]
    except OSError:
        return []
    paths = (
        path for name in names for path in (f"{top}/{name}", *glob.glob(glob.escape(f"{top}/{name}") + "/*"))
    )
    return [path for path in paths if os.path.isfile(path) and _is_a_module_file(path)]


def _is_a_module_file(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return path.endswith(".lua") or file.read(8) == b"#%Module"
    return False
