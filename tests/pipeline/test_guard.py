"""A program that knows the project's absolute path still destroys none of its files."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import needs
from benchgrid.measure.read_only import ReadOnly
from support.inprocess import invoke

WRITERS = {
    "argument": "run: 'sh write.sh HERE/data/result.h5'",
    "redirection": "run: 'echo new >HERE/data/result.h5'",
    "variable": "run: 'sh write.sh $DATA/result.h5'",
    "env": "run: 'sh write.sh $TO', env: {TO: HERE/data/result.h5}",
    "link": "run: 'sh write.sh OUT/link/result.h5'",
    "folder": "run: 'cd HERE/data && rm result.h5'",
    "script": "run: sh own.sh",
    "script_on_path": "run: installed",
    "setting": "run: 'sh write.sh $(cut -c3- setting)/data/result.h5'",
    "build": "build: 'mv HERE/data HERE/gone', run: 'true'",
    "preparation": "prepare: 'sh write.sh HERE/data/result.h5', run: 'true'",
}


@pytest.fixture
def data(bench, monkeypatch):
    result = bench.write("data/result.h5", "old").absolute()
    bench.write("write.sh", 'echo new >"$1"')
    monkeypatch.setenv("DATA", str(result.parent))
    return result


@pytest.fixture
def namespaces(bench):
    if not ReadOnly(os.getcwd()).is_possible():
        needs.absent("this user may make no mount namespace")


def configure(bench, kernels):
    lines = (f"  {name}: {{{text}}}" for name, text in kernels.items())
    bench.configure("\n".join(["repeats: 2", "kernels:", *lines]).replace("HERE", os.getcwd()))


def test_no_spelling_of_a_project_path_lets_a_program_change_the_file(bench, data, namespaces):
    (bench.out / "link").symlink_to(data.parent)
    bench.write("own.sh", f"echo new | tee {data}")
    bench.write("OUT/bin/installed", f"#!/bin/sh\ntruncate -s 0 {data}")
    bench.write("setting", f"to{os.getcwd()}")
    configure(bench, WRITERS)
    rows = {row["kernel"]: row for row in invoke()}
    assert data.read_text() == "old" and rows.keys() == WRITERS.keys()
    for row in rows.values():
        assert row["status"] == "failed" and "if in_place lists it" in row["detail"], row


def test_such_a_program_can_read_append_and_use_what_is_in_place(bench, data, namespaces):
    Path("scratch").mkdir()
    run = "cat HERE/data/result.h5 >HERE/scratch/copy; echo $(id -u) >>HERE/log; touch own $TMPDIR/own"
    configure(bench, {"k": f"build: touch built, in_place: scratch, run: '{run}'"})
    assert {row["status"] for row in invoke()} == {"ok"}
    assert Path("scratch/copy").read_text() == "old"
    assert Path("log").read_text().split() == [str(os.getuid())] * 2
    assert not bench.due()


def test_where_the_project_cannot_be_read_only_the_earlier_content_is_kept(bench, data):
    bench.write("OUT/bin/ssh", '#!/bin/sh\nshift; exec "$@"')
    configure(bench, {"reader": "run: 'ssh node cat HERE/data/result.h5'"})
    assert {row["status"] for row in invoke()} == {"ok"}
    assert not list(Path(".snakemake").rglob("result.h5"))

    configure(bench, {"writer": "run: 'ssh node sh write.sh HERE/data/result.h5'"})
    (row,) = invoke()
    (spare,) = Path(".snakemake").absolute().rglob("result.h5")
    assert spare.read_text() == "old" and row["status"] == "pending"
    assert "data/result.h5 changed while local writer ran" in row["detail"]
    assert f"The earlier content is in {spare.parent.parent}." in row["detail"]


def test_an_ordinary_user_gets_the_same_view():
    if os.getuid():
        pytest.skip("the other tests already run as an ordinary user")
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        Path(top, "free").mkdir()
        subprocess.run(["chown", "-R", "65534:65534", top], check=True)
        # Changing the user makes a process's own /proc files root's, until it is declared dumpable again.
        program = (
            "import ctypes, os, sys; from benchgrid.measure.read_only import ReadOnly; top = sys.argv[1];"
            "os.chdir(top); os.setgid(65534); os.setuid(65534); ctypes.CDLL(None).prctl(4, 1, 0, 0, 0);"
            "ReadOnly(top, (top + '/free',)).enter(); os.system('id -u; touch free/a b $PWD/c')"
        )
        done = subprocess.run([sys.executable, "-c", program, top], capture_output=True, text=True)
        if "PermissionError" in done.stderr:
            needs.absent("ordinary users may make no namespace")
        assert done.stdout == "65534\n" and "Read-only file system" in done.stderr
        assert sorted(path.name for path in Path(top).rglob("*")) == ["a", "free"]
