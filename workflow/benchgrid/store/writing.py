"""Writing runs. Those of one job go into one journal, a file that only grows.

A journal is called ID.LENGTH.runs, and is renamed after each addition. So a name never has two contents,
and an older copy of the store can be copied over a newer one. The renaming also commits the addition:
what lies beyond LENGTH was being written at a kill, and is not read.
"""

import json
import os
import pickle
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from benchgrid import __version__
from benchgrid.base.digest import digest
from benchgrid.base.secrets import KnownSecrets, masked_values
from benchgrid.model.batch import Batch
from benchgrid.model.cell import Cell
from benchgrid.model.run import Run, Section, Step
from benchgrid.store.layout import JOURNAL_SUFFIX, make_folder, share
from benchgrid.store.record import FORMAT, MARK, place, seal, title

# Forcing a file to disk takes longer than a trivial program. `Journal.flush` does it for many such runs.
_WORTH_A_SYNC = 0.05
_WORTH_SHARING = 200  # characters of JSON
_MAY_BE_LONG = (dict, list, str)
_BLANK_RUN, _BLANK_STEP = Run(Cell("", "", "", ())), Step("", 0.0, "")
_RUN_FIELDS = [name for name in Run.__slots__ if name not in ("cell", "steps")]
_STEP_FIELDS = [name for name in Step.__slots__ if name not in ("sections", "journal")]
_REQUIRED_STEP_FIELDS = ("kind", "started", "host")
_values_of = attrgetter(*_RUN_FIELDS)
_BLANK_VALUES = _values_of(_BLANK_RUN)


