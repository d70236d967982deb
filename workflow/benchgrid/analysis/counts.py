"""How many cells have each kind of trouble. The terminal, the mail and the report all say these numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from benchgrid.analysis.events import Event
from benchgrid.model.result import Results

_OF_EVENTS = {"regressed": ("regression",), "out of bounds": ("limit", "disagreement")}
_OF_STATUSES = {"failed": "failed", "timed out": "timeout", "invalid": "invalid", "pending": "pending"}


class Count(NamedTuple):
    trouble: str
    cells: int
    failing: int  # those of them that make this invocation end non-zero

    @property
    def noun(self) -> str:
        """What follows the number."""
        return f"{'cell' if self.cells == 1 else 'cells'} {self.trouble}"


def counts_of(results: Results, events: Sequence[Event]) -> list[Count]:
    """A count for every kind of trouble, the gravest first."""
    counts = []
    for trouble, kinds in _OF_EVENTS.items():
        alarms = [alarm for event in events if event.kind in kinds for alarm in event.alarms]
        failing = {id(alarm.cell) for alarm in alarms if alarm.fails}
        counts.append(Count(trouble, len({id(alarm.cell) for alarm in alarms}), len(failing)))
    for trouble, status in _OF_STATUSES.items():
        cells = [cell for cell in results.cells if cell.status == status]
        counts.append(Count(trouble, len(cells), sum(cell.driven for cell in cells)))
    return counts


def grounds_for_failing(results: Results, events: Sequence[Event]) -> str:
    """`13 cells regressed, 2 cells failed`, or nothing if the invocation passes."""
    grounds = []
    for count in counts_of(results, events):
        if count.failing:
            others = count.cells - count.failing
            aside = f" ({others} of them outside this invocation)" if others else ""
            grounds.append(f"{count.cells} {count.noun}{aside}")
    return ", ".join(grounds)
