"""What the parsers of one log share."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from benchgrid.parse.fact import Fact
from benchgrid.parse.lines import Line, Stretch
from benchgrid.parse.table import Table, table_at

Labels = Mapping[str, str]
_MOST_REMEMBERED = 500_000


class Profiled(NamedTuple):
    """What a program has just said about its run, for the perf output that follows it."""

    labels: Labels
    line: int
    failure: str = ""


class Log:
    def __init__(self, named: bool, columns: Labels, doubted: set[str] | None) -> None:
        self.named = named  # the user named the formats, so a parser need not doubt that lines are its own
        self.columns = columns  # what the config says about the columns of a user's own tables
        self.doubted = doubted  # collects those of their columns that the caller is to judge
        self.stretch = Stretch([], [], 0, "")
        self.unread: Iterator[Line] = iter(())  # the rest of the stretch
        self.line = 0
        self.claimed = 0  # the latest line that a format with an `opens` took
        self.cut = False  # the current line ends in `lines.CUT`
        self.facts: list[Fact] = []
        self.profiled: Profiled | None = None
        self.command = ("", 0)  # the latest command that perf named, and on which line
        self.missed_work: dict[str | None, str] = {}  # by command: why perf's counts of it do not hold
        self.repeats: dict[int, int] = {}
        self.repeats_before = 0
        self._blocks: dict[int, int] = {}
        self._block_counts: Counter[Hashable] = Counter()

    def unstripped(self, line: str) -> str:
        """The current line with its indentation, unless it shares its number with others."""
        raw = self.stretch.unstripped[self.line - self.stretch.start]
        return line if "\r" in raw else raw

    def take_table(self, row: str, height: int = 1) -> Table | None:
        """The rows from the current line on, if there are several. The scan goes on after them."""
        table = None if self.cut else table_at(self.stretch, self.line, row, height)
        if table:
            self.line, _ = next(islice(self.unread, table.lines[-1] - self.line - 1, None))
        return table

    def count(self, metric: str, rows: Iterable[int]) -> list[int]:
        """Which repeat of `metric` each of these rows is. A row is the hash of its format and labels."""
        repeats, before, column = self.repeats, self.repeats_before, hash(metric)
        counts = []
        for row in rows:
            key = row ^ column
            repeats[key] = repeat = repeats[key] + 1 if key in repeats else before + 1
            counts.append(repeat)
        return counts

    def block(self, kind: Hashable, experiment: Hashable = None) -> str:
        """The number of an experiment among those of its kind, such as its format. `None` is unlike any."""
        key = hash((kind, experiment))
        if experiment is None or key not in self._blocks:
            self._block_counts[kind] += 1
            self._blocks[key] = self._block_counts[kind]
        return str(self._blocks[key])

    def trim(self) -> None:
        """Bound memory. Numbers then skip ahead, which keeps facts distinct."""
        if len(self.repeats) > _MOST_REMEMBERED:
            self.repeats_before = max(self.repeats.values())
            self.repeats.clear()
        if len(self._blocks) > _MOST_REMEMBERED:
            self._blocks.clear()
