"""perf stat as text, CSV (-x) and JSON (-j), with intervals, repeats and aggregation modes.

With -I the parser stays `running`, and a row of perf's is one that starts with the time.
"""

import re

from benchgrid.parse.parser import Parser
from benchgrid.parse.perf.coverage import by_same_command, is_count, missed_work
from benchgrid.parse.perf.rows import (
    COMMON_EVENT,
    GROUPERS,
    Row,
    csv_row,
    json_row,
    notes,
    split_modifier,
    text_row,
)
from benchgrid.parse.shared.values import is_number, snake

_TITLE = re.compile(r"Performance counter stats for (.*?)(?: \((\d+) runs\))?:?")
_SECONDS = re.compile(r"(\d++[.,]\d++)\s++(?:\+-\s++(\d++[.,]\d++)\s++)?seconds (time elapsed|user|sys)")
_TIMES = {"time elapsed": "elapsed_time", "user": "user_time", "sys": "sys_time"}
_INTERVAL_HEADER = re.compile(r"#\s++time\s.*events")
_is_common = re.compile(COMMON_EVENT).match
_may_be_row = re.compile(r"[\d<]|CPU\d|[SN]\d|summary|[^\s,;]*-\d++[\s,;|]").match
_SEPARATORS = ",;\t|: "
_GAP = rf"[\d.,;|:\s{GROUPERS}]"
_RATES = {"K/sec": "k/s", "M/sec": "M/s", "G/sec": "G/s", "/sec": "1/s", "GHz": "GHz"}
_NEARBY_LINES = 12
_MOST_STRAY_LINES = 3
# A program that leaves its line unfinished has perf's next row appended to it.
_APPENDED_ROW = re.compile(r" (\d++\.\d{9}[\s,;|].*)|(\{\"interval\".*)")


