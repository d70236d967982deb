"""`benchgrid ab` on programs that print their time, so that no verdict depends on this machine."""

import os
import re
from collections import Counter

import pytest

import benchgrid
from benchgrid.plan.files import LARGE
from benchgrid.store.layout import signature
from support.inprocess import benchgrid as command
from support.inprocess import invoke
from support.repository import ask, begin, commit, files_of, git

pytestmark = pytest.mark.usefixtures("without_perf")

TIME = r"metrics: {time: {pattern: 'time: (\S+)', unit: s}}"


def by_kernel(rows):
    return {row["kernel"]: row for row in rows}


def test_uncommitted_edits_are_measured_in_turns_and_disturb_nothing(project, monkeypatch):
    begin(project, f"      idle: {{run: 'echo idle >>$TRACE; echo time: 1', {TIME}}}")
    monkeypatch.chdir(project.path)
    monkeypatch.setenv("TRACE", str(project.trace_file))
    project.write("src/cost", "120")
    git(project.path, "add", "src/cost")
    project.write("src/cost", "150")
    nightly = invoke()
    project.take_trace()
    os.utime(project.path / "config/config.yaml")  # git would refresh its index at the next chance
    before = files_of(project.path)

    rows, words = ask(project, "ab", "HEAD", status=1)
    slow, idle = rows
    assert (slow["verdict"], slow["baseline"], slow["value"], slow["repeats"]) == ("regression", 100, 150, 6)
    assert 0.499 < slow["ci_low"] <= slow["change"] <= slow["ci_high"] < 0.501
    assert (idle["kernel"], idle["verdict"], idle["repeats"]) == ("idle", "steady", 0)
    assert "Regression: here k time +50.0%" in words
    trace = project.take_trace()
    assert sorted(trace[:2]) == ["build 100", "build 150"] and "idle" not in trace
    turns = list(zip(trace[2::2], trace[3::2], strict=True))[:6]
    assert Counter(turns) == {("run 100", "run 150"): 3, ("run 150", "run 100"): 3}

    assert files_of(project.path) == before
    assert not list((project.path / ".snakemake/benchgrid/revisions").glob("*/trees"))
    assert invoke() == nightly and not project.trace()
    assert list((project.path / "store/+revisions/here").glob("ab-*/*.runs"))


def test_its_runs_are_in_the_history_and_can_be_retracted(project):
    begin(project)
    project.write("src/cost", "150")
    before = signature(project.path / "store", {})
    ask(project, "ab", "HEAD", status=1)
    assert signature(project.path / "store", {}) != before  # so that history.csv is made again
    times = benchgrid.history(project.path).query("metric == 'time'")
    assert Counter(zip(times.purpose, times.value, strict=True)) == {("ab", 100): 6, ("ab", 150): 6}

    (slow,) = set(times[times.value == 150].run)
    assert "time: 150" in command(project, "show", slow)
    command(project, "retract", slow, "--why", "a debugger was attached")
    assert set(benchgrid.history(project.path).query("metric == 'time'").value) == {100}
    project.take_trace()
    ask(project, "ab", "HEAD", status=1)
    assert "run 150" in project.take_trace()


def test_a_cell_or_metric_that_breaks_or_vanishes_on_one_side_fails(project):
    project.configure(rf"""
        kernels:
          builds: {{build: sh build.sh, run: 'echo time: 1', {TIME}}}
          vanishes: {{sources: [gone], run: 'echo time: 1', {TIME}}}
          arrives: {{run: sh new.sh, {TIME}}}
          wrong: {{run: cat answer, metrics: {{e: {{pattern: '(\d+)', expect: 42}}}}}}
          loses: {{run: cat table, metrics: {{t: {{pattern: '(?P<case>[ab]) (\d+)', unit: s}}}}}}
          faster: {{run: cat rate, metrics: RATE}}
          same: {{run: cat same, {TIME}}}
          lacking: {{run: 'cat same >&2; echo skipped: no GPU >&2; exit 77'}}
    """)
    old = {"build.sh": "true", "gone/x": 1, "answer": 42, "table": "a 1\nb 2", "rate": "rate: 5"}
    commit(project.path, old | {"same": "time: 3"})
    new = {"build.sh": "echo '<no> *way*' >&2; false", "gone/x": None, "answer": 41, "table": "a 1"}
    commit(project.path, new | {"new.sh": "echo time: 1", "rate": "rate: 6", "same": "time: 3 "})

    rows, _ = ask(project, "ab", "HEAD~", "HEAD", status=1)
    assert {(row["kernel"], row["labels"]): row["verdict"] for row in rows} == {
        **{(kernel, ""): "broken" for kernel in ("builds", "vanishes", "arrives", "wrong")},
        ("loses", "case=a"): "steady",
        ("loses", "case=b"): "broken",
        ("faster", ""): "improvement",
        ("same", ""): "steady",
        ("lacking", ""): "skipped",
    }
    details = {kernel: row["detail"] for kernel, row in by_kernel(rows).items()}
    assert "42 is expected" in details["wrong"] and "failed at HEAD~" in details["arrives"]
    assert "<no> *way*" in project.benchgrid("show", details["builds"].rpartition("show ")[2].rstrip(")"))

    comment = project.benchgrid("ab", "HEAD~", "--markdown", "--kernel", "builds", ok=False)
    assert "**Broken: local builds." in comment and r"\<no\> \*way\*" in comment
    rows, words = ask(project, "ab", "HEAD~", "--kernel", "same", "--kernel", "faster")
    assert "No regression of 2% or more. Of 2 cells: 1 faster, 1 steady." in words


