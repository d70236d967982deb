"""What the store holds, without reading every record again."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from benchgrid.base.database import Answer, with_database
from benchgrid.model.cell import Cell
from benchgrid.store.catalog import SCHEMA, Catalog
from benchgrid.store.entry import Entry as Entry
from benchgrid.store.indexing import series_of
from benchgrid.store.layout import driven_machines as driven_machines
from benchgrid.store.layout import list_store as list_store
from benchgrid.store.layout import signature as signature
from benchgrid.store.recent import Archive, recent_entries

_FILE = "index.sqlite"


class Index(NamedTuple):
    runs: list[Entry]  # oldest first
    damaged: list[str]
    signature: str
    left_out: Mapping[tuple[Cell, str], int] = {}  # older finished runs, by cell and hardware key

    def next_order(self, now: float) -> float:
        """The order of a run planned now. It follows all that are stored, whatever the clocks said."""
        return max(now, self.runs[-1].order + 0.001) if self.runs else now


def read_index(store: Path, cache: Path, fingerprints: Collection[str] | None = None) -> Index:
    """Every run or, given the `fingerprints` of today's cells, what an invocation needs of a long history."""
    listing = list_store(store)

    def read(database: sqlite3.Connection) -> Index:
        catalog = Catalog(database)
        damaged = catalog.update(store, listing)
        database.execute("BEGIN")  # one state of the cache, though another process may update it
        totals: dict[str, int] = {}
        if fingerprints is None:
            runs = catalog.every_entry()
        else:
            runs, totals = recent_entries(database, fingerprints)
        runs.sort(key=lambda run: run.place)
        return Index(runs, damaged, signature(store, listing), _left_out(runs, totals))

    return with_database(cache / _FILE, SCHEMA, read)


def with_archive(store: Path, cache: Path, work: Callable[[Archive], Answer]) -> Answer:
    """Do `work`, which asks for runs that a thinned index lacks. It may be started again."""

    def read(database: sqlite3.Connection) -> Answer:
        Catalog(database).update(store, list_store(store))
        return work(Archive(database))

    return with_database(cache / _FILE, SCHEMA, read)


def _left_out(runs: list[Entry], totals: Mapping[str, int]) -> dict[tuple[Cell, str], int]:
    ordinary = [run for run in runs if run.is_in_history]
    shown = Counter((run.cell, run.hardware_key) for run in ordinary)
    newest = {(run.cell, run.hardware_key): run for run in ordinary} if totals else {}
    return {
        key: totals[series] - shown[key]
        for key, run in newest.items()
        if (series := series_of(run)) in totals
    }
