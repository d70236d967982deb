"""Texts with {placeholders}."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from benchgrid.base.numbers import number_of
from benchgrid.config.values import suggest
from benchgrid.parse.formula import FormulaError, compile_formula
from benchgrid.plan.quoting import contexts, quote

Variables = Mapping[str, str | tuple[str, ...]]
_NAME = r"[A-Za-z_]\w*"
_BRACES = re.compile(r"(?<!\$)(?:\{\{(?P<doubled>[^{}\n]+)\}\}|\{(?P<single>[^{}\n]+)\})")
_PLACEHOLDER = re.compile(rf"({_NAME})(?::([<>]?\+?\d{{0,3}}(?:\.\d\d?)?[dxefg]))?", re.ASCII)
_AWK = frozenset(("print", "next", "nextfile", "exit", "getline", "break", "continue"))
# What Snakemake, Jinja and Python would take for a placeholder: {params.n}, {n!r}, {n*2}.
_QUALIFIED = re.compile(
    r"(?:params?|wildcards|config|resources|vars|cases?|derive|machine|(?:in|out)put(?=\.)|(node))"
    rf"[.\[]['\"]?({_NAME})['\"]?\]?(?::\S+)?"
)
# A conversion, or a format that no other language's `key:value` looks like: {n!r}, {n:04}, {n:>8}, {n:%d}.
_FORMATTED = re.compile(rf"({_NAME})(?:![rsa]|:(?:.?[<>^]\d|[+#]?0\d|%|[,_][d.]|[,_]$|\.\d|\d++s$)[\w.,%]*+)")
# The start of an f-string, or a call that formats a string.
_PYTHON = re.compile(r"""(?<![\w%.-])(?:[fF][rR]?|[rR][fF])\\?("{3}|'{3}|["'])|\bformat(?:_map)?\(.*""")
_DECORATED = re.compile(rf"({_NAME})(?:[:!.\[]|\s*\|\s*)[^\s;,'\"]+")
_ARITHMETIC = re.compile(r"([\w .+\-*/%^<>]|\([\w .+\-*/%^,()]*\))+(:\S+)?")
_CHOICE = re.compile(r"[^;$]+ if [^;$]+ else [^;$]+")
_PROGRAM = re.compile(r"\+\+|--|\w +\w|\b(print|printf|exit|return)\b")

_OTHERS = re.compile(r"\w+:\.[A-Za-z_]|[A-Za-z]\.\.[A-Za-z]$")  # jq's {n:.size} and the shell's {a..z}


class UnknownPlaceholder(Exception):
    """Its arguments are the name, and the text that holds it."""


class BadPlaceholder(ValueError):
    def __init__(self, message: str, text: str) -> None:
        super().__init__(message)
        self.text = text


class _Mark(NamedTuple):
    """Braces that are a placeholder, or may have been meant as one."""

    start: int
    end: int
    names: tuple[str, ...]
    style: str = ""  # as in {n:04d}
    mend: str = ""  # of one that was only meant
    doubled: bool = False
    usual: bool = True  # only placeholders have this shape, while {a*b} may be code in C or Tcl
    in_python: bool = False  # they may stand in a string that Python formats


@cache
def _marks(text: str) -> tuple[_Mark, ...]:
    marks = []
    formatted = list(_python_formats(text))
    for match in _BRACES.finditer(text):
        inside = match["doubled"] or match["single"]
        if plain := _PLACEHOLDER.fullmatch(inside):
            mark = _Mark(*match.span(), (plain[1],), plain[2] or "")
        elif meant := _meant(inside.strip()):
            usual = any(shape.fullmatch(inside.strip()) for shape in (_QUALIFIED, _FORMATTED))
            mark = _Mark(*match.span(), meant[0], mend=meant[1], usual=usual)
        else:
            continue
        doubled = bool(match["doubled"]) and inside == inside.strip()  # {{ n }} is Jinja's placeholder
        marks.append(mark._replace(doubled=doubled, in_python=any(mark.start in part for part in formatted)))
    return tuple(marks)


def _python_formats(text: str) -> Iterator[range]:
    """The parts of `text` that may hold f-strings, or strings for `format`."""
    for match in _PYTHON.finditer(text):
        if quotes := match[1]:
            yield range(match.end(), text.find(quotes, match.end()))
        else:
            yield range(match.end())


def _meant(inside: str) -> tuple[tuple[str, ...], str] | None:
    """The names in what looks like a placeholder, and what to write instead."""
    if match := _QUALIFIED.fullmatch(inside):
        name = f"node_{match[2]}" if match[1] else match[2]
        return (name,), f"write {{{name}}}"
    if re.fullmatch(_NAME, inside):
        return (inside,), f"write {{{inside}}}"
    if (match := _FORMATTED.fullmatch(inside) or _DECORATED.fullmatch(inside)) and not _OTHERS.match(inside):
        return (match[1],), f"write {{{match[1]}}}, or with a format such as {{{match[1]}:04d}}"
    if len(inside) < 200 and _CHOICE.fullmatch(inside):
        with suppress(FormulaError):
            if names := compile_formula(inside).names:
                return names, "compute it in derive, and write its name"
    if len(inside) < 200 and _ARITHMETIC.fullmatch(inside) and not _PROGRAM.search(inside):
        formula = inside.partition(":")[0]
        if (names := tuple(re.findall(rf"\b{_NAME}\b(?! *\()", formula))) and not _OTHERS.match(inside):
            return names, f"compute it with derive: {{x: '{formula}'}} and write {{x}}"
    return None


@cache
def names_in(text: str) -> frozenset[str]:
    return frozenset(mark.names[0] for mark in _marks(text) if not (mark.doubled or mark.mend))


def possible_names(text: str) -> frozenset[str]:
    """Also those in braces that are refused, or lose their doubling, only if the names have values."""
    return names_in(text).union(*(mark.names for mark in _marks(text) if mark.mend))


def is_template(text: str) -> bool:
    """Whether filling could change or refuse `text`."""
    return "{" in text and bool(_marks(text))


def near_miss(text: str, params: Iterable[str], unused: Iterable[str]) -> str:
    """What was meant as a parameter, but would pass through and give every cell the same run."""
    for match in re.finditer(r"(?<![${])\{(\w+(?:-\w+)+)\}", text):
        if (meant := match[1].replace("-", "_")) in params:
            return f"{match[0]} is no placeholder; write {{{meant}}}"
    for name in unused:
        if re.search(rf"\$\{{?{name}\b", text) and not re.search(
            rf"(?<![\w-]){name}=(?!\"?\$)|\b(for|read) {name}\b", text
        ):
            return f"${name} is a shell variable, which is not set; the parameter is {{{name}}}"
    return ""


def _lookup(mark: _Mark, text: str, variables: Variables) -> str | tuple[str, ...] | None:
    """A placeholder's value; None for braces that are not one."""
    name = mark.names[0]
    if mark.doubled:
        return None
    if name in variables and not mark.mend:
        return _styled(variables[name], mark, text) if mark.style else variables[name]
    if not (mark.mend or mark.style or name in _AWK):
        raise UnknownPlaceholder(name, text)
    if name in _AWK or not _is_ours(mark, tuple(variables)):
        return None
    typed = text[mark.start : mark.end]
    unknown = next((name for name in mark.names if name not in variables), None)
    mend = f"{unknown} is no parameter or variable; {suggest(unknown, variables)}" if unknown else mark.mend
    raise BadPlaceholder(f"{typed} is no placeholder; {mend} (as text: {{{{{typed.strip('{ }')}}}}})", text)


@lru_cache(maxsize=4096)
def _is_ours(mark: _Mark, known: tuple[str, ...]) -> bool:
    """Whether braces with more than a name in them are meant for benchgrid, and not for another program."""
    if all(name in known for name in mark.names):
        return True
    if mark.in_python:  # which stops by itself at a name that it does not know
        return False
    return mark.usual or any(name in known or _is_a_slip(name, known) for name in mark.names)


def _is_a_slip(name: str, known: tuple[str, ...]) -> bool:
    """Whether this is nearly a known name: `nn` for `n`, or `siez` for `size`."""
    has_its_letters = len(name) > 1 and any(set(other.lower()) == set(name.lower()) for other in known)
    return has_its_letters or bool(difflib.get_close_matches(name, known, cutoff=0.85))


def _styled(value: str | tuple[str, ...], mark: _Mark, text: str) -> str:
    number = number_of(value) if isinstance(value, str) else None
    whole = mark.style[-1] in "dx"
    if number is None or (whole and (number % 1 or "." in mark.style)):
        raise BadPlaceholder(f"{text[mark.start : mark.end]} cannot show the value {value!r}", text)
    if whole:
        return format(int(value) if isinstance(value, str) and value.isdecimal() else int(number), mark.style)
    return format(number, mark.style)


def _as_text(mark: _Mark, text: str, variables: Variables) -> str:
    """{{name}} stands for {name} itself. Doubled braces that would be no placeholder anyway stay."""
    escaped = mark.doubled and (not (mark.mend or mark.style) or _is_ours(mark, tuple(variables)))
    return text[mark.start + 1 : mark.end - 1] if escaped else text[mark.start : mark.end]


def _filled(text: str, variables: Variables, *, quoted: bool) -> str:
    pieces, done = [], 0
    for mark in _marks(text):
        value = _lookup(mark, text, variables)
        if value is None:
            piece = _as_text(mark, text, variables)
        elif quoted:
            piece = quote(value, _contexts(text)[mark.start])
        else:
            piece = value if isinstance(value, str) else " ".join(value)
        pieces += [text[done : mark.start], piece]
        done = mark.end
    return "".join(pieces) + text[done:]


def fill(text: str, variables: Variables) -> str:
    """`text` with its placeholders' values as typed."""
    return _filled(text, variables, quoted=False) if "{" in text else text


def fill_script(script: str, variables: Variables) -> str:
    """`script` with its placeholders' values quoted for the shell."""
    return _filled(script, variables, quoted=True) if "{" in script else script


@cache
def _contexts(script: str) -> dict[int, tuple[str, ...]]:
    positions = [mark.start for mark in _marks(script)]
    return dict(zip(positions, contexts(script, positions), strict=True))
