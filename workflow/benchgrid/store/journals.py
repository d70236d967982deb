"""Reading the journals of one folder."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from benchgrid.model.run import Run, Section, Step
from benchgrid.store.layout import JOURNAL_SUFFIX
from benchgrid.store.record import MARK, Damaged, load_run, load_step, title, unseal

_FILE_NAME = re.compile(rf"(?P<id>\w+)\.(?P<length>[0-9]+)\.{JOURNAL_SUFFIX}")


def open_journal(folder: Path, journal: str) -> BinaryIO:
    """The longest copy of a journal. Every other is a beginning of it."""
    gone: list[Path] = []
    while copies := [folder / name for name in os.listdir(folder) if _id_of(name) == journal]:
        if copies == gone:
            break
        try:
            return open(max(copies, key=os.path.getsize), "rb")
        except FileNotFoundError:  # its writer has just renamed it
            gone = copies
    raise Damaged("its journal is missing")


def _id_of(file: str) -> str:
    return match["id"] if (match := _FILE_NAME.fullmatch(file)) else ""


@dataclass(slots=True)
class StoredRun:
    """A run as one file tells it."""

    file: str
    fields: dict[str, Any] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    writes: int = 0
    whole: bool = True

    def record(self) -> Run:
        if not self.whole:
            raise Damaged("a part of its record is missing")
        return load_run(self.fields, list(self.steps))

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Of two copies the fuller one counts. Of a log that two stores imported, the first date does."""
        return self.whole, self.writes, -self.fields.get("started", 0.0)


class Journals:
    def __init__(self, folder: Path, files: Iterable[str]) -> None:
        self.runs: dict[str, StoredRun] = {}
        self.damaged: dict[str, str] = {}  # what is wrong, by file
        for name in files:
            try:
                runs = self._read(folder, name)
            except (Damaged, OSError) as error:
                self.damaged[name] = str(error)
                continue
            for stem, run in runs.items():
                if stem not in self.runs or run.rank > self.runs[stem].rank:
                    self.runs[stem] = run

    def _read(self, folder: Path, name: str) -> dict[str, StoredRun]:
        if not (named := _FILE_NAME.fullmatch(name)):
            raise Damaged(f"its name is not ID.LENGTH.{JOURNAL_SUFFIX}")
        try:
            file: BinaryIO = (folder / name).open("rb")
        except FileNotFoundError:
            file = open_journal(folder, named["id"])
        with file:
            length = min(int(named["length"]), os.fstat(file.fileno()).st_size)
            if length < int(named["length"]):
                self.damaged[name] = f"it was cut to {length} bytes"
            scan = _Scan(name, named["id"])
            offset = 0
            while offset < length and (text := file.readline(length - offset)):
                try:
                    line = unseal(text.removeprefix(MARK), file.name)
                except Damaged:  # the lines of other runs follow
                    self.damaged.setdefault(name, f"the line at byte {offset} was changed")
                    offset += len(text)
                else:
                    offset = file.seek(scan.take(line, offset + len(text), length))
        return scan.runs


class _Scan:
    """What the lines of one journal have told so far."""

    def __init__(self, file: str, journal: str) -> None:
        self._file, self._journal = file, journal
        self._shared: dict[str, Any] = {}
        self.runs: dict[str, StoredRun] = {}

    def take(self, line: dict[str, Any], offset: int, length: int) -> int:
        """Take in the line that ends at `offset`, and return where the next one starts."""
        if "key" in line:
            self._shared[line["key"]] = line["value"]
        if "run" not in line:
            return offset
        steps = []
        for fields in line["steps"]:
            sections = []
            for name, size, crc in fields["sections"]:
                offset += len(title(name))
                sections.append(Section(name, offset, size, crc))
                offset += size + 1
            steps.append((fields, sections))
        if offset > length:
            return length
        if not (run := self.runs.get(line["run"])):
            run = self.runs[line["run"]] = StoredRun(self._file)
        run.whole = run.whole and line["write"] == run.writes
        run.writes += 1
        try:
            run.fields |= self._lengthened(line["set"])
            for fields, sections in steps:
                fields["journal"] = self._journal
                run.steps.append(load_step(self._lengthened(fields), sections))
        except KeyError:
            run.whole = False
        return offset

    def _lengthened(self, fields: dict[str, Any]) -> dict[str, Any]:
        """`fields`, changed in place, with the shared values for their references."""
        if "shared" in fields:
            for name, key in fields.pop("shared").items():
                fields[name] = self._shared[key]
        return fields
