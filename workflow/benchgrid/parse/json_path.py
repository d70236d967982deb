"""What a metric's `json` path finds in the documents that an output holds."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from benchgrid.base.units import base_unit
from benchgrid.model.metric import Labels, Metric
from benchgrid.parse.patterns import quantity_at
from benchgrid.parse.printed_unit import measures_alike
from benchgrid.parse.shared.columns import column, is_outcome, unit_of
from benchgrid.parse.shared.documents import Number, Repeating, first_document, mended, text_of_json
from benchgrid.parse.shared.records import takes_unit
from benchgrid.parse.value import Found, Invalid, Missing, Values, full_name, taken

Step = str | int | None  # a key, an index, or every item

_STEP = re.compile(
    r"""\[(?P<index>-?\d{1,9})\] | (?P<every>\[\*?\]|(?:^|\.)\*)
      | (?:\.?\[|^|\.)(?P<quote>["'])(?P<quoted>.*?)(?P=quote)\]? | (?:^|\.)(?P<key>[^.\[\]"'*]+)""",
    re.VERBOSE,
)
_START = re.compile(r'\{(?=\s*+")|^[ \t]*+\[(?=\s*+[{\["\d-])', re.MULTILINE)
_UNINDENTED = re.compile(r"^\S", re.MULTILINE)


class Documents(NamedTuple):
    found: list[Any]
    damage: str  # why one could not be read


class _End(NamedTuple):
    """Where a path has led."""

    value: Any
    labels: dict[str, str]  # those that the objects on its way hold
    units: dict[str, str]  # likewise, by the name of a key such as `unit` or `time_unit`
    key: str = ""  # the last one on its way


@cache
def steps_of(path: str) -> tuple[Step, ...]:
    """`jobs[0].read` as its steps. The starts `$.` and `.` of other tools mean nothing more."""
    rest, place = re.sub(r"^\$?\.(?=\[)|^\$(?=[.\[])", "", path.strip()), 0
    steps: list[Step] = []
    while place < len(rest):
        if not (step := _STEP.match(rest, place)):
            raise ValueError('is not a path such as jobs[0].read.bw, runs[*].time or latency["99.9"]')
        steps.append(int(step["index"]) if step["index"] else step["key"] or step["quoted"])
        place = step.end()
    return tuple(steps)


def documents_in(text: str) -> Documents:
    """The JSON objects and arrays among the other lines of an output."""
    found, damage, place, text = [], "", 0, mended(text)
    while opening := _START.search(text, place):
        start = opening.end() - 1
        try:
            document, length = _document_at(text, start)
            found.append(document)
            place = start + length
        except json.JSONDecodeError as error:
            if text[start] == "{" or error.lineno > 1:  # many a log line starts with [
                near = error.doc[error.pos : error.pos + 30].strip()
                damage = damage or f"{error.msg} at {repr(near) if near else 'its end'}"
            # What is left of a broken document must not pass for one.
            following = _UNINDENTED.search(text, start + error.pos + 1)
            place = following.start() if following else len(text)
    return Documents(found, damage)


def _document_at(text: str, start: int) -> tuple[Any, int]:
    """Tries ever more lines, since a failure costs time in proportion to the text that was offered."""
    length = 0
    while True:
        end = text.find("\n", start + length) + 1 or len(text)
        try:
            return first_document(text[start:end])
        except json.JSONDecodeError as error:
            if end == len(text) or text[start + error.pos : end].strip():
                raise
        length = 4 * (end - start)


def path_values(documents: Documents, metric: Metric, labels: Sequence[str], *, in_formula: bool) -> Values:
    steps = steps_of(metric.json)
    ends = (end for document in documents.found for end in _walk(_End(document, {}, {}), steps, labels))
    values = taken(metric, (_found(end, metric, in_formula) for end in ends))
    if not values:
        raise Missing(f"{metric.name} is missing: {_why_not(documents, steps, metric.json)}")
    return values


def path_places(text: str, metric: Metric, labels: Sequence[str]) -> Iterator[tuple[Labels, int]]:
    """The labels of each value of the path, and the next place in `text` that spells its key and value."""
    steps, place = steps_of(metric.json), 0
    key = next((f'"{step}"' for step in reversed(steps) if isinstance(step, str)), "")
    for document in documents_in(text).found:
        for value, named, *_ in _walk(_End(document, {}, {}), steps, labels):
            spelt = rf'"?({re.escape(text_of_json(value))})(?![\w.])'
            keyed = re.compile(rf"{re.escape(key)}\s*+:\s*+{spelt}")
            if found := keyed.search(text, place) or re.compile(rf"[\[,]\s*+{spelt}").search(text, place):
                place = found.end()
                yield tuple(named.items()), found.start(1)


def _walk(here: _End, steps: Sequence[Step], labels: Sequence[str]) -> Iterator[_End]:
    value, named, units, key = here
    if not steps:
        yield from (_End(item, named, units, key) for item in (value if isinstance(value, list) else [value]))
        return
    if isinstance(value, dict):
        for name in value.conflicts() if isinstance(value, Repeating) else ():
            if name in labels or _names_a_unit(name):
                raise Invalid(f"an object in the output has different values for {text_of_json(name)}")
        named = named | {name: text_of_json(value[name]) for name in labels if name in value}
        units = units | {
            column(name).name: unit_of(unit)
            for name, unit in value.items()
            if type(unit) is str and _names_a_unit(name)
        }
        key = str(steps[0] or key)
    for child in _children(value, steps[0]):
        yield from _walk(_End(child, named, units, key), steps[1:], labels)


def _names_a_unit(key: str) -> bool:
    return "unit" in key.lower() and column(key).kind == "unit"


def _children(value: Any, step: Step) -> list[Any]:
    if isinstance(value, Repeating):  # each of a key's values is a match
        return [child for key, child in value.pairs if step is None or key == str(step)]
    if isinstance(value, dict):
        if step is None:
            return list(value.values())
        return [value[str(step)]] if str(step) in value else []
    if not isinstance(value, list):
        return []
    if step is None:
        return value
    index = int(step) if isinstance(step, str) and step.isdecimal() else step
    return [value[index]] if isinstance(index, int) and -len(value) <= index < len(value) else []


def _found(end: _End, metric: Metric, in_formula: bool) -> Found:
    labels = tuple(end.labels.items())
    text = str(int(end.value)) if isinstance(end.value, bool) else end.value
    try:
        if isinstance(text, dict):
            raise Invalid(f"{metric.json} is an object with the keys {_keys(text)}")
        if not isinstance(text, str):
            raise Invalid(f"{metric.json} is {'null' if text is None else 'a list of lists'}")
        if end.units and isinstance(text, Number) and (unit := _unit_beside(end, metric)):
            text = f"{text} {unit}"
        return Found(labels, *quantity_at(text, (0, len(text)), metric, in_formula=in_formula))
    except Invalid as reason:
        raise Invalid(f"{full_name(metric.name, labels)}: {reason}") from None


def _unit_beside(end: _End, metric: Metric) -> str:
    """The unit that a key such as `unit` or `time_unit` gives to a number of its object."""
    field = column(end.key)
    if field.unit or (metric.answer and not metric.unit):
        return ""
    for header, unit in end.units.items():
        is_for_it = header not in ("unit", "units") or field.name == "value"
        if is_for_it and takes_unit(field, header, unit, one_fact=True):
            return unit
    unit = end.units.get("unit") or end.units.get("units", "")
    if not measures_alike(unit, metric):
        return ""
    if field.kind != "result" and not is_outcome(field.name) and base_unit(unit) != base_unit(metric.unit):
        raise Invalid(f"the output names the unit {unit}, which may be its own; if so, write unit: {unit}")
    return unit


def _why_not(documents: Documents, steps: Sequence[Step], path: str) -> str:
    if documents.damage:
        return f"the output's JSON is broken: {documents.damage}"
    if not documents.found:
        return "the output holds no JSON"
    level = documents.found
    for step in steps:
        if not (deeper := [child for value in level for child in _children(value, step)]):
            break
        level = deeper
    last = level[-1]
    if isinstance(last, dict):
        return f"{path} leads nowhere: {step} is none of the keys {_keys(last)}"
    there = f"a list of {len(last)}" if isinstance(last, list) else "a single value"
    return f"{path} leads nowhere: before {'*' if step is None else step} comes {there}"


def _keys(fields: dict[str, Any]) -> str:
    return ", ".join(map(text_of_json, list(fields)[:12]))
