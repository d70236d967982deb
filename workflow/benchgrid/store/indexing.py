"""Reading one folder of the store into rows for the catalog. Any process can, as it needs no database."""

import hashlib
import marshal
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchgrid.base.digest import digest
from benchgrid.store.entry import Entry, entry_of
from benchgrid.store.layout import subfolders
from benchgrid.store.record import Damaged
from benchgrid.store.runs import Outputs, RunFolder

# These are the same in many entries. They are kept once, in the cache and in memory.
SHARED = [
    Entry._fields.index(name)
    for name in ("cell", "parts", "context", "marks", "software", "variables", "reader", "node")
]
CELL = Entry._fields.index("cell")
_STORED = Entry._fields.index("amendments")
_CANONICAL = 2  # the last version of marshal that writes equal values alike


def series_of(entry: Entry) -> str:
    """What the runs share that make one history. Failures and trials must not crowd out its results."""
    purpose = "" if entry.is_ordinary else entry.purpose
    return _series(entry.cell, entry.hardware_key, purpose, entry.status == "done")


@lru_cache(maxsize=16384)
def _series(*shared: object) -> str:
    return digest(shared, 12)


@dataclass
class FolderRows:
    """What a folder changes in the catalog."""

    runs: list[tuple[object, ...]] = field(default_factory=list)
    shared: dict[int, bytes] = field(default_factory=dict)  # the values that these refer to, by key
    gone: set[str] = field(default_factory=set)  # the names of runs
    problems: list[str] = field(default_factory=list)


def rows_of_folder(store: Path, folder: str, known: Mapping[str, str]) -> FolderRows:
    """`known` holds the stamps of the folder's runs that the catalog has, by their names."""
    found = FolderRows(gone=set(known))
    try:
        runs = RunFolder(store, folder)
    except PermissionError:
        found.problems.append(
            f"{store / folder} cannot be read, so its runs are left out; ask its owner to chmod it"
        )
        return found
    for file, reason in runs.damaged.items():
        found.problems.append(f"{store / folder / file} is damaged, and only its whole runs count: {reason}")
    if not runs.stems and subfolders(store / folder):
        found.problems.append(
            f"{store / folder} lies too deep to be read; copy a store with: cp -r OTHER/. {store}"
        )
    packer = _Packer(found.shared)
    with Outputs(store) as outputs:
        for stem in runs.stems:
            name, stamp = f"{folder}/{stem}", runs.stamp(stem)
            if known.get(name) != stamp:
                try:
                    record = runs.read(stem)
                    outputs.verify(name, record)
                except (Damaged, OSError) as error:
                    where = store / folder / runs.describe(stem)
                    found.problems.append(f"{where} is damaged and was passed over: {error}")
                    continue
                found.runs.append(packer.row(entry_of(name, runs.shown_name(stem), stamp, record)))
            found.gone.discard(name)
    return found


class _Packer:
    def __init__(self, shared: dict[int, bytes]) -> None:
        self._shared = shared
        self._values: list[object] = [None] * _STORED  # of the entry before
        self._keys = [0] * _STORED

    def row(self, entry: Entry) -> tuple[object, ...]:
        # What is interned here is so again when it is loaded, and then takes its memory only once.
        fields: list[Any] = [sys.intern(value) if type(value) is str else value for value in entry[:_STORED]]
        fields[CELL] = tuple(entry.cell)
        for position in SHARED:
            if (value := fields[position]) != self._values[position]:
                self._values[position], self._keys[position] = value, self._share(value)
            fields[position] = self._keys[position]
        return (
            *(entry.folder, entry.name, entry.stamp, entry.kind, series_of(entry)),
            *(entry.order, entry.finished or entry.started, entry.fingerprint, entry.refers_to),
            *(entry.purpose, marshal.dumps(fields)),
        )

    def _share(self, value: Any) -> int:
        data = marshal.dumps(value, _CANONICAL)
        key = int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)
        self._shared[key] = data
        return key
