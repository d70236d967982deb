"""Rows of one shape, which are found with one pattern and converted a column at a time."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from benchgrid.parse.lines import Stretch

_FEWEST_ROWS = 4  # fewer cost less when they are read one by one


class Table(NamedTuple):
    lines: range  # where each row ends
    columns: Sequence[Sequence[str]]


def table_at(stretch: Stretch, line: int, row: str, height: int) -> Table | None:
    """The rows that start at this line. `row` is a pattern for `height` lines, with a group for each cell."""
    if not stretch.offsets:
        return None
    *rows, _ = _rows_and_the_rest(row).findall(stretch.text, stretch.offsets[line - stretch.start])
    if len(rows) < _FEWEST_ROWS:
        return None
    *columns, _ = zip(*rows, strict=True)
    return Table(range(line + height - 1, line + height * len(rows), height), columns)


@lru_cache(maxsize=256)
def _rows_and_the_rest(row: str) -> re.Pattern[str]:
    """The second branch ends the search at the first other line. Its group makes every match a tuple."""
    return re.compile(rf"\n[ \t]*+(?:{row})[ \t]*+(?=\n)|()(?s:.+)")
