"""One benchmark's entry in Google Benchmark's output, whichever reporter printed it."""

import re
from collections import Counter
from functools import lru_cache, partial
from itertools import pairwise

from benchgrid.base.units import base_unit, is_unit
from benchgrid.parse.fact import Role
from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.columns import column
from benchgrid.parse.shared.document import Field
from benchgrid.parse.shared.values import NUMBER, is_number, snake

_TIME = rf"({NUMBER})(?: (ns|us|ms|s|%))?"
_ROW = re.compile(rf"(?<=\S)\s++{_TIME}\s++{_TIME}\s++(\d++)(?=\s|$|(\0))")
_ERROR = re.compile(r" (ERROR OCCURRED|SKIPPED): '(.*)")
_COUNTER = re.compile(rf"({NUMBER})([kKMGTPmunp]?)(i?)(B/s|/s|s|%)?")
_STATISTIC = re.compile(r"(.+)_(mean|median|stddev|cv|min|max|BigO|RMS)")
_EXPONENTS = dict(zip("pnumkMGTP", (-4, -3, -2, -1, 1, 2, 3, 4, 5), strict=True)) | {"K": 1, "": 0}
_RATES = {"bytes_per_second": ("bandwidth", "B/s"), "items_per_second": ("throughput", "1/s")}
_TIMES = {"real_time": "time", "cpu_time": "cpu_time"}
_NAME_WITH_UNIT = re.compile(r"(.*?)[ :_]*+(?:[(\[]([^)\]]++)[)\]]|([^ :_/]++/[^ :_]++))")
_NAME_OF_UNIT = {"B/s": "bandwidth", "FLOP/s": "flops", "s": "time"}
_IMPLAUSIBLE = 1e14
_MOST_REPETITIONS = 10_000
_FITS = ("real_coefficient", "cpu_coefficient", "rms")
_BOOKKEEPING = frozenset(
    (
        *("name", "run_name", "run_type", "family_index", "per_family_instance_index", "repetitions"),
        *("repetition_index", "threads", "time_unit", "label", "big_o", "aggregate_name", "aggregate_unit"),
    )
)


def console_fields(line: str, number: int, unit: str, heads: str) -> dict[str, Field]:
    """A console row under the names that JSON uses. `unit` and `heads` come from the table's header."""
    if match := _ERROR.search(line):
        key = "skip_message" if match[1] == "SKIPPED" else "error_message"
        return {
            "name": Field(line[: match.start()].strip(), number),
            key: Field(match[2].rstrip("'"), number),
        }
    match = _ROW.search(line)
    if not match or not (unit or (match[2] and match[4])):
        return {}
    fields = {
        "name": Field(line[: match.start()], number),
        "real_time": Field(match[1], number, match[2] or unit),
        "cpu_time": Field(match[3], number, match[4] or unit),
        "iterations": Field(match[5] + (match[6] or ""), number),
    }
    words = line[match.end() :].split()
    counters = _counters(heads, line[match.end() :]) if heads else []
    name_start = 0
    for place, word in enumerate(words):
        name, _, printed = word.rpartition("=")
        if name:  # a name may hold spaces: `FOM: GB/s=12.5`
            name = " ".join([*words[name_start:place], name])
        if "=" in word or _COUNTER.fullmatch(word) or word == "items/s":
            name_start = place + 1
        # Before counters had names, both rates were printed in steps of 1024.
        unnamed = not name and (word.endswith("B/s") or words[place + 1 : place + 2] == ["items/s"])
        if unnamed:
            name = "bytes_per_second" if word.endswith("B/s") else "items_per_second"
        elif not name and place < len(counters):
            name = counters[place]
        if name and (counter := _COUNTER.fullmatch(printed)):
            # Bytes are in steps of 1024 even in the versions that print `M/s` rather than `Mi/s`.
            exponent = _EXPONENTS[counter[2]]
            step = 1024 if exponent > 0 and (counter[3] or unnamed or name == "bytes_per_second") else 1000
            value = f"{float(counter[1]) * step**exponent:.15g}"
            fields[name] = Field(value, number, {"/s": "1/s", None: ""}.get(counter[4], counter[4]))
    return fields


def _counters(heads: str, cells: str) -> list[str]:
    """The name above each cell. Names may hold spaces, but each ends where its column does."""
    names = heads.split()
    ends = [cell.end() for cell in re.finditer(r"\S+", cells) if _COUNTER.fullmatch(cell[0])]
    if len(names) > len(ends) and set(ends) <= {word.end() for word in re.finditer(r"\S+", heads)}:
        return [heads[start:end].strip() for start, end in pairwise([0, *ends])]
    return names if len(names) <= len(cells.split()) else []


