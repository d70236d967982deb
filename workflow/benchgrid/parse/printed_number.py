"""The whole number that a pattern's group has caught all or part of."""

import re
from collections.abc import Callable
from typing import NamedTuple

from benchgrid.base.numbers import local_number_of, number_of
from benchgrid.base.units import to_base
from benchgrid.parse.value import Invalid

_DAYS, _HOURS, _MINUTES = r"\ ?(?:days?|d)", r"\ ?(?:hours?|hrs?|h)", r"\ ?(?:minutes?|mins?|m)"
_SECONDS = r"\ ?(?:seconds?|secs?|s)"
_MILLISECONDS = r"\ ?(?:milliseconds?|msecs?|ms)"
_AND = r",?\ ?(?:and\ )?"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
# Whatever could be one number. Not all of it can be read, but none may be read in part.
_NUMBER = re.compile(
    rf"""(?:(?<![\w.+/-])[-−])?(?=[\d.])(?:
        (?P<duration>(?:\d+{_DAYS}{_AND}(?=[\d.]+(?:{_HOURS}|{_MINUTES}\b|{_SECONDS}\b))
            |\d+{_HOURS}{_AND}(?=[\d.]+(?:{_MINUTES}|{_SECONDS}\b))
            |\d+{_MINUTES}{_AND}(?=[\d.]+{_SECONDS})
            |(?<![\d.])\d+{_SECONDS}\ ?(?=\d{{1,3}}{_MILLISECONDS}))+
            [\d.]+(?:{_MILLISECONDS}|{_HOURS}|{_MINUTES}|{_SECONDS})\b)
      | (?<![^\W\d])(?P<clock>(?:\d+(?:-|{_DAYS},?\ ))?\d+(?::[0-5]\d){{1,2}}(?:\.\d+)?)(?!\d)
      | 0[xX][\da-fA-F.]+(?:[pP][-+]?\d+)?
      | \d+[hms]\d[\d.,]*[a-z]*                                      # 1h30
      | (?:[\d.]+\ ?[x×*·]\ ?)?\d+(?:\^|\*\*)[({{]?[-+−]?\d+[)}}]?   # 1.5x10^3
      | [\d.]+\ ?[x×*·]\ ?10(?:[⁻⁰¹²³⁴-⁹]+|[-−]\d+)
      | [\d.]+(?:\ [eE][-+−]|[eE]−)\d+                               # 1.5 e-03
      | \d\.\d+[-+]\d{{3}}(?![\d.])                                  # Fortran drops the E before 3 digits
      | [\d.]+[eE][-+](?![\w.])                                      # cut off in its exponent
      | \d\.\#\w+                                                    # 1.#INF
      | \d{{1,3}}(?:(?:,\d{{2,3}})*,\d{{3}}(?:\.\d+)?|(?:\.\d{{3}})+,\d+)(?!\.?\d){_EXPONENT}
      | \d{{1,3}}(?:['’_\u00a0\u2009\u202f]\d{{3}})+(?:[.,]\d+)?(?!\d)
      # Spaces also separate columns, so they group digits only in a value that stands alone.
      | (?:(?<=[:=])|(?<=[:=][ -])|(?<=[:=]\ -))[1-9]\d{{0,2}}(?:\ \d{{3}})+(?:[.,]\d+)?(?!\.?\d|\s+\d)
      | \d+['′]\ ?\d[\d.]*[\"″]                                    # minutes and seconds
      | \d+,\d+(?![.,]?\d){_EXPONENT}
      | \d+(?:\.\d+){{2,}}
      | (?:\d+(?:\.(?!\.)\d*)?|(?<![\w.])\.\d+)(?:[eEdD][-+]?\d+)?
    )""",
    re.VERBOSE | re.ASCII,
)
_DIGIT = re.compile(r"[0-9]")
_TIME = re.compile(r"([\d.]+) ?(ms|milli|[a-z])")
_TIME_UNITS = {"m": "min", "milli": "ms"}
_CLOCK = re.compile(r"(?:(?:(\d+)(?:-| ?d[a-z]*,? ))?(\d+):)?(\d+):([\d.]+)")
_REACH = 80  # how far a number may go on beside the group

