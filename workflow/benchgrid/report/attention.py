"""The report's first screen: what regressed, what failed and why, and what is pending."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchgrid.analysis.events import Event
from benchgrid.model.readings import name_of_cells
from benchgrid.model.result import CellResult, Results
from benchgrid.results.remarks import by_cause, since_when

_BAD = ("failed", "timeout", "invalid")


@dataclass(frozen=True, slots=True)
class Item:
    """One line: an event, or a cause of failure. A problem of the store or of a job has no cells."""

    tag: str
    text: str
    subject: str = ""
    cells: Sequence[CellResult] = ()
    metric: str = ""  # that it is about, if any
    command: str = ""  # that finds its cause


@dataclass(frozen=True, slots=True)
class Group:
    """Lines of one kind."""

    title: str
    tone: str  # bad or warn
    items: list[Item]


def attention_groups(results: Results, events: Sequence[Event]) -> list[Group]:
    """The groups that have a line, the gravest first."""

    def found(*kinds: str) -> list[Item]:
        return [_event_item(event) for event in events if event.kind in kinds]

    def with_status(*statuses: str) -> list[Item]:
        return [_cause_item(cells) for cells in by_cause(c for c in results.cells if c.status in statuses)]

    groups = [
        Group("Regressed", "bad", found("regression")),
        Group("Failed", "bad", with_status(*_BAD)),
        Group("Out of bounds", "bad", found("limit", "disagreement")),
        Group("Pending", "warn", with_status("pending")),
        Group("Store and jobs", "warn", [Item("problem", text) for text in dict.fromkeys(results.problems)]),
        Group("Worth a look", "warn", found("slow node", "step", "side metric", "vanished")),
        Group("Notices", "warn", [Item("notice", text) for text in dict.fromkeys(results.notices)]),
    ]
    return [group for group in groups if group.items]


def _event_item(event: Event) -> Item:
    return Item(event.kind, event.text, event.subject, event.cells, event.alarms[0].metric, event.bisect)


def _cause_item(cells: list[CellResult]) -> Item:
    first = cells[0]
    text = first.detail + since_when(cells)
    if len(cells) == 1:
        return Item(first.status, text, first.name, cells)
    return Item(first.status, f"{len(cells)} cells: {text}", name_of_cells(cells), cells)
