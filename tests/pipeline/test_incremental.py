"""Only what changed is measured, and the summary is never stale."""

import os
import shutil
import time

import pytest

from support import inprocess
from support.project import Project

CONFIG = """
    repeats: 1
    kernels:
      a: {run: 'sh a.sh {x}', params: {x: [1, 2]}, metrics: RATE}
      b: {run: sh b.sh, metrics: RATE}
"""


def first_measurement(project, measure):
    project.configure(CONFIG)
    project.write("a.sh", "echo a$1 >>$TRACE; echo rate: $1; echo other: 7")
    project.write("b.sh", "echo b >>$TRACE; echo rate: 5")
    measure(project)
    assert project.take_trace() == ["a1", "a2", "b"]
    return project


@pytest.fixture
def measured(project):
    return first_measurement(project, Project.measure)


@pytest.fixture
def stored_only(project):
    """Without Snakemake's records of that measurement, which cost a start."""
    return first_measurement(project, inprocess.measure)


def test_one_more_value_measures_only_its_cell_and_one_fewer_nothing(measured):
    measured.edit("[1, 2]", "[1, 2, 10]")
    plan = measured.snakemake("-n")
    assert "Due: 1 of 4 cells" in plan and "local a x=10: never measured" in plan
    assert not measured.trace()
    measured.measure()
    assert measured.take_trace() == ["a10"]
    assert list(measured.values("param_x", kernel="a").items()) == [("1", 1e9), ("2", 2e9), ("10", 1e10)]
    measured.edit("[1, 2, 10]", "[2]")
    measured.measure()
    assert not measured.trace()
    assert measured.values("param_x", kernel="a") == {"2": 2e9}


def test_an_edit_measures_its_kernel_and_undoing_it_brings_the_earlier_run_back(measured):
    before, stored = measured.row(kernel="b", metric="rate"), measured.stored()
    times = os.stat(measured.path / "b.sh")
    measured.edit("rate: 5", "rate: 6", "b.sh")
    os.utime(measured.path / "b.sh", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "local b: due: its source changed" in inprocess.benchgrid(measured, "status")
    measured.measure()
    assert measured.take_trace() == ["b"]
    assert measured.values("kernel", kernel="b") == {"b": 6e9}
    measured.edit("rate: 6", "rate: 5", "b.sh")
    measured.measure()
    assert not measured.trace()
    assert measured.row(kernel="b", metric="rate") == before
    assert stored.items() < measured.stored().items()


def test_a_corrected_pattern_measures_nothing(stored_only):
    stored_only.edit(
        "x: [1, 2]}, metrics: {rate: {pattern: 'rate", "x: [1, 2]}, metrics: {rate: {pattern: 'othr"
    )
    assert "matches nothing" in stored_only.measure()
    assert {row["status"] for row in stored_only.rows(kernel="a")} == {"invalid"}
    assert "matches nothing" in stored_only.measure()
    stored_only.edit("othr", "other")
    stored_only.measure()
    assert stored_only.values("param_x", kernel="a") == {"1": 7e9, "2": 7e9}
    assert not stored_only.trace()


def test_touching_moving_and_deleting_what_is_rebuildable_measure_nothing(measured):
    rows = measured.rows()
    assert "Nothing to be done" in measured.measure()
    for path in measured.path.rglob("*"):
        os.utime(path, (time.time() + 3600,) * 2)
    measured.measure()
    assert measured.rows() == rows
    measured.path = measured.path.rename(measured.outside / "moved there")
    measured.measure()
    assert measured.rows() == rows
    (measured.path / "results/summary.csv").write_text("edited by hand")
    measured.measure()
    assert measured.rows() == rows
    for name in ("results", ".snakemake"):
        shutil.rmtree(measured.path / name)
    measured.measure()
    assert measured.rows() == rows
    assert not measured.trace()


def test_a_grown_matrix_is_noticed_without_snakemakes_own_records(stored_only):
    shutil.rmtree(stored_only.path / ".snakemake")
    stored_only.edit("[1, 2]", "[1, 2, 3]")
    stored_only.measure()
    assert stored_only.trace() == ["a3"]


def test_force_measures_the_selection_afresh_and_keeps_history(stored_only):
    stored, first = stored_only.stored(), stored_only.row(kernel="b", metric="rate")
    stored_only.measure("-F", "--config", "kernel=b", "machine=local")
    assert stored_only.trace() == ["b"]
    assert stored_only.row(kernel="b", metric="rate")["run"] != first["run"]
    assert len(stored_only.values("param_x", kernel="a")) == 2
    assert stored.items() < stored_only.stored().items()
    assert "there is no kernel c" in stored_only.measure("--config", "kernel=c", ok=False)
    assert stored_only.trace() == ["b"]


def test_more_repeats_add_only_the_missing_ones(measured):
    measured.edit("repeats: 1", "repeats: 6")
    measured.measure("--config", "kernel=b")
    assert measured.take_trace() == ["b"] * 5
    row = measured.row(kernel="b", metric="rate")
    assert (row["n"], row["ci_low"], row["ci_high"]) == ("6", "5000000000", "5000000000")
    assert {row["status"] for row in measured.rows(kernel="a")} == {"pending"}


def test_another_configfile_replaces_the_default(measured):
    measured.write("other.yaml", "kernels: {c: {run: 'echo c >>$TRACE', repeats: 1}}")
    measured.measure("--configfile", "other.yaml")
    assert {row["kernel"] for row in measured.rows()} == {"c"}
    measured.measure()
    assert {row["kernel"] for row in measured.rows()} == {"a", "b"}
    assert measured.trace() == ["c"]


def test_max_age_makes_cells_due_again(stored_only):
    stored_only.edit("repeats: 1", "repeats: 1\nmax_age: 1h")
    stored_only.measure()
    assert not stored_only.trace()
    stored_only.edit("1h", "1ms")
    stored_only.measure()
    assert stored_only.trace() == ["a1", "a2", "b"]
    assert {row["status"] for row in stored_only.rows()} == {"ok"}


def test_a_damaged_run_is_named_kept_and_measured_again(measured):
    (journal,) = measured.path.glob("store/*/*/*.runs")
    journal.write_bytes(damaged := journal.read_bytes().replace(b"rate: 5", b"rate: 6"))
    assert "is damaged" in measured.measure()
    assert measured.trace() == ["b"]
    assert journal.read_bytes() == damaged


def test_a_store_of_a_newer_format_is_refused(measured):
    (journal,) = measured.path.glob("store/*/*/*.runs")
    journal.write_bytes(journal.read_bytes().replace(b'"format": 2', b'"format": 3'))
    assert "Upgrade benchgrid" in measured.measure(ok=False)
    assert not measured.trace()
