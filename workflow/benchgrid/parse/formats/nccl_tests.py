"""nccl-tests and rccl-tests. Columns are counted from the right, as those on the left may be blank."""

import re

from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.values import is_number, precision

_TYPES = r"(?:float|double|half|bfloat16|u?int\d*+|char|f(?:p)?8\w*+)"
# Times lose their decimals from 10000 us, so a shorter whole number after the type is the root.
_ROW_START = re.compile(rf"(\d++)\s++\d++\s++({_TYPES})(?: ++([a-z]++)(?=\s))?(?: ++(-?\d{{1,4}})(?=\s))?")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]++")
# The lines around the rows are comments, whose `#` is often lost when a log is filtered or pasted.
_COMMENT = (
    r"nThread \d++ nGpus|Using devices$|Collective test starting|Rank\s++\d++ (?:Group\s++\d++ )?Pid "
    r"|size\s++count\s++type\s"
)
_is_comment = re.compile(_COMMENT).match
_RANK = re.compile(r"Rank\s++(\d++) .*\[[\w:.]++\] (.+)")
_FOOTER = re.compile(r"#? *+(Out of bounds values|Avg bus bandwidth|Bitwise mismatches) *+: (\S++)( FAILED)?")
_COLUMNS = {
    "algbw": ("bandwidth", "GB/s"),
    "busbw": ("bus_bandwidth", "GB/s"),
    "i_min": ("min_time", "us"),
    "i_max": ("max_time", "us"),
    "i_p99": ("p99_time", "us"),
}
_TIMES = {"time": "time", "cputime": "cpu_time"}
_USUAL_COLUMNS = ["time", "algbw", "busbw", "error"] * 2


class NcclTests(Parser):
    opens = (
        rf"#\s*+(?:{_COMMENT}|nThread \d|(?:size\s++count|bytes\s++N)\s)|{_COMMENT}"
        rf"|# Avg bus bandwidth|# Out of bounds values|\d++\s++\d++\s++{_TYPES}\s"
    )
    patience = 2000  # NCCL_DEBUG=INFO prints between the rows
    holds = True

    def start(self) -> None:
        self.labels: dict[str, str] = {}
        self.columns = _USUAL_COLUMNS
        self.time_unit = "us"
        self.interrupted: dict[str, str] | None = None
        self.measured = False

    def read(self, line: str) -> bool:
        if match := _FOOTER.match(line):
            if match[1].startswith("Avg"):
                self.number("mean_bus_bandwidth", match[2], "GB/s", self.labels)
                self.expect_little_more()
            else:
                self.info(match[1].lower().replace(" ", "_"), match[2], "", self.labels)
            if match[3]:
                self.fail(" ".join(line.lstrip("# ").split()))
            return True
        if line[0] == "#" or _is_comment(line):
            return self._comment(line.lstrip("# \t"))
        if "Test NCCL failure" in line or "Test CUDA failure" in line or "Test HIP failure" in line:
            self.fail(line[line.index("Test ") :])
            return True
        if line.startswith("NCCL version "):
            self.text("nccl_version", line.removeprefix("NCCL version "))
            return True
        return line[0].isdigit() and self._row(_TIMESTAMP.sub("", line).strip())

    def _comment(self, line: str) -> bool:
        words = line.split()
        if line.startswith(("nThread", "Using devices", "Collective test starting")):
            if self.measured or self.failure:
                self.restart()
            if "starting:" in words[:-1]:
                self.labels["op"] = words[-1].removesuffix("_mpi").removesuffix("_perf")
        elif match := _RANK.match(line):
            self.labels["ranks"] = str(int(match[1][:9]) + 1)
            self.text("gpu_model", match[2], {"rank": match[1]})
        elif "algbw" in words and (first := next((word for word in words if word in _TIMES), None)):
            if self.measured:
                self.release()
            self.columns = [word for word in words[words.index(first) :] if word != "timestamp"]
            self.time_unit = "ms" if words[0] == "bytes" else "us"  # the tests of NCCL 1
        else:
            return False
        return True

    def _row(self, line: str) -> bool:
        cells, width = line.split(), len(self.columns)
        labels, self.interrupted = self.interrupted, None
        if match := _ROW_START.match(line):
            labels = {**self.labels, "size": match[1]}
            kind = "precision" if match[2] in ("float", "double", "half", "bfloat16") else "type"
            labels[kind] = precision(match[2])
            if match[3] not in (None, "none"):
                labels["reduction"] = match[3]
            if "NCCL INFO" in line:  # the row goes on after this message
                self.interrupted = labels
                return True
            if match[4] not in (None, "-1"):
                labels["root"] = match[4]
            if len(cells) != len(match[0].split()) + width:
                return False
        elif not labels or len(cells) != width or not is_number(cells[0]):
            return False
        self.measured = True
        groups = 0
        for column, cell in zip(self.columns, cells[-width:], strict=True):
            if column in _TIMES:
                groups += 1
                if width >= 4:  # a narrower table was cropped, and may be either half
                    labels["placement"] = "out_of_place" if groups == 1 and width > 4 else "in_place"
                self.number(_TIMES[column], cell, self.time_unit, labels)
            elif column in _COLUMNS:
                self.number(_COLUMNS[column][0], cell, _COLUMNS[column][1], labels)
            elif _counts_wrong_values(column, cell) and float(cell):
                self.fail(f"{cell} values were wrong at {labels['size']} bytes")
        return True


def _counts_wrong_values(column: str, cell: str) -> bool:
    """Without its header, a count differs from the older column `error` by having no exponent."""
    if column == "#wrong":
        return bool(is_number(cell))
    return column == "error" and cell.isdecimal()