def test_each_side_has_its_own_submodules_and_both_have_the_untracked_data(project, tmp_path):
    top, library = tmp_path / "top", tmp_path / "library"
    commit(library, {"cost": 100})
    commit(top, {"src/a.part": 0, ".gitignore": "*.dat"})
    project.path = project.path.rename(top / "bench")
    project.configure(f"""
        kernels:
          k:
            run: 'sum=$(cat ../lib/cost ../src/* ../../outside mesh | paste -sd+); echo time: $((sum))'
            {TIME}
    """)
    git(top, "submodule", "add", "-q", library, "lib")
    base = commit(top, {})
    commit(top / "lib", {"cost": 200})
    newer = commit(top, {})
    for name, number in {
        "top/src/big.dat": 1,
        "top/bench/mesh": 2,
        "outside": 4,
        "top/src/new.part": 8,
    }.items():
        (tmp_path / name).write_text(f"{number}\n")
    (top / "lib/cost").write_text("300\n")
    before = files_of(top / ".git")

    (row,), _ = ask(project, "ab", base, status=1)
    assert (row["baseline"], row["value"]) == (107, 315)
    assert files_of(top / ".git") == before
    git(top, "rm", "-qf", "lib")
    (row,), _ = ask(project, "ab", base, newer, status=1)
    assert (row["baseline"], row["value"]) == (107, 207)


def test_large_files_modes_and_links_are_each_sides_own_and_in_place_folders_are_todays(project, tmp_path):
    project.configure(f"""
        kernels:
          k:
            in_place: [scratch]
            run: 'test -x tool && echo executable >>scratch/log; cat far/x >/dev/null; head -n1 large'
            {TIME}
    """)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/x").write_text("x")
    (project.path / "far").symlink_to("../elsewhere")
    padding = "\n" + "x" * LARGE
    commit(project.path, {"large": f"time: 1{padding}", "tool": "", "scratch/log": ""})
    (project.path / "tool").chmod(0o755)
    commit(project.path, {"large": f"time: 2{padding}"})
    (row,), _ = ask(project, "ab", "HEAD~", "HEAD", "--max-repeats", 6, status=1)
    assert (row["verdict"], row["baseline"], row["value"]) == ("regression", 1, 2), row["detail"]
    assert 6 <= (project.path / "scratch/log").read_text().count("executable") <= 10


def test_a_file_in_place_is_named_as_not_compared(project):
    project.configure(f"""
        kernels:
          k:
            in_place: [deck]
            run: cat deck
            {TIME}
    """)
    commit(project.path, {"deck": "time: 1"})
    commit(project.path, {"deck": "time: 2"})
    _, words = ask(project, "ab", "HEAD~", "HEAD")
    assert "Nothing was measured" in words
    assert re.search(r"Not compared, .* in_place:\s+deck", words)
    _, words = ask(project, "bisect", "HEAD~", "HEAD")
    assert re.search(r"Not compared, .* in_place:\s+deck", words)


def test_mistakes_are_named_before_anything_is_measured(project):
    begin(project)
    mistakes = {
        ("ab", "nosuch"): "has no revision nosuch",
        ("ab", "HEAD", "--param", "n=3"): "no cell matches",
        ("ab", "HEAD", "--profile", "profiles/slurm"): "not driven from here",
        ("bisect", "HEAD", "HEAD"): "name the good revision first",
    }
    for arguments, words in mistakes.items():
        assert words in ask(project, *arguments, status=1)[1]
    assert not project.trace()
