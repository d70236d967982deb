"""Texts with {placeholders}."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from benchgrid.plan.quoting import contexts, quote

Variables = Mapping[str, str | tuple[str, ...]]
_PLACEHOLDER = re.compile(r"(?<!\$)(?:\{(\{[A-Za-z_]\w*\})\}|\{([A-Za-z_]\w*)\})", re.ASCII)
_AWK = frozenset(("print", "next", "nextfile", "exit", "getline", "break", "continue"))


class UnknownPlaceholder(Exception):
    """Its arguments are the name, and the text that holds it."""


@cache
def names_in(text: str) -> frozenset[str]:
    return frozenset(match[2] for match in _PLACEHOLDER.finditer(text) if match[2])


def near_miss(text: str, params: Iterable[str], unused: Iterable[str]) -> str:
    """What was meant as a placeholder, but would pass through and give every cell the same run."""
    for match in re.finditer(r"(?<![${])\{[\w -]+\}", text):
        meant = match[0][1:-1].strip().replace("-", "_")
        if meant in params and match[0] != f"{{{meant}}}":
            return f"{match[0]} is no placeholder; write {{{meant}}}"
    for name in unused:
        if re.search(rf"\$\{{?{name}\b", text) and not re.search(
            rf"(?<![\w-]){name}=(?!\"?\$)|\b(for|read) {name}\b", text
        ):
            return f"${name} is a shell variable, which is not set; the parameter is {{{name}}}"
    return ""


def _lookup(match: re.Match[str], variables: Variables) -> str | tuple[str, ...] | None:
    """A placeholder's value; None for braces that are not one. {{name}} stands for {name} itself."""
    name = match[2]
    if name is None or (name in _AWK and name not in variables):
        return None
    if name not in variables:
        raise UnknownPlaceholder(name, match.string)
    return variables[name]


def fill(text: str, variables: Variables) -> str:
    """`text` with its placeholders' values as typed."""

    def replace(match: re.Match[str]) -> str:
        value = _lookup(match, variables)
        if value is None:
            return match[1] or match[0]
        return value if isinstance(value, str) else " ".join(value)

    return _PLACEHOLDER.sub(replace, text) if "{" in text else text


def fill_script(script: str, variables: Variables) -> str:
    """`script` with its placeholders' values quoted for the shell."""

    def replace(match: re.Match[str]) -> str:
        value = _lookup(match, variables)
        return match[1] or match[0] if value is None else quote(value, _contexts(script)[match.start()])

    return _PLACEHOLDER.sub(replace, script) if "{" in script else script


@cache
def _contexts(script: str) -> dict[int, tuple[str, ...]]:
    positions = [match.start() for match in _PLACEHOLDER.finditer(script)]
    return dict(zip(positions, contexts(script, positions), strict=True))
