"""The checked lines that the store's files are made of, and a run made from their fields."""

import json
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, BinaryIO

from benchgrid.base.errors import BenchgridError
from benchgrid.model.cell import Cell
from benchgrid.model.run import Run, Section, Step

FORMAT = 2
MARK = b"#### benchgrid "
_CRC = b', "crc": '
_STEP_FIELDS, _RUN_FIELDS = frozenset(Step.__slots__), frozenset(Run.__slots__)
_decode = json.JSONDecoder().decode


class Damaged(Exception):
    """A stored file is not as it was written."""


def seal(data: dict[str, Any]) -> bytes:
    """One line of JSON whose last key is the checksum of all before it."""
    head = json.dumps(data).encode()[:-1]
    return head + _CRC + b"%d}\n" % zlib.crc32(head)


def unseal(text: bytes, name: str) -> dict[str, Any]:
    try:
        data = _decode(text.decode())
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


def _known(fields: Mapping[str, Any], names: frozenset[str]) -> Mapping[str, Any]:
    """Fields that a later release added are passed over."""
    return fields if names.issuperset(fields) else {name: fields[name] for name in names & fields.keys()}


def load_step(fields: Mapping[str, Any], sections: list[Section]) -> Step:
    step = Step(**_known(fields, _STEP_FIELDS))
    step.sections = sections
    return step


def load_run(fields: Mapping[str, Any], steps: list[Step]) -> Run:
    run = Run(**_known(fields, _RUN_FIELDS))
    cell = fields["cell"]
    run.cell = Cell(cell["machine"], cell["kernel"], cell["precision"], tuple(sorted(cell["params"].items())))
    run.steps = steps
    return run


@lru_cache(maxsize=256)
def title(name: str) -> bytes:
    """The line before a section. A line end follows the section."""
    return MARK + ascii(name)[1:-1].encode() + b"\n"


def place(sections: Iterable[Section], offset: int) -> tuple[list[Section], int]:
    """The sections with the offsets that they have if written from `offset` on, and where they end."""
    placed = []
    for name, _, size, crc in sections:
        offset += len(title(name))
        placed.append(Section(name, offset, size, crc))
        offset += size + 1
    return placed, offset


def read_sections(file: BinaryIO, step: Step) -> dict[str, bytes]:
    output = {}
    for name, offset, size, crc in step.sections:
        file.seek(offset)
        output[name] = data = file.read(size)
        if len(data) != size or zlib.crc32(data) != crc:
            raise Damaged("its output was cut or changed")
    return output
