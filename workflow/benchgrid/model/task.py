"""A cell with all that is needed to measure it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchgrid.model.cell import Cell
from benchgrid.model.needs import Needs

Pairs = tuple[tuple[str, str], ...]
Bounds = tuple[str, float | None, float | None]  # a metric, and its least and greatest value in base units


class File(NamedTuple):
    """A file that a cell depends on. A small one is frozen; a linked one is checked on the node."""

    path: str  # as the work folder shows it, or absolute for one that stays where it is
    digest: str
    executable: bool
    source: str  # where it lies on the submit host
    linked: bool


class Container(NamedTuple):
    kind: str  # definition, image or address
    name: str  # as typed
    files: tuple[File, ...]  # a definition or image, then the files that a definition copies
    key: str  # its content


class Repeats(NamedTuple):
    """From `least` repeats on, stop once the interval is within `width` of the median, or at `most`."""

    least: int
    most: int
    width: float = 0.0

    def met(self, count: int, width: float | None) -> bool:
        return count >= self.most or (count >= self.least and width is not None and width <= self.width)


@dataclass(slots=True)
class Task:
    """A cell with all that is needed to measure it."""

    cell: Cell
    fingerprint: str
    parts: Mapping[str, str]  # the fingerprint by aspect, to say what changed
    run: str
    setup: str = ""
    build: str = ""
    launcher: str = ""
    builtin: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    build_files: tuple[File, ...] = ()
    run_files: tuple[File, ...] = ()
    templates: Mapping[str, str] = field(default_factory=dict)
    outputs: tuple[str, ...] = ()
    container: Container | None = None
    container_args: tuple[str, ...] = ()
    needs: Needs = field(default_factory=Needs)
    numa: int | None = None
    repeats: Repeats = field(default=Repeats(1, 1))
    timeout: float = 600.0
    counters: tuple[str, ...] = ()  # a pass each: a group's name, or events joined by commas
    prepare: str = ""
    in_place: tuple[str, ...] = ()
    sources_in_place: tuple[str, ...] = ()  # they are not copied, and a run records their content
    has_view: bool = True  # False: the config rules a read-only view of the project out
    needs_view: bool = True  # it does not run without one
    bind: str = ""  # close, spread or none; empty if the config does not say
    variables: Mapping[str, str] = field(default_factory=dict)  # the text of every placeholder
    # The derived values and cases' values that cannot change the run, such as an expected answer. They are
    # columns like the cell's parameters, but no part of the cell, so an edit of one measures nothing again.
    shown: Pairs = ()
    written: Pairs = ()  # the parameters whose values hold placeholders, as typed
    limits: tuple[Bounds, ...] = ()
    fetched: Pairs = ()  # each name under `fetch`, with its commit or checksum
    # Runs of format 1 name no software, so more files stand in their fingerprints. Empty where none do.
    former_files: str = ""
    former_fingerprint: str = ""

    @classmethod
    def load(cls, data: dict[str, Any]) -> "Task":
        task = cls(**data)
        task.cell = Cell.load(data["cell"])
        task.build_files, task.run_files = load_files(task.build_files), load_files(task.run_files)
        task.needs, task.repeats = Needs(*task.needs), Repeats(*task.repeats)
        if task.container:
            kind, name, files, key = task.container
            task.container = Container(kind, name, load_files(files), key)
        return task

    @property
    def files(self) -> tuple[File, ...]:
        return self.build_files + self.run_files + (self.container.files if self.container else ())


def load_files(data: Sequence[Sequence[Any]]) -> tuple[File, ...]:
    return tuple(File(*file) for file in data)
