"""Choosing the runs that an invocation works with, so that its cost does not grow with the store."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from benchgrid.model.result import CONFIRM
from benchgrid.store.catalog import Catalog
from benchgrid.store.entry import Entry

NEWEST = 80  # of a cell's runs; a verdict rests on fewer
OLDER = 32  # at most, spread over all before those
_OF_A_FINGERPRINT = 4
_BASELINE = 30


def thinned(runs: Sequence[int]) -> list[int]:
    """The newest runs, and older ones at even steps from the first. The step doubles as they grow."""
    older, step = runs[:-NEWEST], 1
    while len(older) > OLDER * step:
        step *= 2
    return [*older[::step], *runs[-NEWEST:]]


def _of_alarms(runs: Sequence[int], confirming: Collection[int]) -> Iterator[int]:
    """Each run that was measured again, with its confirming runs. If it took two, also its baseline.

    A regression stands on these. Were they thinned, it would end without a mend.
    """
    for position, run in enumerate(runs):
        if run in confirming:
            earlier = 2 + _BASELINE if runs[position - 1] in confirming else 1
            yield from runs[max(position - earlier, 0) : position + 1]


class Archive:
    """Every run of the catalog, on request. Each comes with the words on it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._catalog = database, Catalog(database)

    def column(self, query: str, *values: object) -> list[Any]:
        return [value for (value,) in self._database.execute(query, values)]

    def named(self, names: Iterable[str]) -> list[Entry]:
        query = "SELECT id FROM runs WHERE name = ?"
        return self.entries({id_ for name in names for id_ in self.column(query, name)})

    def of_series(self, names: Iterable[str]) -> list[Entry]:
        """All runs of the histories that the named ones belong to."""
        every = {one for name in names for one in self.column("SELECT series FROM runs WHERE name = ?", name)}
        query = "SELECT id FROM runs WHERE kind = 'run' AND series = ?"
        return self.entries({id_ for series in every for id_ in self.column(query, series)})

    def entries(self, ids: set[int]) -> list[Entry]:
        """A run must not be seen without the words on it, nor without a run that took its repeats over."""
        entries: list[Entry] = []
        chosen, added = set(ids), ids
        while added:
            fresh = self._catalog.entries(added)
            entries += fresh
            query = "SELECT id FROM runs WHERE refers_to = ? AND refers_to != ''"
            added = {id_ for entry in fresh for id_ in self.column(query, entry.name)} - chosen
            chosen |= added
        return entries


def recent_entries(
    database: sqlite3.Connection, fingerprints: Iterable[str]
) -> tuple[list[Entry], dict[str, int]]:
    """The chosen entries, and how many runs each thinned series has in all.

    However old, these are chosen too: imported logs, words that are on no one run, retractions, accepted
    runs, those of alarms, and the last runs of `fingerprints`, which an undone edit may have brought back.
    """
    counts = dict(database.execute("SELECT series, count(*) FROM runs WHERE kind = 'run' GROUP BY series"))
    long = {series: count for series, count in counts.items() if count > NEWEST + OLDER}
    if not long:
        return Catalog(database).every_entry(), {}

    archive = Archive(database)
    ids = archive.column
    chosen = set(ids("SELECT id FROM runs WHERE kind = 'retraction'"))
    for (kind,) in database.execute("SELECT DISTINCT kind FROM runs WHERE kind != 'run'").fetchall():
        chosen.update(ids("SELECT id FROM runs WHERE kind = ? AND refers_to = ''", kind))
    confirming = set(ids("SELECT id FROM runs WHERE purpose = ? AND purpose != ''", CONFIRM))
    for series in counts:
        query = "SELECT id FROM runs WHERE kind = 'run' AND series = ? ORDER BY position, time"
        runs = ids(query, series)
        chosen.update(thinned(runs), _of_alarms(runs, confirming))
    for fingerprint in fingerprints:
        query = "SELECT id FROM runs WHERE fingerprint = ? ORDER BY position DESC, time DESC LIMIT ?"
        chosen.update(ids(query, fingerprint, _OF_A_FINGERPRINT))
    accepted = "SELECT refers_to FROM runs WHERE kind = 'acceptance'"
    chosen.update(ids(f"SELECT id FROM runs WHERE name IN ({accepted})"))
    return archive.entries(chosen), long
