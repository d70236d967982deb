"""`benchgrid parse`: show what a log holds."""

import gc
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from json import dumps
from json.encoder import encode_basestring_ascii as quoted
from pathlib import Path
from typing import Annotated

import typer

from benchgrid.parse import Fact, parse_file

_ROWS_THAT_SET_WIDTHS = 5000
_WIDEST_COLUMN = 36
_ROWS_PER_WRITE = 2000


def parse(
    file: Annotated[Path, typer.Argument(help="A log. Its formats are recognised from its content.")],
    json: Annotated[bool, typer.Option("--json", help="Print a JSON array instead of a table.")] = False,
) -> None:
    """Read any known log, and print its values in base units."""
    gc.set_threshold(1_000_000)  # facts form no cycles, and looking for some takes a fifth of the time
    facts = parse_file(file)
    rows = _json(facts) if json else _table(facts)
    while text := "".join(islice(rows, _ROWS_PER_WRITE)):
        sys.stdout.write(text)


def _json(facts: Iterable[Fact]) -> Iterator[str]:
    """Written by hand, as `json.dumps` for each fact would take longer than reading the log."""
    from pydantic_core import to_json  # other commands start without it

    lead, latest, pairs = "[\n", None, ""
    for format, metric, value, unit, labels, line, valid, _, note in facts:
        if labels is not latest:  # the facts of a row share theirs
            latest, pairs = labels, to_json(labels).decode()
            if not pairs.isascii():
                pairs = dumps(labels, separators=(",", ":"))
        shown = (
            f"{value!r}" if type(value) is float else quoted(value) if type(value) is str else dumps(value)
        )
        before, after = _around_value(format, metric, unit)
        end = ', "valid": true}' if valid and not note else _ending(valid, note)
        yield f'{lead}{before}{shown}{after}{pairs}, "line": {line}{end}'
        lead = ",\n"
    yield "\n]\n"


@lru_cache(maxsize=4096)
def _around_value(format: str, metric: str, unit: str) -> tuple[str, str]:
    return (
        f'{{"format": {quoted(format)}, "metric": {quoted(metric)}, "value": ',
        f', "unit": {quoted(unit)}, "labels": ',
    )


@lru_cache(maxsize=4096)
def _ending(valid: bool, note: str) -> str:
    remark = f', "note": {quoted(note)}' if note else ""
    return f', "valid": {dumps(valid)}{remark}}}'


def _table(facts: Iterable[Fact]) -> Iterator[str]:
    rows = chain([("line", "format", "metric", "value", "unit", "labels", "")], map(_cells, facts))
    head = list(islice(rows, _ROWS_THAT_SET_WIDTHS))
    widths = [min(_WIDEST_COLUMN, max(len(row[column]) for row in head)) for column in range(5)]
    layout = "{{:>{}}}  {{:{}}}  {{:{}}}  {{:>{}}}  {{:{}}}  {{}}  {{}}".format(*widths)
    for row in chain(head, rows):
        text = layout.format(*row).rstrip()
        yield (text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)) + "\n"


def _cells(fact: Fact) -> tuple[str, ...]:
    value = "-" if fact.value is None else fact.value if isinstance(fact.value, str) else f"{fact.value:.15g}"
    labels = ";".join(map("=".join, fact.labels.items()))
    remark = fact.note if fact.valid else f"INVALID: {fact.note}"
    return str(fact.line), fact.format, fact.metric, value, fact.unit, labels, remark
