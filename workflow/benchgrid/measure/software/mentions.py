"""What the loader cannot report, and so is taken from the text of commands and of the scripts that they name.

These are variables, data given by absolute path, and programs that are scripts or linked statically.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

_COMMENT = re.compile(r"(?<![^\s;])#.*")
_ARGUMENT = re.compile(r"""(?:[^\s'";|&<>()]|'[^']*'|"[^"]*")+""")
_REDIRECTED = re.compile(rf"(>[>|]?)[ \t]*({_ARGUMENT.pattern})")
_TEE = re.compile(rf"\btee((?:[ \t]+{_ARGUMENT.pattern})+)")
_APPENDS = re.compile(r"-[ip]*a[ip]*|--append")
_WORD = re.compile(r"(?<![\w.+$-])[A-Za-z_][\w.+-]*")
_PATTERNS_OF_A_CASE = re.compile(
    r"(?m)(?:^|;;|\bin\b)[ \t]*\(?(?:[^\s()|;&]+[ \t]*\|[ \t]*)*[^\s()|;&]+[ \t]*\)"
)
_VARIABLE = re.compile(r"\$\{?#?([A-Za-z_]\w*)|\$\(([A-Z_][A-Z_0-9]*)\)")
_ARITHMETIC = re.compile(r"\$\(\((.*?)\)\)")
_LOOKED_UP = re.compile(
    r"""(?:(?:environ(?:\.get)?[\[(]|getenv\(|ENVIRON\[)\s*\\?['"]|ENV\{|\bprintenv +)(\w+)"""
)
_STRING = re.compile(r"""'([^'\n]*)'|"([^"\n]*)\"""")
_PATH = re.compile(
    r"""(?:(?<![\w.$}/)*~+-])|(?<=\s-[A-Za-z]))"""
    r"""(?:/|~/|\$\{?[A-Za-z_])(?:\\.|"(?=/)|[^\s'";|&<>():,=`\\])*"""
)
_EXPANDED = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_WITH_DEFAULT = re.compile(r"\$\{(\w+):?[-=]([^{}]*)\}")
_LOOP_VARIABLE = re.compile(r"\bfor\s+\(*\s*(\w+)(?:\s+in\b|\s*=)")
_ASSIGNED_PATH = re.compile(r"""(?<![^\s;(])([A-Za-z_]\w*)=("?)((?:/|~/|\$)[\w./${}+-]*)\2(?![^\s;)])""")
ASSIGNED = re.compile(r"""\b([A-Z_]+)=["']?([^\s"';]+)""")
_ITSELF = r"""\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"""
# Only where a name follows, since a script's whole folder is seldom its input.
_OWN_FOLDER = re.compile(rf"""(?:\$\(dirname "?{_ITSELF}"?\)|\$\{{0%/\*\}})(?="?(?:/\.\.)*/\w)""")
_MOST_SCRIPTS = 100
UPWARDS = ".."  # it counts as a word
_CLIMBS = re.compile(r"(?<![\w.])\.\.(?![\w.])")
_MESSAGE = re.compile(r"\b(echo|printf) [^\n;|&>`()]*(?:>&2)?(?= *(?:$|[;\n]|&&|\|\|))")
FOR_SOFTWARE = ("PATH", "LD_LIBRARY_PATH")
# In a shell, and in a module's file of Tcl or Lua.
_SEARCHED = re.compile(rf"""\b(?:{"|".join(FOR_SOFTWARE)})(?:=|", *|[ \t]+)([^\s;)]+)""")
_EXTENDS_A_PATH = re.compile(r"\b\w*PATH *[:+]?= *(?![^\s;]*PATH:?[-=])[^\s;]*")


class Mentions(NamedTuple):
    words: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    paths: frozenset[str] = frozenset()  # with their variables still in them
    written: frozenset[str] = frozenset()  # by `>`
    appended: frozenset[str] = frozenset()  # by `>>` or `tee -a`
    searched: frozenset[str] = frozenset()  # the folders that it puts on a search path for software
    printed: frozenset[str] = frozenset()  # the words behind `echo`, which are no commands
    not_just_extended: frozenset[str] = frozenset()  # the variables that it reads, but for A_PATH=/x:$A_PATH

    def __or__(self, other: "Mentions") -> "Mentions":
        return Mentions(*map(frozenset.union, self, other))


@lru_cache(maxsize=1024)
def in_shell(text: str) -> Mentions:
    text = _TEE.sub(_as_redirections, _COMMENT.sub("", text))
    resolved, commands = _with_own_paths(text), _MESSAGE.sub(r"\1", text)
    targets = [(arrow, re.sub("""['"]""", "", target)) for arrow, target in _REDIRECTED.findall(resolved)]
    written = frozenset(target for arrow, target in targets if arrow != ">>")
    appended = frozenset(target for arrow, target in targets if arrow == ">>")
    text = _REDIRECTED.sub(" ", text)
    paths: set[str] = set()
    if "esac" in text:
        resolved = _PATTERNS_OF_A_CASE.sub(" ", resolved)
    for spelling in _spellings(_REDIRECTED.sub(" ", resolved)):
        paths.update(re.sub(r'\\(.)|"', r"\1", path) for path in _PATH.findall(spelling))
        paths.update(string for string in _strings(spelling) if string.startswith(("/", "$")))
    words = {*_WORD.findall(_REDIRECTED.sub(" ", commands)), *_CLIMBS.findall(commands)}
    searched = frozenset(":".join(_SEARCHED.findall(resolved)).replace('"', "").split(":")) - {""}
    printed = frozenset(_WORD.findall(text)) - words
    read, others = _variables_in(text), _variables_in(_EXTENDS_A_PATH.sub("", text))
    return Mentions(frozenset(words), read, frozenset(paths), written, appended, searched, printed, others)


def _variables_in(text: str) -> frozenset[str]:
    variables = [plain or of_make for plain, of_make in _VARIABLE.findall(text)]
    variables += re.findall(r"[A-Za-z_]\w*", " ".join(_ARITHMETIC.findall(text)))
    return frozenset(variables + _LOOKED_UP.findall(text))


def _as_redirections(tee: re.Match[str]) -> str:
    arguments = _ARGUMENT.findall(tee[1])
    if not any(map(_APPENDS.fullmatch, arguments)):
        return tee[0]
    return " >>".join(["tee", *(argument for argument in arguments if not argument.startswith("-"))])


def _with_own_paths(text: str) -> str:
    """After `D=/data`, `$D/mesh` is `/data/mesh`, unless D is also given another value."""
    values: dict[str, str] = {}

    def value(match: re.Match[str]) -> str:
        return values.get(match[1] or match[2], match[0])

    for name, _, path in _ASSIGNED_PATH.findall(text):
        if len(re.findall(rf"\b{name}\+?=", text)) == 1:
            values[name] = _EXPANDED.sub(value, path)
    return _EXPANDED.sub(value, text) if values else text


def _spellings(text: str) -> set[str]:
    """`${DATA:-/data}` may be either, and a loop's variable in a file's name may be anything."""
    for name in _LOOP_VARIABLE.findall(text):
        text = re.sub(rf"(?<=[\w.-])\$({name}\b|\{{{name}\}})|(?<=/)\$({name}|\{{{name}\}})(?=\.)", "*", text)
    return {_WITH_DEFAULT.sub(r"${\1}", text), _WITH_DEFAULT.sub(r"\2", text)}


def _strings(text: str) -> list[str]:
    return [single or double for single, double in _STRING.findall(text)]


@lru_cache(maxsize=256)
def in_script(name: str, text: str) -> Mentions:
    text = text.partition("\0")[0]  # an installer holds an archive after its script
    if name.endswith(".py") or "python" in text.partition("\n")[0]:
        looked_up = frozenset(_LOOKED_UP.findall(text))
        strings = _strings(_COMMENT.sub("", text))
        return Mentions(
            frozenset(_WORD.findall(" ".join(strings)) + _CLIMBS.findall(" ".join(strings))),
            looked_up,
            frozenset(string for string in strings if string.startswith(("/", "~/")))
            | frozenset(["~/"] if "Path.home()" in text or "~" in strings else []),
            not_just_extended=looked_up,
        )
    if name.endswith(("CMakeLists.txt", ".cmake")):
        looked_up = frozenset(_LOOKED_UP.findall(text))
        return Mentions(variables=looked_up, not_just_extended=looked_up)
    if name.startswith("/"):
        text = _OWN_FOLDER.sub(lambda _: os.path.dirname(name), text)
    return in_shell(text)


def with_scripts(mentions: Mentions, scripts: Callable[[Mentions], Iterable[tuple[str, str]]]) -> Mentions:
    """Also all that the mentioned scripts mention. `scripts` gives the name and text of each."""
    read: set[str] = set()
    new = mentions
    while new != Mentions() and len(read) < _MOST_SCRIPTS:
        found = Mentions()
        for name, text in scripts(new):
            if name not in read:
                read.add(name)
                found |= in_script(name, text)
        mentions, new = mentions | found, found
    return mentions


def expanded(paths: Iterable[str], variables: Mapping[str, str]) -> set[str]:
    """The absolute ones. A variable that is not known leaves a path that does not exist."""

    def value(match: re.Match[str]) -> str:
        return variables.get(match[1] or match[2]) or match[0]

    spelled = (os.path.expanduser(_EXPANDED.sub(value, path)) for path in paths if "\0" not in path)
    return {os.path.normpath("/" + path.lstrip("/")) for path in spelled if os.path.isabs(path)}
