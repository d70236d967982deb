"""Facts from the records of a user's own output: rows of CSV, or JSON objects."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from benchgrid.base.units import base_unit, better_for, better_for_metric, is_unit
from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.columns import (
    INDEX,
    Column,
    column,
    is_count,
    is_outcome,
    is_setting,
    label_of,
    quantity,
    subject_of_statistic,
    unit_of,
)
from benchgrid.parse.shared.repeats import Repeats
from benchgrid.parse.shared.values import is_number, precision, scale, snake
from benchgrid.parse.shared.verdicts import ABSENT, FAILED, failure_of, is_failure, is_verdict
from benchgrid.parse.table import Table

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d:\d\d")
_EPOCH_SECONDS = 1e9
_MOST_LAYOUTS = 1000
_WITHOUT_UNIT = frozenset(("speedup", "efficiency", "residual", "checksum", "ipc", "accuracy", "loss"))

Record = list[tuple[Column, str]]


def is_measurement(record: Record) -> bool:
    """Whether the names alone show that this record comes from a benchmark."""
    if {"metric", "value"} <= {field.name for field, _ in record}:
        return True
    return any(
        (field.kind == "result" or (field.kind == "unknown" and scale(found[1])[2] not in ("", "B", "%")))
        and not (field == Column("result", "time") and float(found[0]) > _EPOCH_SECONDS)
        for field, cell in record
        if (found := quantity(cell))
    )


def settle(
    headers: Iterable[str], cells: Iterable[str], told: Mapping[str, str], *, whole: bool = True
) -> list[Column]:
    """Each column's kind: as the config has `told`, else by its name, else by its first cell.

    A record is not `whole` if it also holds lists of records.
    """
    named = [(header, column(header), cell) for header, cell in zip(headers, cells, strict=True)]
    measured = any(
        field.kind == "result" or is_outcome(field.name) or told.get(field.name) == "result"
        for _, field, _ in named
    )
    columns = [
        _as_told(header, field, told) or _by_first_cell(field, cell, measured)
        for header, field, cell in named
    ]
    results = [field for field in columns if field.kind == "result"]
    if len(results) == 1 and whole:  # something was measured, and it can only be this
        columns[columns.index(results[0])] = results[0]._replace(doubt="")
    return _kept_apart(_statistics_cleared(columns))


def _statistics_cleared(columns: list[Column]) -> list[Column]:
    """Alone, `max_time` may be a limit. Beside `min_time` or `avg_time` it is the longest."""
    kinds: Counter[str | None] = Counter(
        subject for field in columns if (subject := subject_of_statistic(field)) is not None
    )
    return [
        field._replace(doubt="") if field.doubt == "far" and kinds[subject_of_statistic(field)] > 1 else field
        for field in columns
    ]


def _as_told(header: str, field: Column, told: Mapping[str, str]) -> Column | None:
    names = (field.name or INDEX, snake(header))
    for name in reversed(names):
        if told.get(name) == "label":
            return Column("label", label_of(name))
    for name in names:
        if told.get(name) == "result":
            return Column("result", name, field.unit)
    return None


def _by_first_cell(field: Column, cell: str, measured: bool) -> Column:
    if not field.name:  # the index of a data frame, which either counts its rows or names them
        if not cell or _DATE.match(cell):
            return Column("info", "")
        return Column("repeat", INDEX, doubt="gaps") if cell in ("0", "1") else Column("label", INDEX)
    if _DATE.match(cell):
        return Column("label" if field.kind == "label" or is_setting(field.name) else "info", field.name)
    if field.kind == "repeat" and field.name != "run_id" and cell and not is_number(cell):
        return Column("label", field.name)  # such as a `sample` of water
    if field.name == "job" and cell[:1].isalpha():
        return Column("label", field.name)  # a name, not the scheduler's number
    if field.name in ("msg", "message") and cell.isdigit():
        return Column("label", field.name)  # its size
    if is_verdict(field.name, cell):
        return Column("verdict", field.name)
    if field.kind == "verdict" and field.name == "check" and is_number(cell) and cell not in ("0", "1"):
        return Column("info", field.name)  # a checksum
    if field.kind == "result" and not field.unit and _is_word(cell) and field.name != "error":
        return field if is_failure(cell) else Column("label", field.name)  # such as `bandwidth_mode`
    if field.kind != "unknown":
        return field
    # Beside a measure, a whole number is taken for a parameter. That can never pool two experiments.
    chosen = measured and cell.lstrip("-").isdigit() and not is_count(field.name)
    found = quantity(cell)
    if cell.lower() in ABSENT and not is_outcome(field.name):
        return field  # a later row will show
    if is_outcome(field.name) or (found and not chosen):
        if found and found[1]:  # a unit in the cell says as much as one in the name
            field = field._replace(doubt=column(f"{field.name} ({found[1]})").doubt)
        return field._replace(kind="result")
    return Column("label", field.name)


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha() and not is_number(cell) and cell.lower() not in ABSENT | FAILED


def _kept_apart(columns: list[Column]) -> list[Column]:
    """Columns of one name are told apart by their number."""
    names = Counter((field.kind, field.name) for field in columns)
    apart = []
    for number, field in enumerate(columns, 1):
        if names[field.kind, field.name] > 1 and field.kind == "result":
            field = field._replace(place=str(number))
        elif names[field.kind, field.name] > 1 and field.kind == "label":
            field = field._replace(name=f"{field.name}_{number}")
        apart.append(field)
    return apart


class Layout:
    """Settled columns. Where they are only labels and results, rows of plain numbers need no more thought."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        self.is_settled = all(field.kind != "unknown" for field in columns)
        self.is_plain = self.is_settled and not any(
            field.kind in ("unit", "verdict") or field.place or field.name in ("metric", "precision")
            for field in columns
        )
        places = list(enumerate(columns))
        self.labels = [(place, field.name) for place, field in places if field.kind == "label"]
        self.doubtful = [(place, field) for place, field in places if field.doubt]
        self.results = [(place, field.name, field.unit) for place, field in places if field.kind == "result"]

    def settled_by(self, headers: Iterable[str], cells: Iterable[str], told: Mapping[str, str]) -> "Layout":
        """With a kind for the columns that were empty until this row."""
        pairs = zip(self.columns, settle(headers, cells, told), strict=True)
        return Layout([new if old.kind == "unknown" else old for old, new in pairs])