def _copy(value: Any) -> Any:
    """A record's mappings may be changed in place. `copy.deepcopy` would slow every run."""
    return pickle.loads(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


class Journal:
    """A new file in a folder of the store. It appears with the first run that is written to it."""

    def __init__(self, store: Path, folder: str, secrets: KnownSecrets | None = None) -> None:
        self.id = os.urandom(6).hex()
        self.secrets = secrets or KnownSecrets()
        self._store, self._folder = store, folder
        self._length = 0
        self._shared: set[str] = set()
        self._latest: dict[str, tuple[Any, str]] = {}  # each field's last long value, and its reference
        self._unwritten = [MARK + seal({"format": FORMAT})]

    def _path(self, length: int) -> str:
        return f"{self._store}/{self._folder}/{self.id}.{length}.{JOURNAL_SUFFIX}"

    def shorten(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """`fields` with long values replaced by references. The journal holds each such value once."""
        short, references = {}, {}
        for name, value in fields.items():
            if isinstance(value, _MAY_BE_LONG) and (key := self._reference(name, value)):
                references[name] = key
            else:
                short[name] = value
        return short | {"shared": references} if references else short

    def _reference(self, name: str, value: Any) -> str:
        """Empty for a short value. Most runs have the node and the software of the run before."""
        if name in self._latest and self._latest[name][0] == value:
            return self._latest[name][1]
        if len(text := json.dumps(value)) < _WORTH_SHARING:
            return ""
        key = digest(text, 16)
        self._latest[name] = _copy(value), key
        if key not in self._shared:
            self._shared.add(key)
            self._unwritten.append(MARK + seal({"key": key, "value": value}))
        return key

    def append(self, pieces: list[bytes], *, durable: bool) -> int:
        """Add all of `pieces` or none, and return the journal's new length."""
        path = self._path(self._length)
        if not self._length:
            make_folder(self._store, self._folder)
            Path(path).touch()
            share(self._store, Path(path))
        with open(path, "r+b") as file:
            file.seek(self._length)
            file.writelines(self._unwritten + pieces)
            length = file.tell()
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.rename(path, self._path(length))
        self._length, self._unwritten = length, []
        if durable:
            _sync_folder(self._store / self._folder)
        return length

    def flush(self) -> None:
        """Force all that was added onto the disk."""
        if self._length:
            with open(self._path(self._length), "r+b") as file:
                os.fsync(file.fileno())
            _sync_folder(self._store / self._folder)


def journal_for(batch: Batch) -> Journal:
    """The journal of one job of a batch. It knows the secrets of the batch's commands and environment."""
    commands = {
        text
        for task in batch.tasks
        for text in (task.setup, task.build, task.prepare, task.launcher, task.run)
    }
    variables = {pair for task in batch.tasks for pair in task.env.items()}
    secrets = KnownSecrets([batch.setup, *commands], [*os.environ.items(), *variables])
    return Journal(Path(batch.store), f"{batch.machine}/{batch.name}", secrets)


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    with suppress(OSError):  # some network file systems refuse, as their renaming is synchronous
        os.fsync(descriptor)
    os.close(descriptor)


class RunWriter:
    """Adds one run to the store. Its record may change until `finish`; each write holds what did."""

    def __init__(self, store: Path, name: str, record: Run, journal: Journal | None = None) -> None:
        """`name` is MACHINE/FOLDER/RUN. Without a `journal` of that folder, the run gets its own."""
        folder, _, self._stem = name.rpartition("/")
        self._journal = journal or Journal(store, folder)
        self.record = record
        record.version = __version__
        self._written = _BLANK_VALUES
        self._writes = 0
        self._unwritten: list[tuple[Step, dict[str, bytes]]] = []

    def add(self, step: Step, output: Mapping[str, bytes], *, now: bool = True) -> None:
        """Keep a step. Without `now` it is written together with the next one, all or none."""
        secrets = self._journal.secrets
        step = replace(step, journal=self._journal.id)
        step.failure = step.failure and secrets.mask_text(step.failure)
        kept = {name: secrets.mask(data) for name, data in output.items()}
        step.sections = [Section(name, 0, len(data), zlib.crc32(data)) for name, data in kept.items()]
        self.record.steps.append(step)
        self._unwritten.append((step, kept))
        if now:
            self._write()

    def finish(self, status: str, detail: str = "") -> None:
        self.record.status, self.record.detail = status, detail
        self.record.finished = self.record.finished or time.time()
        self._write()

    def _write(self) -> None:
        line = {
            "run": self._stem,
            "write": self._writes,
            "set": self._journal.shorten(self._changes()),
            "steps": [self._step_fields(step) for step, _ in self._unwritten],
        }
        body = [
            piece
            for _, output in self._unwritten
            for name, data in output.items()
            for piece in (title(name), data, b"\n")
        ]
        long_enough = sum(step.wall_time for step in self.record.steps) > _WORTH_A_SYNC
        end = self._journal.append(
            [MARK + seal(line), *body], durable=self.record.kind != "run" or long_enough
        )
        offset = end - sum(map(len, body))
        for step, _ in self._unwritten:
            step.sections, offset = place(step.sections, offset)
        self._writes, self._unwritten = self._writes + 1, []

    def _changes(self) -> dict[str, Any]:
        record, changes = self.record, {}
        if not self._writes:
            changes["cell"] = record.cell._asdict() | {"params": dict(record.cell.params)}
        values = _values_of(record)
        for name, value, written in zip(_RUN_FIELDS, values, self._written, strict=True):
            if value != written:
                changes[name] = self._masked(name, value)
        # No write follows that of a finished run.
        self._written = _copy(values) if record.status == "open" else values
        return changes

    def _masked(self, name: str, value: Any) -> Any:
        if name in ("command", "detail", "software_summary"):
            return self._journal.secrets.mask_text(value)
        if name in ("environment", "context", "variables"):
            return masked_values(value)
        return value

    def _step_fields(self, step: Step) -> dict[str, Any]:
        fields = {
            name: value
            for name in _STEP_FIELDS
            if (value := getattr(step, name)) != getattr(_BLANK_STEP, name) or name in _REQUIRED_STEP_FIELDS
        }
        sections = [(section.name, section.size, section.crc) for section in step.sections]
        return self._journal.shorten(fields) | {"sections": sections}
