"""Each stored run's results, parsed once for its content and the definitions that it is read with."""

import functools
import marshal
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from benchgrid.base.database import with_database
from benchgrid.base.digest import code_digest, digest
from benchgrid.base.progress import Progress
from benchgrid.base.workers import shared_out
from benchgrid.model.metric import Reader
from benchgrid.model.result import Reading, Result
from benchgrid.model.run import Run
from benchgrid.parse.bounded import watching
from benchgrid.results.definitions import Way
from benchgrid.results.imported import parse_import
from benchgrid.results.measured import Output, parse_run
from benchgrid.results.rereading import reread
from benchgrid.store.index import Entry
from benchgrid.store.runs import Outputs, text_of

_SCHEMA = f"""
    -- The results are in version {marshal.version} of marshal.
    CREATE TABLE parsed (run TEXT PRIMARY KEY, key TEXT, results BLOB)
"""
_RUNS_TO_A_SHARE = 100
_RUNS_TO_A_COMMIT = 5000  # each commit waits for the disk
Row = tuple[str, str, bytes]


class Work(NamedTuple):
    run: Entry
    way: Way
    key: str  # of all that its results depend on


def parse_all(store: Path, cache: Path, runs: Iterable[tuple[Entry, Way]]) -> dict[str, list[Result]]:
    """The results of `runs`, which are all `done`, by their names."""
    works = list(_keyed(runs))

    def parse_new(database: sqlite3.Connection) -> dict[str, list[Result]]:
        results: dict[str, list[Result]] = {}
        unparsed = works
        if database.execute("SELECT 1 FROM parsed LIMIT 1").fetchone():
            query = "SELECT results FROM parsed WHERE run = ? AND key = ?"
            for run, _, key in works:
                if row := database.execute(query, [run.name, key]).fetchone():
                    results[run.name] = _load(row[0])
            unparsed = [work for work in works if work.run.name not in results]
        new = chain.from_iterable(_parse_in_shares(store, unparsed))
        while rows := list(islice(new, _RUNS_TO_A_COMMIT)):
            results |= {name: _load(data) for name, _, data in rows}
            with database:
                database.executemany("INSERT OR REPLACE INTO parsed VALUES (?, ?, ?)", rows)
        return results

    return with_database(cache / "parsed.sqlite", _SCHEMA, parse_new)


def parsing_code() -> str:
    """A digest of the code that a run's results depend on."""
    return code_digest("base/*.py", "model/*.py", "parse/**/*.py", "results/*.py", "store/entry.py")


def _keyed(runs: Iterable[tuple[Entry, Way]]) -> Iterator[Work]:
    @functools.cache
    def of_definitions(*readers: Reader) -> str:
        return digest([readers, parsing_code()])

    before, version = None, ""
    for run, way in runs:
        if (run.cell, way) != before:  # a cell's runs come in a row, and are mostly read alike
            before = run.cell, way
            version = digest([run.cell, of_definitions(way.today, *way.past), way.partly, way.variables], 12)
        yield Work(run, way, run.stamp + version)


def _parse_in_shares(store: Path, unparsed: Sequence[Work]) -> Iterator[list[Row]]:
    progress = Progress("Reading the stored output", len(unparsed))
    by_file = sorted(unparsed, key=lambda work: work.run.name)
    shares = [by_file[start : start + _RUNS_TO_A_SHARE] for start in range(0, len(by_file), _RUNS_TO_A_SHARE)]
    for rows in shared_out(functools.partial(_parse_share, store), shares):
        progress.advance(len(rows))
        yield rows


def _parse_share(store: Path, works: list[Work]) -> list[Row]:
    with Outputs(store) as outputs, watching():
        return [
            (run.name, key, _dump(_parse(run, way, functools.partial(outputs.read, run.name))))
            for run, way, key in works
        ]


def _parse(run: Entry, way: Way, output: Output) -> list[Result]:
    if run.kind == "import":
        return parse_import(text_of(output(run.steps[0])), way.today)
    record = Run(run.cell, variables=dict(way.variables), steps=run.steps)
    return reread(functools.partial(parse_run, record, output), way)


def _dump(results: list[Result]) -> bytes:
    return marshal.dumps(
        [
            (
                *(result.status, result.detail, list(map(_fields_of, result.readings))),
                *(dict(result.context), result.precision, result.params),
            )
            for result in results
        ]
    )


def _fields_of(reading: Reading) -> tuple[Any, ...]:
    """What is interned here is so again when it is loaded, and then takes its memory only once."""
    names = sys.intern(reading.metric), sys.intern(reading.unit), reading.labels
    return *names, reading.samples, sys.intern(reading.better), reading.counter, reading.note


def _load(data: bytes) -> list[Result]:
    return [
        Result(status, detail, tuple([Reading(*fields) for fields in readings]), *rest)
        for status, detail, readings, *rest in marshal.loads(data)
    ]
