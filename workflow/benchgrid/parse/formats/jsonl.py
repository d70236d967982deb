"""JSON from a user's own program or a built-in kernel: an object a line, or an array of objects."""

import json
import re
from collections.abc import Iterable
from typing import Any

from benchgrid.parse.fact import Role
from benchgrid.parse.lines import CUT
from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.alike import Template, template_of
from benchgrid.parse.shared.columns import UNITLESS, column, label_of, quantity, unit_of
from benchgrid.parse.shared.documents import Number, Repeating, first_document, mended, text_of_json
from benchgrid.parse.shared.records import Layout, Records, is_measurement, settle
from benchgrid.parse.shared.values import is_number, precision, scale, snake
from benchgrid.parse.shared.verdicts import failure_of

_FACT_KEYS = frozenset(("metric", "value", "unit", "labels", "valid", "note", "role"))
_ROLES: dict[str, Role] = {"counter": "counter", "info": "info"}
_GROUPS = ("labels", "params", "parameters", "config", "metrics", "results")  # they add nothing to a name
_STRING = re.compile(r'"(?>[^"\\]|\\.)*+"')
_KEY = re.compile(r'"([^"]++)"\s*+:')
_JSON_LINE = re.compile(
    r'["{}\[\],]|(?:-?[\d.]|true|false|null|-?nan|-?inf)[\w.+, -]*+[\]}, ]*+$', re.IGNORECASE
)
_MOST_SHAPES = 1000
_ALIKE = 50  # so many objects of one shape in a row are worth compiling a pattern for
_DEEPEST = 8
_MOST_KEYS = 32
_LONGEST_OBJECT = 1 << 24


