"""One event's row of perf stat, as text, CSV or JSON, in any locale."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from benchgrid.parse.shared.values import ungrouped


class Row(NamedTuple):
    time: str | None  # with -I
    place: str | None  # the CPU, core, socket, node or thread
    value: str  # digits with at most a decimal point, or `<not counted>` or `<not supported>`
    unit: str | None
    event: str
    cgroup: str | None
    error: str | None  # percent, with -r
    share: str | None  # percent of the time that the event was on a counter
    remark: str | None  # perf's own derived figure


COMMON_EVENT = (
    r"(?:(?:task|cpu)-clock|(?:cpu-|ref-|bus-)?cycles|instructions|branch(?:es|-[a-z-]++)|context-switches"
    r"|(?:cpu|CPU)-migrations|(?:page|minor|major)-faults|cache-(?:misses|references)|stalled-cycles-\w++"
    r"|(?:L1-[di]cache|LLC|[di]TLB|node)-[a-z-]++|duration_time|(?:cpu_core|cpu_atom|power)/)"
)
GROUPERS = r"'’\u202f\u2009\u066c\ufffd"  # the last is a no-break space that was not UTF-8
_UNCOUNTED = r"<not (?:counted|supported)>"
_TIME = r"\d++\.\d{9}"
_GROUP = r"S\d++(?:-[A-Z]++\d++)*(?:-ID\d++)?|N\d++"
_EVENT = r"[A-Za-z_][\w.:@-]*+(?:/[^/\s]*+/\w*+)?"
_PERCENT = r"\d++[.,]\d++"

_TEXT = re.compile(
    rf"(?:({_TIME})\s++)?(?:(CPU\d++|[A-Za-z]\S*-\d++)\s++|({_GROUP})\s++\d++\s++)?"
    rf"({_UNCOUNTED}|\d++(?:[.,{GROUPERS}]\d++| \d{{3}}(?!\d))*)\s++"
    rf"(?:(msec|[mun]s|Joules|[KMG]i?B|[Bb]ytes|MB/s|mWatts|Watts|'C|C|rpm|V|A)\s++(?=[A-Za-z_]))?"
    rf"({_EVENT})(?: \((msec)\))?(?: \[(\w++)\])?(?:\s++([\w/][\w/.@:-]*+))?\s*+([#(\[\0].*)?"
)
_SHARE = re.compile(rf"[(\[] ?({_PERCENT})%[)\]]|\(scaled from ({_PERCENT})%\)")
_ERROR = re.compile(rf"\( \+- *+({_PERCENT})% \)")
_JSON_FIELD = re.compile(r'"([\w-]++)" ?: ?(?:"([^"]*+)"|(-?\d++(?:[.,]\d++)?))')
_JSON_PLACES = ("core", "cache", "cluster", "die", "socket", "node", "thread")
_MODIFIED = re.compile(r"(.+?)(?::([ukhIGHpPSDWebR]+)(/?)|(?<=/)([ukhIGHpPSDWebR]+))")


def text_row(line: str) -> Row | None:
    if not (match := _TEXT.fullmatch(line)):
        return None
    time, cpu, group, count, unit, event, old_unit, pmu, cgroup, tail = match.groups()
    if tail == "\0":
        return None
    event = f"{pmu}/{event}/" if pmu else event
    return Row(time, cpu or group, ungrouped(count), unit or old_unit, event, cgroup, *notes(tail or ""))


@lru_cache(maxsize=1024)
def notes(tail: str) -> tuple[str | None, str | None, str | None]:
    """The error, share and remark at the end of a text row, or on a line of their own below it."""
    error, share = (_ERROR.search(tail), _SHARE.search(tail)) if "%" in tail else (None, None)
    end = min(error.start() if error else len(tail), share.start() if share else len(tail))
    return error and error[1], share and (share[1] or share[2]), tail[1:end] if tail[:1] == "#" else None


@cache
def _csv(separator: str) -> re.Pattern[str]:
    s = re.escape(separator)
    event = r"[A-Za-z_][\w./=-]*+(?::[A-Za-z][\w/]*+)*" if separator == ":" else _EVENT
    return re.compile(
        rf"(?:({_TIME}|summary){s})?(?:(CPU\d++|[A-Za-z][^{s}]*-\d++){s}|({_GROUP}){s}\d++{s})?"
        rf"({_UNCOUNTED}|\d++(?:[.,]\d\d(?:\d{{4}})?)?){s}(?:([A-Za-z/']*+){s})?({event})"
        r"(?: \[(\w++)\])?"
        rf"(?:(?:{s}([A-Za-z/][^{s}]*+)?)??(?:{s}({_PERCENT})%)?{s}\d++{s}(\d++[.,]\d\d)(?!\d)"
        rf"(?:{s}({_PERCENT})%)?(?:{s}(-?\d++(?:[.,]\d++)?){s}(.+))?|(?:{s}({_PERCENT})%)?$)"
    )


def csv_row(line: str, separator: str) -> Row | None:
    if not (match := _csv(separator).match(line)):
        return None
    time, cpu, group, count, unit, event, pmu, cgroup, error, share, late, figure, name, alone = (
        match.groups()
    )
    event = f"{pmu}/{event}/" if pmu else event
    remark = figure and f"{figure} {name}"
    return Row(
        time,
        cpu or group,
        count.replace(",", "."),
        unit,
        event,
        cgroup,
        error or late or alone,
        share,
        remark,
    )


def json_row(line: str) -> Row | None:
    """Not read with `json`: perf writes `100,00` in many locales, and some versions omit commas."""
    fields = {key: text or number for key, text, number in _JSON_FIELD.findall(line)}
    if "counter-value" not in fields or "event" not in fields or line.endswith("\0"):
        return None
    get = fields.get
    place = f"CPU{fields['cpu']}" if "cpu" in fields else next(filter(None, map(get, _JSON_PLACES)), None)
    count = fields["counter-value"].replace(",", ".").removesuffix(".000000")
    remark = (
        f"{get('metric-value')} {get('metric-unit')}" if get("metric-unit", "(null)") != "(null)" else None
    )
    return Row(
        get("interval"),
        place,
        count,
        get("unit"),
        fields["event"],
        get("cgroup"),
        get("variance"),
        get("pcnt-running"),
        remark,
    )


@lru_cache(maxsize=1024)
def split_modifier(event: str) -> tuple[str, str]:
    """`cycles:u` is `cycles` with the modifier `u`; so are `cpu/cycles/u` and `cpu/cycles:u/`."""
    if match := _MODIFIED.fullmatch(event):
        return match[1] + (match[3] or ""), match[2] or match[4]
    return event, ""
