"""hyperfine's terminal output, and its JSON, CSV and Markdown exports."""

import csv
import re
from collections import Counter

from benchgrid.parse.fact import Role
from benchgrid.parse.shared.document import DocumentParser, Field, Node
from benchgrid.parse.shared.values import NUMBER, is_number

_STATISTICS: dict[str, tuple[str, Role]] = {
    "mean": ("time", "result"),
    "median": ("median_time", "result"),
    "user": ("user_time", "result"),
    "system": ("sys_time", "result"),
    "stddev": ("stddev_time", "info"),
    "min": ("min_time", "info"),
    "max": ("max_time", "info"),
}
_TITLE = re.compile(r"Benchmark #?(\d++): (.+)")
_MEAN = r"Time \((?:mean \S++ \S+|abs \S+)\):"
_is_mean = re.compile(_MEAN).match
_TIME = re.compile(rf"(?:(User|System): ++)?({NUMBER}) ([mµμun]?s)(?![\w\0])")
_CSV_HEADER = "command,mean,stddev,"
_MARKDOWN_HEADER = r"\| Command \| Mean \[[mµμ]?s\] \| Min"
_is_markdown_header = re.compile(_MARKDOWN_HEADER).match
_MARKDOWN_ROW = re.compile(rf"\| `(.+)` \| ({NUMBER})(?: ± ({NUMBER}))? \| ({NUMBER}) \| ({NUMBER}) \|")


class Hyperfine(DocumentParser):
    opens = rf'Benchmark #?\d++: |{_MEAN}|{_CSV_HEADER}|{_MARKDOWN_HEADER}|\{{? ?"results": ?\['
    patience = 2000  # with --show-output, the command prints between its title and its times
    first_keys = ('"results"',)
    signatures = (frozenset({"command", "mean", "user", "system"}),)
    unread = frozenset({"times", "memory_usage_byte"})
    holds = True

    def start(self) -> None:
        self.labels: dict[str, str] = {}
        self.commands: Counter[object] = Counter()
        self.timed = False
        self.headers: list[str] = []
        self.markdown_unit = ""

    def read_text(self, line: str) -> bool:
        if match := _TITLE.fullmatch(line):
            if match[1] == "1":
                self.restart()
            self._begin({"command": match[2]})
        elif _is_mean(line):
            if self.timed or not self.labels:
                self._begin({"block": self.log.block(self.name)})
            self._times(line, ["mean", "stddev"])
            self.timed = True
            self.expect_little_more()
        elif self.timed and line.startswith("Range (min"):
            self._times(line, ["min", "max"])
        elif self.timed and line.startswith("Warning: Ignoring non-zero exit code"):
            self.fail("the command failed")
        elif line.startswith(_CSV_HEADER):
            self.restart()
            self.headers = line.split(",")
        elif _is_markdown_header(line):
            self.restart()
            self.markdown_unit = line[line.index("[") + 1 : line.index("]")]
        elif self.markdown_unit and (match := _MARKDOWN_ROW.match(line)):
            self._begin({"command": match[1]})
            for statistic, cell in zip(("mean", "stddev", "min", "max"), match.groups()[1:], strict=True):
                self._statistic(statistic, Field(cell or "", self.log.line, self.markdown_unit))
        else:
            return bool(self.headers) and self._csv(line)
        return True

    def _begin(self, labels: dict[str, str]) -> None:
        """One command may be listed twice, with another `--prepare`."""
        self.release()
        key = tuple(labels.items())
        self.commands[key] += 1
        self.labels = labels if self.commands[key] == 1 else {**labels, "instance": str(self.commands[key])}
        self.timed = False

    def _times(self, line: str, unnamed: list[str]) -> None:
        for name, printed, unit in _TIME.findall(line):
            if name or unnamed:
                self._statistic(name.lower() or unnamed.pop(0), Field(printed, self.log.line, unit))

    def _statistic(self, statistic: str, value: Field) -> None:
        if statistic in _STATISTICS:
            metric, role = _STATISTICS[statistic]
            self.number(metric, value.text, value.unit or "s", self.labels, role, value.line)

    def _csv(self, line: str) -> bool:
        try:
            cells = next(csv.reader([line]))
        except csv.Error:
            return False
        if len(cells) != len(self.headers) or not is_number(cells[1]):
            self.headers = []
            return False
        row = dict(zip(self.headers, cells, strict=True))
        parameters = {key.removeprefix("parameter_"): row[key] for key in row if key.startswith("parameter_")}
        self._begin({**parameters, "command": cells[0]})
        for statistic, cell in row.items():
            self._statistic(statistic, Field(cell, self.log.line))
        return True

    def entry(self, node: Node) -> bool:
        if "command" not in node.fields or "mean" not in node.fields:
            return False
        parameters = {name: value.text for name, value in node.child("parameters").fields.items()}
        self._begin({**parameters, "command": node.text("command")})
        for statistic, value in node.fields.items():
            self._statistic(statistic, value)
        if any(code.text != "0" for code in node.child("exit_codes").fields.values()):
            self.fail("the command failed")
        return True