class JsonLines(Parser):
    holds = True

    def start(self) -> None:
        self.shapes: dict[tuple[object, ...], tuple[list[str], Layout]] = {}
        self.records = Records(self)
        self.in_array = False
        self.pieces: list[str] = []  # the lines so far of an object that spans several
        self.opened = self.depth = self.size = 0
        self.shape: tuple[object, ...] = ()  # that of the latest record
        self.alike = 0  # how many records in a row have had it
        self.template: Template | None = None

    def read_first(self, line: str) -> bool:
        """The short way for the lines of a long array, once it has given a result."""
        if self.template and line[0] == "{" and not self.pieces and (table := self.template.take(self.log)):
            self.records.add_table(self.template.layout, table)
            return True
        if not self.in_array or self.log.claimed >= self.opened or self.size > _LONGEST_OBJECT:
            return False
        if not self.pieces:
            if line == "{":
                self._open(line, 1)
            return line == "{"
        if line[0] == '"' and "{" not in line and "}" not in line and line[-1] not in "[\0":
            self.pieces.append(line)
            self.size += len(line)
            return True
        if line == "},":
            self._gather(line)
        return line == "},"

    def read(self, line: str) -> bool:
        if self.pieces:
            if self._continues(line):
                return self._gather(line)
            self._drop(broken=line[0] == "{")
        if line[0] not in "{[,":
            self.in_array = False
            return False
        if line[0] != "{":
            rest = line[1:].lstrip()
            if rest[:1] not in ("", "{"):
                return False
            self.in_array, line = self.in_array or line[0] == "[", rest
        return self._objects(line.rstrip(CUT))

    def _objects(self, text: str) -> bool:
        """Read the objects that `text` starts with, and keep one that is still open."""
        if text == "{":
            self._open(text, 1)
            return False
        taken, place = False, 0
        while text.startswith("{", place):
            try:
                fields, place = first_document(text, place)
            except json.JSONDecodeError:
                if (better := mended(text)) != text:
                    text = better
                    continue
                if (depth := _depth(text[place:])) > 0:
                    self._open(text[place:], depth)
                elif self.log.named and _names_a_result(text[place:]):
                    self.fail(f"the object in line {self.log.line} is not JSON")
                    self.release()
                return taken
            taken |= self._object(fields, {}, sure=self.log.named)
            if self.alike == _ALIKE:
                self._learn(fields, 1)
            while text.startswith((",", " "), place):
                place += 1
        self.in_array = self.in_array and place == len(text)
        return taken

    def _open(self, text: str, depth: int) -> None:
        self.pieces, self.opened, self.depth, self.size = [text], self.log.line, depth, 0

    def _continues(self, line: str) -> bool:
        if self.log.claimed >= self.opened or self.size > _LONGEST_OBJECT:
            return False
        if line[0] == "{":
            return self.pieces[-1][-1] in "[,:"
        return line[0] == '"' or bool(_JSON_LINE.match(line))

    def _gather(self, line: str) -> bool:
        self.pieces.append(line.rstrip(CUT))
        self.size += len(line)
        before, self.depth = self.depth, self.depth + _depth(line)
        if self.depth > 0 and not (before == 1 and line[0] == "}"):
            return False
        text = "\n".join(self.pieces)
        try:
            fields, end = _mended_document(text)
        except json.JSONDecodeError:
            self._drop(broken=True)
            return False
        height, self.pieces = len(self.pieces), []
        # Programs also print their settings as one large object.
        taken = self._object(fields, {}, sure=self.log.named and self.in_array)
        if self.alike == _ALIKE:
            self._learn(fields, height)
        rest = text[end:].lstrip(", \n")
        return (bool(rest) and self._objects(rest)) or taken

    def _learn(self, fields: dict[str, Any], height: int) -> None:
        """Expect more objects like this one, if it was a record as it stands."""
        if self.shape == (*fields, True) and self.shape in self.shapes:
            self.template = template_of(fields, height, *self.shapes[self.shape])

    def _drop(self, *, broken: bool) -> None:
        if broken and self.in_array and self.log.named:
            self.fail(f"the object in line {self.opened} is not JSON")
            self.release()
        self.pieces = []

    def _object(self, fields: dict[str, Any], outer: dict[str, str], *, sure: bool, depth: int = 0) -> bool:
        """Read an object and those in its lists. `outer` holds what the objects around it say of it."""
        if type(fields.get("metric")) is str and "value" in fields:
            if type(fields) is Repeating or type(fields.get("labels")) is Repeating:
                self._refuse_conflicts([fields, fields.get("labels")])
            self._fact(_within(outer, fields) if outer else fields)
            return True
        if not (self.log.named or depth or _is_small(fields)):
            return False
        lists: dict[str, list[dict[str, Any]]] = {}
        repeating: list[Repeating] = []
        own = _flat(fields, lists, repeating)
        cells = _within(outer, own) if outer else own
        if repeating and (sure or _names_a_result(json.dumps(fields))) and self._refuse_conflicts(repeating):
            self.release()
            return True
        taken = self._record(cells, sure=sure and not lists, whole=not lists)
        if not lists or depth == _DEEPEST:
            return taken
        shared = {key: cell for key, cell in cells.items() if self._describes(key)}
        for key, members in lists.items():
            around = shared | {"list": key} if len(lists) > 1 else shared
            for member in members:
                taken |= self._object(member, around, sure=sure, depth=depth + 1)
        return taken

    def _refuse_conflicts(self, objects: Iterable[object]) -> bool:
        """Whether one of these objects has two values for a key. JSON does not say which one counts."""
        keys = (key for fields in objects if isinstance(fields, Repeating) for key in fields.conflicts())
        key = next((key for key in keys if column(key).kind != "info"), None)
        if key is not None:
            self.fail(
                f"an object has different values for its key {text_of_json(key)[:40]}; print an object for "
                "each, or read them with a json path and take"
            )
        return key is not None

    def _describes(self, key: str) -> bool:
        """Whether this key of an object may tell the members of its lists from those of another."""
        field, told = column(key), self.log.columns
        if "label" in (told.get(field.name), told.get(snake(key))):
            return True
        return field.kind != "result" or (field.doubt == "any" and field.name not in told)

    def _record(self, cells: dict[str, str], *, sure: bool, whole: bool) -> bool:
        shape = (*cells, whole)
        if shape not in self.shapes:
            told = "result" in map(self.log.columns.get, cells)
            if not (sure or told or is_measurement([(column(key), cell) for key, cell in cells.items()])):
                return False
            if len(self.shapes) > _MOST_SHAPES:
                self.shapes.clear()
                self.template = None
            # The order of an object's keys means nothing, so it must not reach the order of labels.
            ordered = sorted(cells, key=lambda key: (column(key).name, key))
            columns = settle(ordered, [cells[key] for key in ordered], self.log.columns, whole=whole)
            self.shapes[shape] = ordered, Layout(columns)
        self.shape, self.alike = shape, self.alike + 1 if shape == self.shape else 1
        ordered, layout = self.shapes[shape]
        row = [cells[key] for key in ordered]
        if not layout.is_settled:
            layout = layout.settled_by(ordered, row, self.log.columns)
            self.shapes[shape] = ordered, layout
        if layout.is_plain and all(is_number(row[place]) for place, _, _ in layout.results):
            self.records.add_plain(layout, row)
        else:
            self.records.add(layout, row)
        return True

    def _fact(self, fields: dict[str, Any]) -> None:
        metric, value = text_of_json(fields["metric"]), fields["value"]
        labels, doubtful, measured = {}, [], []
        for key in fields.keys() - _FACT_KEYS:
            field = column(key)
            if field.kind not in ("info", "repeat", "verdict") or self.log.columns.get(key) == "label":
                labels[label_of(key)] = fields[key]
            elif field.kind == "verdict" and (failure := failure_of(field.name, text_of_json(fields[key]))):
                self.fail(failure)
            elif key in self.log.columns:
                measured.append(key)
            elif field.doubt:
                doubtful.append((field, text_of_json(fields[key])))
        if isinstance(fields.get("labels"), dict):
            labels |= fields["labels"]
        labels = {text_of_json(key): text_of_json(labels[key]) for key in sorted(labels) if key != "repeat"}
        if "precision" in labels:
            labels["precision"] = precision(labels["precision"])
        for key in measured:
            self.number(key, text_of_json(fields[key]), "", labels)
        if doubtful:
            self.records.doubt({"metric": metric, **labels}, sorted(doubtful))
        unit, note = (
            unit_of(text_of_json(fields.get("unit"))),
            text_of_json(fields["note"]) if "note" in fields else "",
        )
        role = _ROLES.get(text_of_json(fields["role"]), "result") if "role" in fields else "result"
        valid = "valid" not in fields or text_of_json(fields["valid"]).lower() not in ("false", "0")
        printed = text_of_json(value).replace("Infinity", "inf")
        if (role != "info" or isinstance(value, Number)) and (found := quantity(printed)):
            self.number(metric, found[0], found[1] or unit, labels, role)
        elif value is None:
            valid = valid and role != "result"
            self.add(metric, None, scale(unit)[2], labels, role, note=f"{metric} has no value")
        elif ("role" in fields and role == "info") or not unit:
            self.add(metric, printed, unit, labels, "info" if valid else role)
        else:
            self.add(
                metric, None, scale(unit)[2], labels, role, valid=False, note=f"{metric} is not a number"
            )
        if note or not valid:
            fact = self.held[-1]
            self.held[-1] = fact._replace(
                valid=valid and fact.valid, note=note or fact.note or "the program calls it invalid"
            )
        self.release()


