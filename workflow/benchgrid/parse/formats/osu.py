"""The OSU micro-benchmarks. A table's columns are read from its header."""

import re

from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.values import (
    DECIMAL_CELL,
    NUMBER,
    WHOLE_CELL,
    is_number,
    is_row_of_numbers,
    snake,
)

_TITLE = re.compile(
    r"# ?OSU (MPI(?:-\w++)?|OpenSHMEM|UPC\+*|NCCL|XCCL|RCCL)?[ _]?(.*?)(?: Test)?(?: (v\d\S*))?"
)
_COLUMN = re.compile(
    r"\s*+(?:(Size)(?: ?\(\w++\))?|(Iterations|Validation|Transmit Size)|(MB/s|Messages/s)(?:ec)?"
    r"|([A-Za-z][\w. -]{0,30}+)\(([\w/%]++)\))"
)
_METRICS = {
    "avg_latency": "latency",
    "bi_bandwidth": "bandwidth",
    "overall": "latency",
    "MB/s": "bandwidth",
    "Messages/s": "throughput",
}
_SETTINGS = re.compile(
    r"# (?:Datatype: (?P<datatype>\w++)|Window creation: (?P<window>\S+)|Synchronization: (?P<sync>\S+)"
    r"|\[ pairs: (?P<pairs>\d++) \](?: \[ window size: (?P<window_size>\d++) \])?"
    r"|(?:Send Buffer|Rank 0 Memory) on \w++ \((?P<from>\w++)\) and [\w ]++\((?P<to>\w++)\))"
)
_START_UP = re.compile(rf"nprocs: (\d++), min: ({NUMBER}) ms, max: ({NUMBER}) ms, avg: ({NUMBER}) ms")
_is_decimal = re.compile(r"-?(?:\d++\.\d++|nan|inf)").fullmatch


class Osu(Parser):
    opens = r"# ?OSU |# ?Size\s++(?:\(\w++\)\s++)?(?:Avg Lat|Latency|Bandwidth|Bi-Bandwidth|Overall|MB/s)"
    patience = 200
    holds = True

    def start(self) -> None:
        self.labels: dict[str, str] = {}
        self.columns: list[tuple[str, str]] = []
        self.sized = False

    def read(self, line: str) -> bool:
        if line[0] != "#" and self.columns and self._row(line.split()):
            return True
        if match := _TITLE.fullmatch(line):
            self.start()
            self.labels = {"op": snake(match[2]), "api": (match[1] or "MPI").lower()}
            self.text("version", (match[3] or "").removeprefix("v"))
        elif match := _SETTINGS.match(line):
            self.labels |= {name: value for name, value in match.groupdict().items() if value}
        elif match := _START_UP.match(line):
            for metric, value in zip(("min_time", "max_time", "time"), match.groups()[1:], strict=True):
                self.number(metric, value, "ms", {**self.labels, "ranks": match[1]})
        elif line.startswith("DATA VALIDATION ERROR"):
            self.fail(line)
        else:
            return self._header(line.lstrip("# "))
        self.release()
        return True

    def read_first(self, line: str) -> bool:
        if not (self.columns and is_row_of_numbers(line)):
            return False
        if self.sized and all(unit for _, unit in self.columns):
            row = " ++".join([WHOLE_CELL, *[DECIMAL_CELL] * len(self.columns)])
            if table := self.log.take_table(row):
                figures = [(place, *column) for place, column in enumerate(self.columns, 1)]
                self.table_results(table, self.labels, [(0, "size")], figures)
                self.release()
                return True
        return self._row(line.split())

    def _header(self, line: str) -> bool:
        columns, end = [], 0
        while match := _COLUMN.match(line, end):
            size, plain, rate, name, unit = match.groups()
            metric = rate or snake(size or plain or name)
            columns.append(
                (_METRICS.get(metric, metric), unit or {"Messages/s": "1/s"}.get(rate, rate or ""))
            )
            end = match.end()
        if end < len(line) or not any(unit in ("us", "ms", "MB/s", "GB/s") for _, unit in columns):
            return False
        self.sized = columns[0][0] == "size"
        self.columns = columns[self.sized :]
        self.reads_first = True
        return True

    def _row(self, cells: list[str]) -> bool:
        labels = self.labels
        if self.sized:
            labels = {**labels, "size": cells.pop(0)}
            if not labels["size"].isdigit():
                return False
        if len(cells) != len(self.columns) or not (
            _is_decimal(cells[0]) or (self.log.named and is_number(cells[0]))
        ):
            return False
        for (metric, unit), cell in zip(self.columns, cells, strict=True):
            if unit:
                self.number(metric, cell, unit, labels)
            elif metric == "validation" and cell.startswith("Fail"):
                self.fail("OSU's validation failed")
            elif metric == "iterations":
                self.info(metric, cell, "", labels)
        self.release()
        return True
