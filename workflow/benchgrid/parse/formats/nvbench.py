"""NVBench's Markdown tables, CSV and JSON."""

import csv
import re
from collections.abc import Iterable

from benchgrid.parse.shared.document import DocumentParser, Field, Node
from benchgrid.parse.shared.values import NUMBER, snake

_RESULTS = {
    "GPU Time": "time",
    "Cold GPU": "time",
    "CPU Time": "cpu_time",
    "Batch GPU": "batch_time",
    "Elem/s": "throughput",
    "GlobalMem BW": "bandwidth",
}
_INFO = {"BWUtil": "bandwidth_share", "BWPeak": "bandwidth_share"}
_HINTS = {"duration": "s", "item_rate": "1/s", "byte_rate": "B/s", "bytes": "B", "frequency": "Hz"}
_CSV_UNITS = {"sec": "s", "elem/sec": "1/s", "bytes/sec": "B/s", "bytes": "B"}
_CSV_HEADER = "Benchmark,Device,Device Name,"
_HEADER = r"\|(?:[^|]*+\|)*? *+Samples *+\| *+(?:(?:Min )?[CG]PU Time|Cold GPU|Batch GPU) *+\|"
_is_header = re.compile(_HEADER).match
_CELL = re.compile(rf"({NUMBER})(?:([KMGTP])|x|(%)| (\S++))?")
_DEVICE = re.compile(r"### \[(\d++)\] (.+)")


class Nvbench(DocumentParser):
    opens = (
        rf"## [\w:<>./-]++$|### \[\d++\] |{_HEADER}|{_CSV_HEADER}|Run:  \S.* \[Device=\d"
        r'|\{? ?"meta": ?\{'
    )
    first_keys = ('"meta"',)
    signatures = (
        frozenset({"git_branch", "git_sha", "git_version"}),
        frozenset({"sm_version", "ptx_version"}),
    )

    def start(self) -> None:
        self.labels: dict[str, str] = {}
        self.headers: list[str] = []
        self.state = ""  # the benchmark and axes that the progress lines have reached

    def read_text(self, line: str) -> bool:
        if _is_header(line):
            self.headers = _cells(line)
            if "benchmark" not in self.labels:
                self.labels["block"] = self.log.block(self.name)
        elif line.startswith(_CSV_HEADER):
            self.headers = line.split(",")
        elif line.startswith("## "):
            self.labels, self.headers = {"benchmark": line[3:]}, []
            return "," not in line
        elif match := _DEVICE.fullmatch(line):
            self.labels["device"] = match[1]
            self.text("gpu_model", match[2], {"device": match[1]})
        elif line.startswith("Run:  "):
            self.state = re.sub(r"^\[\d++/\d++\] ", "", line.removeprefix("Run:  "))
        elif self.state and line.startswith("Fail: "):
            self.add("time", None, "s", {"benchmark": self.state}, valid=False, note=line[6:206])
        elif self.log.cut or not (self.headers and self._row(line)):
            self.headers = []
            return False
        return True

    def _row(self, line: str) -> bool:
        if "Skipped" in self.headers:
            return self._csv(line)
        cells = _cells(line)
        if line[0] != "|" or len(cells) != len(self.headers):
            return False
        if not line.strip("|-: "):
            return True
        row, first = list(zip(self.headers, cells, strict=True)), self.headers.index("Samples")
        # A power of two is printed as `2^10 = 1024`.
        axes = {snake(name): cell.rpartition(" = ")[2] for name, cell in row[:first] if cell}
        figures = []
        for name, cell in row[first:]:
            if match := _CELL.fullmatch(cell):
                printed, prefix, percent, unit = match.groups("")
                unit = f"{prefix or 1}/s" if prefix or name == "Elem/s" else unit
                figures.append((name, Field(printed + ("e-2" if percent else ""), self.log.line, unit)))
        self._figures(axes | self.labels, figures)
        return True

    def _csv(self, line: str) -> bool:
        try:
            cells = next(csv.reader([line]))
        except csv.Error:
            return False
        if len(cells) != len(self.headers):
            return False
        row, last = list(zip(self.headers, cells, strict=True)), self.headers.index("Skipped")
        labels = {
            snake(name): cell
            for name, cell in row[:last]
            if cell and name != "Device Name" and not name.endswith(" (pow2)")
        }
        figures = []
        for header, cell in row[last + 1 :]:
            name, _, unit = header.removesuffix(")").partition(" (")
            figures.append((name, Field(cell, self.log.line, _CSV_UNITS.get(unit, unit))))
        self._figures(labels, figures)
        return True

    def _figures(self, labels: dict[str, str], figures: Iterable[tuple[str, Field]]) -> None:
        latest = "time"
        for name, (printed, line, unit) in figures:
            if name in _RESULTS:
                latest = _RESULTS[name]
                self.number(latest, printed, unit, labels, "result", line)
            elif name not in ("Samples", "Batch"):
                # The noise belongs to the time before it, even if only that time's extremes are shown.
                latest = _RESULTS.get(name.removeprefix("Min ").removeprefix("Max "), latest)
                metric = f"{latest}_noise" if name == "Noise" else _INFO.get(name, snake(name))
                self.number(metric, printed, unit, labels, "info", line)

    def entry(self, node: Node) -> bool:
        if "sm_version" in node.fields and "name" in node.fields:
            self.text("gpu_model", node.text("name"), {"device": node.text("id")}, node.fields["name"].line)
        if "is_skipped" not in node.fields or len(self.nodes) < 2:
            return False
        labels = {
            snake(axis.text("name")): axis.text("value")
            for axis in node.child("axis_values").children.values()
        }
        labels |= {"benchmark": self.nodes[-2].text("name"), "device": node.text("device")}
        if node.text("skip_reason").startswith("Unexpected error"):
            reason, line, _ = node.fields["skip_reason"]
            self.add("time", None, "s", labels, line=line, valid=False, note=reason[:200])
        figures = [
            (summary.text("name"), datum.fields["value"]._replace(unit=_HINTS.get(summary.text("hint"), "")))
            for summary in node.child("summaries").children.values()
            for datum in summary.child("data").children.values()
            if datum.text("name") == "value" and "value" in datum.fields and "hide" not in summary.fields
        ]
        self._figures(labels, figures)
        return True


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip("|").split("|")]
