"""The base of every format's parser."""

from collections.abc import Iterable, Sequence
from math import isfinite, nan
from types import MappingProxyType

from benchgrid.parse.fact import Fact, Role
from benchgrid.parse.lines import CUT
from benchgrid.parse.log import Labels, Log
from benchgrid.parse.shared.values import scale

NO_LABELS: Labels = MappingProxyType({})
Figure = tuple[int, str, str]  # a place in a row, with its metric and printed unit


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
        log.repeats[key] = repeat = log.repeats.get(key, log.repeats_before) + 1
        labels = {**labels, "repeat": str(repeat)}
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
        repeats, shared, shared_repeat = log.repeats, labels, 0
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
            repeats[key] = repeat = repeats.get(key, log.repeats_before) + 1
            if repeat != shared_repeat:
                shared, shared_repeat = {**labels, "repeat": str(repeat)}, repeat
            self.out.append(
                tuple.__new__(Fact, (name, metric, value, base, shared, line, True, "result", ""))
            )

    def info(self, metric: str, printed: str, unit: str = "", labels: Labels = NO_LABELS) -> None:
        self.number(metric, printed, unit, labels, "info")

    def text(self, metric: str, value: str, labels: Labels = NO_LABELS, line: int = 0) -> None:
        if value:
            self.add(metric, value, "", labels, "info", line)

    def fail(self, note: str, line: int = 0) -> None:
        """The log calls the held results failed, and those that follow before the next release."""
        self.failure = self.failure or (note.replace(CUT, "")[:200], line or self.log.line)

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


def _is_measured(fact: Fact) -> bool:
    """A result, or a time or rate that is only told beside one, such as its minimum."""
    return fact.role == "result" or (fact.role == "info" and (fact.unit == "s" or fact.unit.endswith("/s")))
