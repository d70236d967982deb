"""pytest-benchmark's tables and its JSON."""

import re

from benchgrid.parse.fact import Role
from benchgrid.parse.shared.document import DocumentParser, Node
from benchgrid.parse.shared.values import is_number

_STATISTICS: dict[str, tuple[str, str, Role]] = {
    "mean": ("time", "s", "result"),
    "median": ("median_time", "s", "result"),
    "min": ("min_time", "s", "result"),
    "max": ("max_time", "s", "info"),
    "stddev": ("stddev_time", "s", "info"),
    "iqr": ("iqr_time", "s", "info"),
    "ops": ("throughput", "1/s", "info"),
    "rounds": ("rounds", "", "info"),
    "iterations": ("iterations", "", "info"),
}
_TITLE = re.compile(r"-++ benchmark(?: (.+))?: \d++ tests")
_HEADER = re.compile(r"Name \(time in (\w++)\)\s++(.+)")
_HEAD = re.compile(r"(\w++)(?:\(\*\)| \(([KM])ops/s\))?")
_RATIO = re.compile(r"(?<=\d) \((?:>?[\d.]++|inf)\)")
_FAILED = re.compile(r"FAILED (\S+?::(?:\w++::)*(.+?))(?: - .*)?")


class PytestBenchmark(DocumentParser):
    opens = r'-++ benchmark[: ].*\d tests|Name \(time in |\{? ?"machine_info": ?\{|"fullname": ?"[^"]*\.py::'
    # Where the tests come before the machine, each is read as a document of its own, from its name on.
    first_keys = ('"machine_info"', '"fullname"')
    signatures = (frozenset({"python_compiler"}), frozenset({"fullname"}))
    unread = frozenset({"data", "flags"})
    holds = True

    def start(self) -> None:
        self.group: dict[str, str] = {}
        self.columns: list[tuple[str, str]] = []  # each statistic, and its unit in this table
        self.names: set[str] = set()

    def read_text(self, line: str) -> bool:
        if match := _HEADER.match(line):
            self.columns = [
                (name.lower(), f"{prefix or 1}/s" if name == "OPS" else match[1])
                for name, prefix in _HEAD.findall(match[2])
            ]
            self.names = set()
        elif match := _TITLE.match(line):
            self.group = {"group": match[1].strip("'")} if match[1] else {}
        elif self.columns and line.startswith("-----"):
            if self.names:
                self.columns, self.group = [], {}
        elif match := _FAILED.fullmatch(line):
            self._spoil(match.groups(), "the test failed")
        elif re.match(r"(?:=++ )?\d++ (?:passed|failed).* in \d", line):
            self.restart()
        else:
            return bool(self.columns) and self._row(line)
        return True

    def _row(self, line: str) -> bool:
        name, *cells = _RATIO.sub("", line).rsplit(None, len(self.columns))
        numbers = [cell.replace(",", "") for cell in cells]
        if self.log.cut or len(cells) != len(self.columns):
            return False
        if not all(is_number(cell.replace(";", "")) for cell in numbers):
            return False
        labels = {"benchmark": name, **self.group}
        for (statistic, unit), cell in zip(self.columns, numbers, strict=True):
            if statistic in _STATISTICS:
                metric, base, role = _STATISTICS[statistic]
                self.number(metric, cell, unit if base else "", labels, role)
        if name in self.names:  # the rows are sorted by speed, so their order does not tell them apart
            self._spoil((name,), "two tests have this name; pass --benchmark-name=long")
        self.names.add(name)
        return True

    def _spoil(self, names: tuple[str, ...], note: str) -> None:
        self.held[:] = [
            fact._replace(valid=False, note=note) if fact.labels.get("benchmark") in names else fact
            for fact in self.held
        ]

    def entry(self, node: Node) -> bool:
        if "fullname" not in node.fields:
            return node.key != "stats"
        labels = {"benchmark": node.text("fullname")}
        for statistic, (printed, line, _) in node.child("stats").fields.items():
            if statistic in _STATISTICS:
                metric, unit, role = _STATISTICS[statistic]
                self.number(metric, printed, unit, labels, role, line)
        self.release()
        return True
