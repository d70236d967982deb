"""The Intel MPI Benchmarks: MPI1, P2P, NBC, RMA, EXT, IO and MT."""

import math
import re
from collections.abc import Sequence

from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.values import WHOLE_CELL, is_number, is_row_of_numbers, scale, snake
from benchgrid.parse.table import Table

_TITLE = r"#\s++Intel ?\(R\) MPI Benchmarks?(?: Suite)? V?"
_VERSION = re.compile(rf"{_TITLE}((\d++)[^,]*+)")
_HEADER = r"(?:Group\s++)?(?:#bytes\s++)?#repetitions\s"
_is_header = re.compile(_HEADER).match
_SETTING = re.compile(
    r"# #processes = (?P<ranks>\d++)(?: \(threads: (?P<threads>\d++)\))?"
    r"|# \( (?P<groups>\d++) groups of (?P<group_size>\d++) processes|#\s++MODE: (?P<mode>\S++)"
)
_COLUMNS = {
    "t[usec]": ("latency", "us"),
    "t_avg[usec]": ("latency", "us"),
    "t_min[usec]": ("min_latency", "us"),
    "t_max[usec]": ("max_latency", "us"),
    "t_ovrl[usec]": ("overall_time", "us"),
    "t_pure[usec]": ("pure_time", "us"),
    "t_CPU[usec]": ("compute_time", "us"),
    "overlap[%]": ("overlap", "%"),
    "Mbytes/sec": ("bandwidth", ""),
    "Msg/sec": ("throughput", "1/s"),
}
_LABELS = {"#bytes": "size", "Group": "group"}
_LEFT_OUT = re.compile(r"(\d++) ++(out-of-mem|time-out|int-overflow)")
# How many messages one time stands for, where a rate follows from the time beside it.
_MESSAGES = {"pingpong": 1, "pingping": 1, "sendrecv": 2, "exchange": 4}
_CELL = r" ++([0-9]++(?>\.[0-9]++)?+)"
_FIRST_DECIMAL_VERSION = 2017
_LARGEST_DEFECT = 0.01  # IMB's own tolerance
_MOST_ROWS = 10_000


class Imb(Parser):
    opens = rf"{_TITLE}\d|# Benchmarking [A-Z][\w-]*+(?: \([\d x]++\))?$|{_HEADER}"
    patience = 200
    holds = True

    def start(self) -> None:
        self.megabytes = "MB/s"
        self.call = ""
        self.call_follows = False
        self.labels: dict[str, str] = {}
        self.headers: list[str] = []
        self.parts: list[Table] = []  # the rows wait until the unit of their rates is known
        self.waiting = 0

    def read(self, line: str) -> bool:
        if line[0].isdigit():
            return bool(self.headers) and self._row(line)
        if _is_header(line):
            self._end_table()
            self.headers = line.split()
            self.reads_first = True
        elif line.startswith("# Benchmarking "):
            self._end_table()
            self.labels, self.headers = {"op": snake(line.split()[2])}, []
        elif match := _SETTING.match(line):
            self._end_table()
            self.labels |= {name: value.lower() for name, value in match.groupdict().items() if value}
        elif match := _VERSION.match(line):
            self.restart()
            self.text("version", match[1].strip())
            self.megabytes = "MB/s" if int(match[2][:9]) >= _FIRST_DECIMAL_VERSION else "MiB/s"
            self.running = True
        elif line.startswith("# All processes entering MPI_Finalize"):
            self.restart()
            self.expect_little_more()
        elif self.running and line[0] == "#":
            self.call = line if self.call_follows else self.call
            self.call_follows = line.startswith("# Calling sequence")
        else:
            return False
        return True

    def read_first(self, line: str) -> bool:
        if not is_row_of_numbers(line) or len(cells := line.split()) != len(self.headers):
            return False
        table = self.log.take_table(WHOLE_CELL + _CELL * (len(cells) - 1))
        self._keep(table or self._one_row(cells))
        return True

    def _one_row(self, cells: list[str]) -> Table:
        return Table(range(self.log.line, self.log.line + 1), [[cell] for cell in cells])

    def _keep(self, part: Table) -> None:
        self.parts.append(part)
        self.waiting += len(part.lines)
        if self.waiting >= _MOST_ROWS:
            self._end_table()

    def _row(self, line: str) -> bool:
        cells = line.split()
        if match := _LEFT_OUT.match(line):
            labels = {**self._labels(), "size": match[1]}
            for metric, unit in (_COLUMNS[name] for name in self.headers if name in _COLUMNS):
                base = scale(unit or self.megabytes)[2]
                self.add(metric, None, base, labels, "counter", note=f"IMB reports {match[2]}")
        elif len(cells) == len(self.headers) and all(map(is_number, cells[:-1])) and cells[0].isdigit():
            self._keep(self._one_row(cells))
        else:
            return False
        return True

    def _labels(self) -> dict[str, str]:
        # Without its title, nothing says that a table repeats another.
        return {**self.labels, "block": self.log.block(self.name, self.call if self.labels else None)}

    def _end_table(self) -> None:
        self.release()
        parts, self.parts, self.waiting = self.parts, [], 0
        if not parts:
            return
        last_row = [column[-1] for column in parts[-1].columns]
        self._learn_megabytes(dict(zip(self.headers, last_row, strict=True)))
        labels = self._labels()
        places = {name: place for place, name in enumerate(self.headers)}
        named = [(places[name], label) for name, label in _LABELS.items() if name in places]
        columns = [(place, *_COLUMNS[name]) for name, place in places.items() if name in _COLUMNS]
        figures = [(place, metric, unit or self.megabytes) for place, metric, unit in columns]
        for part in parts:
            self.table_results(part, labels, named, figures)
            if "defects" in places:
                self._check(part.lines, part.columns[places["defects"]])
            self.release()

    def _check(self, lines: range, defects: Sequence[str]) -> None:
        self.fail_lines(
            {
                line: f"IMB's check found defects of {found}"
                for line, found in zip(lines, defects, strict=True)
                if is_number(found) and not float(found) <= _LARGEST_DEFECT
            }
        )

    def _learn_megabytes(self, row: dict[str, str]) -> None:
        """A megabyte went from 2^20 to 10^6 bytes. A size with its time and rate shows which one is meant."""
        cells = [
            row.get("#bytes", ""),
            row.get("t_max[usec]") or row.get("t[usec]", ""),
            row.get("Mbytes/sec", ""),
        ]
        if self.labels.get("op") not in _MESSAGES or not all(map(is_number, cells)):
            return
        size, microseconds, rate = map(float, cells)
        if microseconds >= 1 and rate >= 1:  # else two decimals are too few to tell
            megabyte = 1e6 * _MESSAGES[self.labels["op"]] * size / microseconds / rate
            for unit, exact in (("MB/s", 1e6), ("MiB/s", 2**20)):
                if math.isclose(megabyte, exact, rel_tol=0.015):
                    self.megabytes = unit

    def finish(self) -> None:
        self._end_table()
