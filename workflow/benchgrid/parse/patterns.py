"""What a kernel's regular expressions find in its output."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain

from benchgrid.base.text import shorten
from benchgrid.base.units import Scaled, base_unit, scaled
from benchgrid.model.metric import Labels, Metric, Reader
from benchgrid.parse.bounded import Allowance, bounded
from benchgrid.parse.next_word import NextWord, next_word
from benchgrid.parse.printed_number import Insists, Printed, whole_number
from benchgrid.parse.printed_unit import reconciled, unit_after, unit_before
from benchgrid.parse.value import Found, Invalid, Missing, Values, full_name, taken

PLACEHOLDER = re.compile(r"(?<!\\)(?<!\\N)\{([^\W\d]\w*)\}")
_NO_UNIT = "(?P<unit>)"
_PUNCTUATION = " \t.,;:)]\"'"
_CONTEXT = 200


def value_groups(pattern: re.Pattern[str]) -> list[int]:
    """The groups of which the first that matches holds the number: `value`, else those without a name."""
    if "value" in pattern.groupindex:
        return [pattern.groupindex["value"]]
    return [index for index in range(1, pattern.groups + 1) if index not in pattern.groupindex.values()]


def label_groups(pattern: re.Pattern[str]) -> list[str]:
    return [name for name in pattern.groupindex if name not in ("value", "unit")]


@lru_cache(maxsize=1024)
def _compiled(text: str) -> tuple[re.Pattern[str], list[int], list[str]]:
    """The pattern, with its value's groups and its labels' groups."""
    pattern = re.compile(text, re.MULTILINE)
    return pattern, value_groups(pattern), label_groups(pattern)


def pattern_values(text: str, metric: Metric, settings: Collection[str], *, in_formula: bool) -> Values:
    """`settings` holds the values of the cell, which a program may well print beside its results."""
    with bounded(metric.pattern, len(text)) as allowance:
        values = taken(metric, _matches(text, metric, settings, in_formula, allowance))
    if not values:
        why = (
            f"the pattern {metric.pattern} matches nothing" if text.strip() else "the program printed nothing"
        )
        raise Missing(f"{metric.name} is missing: {why}")
    return values


def _matches(
    text: str, metric: Metric, settings: Collection[str], in_formula: bool, allowance: Allowance
) -> Iterator[Found]:
    pattern, groups, names = _compiled(metric.pattern)
    for match in pattern.finditer(text):
        allowance.matched()
        labels = _labels(match, names) if names else ()
        group = next(filter(match.group, groups), groups[0])
        unit = match["unit"] if "unit" in pattern.groupindex else None
        try:
            insists = partial(_insists, match, group)
            foreseen = chain(settings, dict(labels).values()) if labels else settings
            number, base = quantity_at(
                text, match.span(group), metric, insists, unit, foreseen=foreseen, in_formula=in_formula
            )
        except Invalid as reason:
            raise Invalid(f"{full_name(metric.name, labels)}: {reason}") from None
        yield Found(labels, number, base)


def pattern_places(text: str, metric: Metric) -> Iterator[tuple[Labels, int]]:
    """The labels of each match, and where in `text` its number starts."""
    pattern, groups, names = _compiled(metric.pattern)
    for match in pattern.finditer(text):
        yield _labels(match, names), max(map(match.start, groups))


def _labels(match: re.Match[str], names: list[str]) -> Labels:
    return tuple((name, match[name]) for name in names if match[name] is not None)


def _insists(match: re.Match[str], group: int, place: int) -> bool:
    """Whether the pattern would no longer match like this, were the character at `place` another."""
    start = max(min(match.start(), place) - _CONTEXT, 0)
    changed = match.string[start:place] + "\0" + match.string[place + 1 : match.end() + _CONTEXT]
    again = match.re.match(changed, match.start() - start)
    return not again or again.start(group) + start != match.start(group)


def quantity_at(
    text: str,
    span: tuple[int, int],
    metric: Metric,
    insists: Insists = lambda _: False,
    unit_group: str | None = None,
    *,
    foreseen: Iterable[str] = (),
    in_formula: bool = False,
) -> tuple[float, str]:
    """The number at `span` in base units, and that base unit. A printed unit overrules the metric's."""
    printed = whole_number(text, *span, insists, pieces=in_formula)
    after = NextWord("", printed.end) if printed.piece else next_word(text, printed.start, printed.end)
    try:
        unit = _unit(printed, after, (unit_group or "").strip(), metric, foreseen, in_formula)
    except Invalid as reason:
        raise Invalid(f"{shorten(text[printed.start : after.end], 60)!r}: {reason}") from None
    if text[after.end if unit else printed.end : span[1]].strip(_PUNCTUATION):
        raise Invalid(f"{text[span[0] : span[1]][:60]!r} is not a finite number")
    if not (unit or printed.piece or _takes_no_unit(metric)):
        unit = unit_before(text, printed.start, metric, in_formula=in_formula)
    factor, base = unit or base_unit(metric.unit)
    return scaled(printed.number, factor), base


def _takes_no_unit(metric: Metric) -> bool:
    return _NO_UNIT in metric.pattern or (metric.answer and not metric.unit)


def _unit(
    printed: Printed, after: NextWord, group: str, metric: Metric, foreseen: Iterable[str], in_formula: bool
) -> Scaled | None:
    """What the output says of the number's unit, if anything."""
    if printed.timed:
        if not (after.doubtful or after.behind) and reconciled(after.text, "") not in (None, base_unit("s")):
            raise Invalid("it is spelt like a clock's time, but has another unit")
        return reconciled("s", metric.unit)
    if group:
        # A group may hold only the start of the unit, as in (?P<unit>[kM]?)B/s.
        unit = reconciled(after.text if after.text.startswith(group) else group, metric.unit)
        if not unit and metric.unit:
            raise Invalid(f"it is in {group}, but the metric's unit is {metric.unit}")
        return unit or base_unit(group)
    if not after.text or _takes_no_unit(metric):
        return None
    unit = unit_after(after, metric, foreseen)
    if in_formula and unit and unit[0] != 1 and not metric.unit:
        # Such a formula may do its own scaling, which is right only while the unit cannot change.
        if re.search(rf"\)(?: |\\s)?[*+?]?{re.escape(after.text)}(?![\w?])", metric.pattern):
            return None
        raise Invalid(f"a formula uses it, so it needs unit: {after.text}; formulas get base units")
    return unit


def check_text(text: str, reader: Reader, variables: Mapping[str, str]) -> None:
    """Hold the output to the kernel's `forbid` and `require`."""
    for pattern in reader.forbid:
        if found := _search(pattern, text, variables):
            start = text.rfind("\n", 0, found.start()) + 1
            line = text[max(start, found.start() - 60) : found.start() + 120].partition("\n")[0]
            raise Invalid(f"the output holds {pattern}, which is forbidden: {shorten(line, 100)}")
    for pattern in reader.require:
        if not _search(pattern, text, variables):
            raise Invalid(f"the output lacks {_filled(pattern, variables)}, which is required")


def _search(pattern: str, text: str, variables: Mapping[str, str]) -> re.Match[str] | None:
    with bounded(pattern, len(text)):
        return re.search(_filled(pattern, variables), text, re.MULTILINE)


def _filled(pattern: str, variables: Mapping[str, str]) -> str:
    try:
        return PLACEHOLDER.sub(lambda name: re.escape(variables[name[1]]), pattern)
    except KeyError as error:
        raise Invalid(f"the pattern {pattern} needs {error.args[0]}, which has no value") from None
