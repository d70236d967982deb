"""The tables of likwid-perfctr and likwid-mpirun, as text and as CSV (-O)."""

import re
from functools import lru_cache

from benchgrid.parse.fact import Role
from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.values import scale, snake

_PLACE = r"(?:HWThread|[Cc]ore|GPU) \d++|[\w.-]++:\d++:\d++"
_HEADER = (
    rf"(?:\| *+)?(?:Event *+[|,] *+Counter|Event|Metric|Region Info) *+[|,] *+"
    rf"(?:{_PLACE}|Sum *+[|,] *+(?:Min|Max))"
)
_is_header = re.compile(_HEADER).match
_TITLE = re.compile(
    r"(?:TABLE,)?(?:Region (.+), ?)?Group (\d++)(?:: | (?:Raw|Metric)(?: STAT)?,)([^\s,]++)(?:,\d++,*+)?"
)
_OLD_TITLE = re.compile(r"Group \d++ (\w++): Region (.+)")
_CPU = re.compile(r"CPU (name|type|clock):[\s,]++([^,]++),*+")
_UNIT = re.compile(r"(.*?) *+(?:\[([^\]]++)\]|\b(M(?:FLOP|Flop|UOP|Byte)[Ss]?/s))")
_UNITS = {"MUOPS/s": "M/s", "MegaEvents/s": "M/s", "GT/s": "G/s", "misses/s": "1/s"}
_ADDITIVE = ("B", "B/s", "FLOP/s", "1/s", "J", "W")
_NOT_COUNTED = ("-", "nan", "-nan", "inf", "nil")


class LikwidPerfctr(Parser):
    opens = (
        rf"CPU (?:name|clock):(?:[\t,]| {{2}})|TABLE,(?:Region|Group) |Region .*, Group \d++: "
        rf"|Group \d++(?:: \w++$| \w++: Region )|Region: \S++$|{_HEADER}"
    )

    def start(self) -> None:
        self.labels: dict[str, str] = {}
        self.block = ""
        self.tables: set[tuple[object, ...]] = set()  # those of this run
        self.kind = ""
        self.separator = ""
        self.columns: list[dict[str, str]] = []  # the labels of each column of values
        self.has_counter = False
        self.names: set[tuple[str, str]] = set()  # those of this table

    def read(self, line: str) -> bool:
        if _is_header(line):
            self._header(line)
        elif match := _TITLE.fullmatch(line):
            group = f"Custom{match[2]}" if match[3] == "Custom" else match[3]
            self.labels = {"group": group, "region": match[1]} if match[1] else {"group": group}
            self.columns = []
        elif match := _OLD_TITLE.fullmatch(line):
            self.labels, self.columns = {"group": match[1], "region": match[2]}, []
        elif match := _CPU.fullmatch(line):
            self._cpu(match[1], match[2])
        elif match := re.fullmatch(r"(Region|Group): (\S++)", line):
            self.labels[match[1].lower()] = match[2]
            self.columns = []
        elif not line.startswith("+--") and not (self.columns and self._row(line)):
            self.columns = []
            return False
        return True

    def _cpu(self, key: str, value: str) -> None:
        self.columns = []
        if key == "clock" and value.endswith(" GHz"):
            self.info("cpu_clock", value.removesuffix(" GHz"), "GHz")
        elif key != "clock":
            self.text("cpu_model" if key == "name" else "cpu_type", value)

    def _cells(self, line: str) -> list[str]:
        return [cell.strip() for cell in line.strip(self.separator).split(self.separator)]

    def _header(self, line: str) -> None:
        self.separator = "|" if "|" in line else ","
        self.kind, *heads = self._cells(line)
        self.has_counter = heads[0] == "Counter"
        table = (self.kind, "Sum" in heads, *self.labels.items())
        if table in self.tables or not self.block:  # a table that comes again is another run's
            self.block, self.tables = self.log.block(self.name), set()
        self.tables.add(table)
        common = {**self.labels, "block": self.block}
        self.columns = [common | _column(head) for head in heads[self.has_counter :]]
        self.names = set()

    def _row(self, line: str) -> bool:
        name, *cells = self._cells(line)
        if (self.separator == "|") != (line[-1] == "|") or len(cells) != len(self.columns) + self.has_counter:
            return False
        name = name.removesuffix(" STAT")
        counter = cells.pop(0) if self.has_counter else ""
        is_event = self.kind == "Event" and " " not in name
        metric, unit = (name, "") if is_event else _metric(name)
        if (metric, counter) in self.names:  # two figures whose names differ only in their units
            metric = f"{metric}_{len(self.names) + 1}"
        self.names.add((metric, counter))
        base = scale(unit)[2]
        for labels, cell in zip(self.columns, cells, strict=True):
            labels = {**labels, "counter": counter} if counter else labels
            # LIKWID also adds up clocks, times and ratios, whose sums mean nothing.
            idle = labels.get("statistic") == "sum" and not is_event and base not in _ADDITIVE
            role: Role = "info" if idle else "counter"
            if cell in _NOT_COUNTED:
                self.add(metric, None, base, labels, role, note="not counted")
            else:
                self.number(metric, cell, unit, labels, role)
        return True


def _column(head: str) -> dict[str, str]:
    kind, _, number = head.partition(" ")
    if kind in ("HWThread", "Core", "core", "GPU"):
        return {"device" if kind == "GPU" else "cpu": number}
    if head.count(":") == 2:
        _, rank, cpu = head.split(":")
        return {"rank": rank, "cpu": cpu}
    return {"statistic": f"p{number}" if kind == "%ile" else head.lower()}


@lru_cache(maxsize=1024)
def _metric(name: str) -> tuple[str, str]:
    """`DP [MFLOP/s]` is `dp_flops`. Old versions print some units without brackets."""
    if name == "Vectorization ratio":  # a percentage, also in the groups that do not say so
        return snake(name), "%"
    if not (match := _UNIT.fullmatch(name)):
        return snake(name), ""
    metric, unit = snake(match[1]), match[2] or match[3]
    unit = _UNITS.get(unit, unit)
    if scale(unit)[2] == "FLOP/s" and "flop" not in metric:
        metric = f"{metric}_flops".lstrip("_")
    return metric or snake(name), unit
