"""The index: its cache, the order of runs, and what it keeps of a long history."""

import shutil
import sqlite3

import pytest

from benchgrid.base import database
from benchgrid.model.cell import Cell
from benchgrid.model.run import Run, Step
from benchgrid.store import indexing
from benchgrid.store.additions import add_word
from benchgrid.store.index import read_index
from benchgrid.store.recent import NEWEST, OLDER, thinned
from benchgrid.store.writing import Journal, RunWriter

CELL = Cell("m", "k", "", ())


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def write(store, folder, nights, status="done", **fields):
    journal = Journal(store, f"m/{folder}")
    for night in nights:
        run = Run(CELL, **{"order": night, "fingerprint": f"source-{night}"} | fields)
        writer = RunWriter(store, f"m/{folder}/k-{night}-1", run, journal)
        writer.add(Step("repeat", night, "h"), {"stdout": b"rate: 1"})
        if status != "open":
            writer.finish(status)


def index_of(store, fingerprints=None, cache="cache"):
    return read_index(store, store.parent / cache, fingerprints)


def test_a_record_is_read_once_and_the_cache_survives_its_own_damage(store, tmp_path, monkeypatch):
    write(store, "a", [1, 2])
    first = index_of(store)
    (tmp_path / "cache/index.sqlite").write_text("[1" * 1000)
    assert index_of(store) == first
    monkeypatch.setattr(indexing, "RunFolder", lambda *_: pytest.fail("a record was read again"))
    assert index_of(store) == first


def test_the_index_does_without_a_cache_that_is_held_or_cannot_be_made(store, tmp_path, monkeypatch):
    write(store, "a", [1])
    index_of(store)
    write(store, "b", [2])
    other = sqlite3.connect(tmp_path / "cache/index.sqlite")
    other.execute("BEGIN EXCLUSIVE")
    connect = sqlite3.connect
    monkeypatch.setattr(database.sqlite3, "connect", lambda name: connect(name, timeout=0))
    assert len(index_of(store).runs) == 2
    (tmp_path / "file").touch()
    assert len(index_of(store, cache="file/cache").runs) == 2


def test_runs_that_leave_the_store_leave_the_index(store):
    write(store, "a", [1])
    write(store, "b", [2])
    assert len(index_of(store).runs) == 2
    shutil.rmtree(store / "m/a")
    assert [run.order for run in index_of(store).runs] == [2]


def test_a_later_run_is_newer_although_every_clock_went_back(store):
    write(store, "a", [5000], started=5000, finished=5001)
    write(store, "b", [1], order=index_of(store).next_order(now=1400), started=1400, finished=1401)
    assert [run.folder for run in index_of(store).runs] == ["m/a", "m/b"]


def test_a_requeued_attempt_is_newer_although_its_node_is_behind(store):
    write(store, "a", [1], "open", order=7, started=5000)
    write(store, "a", [2], order=7, started=1400, finished=1401)
    assert [run.status for run in index_of(store).runs] == ["open", "done"]


@pytest.mark.parametrize("count", [0, 1, NEWEST + OLDER, NEWEST + OLDER + 1, 1000, 10**5])
def test_thinning_is_bounded_and_keeps_the_first_and_the_newest(count):
    runs = list(range(count))
    kept = thinned(runs)
    assert kept == sorted(set(kept)) and len(kept) <= NEWEST + OLDER
    assert kept[:1] == runs[:1] and kept[-NEWEST:] == runs[-NEWEST:]
    assert kept == runs if count <= NEWEST + OLDER else len(kept) > NEWEST + OLDER / 2


def test_a_long_history_is_thinned_and_says_by_how_much(store):
    write(store, "a", range(1, 401))
    found = index_of(store, [])
    assert [run.order for run in found.runs] == thinned(range(1, 401))
    assert found.left_out == {(CELL, ""): 400 - len(found.runs)}
    assert len(index_of(store).runs) == 400 and not index_of(store).left_out


def test_thinning_spares_a_confirmed_regression_and_its_baseline(store):
    write(store, "a", range(1, 401))
    write(store, "b", [100.1, 100.2, 202.1], purpose="confirm")
    orders = {run.order for run in index_of(store, []).runs}
    assert {*range(70, 101), 100.1, 100.2, 202, 202.1} <= orders and len(orders) < 150


def test_thinning_spares_what_planning_and_verdicts_need(store):
    write(store, "a", range(1, 401))
    write(store, "top-up", [1.5], refers_to="m/a/k-1-1")
    write(store, "failures", range(401, 601), "failed")
    write(store, "trials", range(601, 801), purpose="bisect")
    add_word(
        store, Run(CELL, "acceptance", refers_to="m/a/k-7-1"), Run(CELL, "harmless", refers_to="m/a/k-9-1")
    )
    found = index_of(store, ["source-9"])
    names = {run.name for run in found.runs}
    assert {f"m/a/k-{night}-1" for night in (1, 7, 9, *range(401 - NEWEST, 401))} <= names
    assert "m/top-up/k-1.5-1" in names and "m/a/k-8-1" not in names
    assert {run.kind for run in found.runs} == {"run", "acceptance", "harmless"}
    assert found == index_of(store, ["source-9"], cache="fresh")
