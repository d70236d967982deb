"""Tables that a user's own program or a spreadsheet wrote: a header, then rows."""

import csv
import re
from collections import deque

from benchgrid.base.units import is_unit
from benchgrid.parse.lines import CUT, Line
from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.columns import Column, column, quantity, unit_of
from benchgrid.parse.shared.records import Layout, Record, Records, is_measurement, settle
from benchgrid.parse.shared.values import is_number
from benchgrid.parse.shared.verdicts import ABSENT, is_failure

_SEPARATORS = "\t;,|"
_NAME = re.compile(r"(?:[^\W\d]|%)[\w ,%/（）()\[\].^*#+-]{0,60}(?<!\.)|")
_LOCAL = re.compile(r"([-+]?\d[\d.,'’ \u202f]*+)((?:[eE][-+]?\d++)?(?:\s*+[^\d\s]{1,12})?)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:[.,]\d{2,3})*[.,]\d{3})")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:['’ \u202f]\d{3})+")
_SUMMARIES = frozenset(("total", "sum", "average", "mean"))
_SPACES = re.compile(r"['’ \u202f]")
_TWO_NUMBERS = re.compile(r"\d +(?!\d{3}(?!\d))\d")
_FIRST_CELL = re.compile(r'[# ]*+([^,;|\t"]++)')
# A line that ends inside a quoted cell.
_OPEN_CELL = re.compile(r'(?>(?:[^"]*+"[^"]*+")*)(?:[^"]*[,;|\t] *)?"[^"]*+')
_is_json = re.compile(r'[{}],?$|\{? ?"[^"]*+" ?:').match
_PLAIN_NUMBER = r"-?[0-9]++(?>(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)"
_PLAIN_WORD = r"[\w.:/+-]++"
_MOST_WORDS = 5
_MOST_LINES_IN_A_ROW = 100
_MOST_STRAY_LINES = 20


class Csv(Parser):
    holds = True

    def start(self) -> None:
        self.above = ""  # the latest line that may turn out to be a header
        self.headers: list[str] = []
        self.columns: list[Column] = []
        self.layout = Layout([])
        self.plain_row: re.Pattern[str] | None = None
        self.separator = ","
        self.point = ""  # the decimal mark, once a cell has shown it
        self.last_row: deque[str] = deque(maxlen=8)  # the last cells of the latest rows
        self.last_line = 0
        self.numbered = False
        self.records = Records(self)
        self.pieces: list[Line] = []  # the lines so far of a row with a line break in a quoted cell

    def read(self, line: str) -> bool:
        if line[0] in '{}"' and not self.pieces and _is_json(line):
            self.above = ""
            return False
        if self._plain_row(line):
            return True
        if not self.pieces and not (line.count('"') % 2 and _OPEN_CELL.fullmatch(line)):
            return self._line(line)
        self.pieces.append((self.log.line, line))
        joined = " ".join(piece for _, piece in self.pieces)
        if joined.count('"') % 2 == 0 and self._is_one_row(joined):
            self.pieces = []
            return self._line(joined)
        if joined.count('"') % 2 == 0 or len(self.pieces) > _MOST_LINES_IN_A_ROW:
            self._give_up_cell()
        return False

    def finish(self) -> None:
        while self.pieces:
            self._give_up_cell()
        super().finish()

    def _is_one_row(self, joined: str) -> bool:
        """Whether these lines make a row or a header. Two stray quotes must not swallow the rows between."""
        if self.columns and self._fitted(joined):
            return True
        separators = [mark for mark in _SEPARATORS if mark in joined]
        if self.above and any(len(_cells(joined, m)) == len(_cells(self.above, m)) > 1 for m in separators):
            return True
        return any(_are_names(_cells(joined, mark)) for mark in separators)

    def _give_up_cell(self) -> None:
        """The quote opened no cell, so the lines after it are read as they are."""
        (number, first), *others = self.pieces
        self.pieces, now = [], self.log.line
        if self.log.named and self.columns and self.separator in first and not first.endswith(CUT):
            self.fail(f"a quoted cell in line {number} is never closed")
            self.release()
        for self.log.line, line in others:
            self.read(line)
        self.log.line = now

    def _line(self, line: str) -> bool:
        if self.columns and self.log.line - self.last_line > _MOST_STRAY_LINES and not self.log.named:
            self.columns = []
        if not line.strip(',;|"-: \t'):
            return False
        above, self.above = self.above, line if _may_be_header(line) else ""
        if above and (joined := _with_units(above, line)):
            self.above = joined
            return False
        if (above and self._header(above, line)) or (self.columns and self._row(line)):
            self.above, self.last_line = "", self.log.line
            return True
        if self._is_misshapen_row(line):
            self.fail(f"line {self.log.line} does not have the {len(self.headers)} cells of its header")
            self.release()
        return False

    def _is_misshapen_row(self, line: str) -> bool:
        """Whether this goes on with a table of numbers, but has too few or too many cells."""
        if not (self.log.named and self.columns and self.numbered) or self.log.cut:
            return False
        cells = _cells(line, self.separator)
        follows = self.log.line == self.last_line + 1
        return follows and len(cells) > 1 and all(map(is_number, cells[:2])) and not self._fitted(line)

    def _header(self, above: str, line: str) -> bool:
        """Whether `above` is a header, which only the row below it can show."""
        separator = next((mark for mark in _SEPARATORS if mark in above and mark in line), "")
        if not separator and not (self.log.named and not self.columns and column(above).kind == "result"):
            return False
        if not separator and re.search(r"\d\s+\d", line):
            return False  # spaces separate its columns
        headers = _cells(above.lstrip("# "), separator or "\t")
        while headers and not headers[-1]:
            headers.pop()
        if not _are_names(headers):
            return False
        if self.columns and headers == self.headers:
            return False
        before = self.separator, self.point, self.headers
        self.separator, self.point, self.headers = separator or "\t", "", headers
        cells = self._fitted(line.removesuffix(CUT)) or []
        record = [(column(name), self._plain(cell)) for name, cell in zip(headers, cells, strict=False)]
        is_row = _has_failed(record) or any(quantity(cell) for _, cell in record)
        if not (is_measurement(record) or (self.log.named and is_row)):
            self.separator, self.point, self.headers = before
            return False
        self._lay_out(Layout(settle(headers, (cell for _, cell in record), self.log.columns)))
        self.last_row.clear()
        self.numbered = cells[0][:1].isdigit()
        return self._row(line)

    def _lay_out(self, layout: Layout) -> None:
        self.layout, self.columns = layout, layout.columns
        cells = (_PLAIN_NUMBER if field.kind == "result" else _PLAIN_WORD for field in layout.columns)
        row = re.escape(self.separator).join(f" *+({cell})" for cell in cells)
        is_plain = layout.is_plain and layout.results
        self.plain_row = re.compile(rf"(?!(?i:{'|'.join(_SUMMARIES)})\b){row}") if is_plain else None

    def read_first(self, line: str) -> bool:
        """The short way for the rows of a long table that a program wrote."""
        if not (row := self._expected_row()):
            return False
        if not (table := self.log.take_table(row.pattern)):
            return self._plain_row(line)
        self.records.add_table(self.layout, table)
        self.last_row.extend(table.columns[-1])
        self.last_line = self.log.line
        return True

    def _expected_row(self) -> re.Pattern[str] | None:
        """The pattern of a row that needs no thought, if one can come now."""
        if self.above or self.pieces or self.point == ",":
            return None
        return self.plain_row if self.log.line - self.last_line <= _MOST_STRAY_LINES else None

    def _plain_row(self, line: str) -> bool:
        if not (expected := self._expected_row()) or not (row := expected.fullmatch(line)):
            return False
        cells = row.groups()
        self.records.add_plain(self.layout, cells)
        self.last_row.append(cells[-1])
        self.last_line = self.log.line
        return True

    def _fitted(self, line: str) -> list[str] | None:
        cells, width = _cells(line, self.separator), len(self.headers)
        if self.separator == "\t" and 1 < len(cells) < width and not self.log.cut:
            cells += [""] * (width - len(cells))  # stripping the line took its empty last cells
        return (
            cells[:width]
            if len(cells) >= width > 0 and not any(c.strip(CUT) for c in cells[width:])
            else None
        )

    def _row(self, line: str) -> bool:
        cells = self._fitted(line)
        if cells is None or (self.log.cut and line.count('"') % 2):
            return False
        if cells[0].lower() in _SUMMARIES and self.numbered:
            return True  # under sizes, `total` is no experiment; under names, it may be a phase
        if cells[-1].endswith(CUT):
            # Editors leave out the last line end too, so only missing decimals show a cut.
            cells[-1] = cells[-1].removesuffix(CUT).strip('"')
            if self.last_row and _decimals(cells[-1]) < min(map(_decimals, self.last_row)):
                cells[-1] = ""
                if self.columns[-1].kind != "result":
                    return False
        if not self.layout.is_settled and any(map(quantity, cells)):
            self._lay_out(self.layout.settled_by(self.headers, map(self._plain, cells), self.log.columns))
        record = [
            (field, self._plain(cell) if field.kind == "result" or _THOUSANDS.fullmatch(cell) else cell)
            for field, cell in zip(self.columns, cells, strict=True)
        ]
        results = [cell for field, cell in record if field.kind == "result"]
        measured = any(map(quantity, results)) or _has_failed(record)
        numbered = any(field.kind != "result" and cell[:1].isdigit() for field, cell in record)
        # A run that failed may leave nothing in its row but a name and a verdict.
        judged = any(field.kind == "verdict" and cell for field, cell in record)
        if not (measured or numbered or (judged and all(cell.lower() in ABSENT for cell in results))):
            return False
        self.last_row.append(cells[-1])
        self.records.add(self.layout, [cell for _, cell in record])
        return True

    def _plain(self, cell: str) -> str:
        """A number without its locale. One that could mean two things is left as it is, and so refused."""
        if (
            self.point != "," and "," not in cell and " " not in cell and cell.isascii() and "'" not in cell
        ) or not (match := _LOCAL.fullmatch(cell)):
            return cell
        if _TWO_NUMBERS.search(cell):
            return cell
        digits, rest = _SPACES.sub("", match[1]), match[2]
        marks = [mark for mark in digits if mark in ".,"]
        if not marks:
            return digits + rest
        if len(set(marks)) == 2 or not _GROUPED.fullmatch(digits):
            self.point = point = marks[-1]
        elif len(marks) > 1:
            point = "," if marks[0] == "." else "."
        elif not (point := self.point or {";": marks[0], ",": "."}.get(self.separator, marks[0].strip(","))):
            return cell
        return digits.replace("." if point == "," else ",", "").replace(",", ".") + rest


def _has_failed(record: Record) -> bool:
    """Whether the row has a word such as `OOM` for each result that it has."""
    results = [cell for field, cell in record if field.kind == "result" and cell.lower() not in ABSENT]
    return bool(results) and all(map(is_failure, results))


def _may_be_header(line: str) -> bool:
    """A quick look at the first cell, as most lines of a log are offered here and are no header."""
    first = _FIRST_CELL.match(line)
    return not first or bool(_NAME.fullmatch(first[1].strip()))


def _are_names(cells: list[str]) -> bool:
    return all(_NAME.fullmatch(name) and name.count(" ") < _MOST_WORDS for name in cells)


def _cells(line: str, separator: str) -> list[str]:
    if separator == "|":
        line = line.removeprefix("|")
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def _with_units(above: str, line: str) -> str:
    """The header `above`, if `line` is a row of nothing but its units."""
    separator = next((mark for mark in _SEPARATORS if mark in above and mark in line), "")
    if not separator or len(line) > len(above) or line.count(separator) != above.count(separator):
        return ""
    units = [cell.strip("()[]-") for cell in _cells(line, separator)]
    if not all(not unit or is_unit(unit_of(unit)) for unit in units):
        return ""
    names = zip(_cells(above, separator), units, strict=False)
    return separator.join(
        f"{name} ({unit})" if unit and not column(name).unit else name for name, unit in names
    )


def _decimals(cell: str) -> int:
    digits = cell.replace(",", ".").partition(".")[2]
    return len(digits) if digits.isdigit() else 0