class Entries:
    """The entries of one run. Two benchmarks may be registered under one name, and are then no repeats.

    JSON tells them apart by `family_index`. Elsewhere, only repetitions are followed by their aggregates.
    """

    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self.waiting: list[dict[str, Field]] = []  # of one name, until it shows whether aggregates follow
        self.instances: Counter[str] = Counter()
        self.families: dict[tuple[str, str], int] = {}

    def add(self, fields: dict[str, Field]) -> None:
        name, statistic = _name(fields)
        if self.waiting and _name(self.waiting[0])[0] != name:
            self.flush()
        if family := _text(fields, "family_index"):
            if (name, family) not in self.families:
                self.instances[name] += 1
                self.families[name, family] = self.instances[name]
            self._add(fields, name, statistic, self.families[name, family])
        elif statistic:
            if self.waiting or statistic == "mean":
                self.instances[name] += 1
            for repetition in (*self.waiting, fields):
                self._add(repetition, *_name(repetition), self.instances[name])
            self.waiting = []
        else:
            self.waiting.append(fields)
            if len(self.waiting) == _MOST_REPETITIONS:
                self.flush()

    def flush(self) -> None:
        for fields in self.waiting:
            name, statistic = _name(fields)
            if _text(fields, "repetition_index") in ("", "0"):
                self.instances[name] += 1
            self._add(fields, name, statistic, self.instances[name])
        self.waiting = []

    def _add(self, fields: dict[str, Field], name: str, statistic: str, instance: int) -> None:
        labels = {"benchmark": name}
        if instance > 1:
            labels["instance"] = str(instance)
        if statistic:
            labels["statistic"] = statistic
        _add_benchmark(self.parser, fields, labels)


def _text(fields: dict[str, Field], key: str) -> str:
    return fields[key].text if key in fields else ""


def _name(fields: dict[str, Field]) -> tuple[str, str]:
    """The benchmark's name, and the statistic if this entry is an aggregate."""
    name, statistic = fields["name"].text, _text(fields, "aggregate_name")
    if statistic:
        return _text(fields, "run_name") or name.removesuffix(f"_{statistic}"), statistic
    if "run_type" not in fields and (match := _STATISTIC.fullmatch(name)):
        return match[1], match[2]
    return name, ""


def _add_benchmark(parser: Parser, fields: dict[str, Field], labels: dict[str, str]) -> None:
    text = partial(_text, fields)
    line, statistic = fields["name"].line, labels.get("statistic", "")
    if "error_message" in fields or text("error_occurred") == "true":
        parser.add("time", None, "s", labels, line=line, valid=False, note=text("error_message") or "error")
        return
    if "skip_message" in fields or text("skipped") == "true":
        parser.text("skipped", text("skip_message") or "skipped", labels, line)
        return
    fraction = text("aggregate_unit") == "percentage" or statistic in ("cv", "RMS")
    role: Role = "info" if fraction or statistic in ("stddev", "BigO") else "result"
    taken = set(_metrics_of(*fields))
    for key, (printed, line, unit) in fields.items():
        if key in _BOOKKEEPING or not (is_number(printed) or printed.endswith("Infinity")):
            continue
        if unit == "%":
            printed, unit = printed + "e-2", ""
        if key in _TIMES:
            # JSON had no `time_unit` while nanoseconds were the only choice.
            unit = "" if fraction else unit or text("time_unit") or "ns"
            parser.number(_TIMES[key], printed, unit, labels, role, line)
        elif key == "iterations" or key in _FITS:
            parser.number(
                key, printed, text("time_unit") if key.endswith("coefficient") else "", labels, "info", line
            )
        else:
            metric, unit = _RATES.get(key) or _counter(key, printed, unit, taken)
            taken.add(metric)
            # A counter that is NaN does not make the timing wrong.
            finite = printed[-1].isdigit()
            parser.number(metric, printed, "" if fraction else unit, labels, role if finite else "info", line)


@lru_cache(maxsize=1024)
def _metrics_of(*keys: str) -> frozenset[str]:
    return frozenset((*_TIMES.values(), *(_RATES[key][0] if key in _RATES else snake(key) for key in keys)))


def _counter(name: str, printed: str, printed_unit: str, taken: set[str]) -> tuple[str, str]:
    """A user counter's metric and unit. A name loses its unit where the value is converted."""
    stem, unit = _unit_in(name)
    if printed_unit == "1/s" and base_unit(unit)[1] == "B":
        unit += "/s"
    factor, base = base_unit(unit)
    agrees = not printed_unit or (printed_unit == "1/s" and base.endswith("/s"))
    # `GFLOPS=12.5G/s` was given plain operations, and the prefix must not count twice.
    counted_twice = float(printed) >= 1e6 and float(printed) * float(factor) >= _IMPLAUSIBLE and factor > 1
    if not unit or not agrees or counted_twice:
        return snake(name), printed_unit
    if factor == 1:
        return snake(name), unit
    metric = stem or _NAME_OF_UNIT.get(base, "throughput" if base.endswith("/s") else "counter")
    while metric in taken:
        metric += "_counter"
    return metric, unit


@lru_cache(maxsize=1024)
def _unit_in(name: str) -> tuple[str, str]:
    """`FOM: GB/s`, `Latency (ms)` and `read_gflops` hold a unit. A bare `W` or `min` does not."""
    match = _NAME_WITH_UNIT.fullmatch(name)
    if match and is_unit(unit := match[2] or match[3]):
        return snake(match[1]), unit
    kind, stem, unit, *_ = column(name)
    return (stem, unit) if kind == "result" and unit and is_unit(unit) else ("", "")