class PerfStat(Parser):
    opens = (
        r"Performance counter stats for|# started on |#\s++time\s.*events|----- ++\d"
        r'|\{? ?"counter-value"|\{? ?"(?:interval|cpu|core|cache|cluster|die|socket|node|thread)" ?:.*"event"'
        r"|[A-Za-z][\w./:-]*+(?<=\d)[,;][\d.]++[,;]\w*+[,;][a-z][\w:-]*+[,;]\d"
        rf"|(?=[\d<CSNs])(?:summary)?{_GAP}*+(?:(?:CPU|[SN])\d[\dA-Z-]*+{_GAP}++)?"
        rf"(?:<not (?:counted|supported)>|(?<={_GAP})(?:seconds time elapsed|(?:msec|Joules|ns)[,;|:\s]"
        rf"|{COMMON_EVENT}|[A-Za-z][\w./=:-]*+(?:,[\w=,]++/\w*+| \[\w++\])?"
        r"(?:[,;|\t][\d.]++%)?[,;|\t]\d++[,;|\t]\d++[.,]\d\d\b))"
    )
    holds = True

    def start(self) -> None:
        self.labels: dict[str, str] = {}
        self.command: str | None = None
        self.trusted = False  # under a title, any row is an event's, even one whose name says nothing
        self.strays = 0
        self.timed = False
        self.first: Row | None = None
        self.last: dict[str, str] | None = None  # the labels for what is printed about the latest event
        self.time = ""
        self.intervals = 0
        self.events: set[str] = set()
        self.threads = 0
        self.places: dict[str, tuple[str, str]] = {}  # the label of each CPU or thread
        self.separator = ","
        self.is_text = False  # its rows are aligned, and not those of -x

    def read(self, line: str) -> bool:
        if line[0] in "#([" and self._comment(line):
            return True
        if line[0] == "-":
            line = line.removeprefix("----- ").lstrip()  # madgraph4gpu's scripts mark perf's rows so
        if "seconds " in line and (match := _SECONDS.match(line)):
            return self._seconds(*match.groups())
        if line.startswith("Performance c") and (match := _TITLE.fullmatch(line)):
            self.restart()
            self._begin(match[1])
            self.trusted = True
            self.text("command", match[1].removeprefix("'").removesuffix("'"), self.labels)
            self.info("runs", match[2] or "", "", self.labels)
            return True
        if row := self._row(line) or self._appended_row(line):
            self._count(row)
            return True
        if line[0] in "#([":
            return False
        self.last = None
        if self.first and line.startswith(("Topdown", "Pipeline")) and "#" in line:
            self.last = self.labels  # a group of metrics, with no event beside it
            return self._comment(line[line.index("#") :])
        self.strays += 1
        self.trusted = self.trusted and self.strays <= _MOST_STRAY_LINES
        return False

    def read_first(self, line: str) -> bool:
        """The short way for an interval's row of an event that has been seen."""
        if not (self.running and line[0].isdigit()):
            return False
        row = text_row(line) if self.is_text else csv_row(line, self.separator)
        if not (row and row.time and row.event in self.events and (self.is_text or row.share)):
            return False
        self._count(row)
        return True

    def _row(self, line: str) -> Row | None:
        if '"counter-value"' in line:
            return json_row(line)
        if not _may_be_row(line):
            return None
        if (row := csv_row(line, self.separator)) and (row.share or _is_common(row.event)):
            return row
        if row := text_row(line):
            if self.running and row.time and (row.event in self.events or self.time in ("", row.time)):
                self.is_text = self.separator not in " \t"
                return row
            marked = row.remark or row.share or row.error or row.unit or row.value[0] == "<"
            plain = row.event.isalpha() and len(row.value) < 5  # "3 branches" may be prose
            if (self.trusted and not self.timed) or (
                _is_common(row.event) and (marked or not plain) and not row.cgroup
            ):
                return row if row.time or row.remark or not self.running else None
            return row if marked and self.first and not row.cgroup and not self.running else None
        for separator in _SEPARATORS:
            if (
                separator in line
                and (row := csv_row(line, separator))
                and (row.share or _is_common(row.event))
            ):
                self.separator = separator
                return row
        return None

    def _appended_row(self, line: str) -> Row | None:
        match = _APPENDED_ROW.search(line) if self.running else None
        return self._row(match[1] or match[2]) if match else None

    def _comment(self, line: str) -> bool:
        if line.startswith("# started on "):
            self.restart()
        elif _INTERVAL_HEADER.match(line):
            if not self.intervals:
                self.restart()
            self.running = True
        elif self.last is not None and any(found := notes(line)) and line[1:].lstrip()[:1] in "+-0123456789":
            self._notes(*found)
        else:
            return False
        return True

    def _begin(self, command: str | None) -> None:
        profiled, self.log.profiled = self.log.profiled, None
        if profiled and self.log.line - profiled.line <= _NEARBY_LINES:
            self.labels = dict(profiled.labels)
            if profiled.failure:
                self.fail(profiled.failure)
        if "block" not in self.labels:
            self.labels["block"] = self.log.block(self.name, command)
        if command:
            self.log.command = (command, self.log.line)
        self.command = command

    def _seconds(self, value: str, error: str | None, kind: str) -> bool:
        if self.timed and kind == "time elapsed":
            self.restart()
        if not self.labels:
            self._begin(None)
        self.timed, self.last = True, None
        self.expect_little_more()
        self.number(_TIMES[kind], value.replace(",", "."), "s", self.labels)
        if error:
            self.info("elapsed_time_error", error.replace(",", "."), "s", self.labels)
        return True

    def _count(self, row: Row) -> None:
        time, place, count, unit, event, cgroup, error, share, remark = row
        first = self.first
        if first and (self.timed or (event == first.event and self._starts_again(row, first))):
            separator, trusted = self.separator, self.trusted and not self.timed
            self.restart()
            self.separator, self.trusted = separator, trusted
        self.first = self.first or row
        if not self.labels:
            self._begin(None)
        name, modifier = split_modifier(event)
        labels = self.labels.copy()
        if time and time != "summary":
            if time != self.time:
                self.time, self.intervals = time, self.intervals + 1
                self.info("interval_end", time, "s", {**labels, "interval": str(self.intervals)})
            labels["interval"] = f"{self.intervals}"
            self.events.add(event)
            self.running = self.reads_first = True
        if place:
            if place not in self.places:
                self.places[place] = self._place(place)
            kind, which = self.places[place]
            labels[kind] = which
        if cgroup:
            labels["cgroup"] = cgroup
        if modifier:
            labels["modifier"] = modifier
        if name == "task-clock-msecs" or (not unit and name in ("task-clock", "cpu-clock")):
            # Without a unit, old versions print milliseconds with decimals and new ones whole nanoseconds.
            name, unit = name.removesuffix("-msecs"), "ms" if "." in count else "ns"
        elif not unit and name in ("duration_time", "user_time", "system_time"):
            unit = "ns"
        if count.startswith("<"):
            self.add(name, None, "", labels, "counter", note=count.strip("<>"))
            self.last = None
            return
        self.number(name, count, unit or "", labels, "counter")
        labels["event"] = name
        self.last = labels
        self._notes(error, share, None if time else remark)

    def _starts_again(self, row: Row, first: Row) -> bool:
        """Runs without a title follow each other with nothing between them. Both rows are of one event."""
        if row.place != first.place or row.cgroup != first.cgroup or self.command:
            return False
        if not (row.time and first.time):
            return not first.time
        return row.time != "summary" and row.time.zfill(20) < self.time.zfill(20)

    def _place(self, place: str) -> tuple[str, str]:
        if place.startswith("CPU") and place[3:].isdigit():
            return "cpu", place[3:]
        name, _, number = place.rpartition("-")
        if not number.isdigit():
            return "cpus", place
        self.threads += 1
        return "thread", f"{name}#{self.threads}"  # ids never recur

    def _notes(self, error: str | None, share: str | None, remark: str | None) -> None:
        labels = self.last or {}
        if share:
            self.number("multiplex_share", share.replace(",", ".") + "e-2", "", labels, "counter")
        if error:
            self.info("relative_error", error.replace(",", ".") + "e-2", "", labels)
        if remark and len(words := remark.replace("%", " % ").split()) > 1:
            figure = words[0].replace(",", ".")
            unit = "%" if words[1] == "%" else _RATES.get(words[1], "")
            if is_number(figure):
                name = snake(" ".join(words[2 if unit else 1 :])) or "rate"
                self.info("printed_" + name, figure, unit, labels)

    def finish(self) -> None:
        if self.timed and self.first:
            reason = missed_work(self.held)
            if reason and self.command:
                self.log.missed_work[self.command] = reason
            elif reason is None and self.command in self.log.missed_work:
                reason = by_same_command(self.log.missed_work[self.command])
            if reason:
                self.held[:] = [
                    fact._replace(valid=False, note=reason) if is_count(fact) else fact for fact in self.held
                ]
        self.release()