class Records:
    """Turns one parser's records into facts, and refuses to let different experiments pass for repeats."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._repeats = Repeats(parser.log.doubted)
        self._beside: dict[str, dict[str, Column]] = {}  # by result: the doubtful columns that it came with
        self._absent: dict[Layout, Record] = {}
        self._has_shapes = False  # whether the records so far differ in their doubtful columns

    def add(self, layout: Layout, cells: Sequence[str]) -> None:
        labels: dict[str, str] = {}
        results: Record = []
        units = {}
        for field, cell in zip(layout.columns, cells, strict=True):
            kind, name = field.kind, field.name
            if kind == "result":
                results.append((field, cell))
            elif kind == "label" and cell:
                labels[name] = precision(cell) if name == "precision" else cell
            elif kind == "unit" and cell:
                units[name] = cell
            elif kind == "verdict" and (failure := failure_of(name, cell)):
                self._parser.fail(failure)
        for name, unit in units.items():
            if (given := _with_unit(results, name, unit_of(unit), "metric" in labels)) == results:
                labels[name] = unit
            results = given
        if self._needs_judging(layout) and (objection := self._objection(layout, labels, cells)):
            self._parser.fail(objection)
        if "metric" in labels and any(field.name == "value" for field, _ in results):
            metric = labels.pop("metric")
            results = [(f._replace(name=metric) if f.name == "value" else f, cell) for f, cell in results]
        for field, cell in results:
            self._result(field, cell, labels | {"column": field.place} if field.place else labels)
        self._parser.release()

    def add_plain(self, layout: Layout, cells: Sequence[str]) -> None:
        """`add` for a plain layout, where every result is a bare number."""
        labels = {name: cells[place] for place, name in layout.labels if cells[place]}
        if self._needs_judging(layout) and (objection := self._objection(layout, labels, cells)):
            self._parser.fail(objection)
        self._parser.results(labels, cells, layout.results)
        self._parser.release()

    def add_table(self, layout: Layout, table: Table) -> None:
        """`add_plain` for many rows, none of which has an empty cell."""
        parser, objections = self._parser, {}
        if self._needs_judging(layout):
            for line, cells in zip(table.lines, zip(*table.columns, strict=True), strict=True):
                labels = {name: cells[place] for place, name in layout.labels}
                if objection := self._objection(layout, labels, cells):
                    objections[line] = objection
        parser.table_results(table, {}, layout.labels, layout.results)
        if objections:
            parser.fail_lines(objections)
        parser.release()

    def doubt(self, labels: Mapping[str, str], cells: Record) -> None:
        """Fail a record that these cells, but not its labels, may tell from an earlier one."""
        if objection := self._repeats.objection(labels, cells):
            self._parser.fail(objection)

    def _needs_judging(self, layout: Layout) -> bool:
        """A setting that only some records have is an empty cell in the others."""
        if layout not in self._absent:
            own = {field.name: field for _, field in layout.doubtful}
            shapes = [self._beside.setdefault(name, dict(own)) for _, name, _ in layout.results]
            self._has_shapes |= any(shape.keys() != own.keys() for shape in shapes)
            if any(own.keys() - shape.keys() for shape in shapes) or len(self._absent) > _MOST_LAYOUTS:
                self._absent.clear()
            for shape in shapes:
                shape |= own
            names = {field.name for field in layout.columns}
            absent = {field for shape in shapes for field in shape.values() if field.name not in names}
            self._absent[layout] = [(field, "") for field in sorted(absent)]
        return bool(layout.doubtful or self._absent[layout])

    def _objection(self, layout: Layout, labels: Mapping[str, str], cells: Sequence[str]) -> str:
        doubtful = [(field, cells[place]) for place, field in layout.doubtful]
        if not self._has_shapes:
            return self._repeats.objection(labels, doubtful)
        given = [name for _, name, _ in layout.results if self._parser.has_given(name, labels)]
        return self._repeats.objection(labels, doubtful + self._absent[layout], given)

    def _result(self, field: Column, cell: str, labels: Mapping[str, str]) -> None:
        if found := quantity(cell):
            self._parser.number(field.name, found[0], found[1] or field.unit, labels)
        elif cell.lower() in ABSENT or (field.name, cell.lower()) == ("error", "false"):
            return
        elif field.name == "error":
            self._parser.fail(f"error is {cell}")
        else:
            note = f"{field.name} is '{cell[:40]}', not a number"
            self._parser.add(field.name, None, scale(field.unit)[2], labels, valid=False, note=note)


def _with_unit(results: Record, header: str, unit: str, one_fact: bool) -> Record:
    """The results, with the unit that a column `unit` or `time_unit` gives to those that can have it."""
    return [
        (field._replace(unit=unit) if takes_unit(field, header, unit, one_fact) else field, cell)
        for field, cell in results
    ]


def takes_unit(field: Column, header: str, unit: str, one_fact: bool) -> bool:
    """Whether the `unit` that stands under `header` is that of `field`."""
    if field.unit:
        return False
    if subject := header.removesuffix("s").removesuffix("unit").rstrip("_"):
        return subject in field.name.split("_") or subject == field.name
    if field.name == "value":
        return one_fact or is_unit(unit)
    if is_count(field.name) or field.name in _WITHOUT_UNIT or not is_unit(unit):
        return False
    better = better_for_metric(field.name, "")
    return better == better_for(base_unit(unit)[1]) if better else field.doubt != "any"
