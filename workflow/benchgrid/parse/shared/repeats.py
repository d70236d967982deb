"""Whether rows of a user's table that agree in their labels are repeats of one experiment."""

from collections.abc import Iterable, Mapping
from math import frexp

from benchgrid.parse.shared.columns import INDEX, Column
from benchgrid.parse.shared.values import is_number

_MOST_REMEMBERED = 200_000
_NEVER_SET = ("run", "trial")  # unlike `repeat` or `iteration`, these cannot say how much work was done
_NOISE = 1.25  # round numbers that are closer than this may well be measured


class Repeats:
    """Remembers what the columns that may be settings held in the rows so far."""

    def __init__(self) -> None:
        self._first: dict[int, str] = {}  # by labels and column
        self._counted: dict[str, tuple[int, int]] = {}  # the range of each counter
        self._gapped: set[str] = set()  # the counters that have skipped a number

    def objection(self, labels: Mapping[str, str], cells: Iterable[tuple[Column, str]]) -> str:
        """Why this row may be another experiment than the first one with its labels, and the mend."""
        if len(self._first) > _MOST_REMEMBERED:
            self._first.clear()
        row, remembered = hash((*labels, *labels.values())), self._first
        differing, is_numbered = [], False
        for field, cell in cells:
            key = row ^ hash(field.name)
            first = remembered.get(key)
            if field.doubt == "gaps" and cell:
                self._count(field.name, cell)
                is_numbered = is_numbered or (first not in (None, cell) and field.name != INDEX)
            if first is None:
                remembered[key] = cell
            elif first != cell:
                differing.append((field, first, cell))
        suspects = [
            field for field, first, cell in differing if self._is_suspect(field, first, cell, is_numbered)
        ]
        return _mend(suspects) if suspects else ""

    def _count(self, name: str, cell: str) -> None:
        """A counter takes every number in turn, be it for each experiment or through the whole table."""
        digits = cell.removesuffix(".0")
        if not (digits.isdecimal() and len(digits) < 20):
            self._gapped.add(name)
            return
        number = int(digits)
        low, high = self._counted.get(name, (number, number))
        if name not in _NEVER_SET and not low - 1 <= number <= high + 1:
            self._gapped.add(name)
        self._counted[name] = min(low, number), max(high, number)

    def _is_suspect(self, field: Column, first: str, cell: str, is_numbered: bool) -> bool:
        if field.doubt == "gaps":
            return field.name in self._gapped
        if field.doubt == "round":  # the author's own count of repeats outweighs the look of a number
            return not is_numbered and _look_chosen(first, cell)
        return True


def _look_chosen(*cells: str) -> bool:
    """Whether these numbers are round, as settings are, and further apart than noise."""
    words = [cell.partition(" ")[0] for cell in cells]
    if not all(is_number(word) and _is_round(float(word)) for word in words):
        return False
    low, high = sorted(abs(float(word)) for word in words)
    return high > low * _NOISE


def _is_round(number: float) -> bool:
    """Such as 0.1, 250, 0.125 and 4096."""
    digits = f"{abs(number):.12e}".partition("e")[0].replace(".", "").rstrip("0")
    return len(digits) <= 2 or digits[2:] == "5" or frexp(abs(number))[0] == 0.5


def _mend(suspects: list[Column]) -> str:
    names = [field.name for field in suspects[:3]]
    otherwise = {"info": "", "repeat": "; or, if it only numbers repeats, name it under metrics"}.get(
        suspects[0].kind, "; or, if it is measured, name it under metrics"
    )
    return (
        f"its rows differ in {' and '.join(names)}, so they may be different experiments; "
        f"write labels: [{names[0]}]{otherwise}"
    )
