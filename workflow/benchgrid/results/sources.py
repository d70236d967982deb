"""The lines of a stored output that gave each of its values, for the report."""

import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from benchgrid.base.secrets import KnownSecrets
from benchgrid.model.metric import Labels, Metric, Reader
from benchgrid.parse.bounded import bounded
from benchgrid.parse.extract import facts_of, plain_text
from benchgrid.parse.formula import compile_formula
from benchgrid.parse.json_path import path_places
from benchgrid.parse.patterns import pattern_places
from benchgrid.parse.pooling import identity
from benchgrid.parse.value import Invalid
from benchgrid.results.imported import imported_facts
from benchgrid.store.record import Damaged
from benchgrid.store.runs import read_output, read_run, text_of

Key = tuple[str, Labels]
_MOST_LINES, _WIDEST = 8, 300
_LONGEST_OUTPUT = 4_000_000  # a longer one would hold up the report
_MOST_MATCHES = 10_000
_PART_OF_THE_CELL = ("precision", "block")


def source_lines(store: Path, run: str, reader: Reader | None) -> dict[Key, list[tuple[int, str]]]:
    """For each value of the run's last repeat, or of an imported log, its lines with their numbers."""
    name = run.removesuffix(".log")
    try:
        record = read_run(store, name)
        steps = record.repeats or [step for step in record.steps if step.kind == "import"]
        if not steps or sum(section.size for section in steps[-1].sections) > _LONGEST_OUTPUT:
            return {}
        text = plain_text(text_of(read_output(store, name, steps[-1])))
    except (Damaged, OSError):
        return {}
    reader = reader or (Reader.load(record.reader) if record.reader else Reader())
    lines, secrets = text.split("\n"), KnownSecrets([record.command])
    return {
        key: [(number, secrets.mask_text(lines[number - 1])[:_WIDEST]) for number in numbers[:_MOST_LINES]]
        for key, numbers in line_numbers(text, reader, imported=record.kind == "import").items()
    }


def line_numbers(text: str, reader: Reader, *, imported: bool = False) -> dict[Key, list[int]]:
    found: dict[Key, list[int]] = {}
    with suppress(Invalid):
        if imported or reader.parsers:
            found |= _of_parsers(text, reader, imported)
    breaks = [match.start() for match in re.finditer("\n", text)]
    for metric in reader.metrics:
        own: dict[Key, list[int]] = {}
        with suppress(Invalid), bounded(metric.pattern, len(text)):
            for labels, place in islice(_places(text, metric, reader), _MOST_MATCHES):
                own.setdefault((metric.name, labels), []).append(bisect(breaks, place) + 1)
        chosen = {"first": slice(1), "last": slice(-1, None)}.get(metric.take, slice(None))
        found |= {key: numbers[chosen] for key, numbers in own.items()}
    for metric in reader.metrics:
        if metric.formula:
            found |= _of_formula(metric, found)
    return {key: sorted(set(numbers)) for key, numbers in found.items()}


def _of_parsers(text: str, reader: Reader, imported: bool) -> dict[Key, list[int]]:
    """A reading may have lost the labels that name its cell, so it is listed with and without them."""
    found: dict[Key, list[int]] = {}
    for fact in imported_facts(text, reader) if imported else facts_of(text + "\n", reader, reader.parsers):
        labels = identity(fact)
        for count in range(len(_PART_OF_THE_CELL) + 1 if imported else len(_PART_OF_THE_CELL)):
            kept = tuple(label for label in labels if label[0] not in _PART_OF_THE_CELL[:count])
            found.setdefault((fact.metric, kept), []).append(fact.line)
    return found


def _places(text: str, metric: Metric, reader: Reader) -> Iterator[tuple[Labels, int]]:
    if metric.pattern:
        yield from pattern_places(text, metric)
    elif metric.json:
        yield from path_places(text, metric, reader.labels)


def _of_formula(metric: Metric, found: dict[Key, list[int]]) -> dict[Key, list[int]]:
    names = compile_formula(metric.formula).names
    inputs = {(name, frozenset(labels)): lines for (name, labels), lines in found.items() if name in names}
    return {
        (metric.name, labels): [
            line
            for used in names
            for line in inputs.get((used, frozenset(labels))) or inputs.get((used, frozenset()), [])
        ]
        for name, labels in found
        if name in names
    }
