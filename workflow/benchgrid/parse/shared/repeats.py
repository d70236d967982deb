"""Whether rows of a user's table that agree in their labels are repeats of one experiment."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import isclose

from benchgrid.base.units import to_base
from benchgrid.parse.shared.columns import Column, quantity

_MOST_REMEMBERED = 200_000
_NEVER_SET = ("run", "trial")  # unlike `repeat` or `iteration`, these cannot say how much work was done
NOISE = 0.1


class Repeats:
    """Remembers what the columns that may be settings held in the rows so far."""

    def __init__(self, doubted: set[str] | None) -> None:
        """Given `doubted`, measures that vary widely are only added to it. The caller compares repeats."""
        self._doubted = doubted
        self._first: dict[int, str] = {}  # by labels and column
        self._has_forgotten = False
        self._counted: dict[str, tuple[int, int]] = {}  # the range of each counter
        self._gapped: set[str] = set()  # the counters that have skipped a number

    def objection(
        self, labels: Mapping[str, str], cells: Iterable[tuple[Column, str]], given: Collection[str] = ()
    ) -> str:
        """Why this row may be another experiment than the first one with its labels, and the mend.

        Earlier rows with these labels have `given` those of this row's results, perhaps in other columns.
        """
        if len(self._first) > _MOST_REMEMBERED:
            self._first.clear()
            self._has_forgotten = True
        row, remembered = hash((*labels, *labels.values())), self._first
        suspects = []
        for field, cell in cells:
            key = row ^ hash(field.name + field.place)
            if field.doubt == "gaps" and cell:
                self._count(field.name, cell)
            if (first := remembered.get(key)) is None:
                was_absent = given and field.name not in given and not self._has_forgotten
                first = remembered[key] = "" if was_absent else cell
            if first != cell and self._is_suspect(field, first, cell):
                suspects.append(field)
        return _objection_to(suspects) if suspects else ""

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

    def _is_suspect(self, field: Column, first: str, cell: str) -> bool:
        if field.doubt == "gaps":
            return field.name in self._gapped
        if field.doubt != "far" or not (first and cell):
            return True
        if not _are_far_apart(first, cell):
            return False
        if self._doubted is None or field.kind != "result":
            return True
        self._doubted.add(field.name)
        return False


def spans(numbers: Sequence[float], share: float) -> bool:
    """Whether the least and the greatest differ by more than that share."""
    return bool(numbers) and not isclose(min(numbers), max(numbers), rel_tol=share)


def _are_far_apart(*cells: str) -> bool:
    numbers = [to_base(float(found[0]), found[1])[0] for found in map(quantity, cells) if found]
    return len(numbers) < len(cells) or spans(numbers, NOISE)


def _objection_to(suspects: list[Column]) -> str:
    names = [field.name for field in suspects[:3]]
    if suspects[0].kind == "repeat":
        return objection(names, otherwise="it only numbers repeats")
    is_a_place = suspects[0].kind == "info" and suspects[0].doubt == "any"
    return objection(names, otherwise="" if is_a_place else "it is measured")


def objection(names: list[str], otherwise: str) -> str:
    """The words for rows that differ in these columns. `otherwise` says when they are repeats after all."""
    return (
        f"its rows differ in {' and '.join(names)}, so they may be different experiments; "
        f"write labels: [{names[0]}]" + (f"; or, if {otherwise}, name it under metrics" if otherwise else "")
    )