def _within(outer: dict[str, str], own: dict[str, Any]) -> dict[str, Any]:
    """A member's keys with those around it. A `name` in both must not hide the outer one."""
    hidden = {
        f"outer_{key}": cell
        for key, cell in outer.items()
        if own.get(key, cell) != cell and column(key).kind in ("label", "unknown") and key not in _FACT_KEYS
    }
    return outer | hidden | own


def _names_a_result(text: str) -> bool:
    return any(key == "metric" or column(key).kind == "result" for key in _KEY.findall(text))


def _mended_document(text: str) -> tuple[Any, int]:
    try:
        return first_document(text)
    except json.JSONDecodeError:
        return first_document(mended(text))


def _is_small(fields: dict[str, Any], levels: int = 2) -> bool:
    """Whether this is a small record, or holds a list of them. Other documents have meanings of their own."""
    if {dict, list}.isdisjoint(map(type, fields.values())):
        return len(fields) <= _MOST_KEYS
    items = (item for value in fields.values() for item in (value if isinstance(value, list) else [value]))
    inner = (item for item in items if isinstance(item, dict))
    return len(fields) <= _MOST_KEYS and all(levels and _is_small(item, levels - 1) for item in inner)


def _depth(line: str) -> int:
    """How many more objects the line opens than it closes."""
    if "{" not in line and "}" not in line:
        return 0
    bare = _STRING.sub("", line) if '"' in line else line
    return bare.count("{") - bare.count("}")


def _quantity_in(fields: dict[str, Any]) -> str:
    """`{"value": 950, "unit": "ms"}` is `950 ms`."""
    if fields.keys() != {"value", "unit"} or type(fields) is Repeating:
        return ""
    text = f"{text_of_json(fields['value'])} {text_of_json(fields['unit'])}"
    return text if quantity(text) else ""


def _flat(
    fields: dict[str, Any],
    lists: dict[str, list[dict[str, Any]]],
    repeating: list[Repeating],
    suffix: str = "",
    depth: int = 0,
) -> dict[str, str]:
    """Nesting is opened: `{"params": {"n": 8}}` gives `n`, or `n_params` beside another `n`.

    Lists of objects are put in `lists`, and objects that hold a key twice in `repeating`.
    """
    if type(fields) is Repeating:
        repeating.append(fields)
    cells: dict[str, str] = {}
    for key, value in fields.items():
        name = key + suffix
        if suffix and key in UNITLESS and column(suffix).unit:  # `count_latency_ms` would be a time
            name = f"{suffix[1:]}_{key}"
        if not name.isascii():
            name = text_of_json(name)
        if type(value) is Number and "Infinity" not in value:
            cells[name] = str(value)
        elif isinstance(value, dict):
            if measured := _quantity_in(value):
                cells[name] = measured
            elif depth < _DEEPEST:
                apart = key not in _GROUPS or any(
                    cells.get(inner, fields.get(inner, item)) != item for inner, item in value.items()
                )
                cells |= _flat(value, lists, repeating, f"_{name}" if apart else suffix, depth + 1)
        elif not isinstance(value, list):
            cells[name] = text_of_json(value).strip().replace("Infinity", "inf")
        elif value and all(isinstance(item, dict) for item in value):
            lists[name] = value
        elif column(name).kind != "result":  # a list is not one value
            cells[name] = text_of_json(value)
    return cells
