"""Flat JSON objects that differ only in their values, which are read as the rows of a table."""

import re
from typing import Any, NamedTuple

from benchgrid.parse.log import Log
from benchgrid.parse.shared.documents import Number
from benchgrid.parse.shared.records import Layout
from benchgrid.parse.table import Table

_NUMBER = r"(-?(?:0|[1-9][0-9]*+)(?>(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?))"
_WORDS = r'"(?![^"\n]*Infinity)([\w.:/+-]++(?>(?: [\w.:/+-]++)*))"'
_is_plain_key = re.compile(r"[\w /()%.-]++", re.ASCII).fullmatch


class Template(NamedTuple):
    """The text of such an object, be it on one line or with a line for each key and brace."""

    pattern: str
    height: int
    layout: Layout
    places: list[int]  # where each column of the layout stands among the keys

    def take(self, log: Log) -> Table | None:
        table = log.take_table(self.pattern, self.height)
        return table and Table(table.lines, [table.columns[place] for place in self.places])


def template_of(fields: dict[str, Any], height: int, keys: list[str], layout: Layout) -> Template | None:
    """For the objects that are printed like this one, of `height` lines. `keys` name the layout's columns."""
    if not (layout.is_plain and layout.results and height in (1, len(fields) + 2)):
        return None
    if not all(_is_plain_key(key) and isinstance(value, str) for key, value in fields.items()):
        return None
    if any(type(fields[keys[place]]) is not Number for place, _, _ in layout.results):
        return None
    gap = " *+" if height == 1 else r"\n[ \t]*+"
    members = (
        f'{gap}"{re.escape(key)}" ?: ?{_NUMBER if type(value) is Number else _WORDS}'
        for key, value in fields.items()
    )
    pattern = rf"\{{{','.join(members)}{gap}\}},?"
    return Template(pattern, height, layout, [list(fields).index(key) for key in keys])
