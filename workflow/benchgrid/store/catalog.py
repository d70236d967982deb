"""The entries of all runs, kept in a cache so that each record is read once."""

import marshal
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from benchgrid.base.workers import shared_out
from benchgrid.model.cell import Cell
from benchgrid.store.entry import Entry
from benchgrid.store.indexing import CELL, SHARED, FolderRows, rows_of_folder

_CHANGES_TO_A_COMMIT = 5000  # each commit waits for the disk, and until it comes others wait for the cache
SCHEMA = f"""
    -- An entry is a list, in version {marshal.version} of marshal, of: {", ".join(Entry._fields)}
    CREATE TABLE folders (name TEXT PRIMARY KEY, stamp TEXT);
    CREATE TABLE shared (key INTEGER PRIMARY KEY, value BLOB);
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY, folder TEXT, name TEXT, stamp TEXT, kind TEXT, series TEXT,
        position REAL, time REAL, fingerprint TEXT, refers_to TEXT, purpose TEXT, entry BLOB
    );
    CREATE UNIQUE INDEX by_name ON runs (name);
    CREATE INDEX by_folder ON runs (folder);
    CREATE INDEX by_series ON runs (kind, series, position, time);
    CREATE INDEX by_fingerprint ON runs (fingerprint, position, time);
    CREATE INDEX by_purpose ON runs (purpose) WHERE purpose != '';
    CREATE INDEX by_referral ON runs (refers_to, kind) WHERE refers_to != ''
"""


class Catalog:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._values: dict[int, Any] = {}

    def update(self, store: Path, listing: Mapping[str, str]) -> list[str]:
        """Bring the cache up to the store's listing, and return what is wrong in the store."""
        database, problems = self._database, []
        known = dict(database.execute("SELECT name, stamp FROM folders"))
        for folder in known.keys() - listing.keys():
            with database:
                database.execute("DELETE FROM runs WHERE folder = ?", [folder])
                database.execute("DELETE FROM folders WHERE name = ?", [folder])
        changed = [
            (folder, dict(database.execute("SELECT name, stamp FROM runs WHERE folder = ?", [folder])))
            for folder, stamp in listing.items()
            if known.get(folder) != stamp
        ]
        read = shared_out(lambda change: rows_of_folder(store, *change), changed)
        committed = database.total_changes
        with database:
            for (folder, _), rows in zip(changed, read, strict=True):
                self._take(folder, listing[folder], rows)
                problems += rows.problems
                if database.total_changes > committed + _CHANGES_TO_A_COMMIT:
                    database.commit()
                    committed = database.total_changes
        return problems

    def _take(self, folder: str, stamp: str, rows: FolderRows) -> None:
        database = self._database
        database.executemany("INSERT OR IGNORE INTO shared VALUES (?, ?)", rows.shared.items())
        database.executemany(
            "INSERT OR REPLACE INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows.runs
        )
        database.executemany("DELETE FROM runs WHERE name = ?", [[name] for name in rows.gone])
        # Without a stamp it is looked at again, so that its problems are named each time.
        row = [folder, None if rows.problems else stamp]
        database.execute("INSERT OR REPLACE INTO folders VALUES (?, ?)", row)

    def every_entry(self) -> list[Entry]:
        return [self._entry(data) for (data,) in self._database.execute("SELECT entry FROM runs")]

    def entries(self, ids: Iterable[int]) -> list[Entry]:
        query = "SELECT entry FROM runs WHERE id = ?"
        return [self._entry(self._database.execute(query, [id_]).fetchone()[0]) for id_ in sorted(ids)]

    def _entry(self, data: bytes) -> Entry:
        fields = marshal.loads(data)
        for position in SHARED:
            key = fields[position]
            if key not in self._values:
                (found,) = self._database.execute("SELECT value FROM shared WHERE key = ?", [key]).fetchone()
                value = marshal.loads(found)
                self._values[key] = Cell(*value) if position == CELL else value
            fields[position] = self._values[key]
        return Entry(*fields)
