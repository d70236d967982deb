"""A run's entry in the index: as much of it as planning, parsing and history need."""

import marshal
from collections.abc import Mapping
from operator import attrgetter
from sys import intern
from typing import Any, NamedTuple

from benchgrid.model.cell import Cell
from benchgrid.model.run import Run, Section, Step

_HARDWARE = ("cores", "cpus", "cpus_offered", "gpus", "gpu_count", "driver")


class Entry(NamedTuple):
    """A field that `entry_of` does not derive is the run's field of that name."""

    name: str
    log: str  # the name that users see, and give to `benchgrid show`
    stamp: str  # of its files
    cell: Cell
    kind: str
    status: str
    detail: str
    fingerprint: str
    parts: dict[str, str]
    conditions: str
    hardware_key: str
    planned: float
    started: float
    finished: float
    host: str
    commit: str
    context: dict[str, str]
    refers_to: str
    width: float | None
    repeats: int
    groups: list[str]
    uncounted: list[str]  # the groups whose pass gave nothing
    order: float
    purpose: str
    ran_on: str
    marks: dict[str, str]
    software: dict[str, Any]
    software_summary: str
    file_system: str
    variables: dict[str, str]
    reader: dict[str, Any]
    node: Mapping[str, str] = {}  # its CPUs and GPUs, and the run's lists of visible GPUs
    packed_steps: bytes = b""  # see `steps`
    amendments: tuple[Any, ...] = ()  # the entries of later words on it; the plan fills this in

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def is_ordinary(self) -> bool:
        """Whether it belongs to its cell's history, as one that was measured to confirm a change does."""
        return self.purpose in ("", "confirm")

    @property
    def is_in_history(self) -> bool:
        """Whether it is an ordinary run that has finished, and so has output to be read."""
        return self.kind == "run" and self.status == "done" and self.is_ordinary

    @property
    def steps(self) -> list[Step]:
        """Those of a finished run that give values, with what it takes to find and parse their output."""
        return [
            Step(kind, 0.0, "", wall, cpu, "", group, note, list(map(Section._make, sections)), {}, journal)
            for kind, wall, cpu, group, note, sections, journal in marshal.loads(self.packed_steps)
        ]

    @property
    def place(self) -> tuple[float, bool, float, str]:
        """Its place among the runs. In a batch, a finished attempt is the last, whatever the clocks."""
        return self.order, self.status != "open", self.finished or self.started, self.name


_COPIED = [name for name in Entry._fields if name in Run.__slots__]
_copied_from = attrgetter(*_COPIED)


def entry_of(name: str, log: str, stamp: str, record: Run) -> Entry:
    repeats, passes = record.repeats, record.passes
    hosts = dict.fromkeys([step.host for step in repeats or record.steps])
    gpu_lists = {name: text for name, text in record.environment.items() if name.endswith("_VISIBLE_DEVICES")}
    parsed = record.steps if record.kind == "import" else repeats + passes
    fields = dict(zip(_COPIED, _copied_from(record), strict=True))
    fields.update(
        name=name,
        log=log,
        stamp=stamp,
        order=record.order or record.finished or record.started,
        host="+".join(hosts) or record.node.get("host", ""),
        repeats=len(repeats),
        uncounted=[step.group for step in passes if not step.sections],
        groups=[step.group for step in passes],
        node={name: record.node[name] for name in _HARDWARE if name in record.node} | gpu_lists,
        packed_steps=_packed(parsed if record.status == "done" else []),
        amendments=(),
    )
    return Entry._make(map(fields.__getitem__, Entry._fields))


def _packed(steps: list[Step]) -> bytes:
    """As objects, the steps would take several times the memory of all the rest of an entry."""
    return marshal.dumps(
        [
            (
                intern(step.kind),
                step.wall_time,
                step.cpu_time,
                step.group,
                step.note,
                [(intern(name), offset, size, crc) for name, offset, size, crc in step.sections],
                step.journal,
            )
            for step in steps
        ]
    )
