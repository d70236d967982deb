"""What is added to the store beside measurements: old logs, and words on stored runs."""

import os
import time
from pathlib import Path

from benchgrid.base.digest import content_digest
from benchgrid.model.cell import Cell
from benchgrid.model.metric import Reader
from benchgrid.model.run import Run, Step
from benchgrid.store.layout import DECLARED, IMPORTED
from benchgrid.store.runs import RunFolder
from benchgrid.store.writing import Journal, RunWriter


class Importer:
    """Adds old logs of one machine, all to one journal."""

    def __init__(self, store: Path, machine: str) -> None:
        self._store, self._machine, self._folder = store, machine, f"{machine}/{IMPORTED}"
        self._journal = Journal(store, self._folder)
        self._earlier = RunFolder(store, self._folder)
        self._added: set[str] = set()

    def name_of(self, kernel: str, content: bytes) -> str:
        """The run is named after its content, so copies merge too."""
        return f"{self._folder}/{kernel}-{_digest_of(content)}"

    def add(self, kernel: str, name: str, content: bytes, when: float, reader: Reader | None = None) -> bool:
        """False if the store has it already. `reader` is for a kernel that the config does not have."""
        hashed = _digest_of(content)
        stem = f"{kernel}-{hashed}"
        if stem in self._added or stem in self._earlier:
            return False
        cell = Cell(self._machine, kernel, "", ())
        record = Run(cell, "import", fingerprint=hashed, started=when, finished=when)
        record.command = f"imported from {name}"
        record.reader = reader.dump() if reader and any(reader) else {}
        writer = RunWriter(self._store, f"{self._folder}/{stem}", record, self._journal)
        writer.add(Step("import", when, ""), {"stdout": content}, now=False)
        writer.finish("done")
        self._added.add(stem)
        return True


def _digest_of(log: bytes) -> str:
    return content_digest(log.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))[:32]


def add_word(store: Path, *words: Run) -> None:
    """Store records that say something of the runs that they refer to, such as that they are accepted."""
    journals: dict[str, Journal] = {}
    for word in words:
        folder = f"{word.cell.machine}/{DECLARED}"
        if folder not in journals:
            journals[folder] = Journal(store, folder)
        word.started = word.started or time.time()
        word.finished = word.finished or word.started
        name = f"{folder}/{word.cell.kernel}-{word.kind}-{os.urandom(6).hex()}"
        RunWriter(store, name, word, journals[folder]).finish("done", word.detail)
