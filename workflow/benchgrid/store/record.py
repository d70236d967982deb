"""The record of a run, and its form on disk."""

import json
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchgrid.errors import BenchgridError
from benchgrid.spec import Cell

FORMAT = 1
_CRC = b', "crc": '


class Damaged(Exception):
    """A stored file is not as it was written."""


class Section(NamedTuple):
    """A stretch of a run's log: `stdout`, `stderr`, `counters` or `file:NAME`."""

    name: str
    offset: int
    size: int
    crc: int


@dataclass(slots=True)
class Step:
    """One process of a run."""

    kind: str  # image, build, repeat, counters or import
    started: float
    host: str
    wall_time: float = 0.0
    cpu_time: float = 0.0
    failure: str = ""
    group: str = ""  # of a counter pass
    note: str = ""
    sections: list[Section] = field(default_factory=list)


@dataclass(slots=True)
class Record:
    cell: Cell
    kind: str = "run"  # run, import or acceptance
    # done, failed, timeout or skipped; `open` for a run that has only its log. Parsing decides ok or invalid.
    status: str = "open"
    detail: str = ""
    fingerprint: str = ""
    parts: dict[str, str] = field(default_factory=dict)
    conditions: str = ""  # what a `skipped` depends on
    hardware_key: str = ""
    planned: float = 0.0
    started: float = 0.0
    finished: float = 0.0
    job: str = ""
    commit: str = ""
    command: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    context: dict[str, str] = field(default_factory=dict)
    node: dict[str, str] = field(default_factory=dict)
    refers_to: str = ""  # the run whose repeats this one took over, or that it accepts
    width: float | None = None
    steps: list[Step] = field(default_factory=list)

    @property
    def repeats(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "repeat" and not step.failure]

    @property
    def passes(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "counters"]


def seal(data: dict[str, Any]) -> bytes:
    """One line of JSON whose last key is the checksum of all before it."""
    head = json.dumps(data).encode()[:-1]
    return head + _CRC + b"%d}\n" % zlib.crc32(head)


def unseal(text: bytes, name: str) -> dict[str, Any]:
    try:
        data = json.loads(text)
        newer = data.get("format", FORMAT) > FORMAT
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise Damaged("it is not a whole record") from error
    if newer:
        raise BenchgridError(
            f"{name} has store format {data['format']}, and this benchgrid reads up to format {FORMAT}. "
            "Upgrade benchgrid (pip install --upgrade, from where you got it); the store needs no change."
        )
    if data.pop("crc", None) != zlib.crc32(text.rpartition(_CRC)[0]) or not data:
        raise Damaged("its checksum does not match")
    return data


def step_data(step: Step) -> dict[str, Any]:
    data = {name: getattr(step, name) for name in Step.__slots__}
    return data | {"sections": [section._asdict() for section in step.sections]}


def load_step(data: dict[str, Any]) -> Step:
    step = Step(**data)
    step.sections = [Section(**section) for section in data["sections"]]
    return step


def dump_record(record: Record) -> bytes:
    data = {name: getattr(record, name) for name in Record.__slots__}
    data["cell"] = record.cell._asdict() | {"params": dict(record.cell.params)}
    data["steps"] = [step_data(step) for step in record.steps]
    return seal({"format": FORMAT, **data})


def load_record(text: bytes, name: str) -> Record:
    data = unseal(text, name)
    del data["format"]
    data["cell"] = Cell(**data["cell"] | {"params": tuple(sorted(data["cell"]["params"].items()))})
    data["steps"] = [load_step(step) for step in data["steps"]]
    return Record(**data)
