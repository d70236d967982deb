"""Putting a value into a shell command so that it arrives as typed, wherever the placeholder stands."""

import re
import shlex
from collections.abc import Sequence

PLAIN, SINGLE, DOUBLE, HERE, RAW_HERE, COMMENT, BACKTICK = "", "'", '"', "<<", "<<'", "#", "`"
_HERE_START = re.compile(r"""<<(-?)[ \t]*(['"\\]?)([\w.-]+)['"]?""")
Context = tuple[str, ...]  # what is open, outermost first


def contexts(script: str, positions: Sequence[int]) -> list[Context]:
    """The quotes and substitutions that are open at each of `positions`."""
    found: dict[int, Context] = {}
    opened: list[str] = []
    waiting: list[re.Match[str]] = []  # here-documents that begin on the next line
    closers: list[re.Pattern[str]] = []
    at = 0
    while at < len(script):
        found[at] = tuple(opened)
        inside, char, step = (opened or [PLAIN])[-1], script[at], 1
        if inside in (HERE, RAW_HERE) and script[at - 1] == "\n" and (end := closers[-1].match(script, at)):
            del opened[-1], closers[-1]
            step = end.end() - at
        elif inside == RAW_HERE:
            pass
        elif inside == COMMENT:
            if script[at + 1 : at + 2] == "\n":
                opened.pop()
        elif (inside, char) in ((SINGLE, "'"), (DOUBLE, '"'), (BACKTICK, "`"), ("(", ")")):
            opened.pop()
        elif inside == SINGLE:
            pass
        elif char == "\\":
            step = 2
        elif char == "`":
            opened.append(BACKTICK)
        elif script.startswith("$(", at):
            opened.append("(")
            step = 2
        elif inside in (DOUBLE, HERE):
            pass
        elif char in "'\"(":
            opened.append(char)
        elif char == "#" and (at == 0 or script[at - 1] in " \t\n;") and script[at + 1 : at + 2] != "\n":
            opened.append(COMMENT)
        elif script.startswith("<<<", at):
            step = 3
        elif (here := _HERE_START.match(script, at)) and opened[-2:] != ["(", "("]:
            waiting.append(here)
            step = here.end() - at
        elif char == "\n" and waiting:
            here = waiting.pop(0)
            opened.append(RAW_HERE if here[2] else HERE)
            closers.append(re.compile(("\t*" if here[1] else "") + re.escape(here[3]) + r"(?=\n|\Z)"))
        at += step
    return [found[at] if at in found else found.get(at - 1, ()) for at in positions]


def quote(value: str | tuple[str, ...], context: Context) -> str:
    """`value` as one word, or a list as several. Inside quotes a list's words are joined by spaces."""
    words = (value,) if isinstance(value, str) else value
    inside, text = (context or (PLAIN,))[-1], " ".join(words)
    if inside == SINGLE:
        text = text.replace("'", "'\\''")
    elif inside == DOUBLE:
        text = re.sub(r'[\\"$`]', r"\\\g<0>", text)
    elif inside == HERE:
        text = re.sub(r"[\\$`]", r"\\\g<0>", text)
    elif inside == COMMENT:
        text = text.replace("\n", " ")
    elif inside != RAW_HERE:
        text = shlex.join(words)
    return re.sub(r"[\\$`]", r"\\\g<0>", text) if BACKTICK in context else text
