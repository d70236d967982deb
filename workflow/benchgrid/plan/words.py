"""The words of a command that could be the names of files."""

import re
from collections.abc import Iterator
from functools import lru_cache

_WORD = re.compile(r"""(>[>|]?[ \t]*)?((?:[^\s'"\\;|&<>()`]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+)""", re.DOTALL)
_QUOTED = re.compile(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)\"""", re.DOTALL)
_COMMENT = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
_SEPARATORS = re.compile(r"""[\s=,:@'";|&<>()`\[\]]+""")
_HERE = re.compile(r"^\$(?:PWD|\{PWD\})/")


def script_words(script: str) -> Iterator[str]:
    """Every word, and every part of one, except what output is redirected to: that is written, not read."""
    for redirect, word in _WORD.findall(_COMMENT.sub("", script)):
        if not redirect:
            yield from value_words(_QUOTED.sub(_unquote, word))


def _unquote(match: re.Match[str]) -> str:
    return re.sub(r'\\([\\"$`])', r"\1", match[3]) if match[3] else match[1] or match[2] or ""


@lru_cache(maxsize=4096)
def value_words(value: str) -> tuple[str, ...]:
    """A value, and its parts: --input=data/a.txt and -Iinclude name files too."""
    unredirected = re.sub(r">[>|]?\s*\S+", " ", value)
    words = {value, value.partition("=")[2], *_SEPARATORS.split(unredirected)}
    words |= {word[2:] for word in words if word.startswith(("-I", "-L", "-f"))}
    return tuple(_HERE.sub("", word) for word in words if 0 < len(word) < 4096)