# Whether the pattern itself asks for the character at this place, and so says that the number ends there.
Insists = Callable[[int], bool]


class Printed(NamedTuple):
    number: float
    start: int
    end: int
    timed: bool = False  # it was spelt as a time, such as 1m30s, and is in seconds
    piece: bool = False  # the pattern picks it from something longer, so what follows is not its unit


def whole_number(text: str, start: int, end: int, insists: Insists, *, pieces: bool = False) -> Printed:
    """The number at `text[start:end]`. With `pieces`, a pattern may pick the minutes out of `1m30s`."""
    caught = text[start:end]
    digit = _DIGIT.search(text, start, end)
    found = digit and _number_at(text, digit.start())
    if not found or text[start : found.start()].strip(" \t.+-"):
        raise Invalid(f"{caught[:60]!r} is not a finite number")
    first, last = found.span()
    if text[first] in "-−" and first < start and insists(first):
        first += 1
    elif first > start and text[first - 1] == "-":
        first -= 1
    whole = text[first:last].replace("−", "-")
    if (number := number_of(whole)) is not None:
        return Printed(number, first, last)
    partial = start > found.start() + whole.startswith("-") or end < last
    spelt_as_time = found["duration"] or "d" in (found["clock"] or "")
    if partial and (pieces or not spelt_as_time) and _is_piece(text, found, start, end, insists):
        number = number_of(caught)
    elif found["duration"] and not whole.startswith("-"):
        return Printed(_seconds_of_duration(whole), first, last, timed=True)
    elif partial and not spelt_as_time:
        raise Invalid(
            f"{caught!r} is only a part of {whole!r}; let the group take all of it, "
            "or put what separates two numbers in the pattern"
        )
    elif (seconds := _seconds_of_clock(whole)) is not None:
        return Printed(seconds, first, last, timed=True)
    elif (number := local_number_of(whole)) is not None:
        return Printed(number, first, last)
    if number is None:
        doubt = " that can be read in one way only" if re.fullmatch(r"-?\d+[,:]\d+", whole) else ""
        raise Invalid(f"{whole[:60]!r} is not a finite number{doubt}")
    return Printed(number, start, end, piece=True)


def _number_at(text: str, place: int) -> re.Match[str] | None:
    reach = max(place - _REACH, 0)
    line = text.rfind("\n", reach, place) + 1 or reach
    for found in _NUMBER.finditer(text, line, place + 4 * _REACH):
        if found.end() > place:
            return found if found.start() <= place else None
    return None


def _is_piece(text: str, found: re.Match[str], start: int, end: int, insists: Insists) -> bool:
    """Whether the pattern takes the marks within `found` for separators, as in a row of CSV."""
    inside = [place for place in (start - 1, end) if found.start() <= place < found.end()]
    marks = {text[place] for place in inside}
    if any(mark.isdigit() for mark in marks) or ("." in marks and found[0].count(".") == 1):
        return False
    if marks == {","} and text.startswith(", ", found.end()):
        return False  # the pattern may mean the comma after the number
    # One comma of a row is like another, but a space before a number says nothing of a space within it.
    beside = [place for place in (start - 1, end) if text[place : place + 1] in marks - {" "}]
    return any(map(insists, {*inside, *beside}))


def _seconds_of_duration(duration: str) -> float:
    parts = [(number_of(number), unit) for number, unit in _TIME.findall(duration)]
    if any(number is None for number, _ in parts):
        raise Invalid(f"{duration!r} is not a time")
    return sum(to_base(number or 0.0, _TIME_UNITS.get(unit, unit))[0] for number, unit in parts)


def _seconds_of_clock(text: str) -> float | None:
    """`1:02:03` and `2:03.5` are times. `2:03` may be hours or minutes."""
    clock = _CLOCK.fullmatch(text)
    if not clock or not (clock[2] or "." in text):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
