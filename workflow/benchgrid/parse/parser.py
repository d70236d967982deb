"""The base of every format's parser."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from math import isfinite, nan
from types import MappingProxyType

from benchgrid.parse.fact import Fact, Role
from benchgrid.parse.lines import CUT
from benchgrid.parse.log import Labels, Log
from benchgrid.parse.shared.values import in_base_units, scale
from benchgrid.parse.table import Table

_LONGEST_NOTE = 200
NO_LABELS: Labels = MappingProxyType({})
Figure = tuple[int, str, str]  # a place in a row, with its metric and printed unit
Named = tuple[int, str]  # a place in a row, with the name of its label


class Parser:
    """Reads one stretch of a log: from a line that matches `opens`, until `patience` lines were not its own.

    A parser without `opens` is offered the lines that no other parser takes.
    """

    opens = ""  # a pattern for the start of a stripped line, without capturing groups
    patience = 40
    holds = False  # a verdict may follow the results, so facts wait for `release`

    def __init__(self, name: str, log: Log) -> None:
        self.name = name
        self.log = log
        self.held: list[Fact] = []
        self.out = self.held if self.holds else log.facts
        self.failure: tuple[str, int] | None = None
        self.awaited = ""  # a verdict that the program always prints, and has not printed yet
        self.running = False  # the program has yet to end, so it may print any number of other lines
        self.reads_first = False  # lines go to `read_first` before they may open another format
        self.deadline = 0
        self.start()

    def start(self) -> None:
        """Set up the state of a run."""

    def read(self, line: str) -> bool:
        """Take the facts of a line, and say whether it belongs to this format."""
        raise NotImplementedError

    def read_first(self, line: str) -> bool:
        """Take a line that is certainly this format's. Any other then goes the usual way, also to `read`.

        A parser without `opens` is asked once it has taken a line, while no other format is open.
        Only here may a parser take further lines, with `Log.take_table`.
        """
        return False

    def finish(self) -> None:
        """The run is over. Results whose verdict never came are not valid."""
        if self.awaited and any(fact.role == "result" for fact in self.held):
            self.fail(f"the log ends before {self.awaited}")
        self.awaited = ""
        self.release()

    def expect_little_more(self) -> None:
        """The run's last line was read. Every waiting parser is offered each stray line, which costs time."""
        self.patience = 8

    def restart(self) -> None:
        self.finish()
        self.running = self.reads_first = False
        self.start()

    def add(
        self,
        metric: str,
        value: float | str | None,
        unit: str = "",
        labels: Labels = NO_LABELS,
        role: Role = "result",
        line: int = 0,
        valid: bool = True,
        note: str = "",
    ) -> None:
        """Record a value that is already in base units."""
        log = self.log
        if log.cut and CUT in "".join((metric, str(value), unit, *labels.values())):
            return
        key = hash((self.name, *labels, *labels.values())) ^ hash(metric)
        log.repeats[key] = count = log.repeats.get(key, log.repeats_before) + 1
        labels = {**labels, "repeat": f"{count}"}
        # Fact(...) would cost a further Python call for each of millions of facts.
        fields = (self.name, metric, value, unit, labels, line or log.line, valid, role, note)
        self.out.append(tuple.__new__(Fact, fields))

    def number(
        self,
        metric: str,
        printed: str,
        unit: str = "",
        labels: Labels = NO_LABELS,
        role: Role = "result",
        line: int = 0,
    ) -> None:
        """Record a number as printed. NaN and infinity make a result invalid; other words give nothing."""
        exponent, convert, base = scale(unit)
        try:
            value = float(printed + exponent) if convert is None else convert(printed)
        except ValueError:
            try:
                value = float(printed) * float("1" + exponent) if convert is None else float(printed)
            except ValueError:
                return
            value = float(f"{value:.15g}")
        if isfinite(value):
            self.add(metric, value, base, labels, role, line)
        else:
            self.add(metric, None, base, labels, role, line, role == "info", f"{metric} is {printed}")

    def results(self, labels: Labels, cells: Sequence[str], columns: Iterable[Figure], line: int = 0) -> None:
        """`number` for these columns of a row, at half the cost: they share labels."""
        log, name, line = self.log, self.name, line or self.log.line
        row = hash((name, *labels, *labels.values()))
        repeats, shared, shared_count = log.repeats, labels, 0
        for place, metric, unit in columns:
            printed = cells[place]
            exponent, convert, base = scale(unit)
            try:
                value = nan if convert or log.cut else float(printed + exponent)
            except ValueError:
                value = nan
            if not isfinite(value):
                self.number(metric, printed, unit, labels, "result", line)
                continue
            key = row ^ hash(metric)
            repeats[key] = count = repeats.get(key, log.repeats_before) + 1
            if count != shared_count:
                shared, shared_count = {**labels, "repeat": f"{count}"}, count
            self.out.append(
                tuple.__new__(Fact, (name, metric, value, base, shared, line, True, "result", ""))
            )

    def table_results(
        self, table: Table, labels: Labels, named: Iterable[Named], figures: Sequence[Figure]
    ) -> None:
        """`results` for each row. The rows have `labels` in common, and their own in the `named` columns."""
        lines, columns = table
        own = {name: columns[place] for place, name in named}
        texts = {name: [text] * len(lines) for name, text in labels.items()} | own
        numbers = [in_base_units(columns[place], unit) for place, _, unit in figures]
        if not all(numbers):
            for line, cells, row in zip(
                lines, zip(*columns, strict=True), _rows(texts, len(lines)), strict=True
            ):
                self.results(row, cells, figures, line)
            return
        formats = repeat(self.name, len(lines))
        rows = list(map(hash, zip(formats, *map(repeat, texts), *texts.values(), strict=False)))
        facts, shared, shared_counts = [], [], None
        for (_, metric, unit), values in zip(figures, numbers, strict=True):
            if (counts := self.log.count(metric, rows)) != shared_counts:
                shared_counts = counts
                shared = _rows(texts | {"repeat": [f"{count}" for count in counts]}, len(lines))
            name, base = self.name, scale(unit)[2]
            fields = [
                (name, metric, value, base, row, line, True, "result", "")
                for value, row, line in zip(values, shared, lines, strict=True)
            ]
            facts.append(map(tuple.__new__, repeat(Fact), fields))
        self.out += chain.from_iterable(zip(*facts, strict=True))

    def has_given(self, metric: str, labels: Labels) -> bool:
        return hash((self.name, *labels, *labels.values())) ^ hash(metric) in self.log.repeats

    def info(self, metric: str, printed: str, unit: str = "", labels: Labels = NO_LABELS) -> None:
        self.number(metric, printed, unit, labels, "info")

    def text(self, metric: str, value: str, labels: Labels = NO_LABELS, line: int = 0) -> None:
        if value:
            self.add(metric, value, "", labels, "info", line)

    def fail(self, note: str, line: int = 0) -> None:
        """The log calls the held results failed, and those that follow before the next release."""
        self.failure = self.failure or (note.replace(CUT, "")[:_LONGEST_NOTE], line or self.log.line)

    def fail_lines(self, notes: Mapping[int, str]) -> None:
        """The held results of these lines are not valid."""
        self.held[:] = [
            fact._replace(valid=False, note=notes[fact.line][:_LONGEST_NOTE]) if fact.line in notes else fact
            for fact in self.held
        ]

    def release(self) -> None:
        if self.failure:
            note, line = self.failure
            if not any(fact.role == "result" for fact in self.held):
                self.add("failure", None, line=line, valid=False, note=note)
            self.held[:] = [
                fact._replace(valid=False, note=note) if _is_measured(fact) else fact for fact in self.held
            ]
        self.log.facts += self.held
        self.held.clear()
        self.failure = None


def _rows(columns: Mapping[str, Sequence[str]], count: int) -> list[dict[str, str]]:
    """The labels of each row, from a column for each label."""
    rows: list[dict[str, str]] = [{} for _ in range(count)]
    for name, cells in columns.items():
        for row, cell in zip(rows, cells, strict=True):
            row[name] = cell
    return rows


def _is_measured(fact: Fact) -> bool:
    """A result, or a time or rate that is only told beside one, such as its minimum."""
    return fact.role == "result" or (fact.role == "info" and (fact.unit == "s" or fact.unit.endswith("/s")))
