"""A log in the project may grow, and never loses its earlier lines."""

import os
import stat
from pathlib import Path

import pytest

from benchgrid.measure.files.logs import Logs, settle
from support.guarded import configure, statuses
from support.inprocess import invoke

HARM = {
    "overwritten": ("sh write.sh HERE/overwritten; echo done >>HERE/overwritten", "old\nnew\ndone\n"),
    "emptied": ("echo ran >>HERE/emptied; truncate -s 0 HERE/emptied", "old\n"),
    "edited": ("printf X | dd of=HERE/edited conv=notrunc; echo done >>HERE/edited", "old\nXld\ndone\n"),
}


def assert_logs_are_put_back(bench, view=""):
    for name in HARM:
        bench.write(name, "old\n").chmod(0o640)
    configure(bench, {name: f"run: '{run}'" for name, (run, _) in HARM.items()}, view=view)
    rows = {row["kernel"]: row for row in invoke()}
    for name, (_, content) in HARM.items():
        assert rows[name]["status"] == "failed" and "earlier lines were put back" in rows[name]["detail"]
        assert Path(name).read_text() == content and stat.S_IMODE(os.stat(name).st_mode) == 0o640


def test_a_log_that_a_program_overwrites_is_put_back(bench, data, view):
    assert_logs_are_put_back(bench)


def test_a_log_is_put_back_without_a_view_too(bench, data, no_view):
    assert_logs_are_put_back(bench, "if_possible")


def test_a_log_can_be_read_while_it_grows_and_leaves_no_spare(bench, view):
    Path(os.environ["TRACE"]).touch()  # under Landlock, the program could not make it above the project
    bench.write("log", "old\n")
    configure(bench, {"k": "run: 'echo ran >>HERE/log; wc -l <HERE/log >>$TRACE'"})
    assert statuses() == {"k": "ok"} and bench.take_trace() == ["2", "3"]
    assert not list(Path().rglob("spares"))


def test_a_log_that_the_cell_also_reads_or_keeps_in_a_variable_is_no_input(bench, namespaces, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd().parent))
    bench.write("log", "old\n")
    kernels = {
        "own_variable": "run: 'L=~/project/log; echo new >>$L'",
        "env": "env: {L: HERE/log}, run: 'echo new >>$L'",
        "read": "run: 'echo new >>$HOME/project/log; tail -1 ~/project/log'",
    }
    configure(bench, kernels)
    assert statuses() == dict.fromkeys(kernels, "ok") and not bench.due()


def test_logs_grow_however_they_are_appended_to_and_make_nothing_due(bench, view):
    bench.write("logs/old", "old\n")
    bench.write("case/deck", "")
    kernels = {
        "folder": "run: 'mkdir -p HERE/logs; echo new >>HERE/logs/old'",
        "header": "run: 'test -s HERE/logs/table || echo top >>HERE/logs/table; echo new >>HERE/logs/table'",
        "tee": "run: 'echo new | tee HERE/logs/first -ai HERE/logs/second 2>/dev/null'",
        "among_inputs": "run: 'ls HERE/case; echo new >>HERE/case/log'",
    }
    configure(bench, kernels)
    assert statuses() == dict.fromkeys(kernels, "ok") and not bench.due()
    contents = {path.name: path.read_text().removesuffix("new\nnew\n") for path in Path("logs").iterdir()}
    assert contents == {"old": "old\n", "table": "top\n", "first": "", "second": ""}
    bench.write("case/deck", "edited")
    assert list(bench.due()) == ["among_inputs"]


@pytest.fixture
def spared(tmp_path):
    (log := tmp_path / "log").write_text("old\n")
    logs = Logs(tmp_path / "spares")
    logs.spare([str(log)])
    return log, logs


def test_its_owner_may_empty_a_log_between_two_processes(spared):
    log, logs = spared
    log.write_text("")
    logs.spare([str(log)])
    log.write_text("new\n")
    assert not logs.restore([str(log)]) and log.read_text() == "new\n"


def test_a_log_that_its_owner_replaces_during_a_process_stays_as_it_is(spared, tmp_path):
    log, logs = spared
    (edited := tmp_path / "edited").write_text("edited\n")
    edited.replace(log)
    assert not logs.restore([str(log)]) and log.read_text() == "edited\n"
    assert [path.read_text() for path in tmp_path.glob("log.before-*")] == ["old\n"]


def test_a_spare_is_private(spared, tmp_path):
    (spare,) = (path for path in (tmp_path / "spares").rglob("*") if path.is_file())
    assert spare.read_text() == "old\n" and not spare.stat().st_mode & 0o077


@pytest.mark.parametrize(("content", "beside"), [("new\n", ["old\n"]), ("old\nnew\n", [])])
def test_after_a_kill_the_lost_lines_lie_beside_the_log(spared, tmp_path, content, beside):
    log, _ = spared
    log.write_text(content)
    settle(tmp_path / "spares")
    assert [path.read_text() for path in tmp_path.glob("log.before-*")] == beside
    assert log.read_text() == content and not (tmp_path / "spares").exists()


def test_a_job_that_is_killed_loses_no_line_of_a_log(project):
    project.write(log := project.path / "log", "old\n")
    project.write("write.sh", 'echo new >"$1"')
    kill_the_job = "kill -9 $(cut -d\\  -f4 /proc/$PPID/stat)"
    run = f"mkdir $OUTSIDE/once || exit 0; sh write.sh {log}; {kill_the_job}; true >>{log}"
    project.configure(f"kernels: {{k: {{run: '{run}'}}}}")
    project.measure(ok=False)
    project.measure()
    assert [path.read_text() for path in sorted(project.path.glob("log*"))] == ["new\n", "old\n"]
