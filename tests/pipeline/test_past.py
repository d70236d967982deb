"""What edits, undone edits, branches and retractions do to a cell's history."""

import shutil
import time
from pathlib import Path

import pytest

import benchgrid
import needs
from benchgrid.analysis import judge, to_confirm
from benchgrid.model.cell import Cell
from benchgrid.results.definitions import record_corrections
from benchgrid.results.summary import COLUMNS
from support.inprocess import SILENT, invoke, planned, see_through
from support.nights import Nights


@pytest.fixture
def nights(bench):
    bench.kernel("run: sh program.sh")
    return Nights(bench)


def configure(nights, text, name="k", top=""):
    nights.bench.configure(f"repeats: 1\n{top}\nkernels: {{{name}: {{{text}}}}}")


def timed(pattern, unit, more=""):
    return f"run: sh program.sh, metrics: {{time: {{pattern: '{pattern}', unit: {unit}}}, {more}}}"


def test_a_unit_that_follows_the_program_leaves_earlier_runs_as_they_were(nights):
    configure(nights, timed(r"time: (\S+)", "ms"))
    nights.measure("time: 500", times=5)
    nights.measure("time: 1.0")
    configure(nights, timed(r"time: (\S+)", "s"))
    change = nights.change("time")
    assert (change.verdict, change.baseline, change.value) == ("regression", 0.5, 1)

    project = nights.bench.project()
    assert record_corrections(project, project.read_index())
    assert not record_corrections(project, project.read_index())
    nights.measure("time: 1.0")
    assert [row["value"] for row in nights.history(metric="time")] == ["0.5"] * 5 + ["1"] * 2


def test_a_renamed_metric_leaves_earlier_runs_their_unit(nights):
    configure(nights, timed(r"took (\S+)", "ms").replace("time:", "t:"))
    nights.measure("took 500")
    configure(nights, timed(r"took (\S+)", "s"))
    nights.measure("took 1.0")
    assert nights.change("time").series.values == (0.5, 1)


def test_a_formula_has_the_variables_that_its_run_had(nights):
    kernel = r"run: 'echo t: {n}', metrics: {t: {pattern: 't: (\S+)'}, rate: {formula: n / t, unit: 1/s}}"
    for n in (100, 200):
        configure(nights, kernel, top=f"machines: {{local: {{vars: {{n: {n}}}}}}}")
        nights.measure()
    assert nights.change().series.values == (1, 1)


def test_history_goes_on_across_a_new_metric_and_reworded_output(nights):
    configure(nights, timed(r"time: (\S+)", "s"))
    nights.measure("time: 2", "sort: 7")
    configure(
        nights,
        timed(
            r"took (\S+)", "s", r"io: {pattern: 'io (\S+)', unit: s}, sort: {pattern: 'sort: (\S+)', unit: s}"
        ),
    )
    nights.measure("took 3", "io 1", "sort: 8")
    assert [nights.change(name).series.values for name in ("time", "io", "sort")] == [(2, 3), (1,), (7, 8)]


def test_a_corrected_pattern_reads_all_stored_output_again(nights):
    configure(nights, timed(r"setup: (\S+)", "s"))
    nights.measure("setup: 1", "solve: 5", times=2)
    nights.bench.take_trace()
    configure(nights, timed(r"solve: (\S+)", "s"))
    nights.measure()
    assert (nights.change("time").series.values, nights.bench.take_trace()) == ((5, 5), [])


def test_a_corrected_unit_holds_for_all_runs_of_the_same_program(nights):
    configure(nights, timed(r"time: (\S+)", "ms"))
    nights.measure("time: 5")
    invoke(force=True)
    configure(nights, timed(r"time: (\S+)", "s"))
    invoke(force=True)
    nights.measure("time: 6")
    assert nights.change("time").series.values == (5, 5, 5, 6)


def test_runs_of_format_1_keep_their_metrics_when_one_is_added(bench):
    old = needs.ROOT / "tests/store-format-1"
    shutil.copytree(old, ".", dirs_exist_ok=True)
    nights, config = Nights(bench), Path("config/config.yaml")
    Path("runs").rename("store")
    before = {row["run"]: row["value"] for row in nights.history(metric="rate", kernel="fine")}
    bench.configure(
        config.read_text()
        .replace("{rate: {", "{new: {pattern: 'new (.+)'}, rate: {")
        .replace("rate.sh", "rate.sh 2")
    )
    assert "new" in config.read_text() and before
    assert {row["run"]: row["value"] for row in nights.history(metric="rate", kernel="fine")} == before


def test_history_goes_on_across_edits_of_the_parameters(nights):
    def measure(params, run):
        nights.bench.kernel(f"run: 'sh program.sh {run}', params: {{{params}}}")
        nights.measure()
        record_corrections(project := nights.bench.project(), project.read_index())
        return {cell.name: len(cell.history) for cell in nights.results().cells}, len(
            nights.bench.take_trace()
        )

    nights.prints("rate: 1")
    assert measure("n: [1e6, 5]", "{n} 64") == ({"local k n=5": 1, "local k n=1e6": 1}, 2)
    assert measure("n: [1000000, 5]", "{n} 64") == ({"local k n=5": 1, "local k n=1000000": 1}, 0)
    assert measure("n: [5], b: [64]", "{n} {b}") == ({"local k b=64 n=5": 1}, 0)
    assert measure("n: [5], b: [64, 128]", "{n} {b} x") == (
        {"local k b=64 n=5": 2, "local k b=128 n=5": 1},
        2,
    )
    assert measure("n: [5], b: [256]", "{n} {b} x") == ({"local k b=256 n=5": 1}, 1)
    [notice] = nights.results().notices
    assert notice.startswith(
        "No cell claims the history of local k n=5, local k b=64 n=5 and local k b=128 n=5,"
    )
    assert measure("n: [5]", "{n} 256 y")[0] == {"local k n=5": 3}


def test_history_goes_on_across_a_chain_of_edits(nights):
    nights.prints("rate: 1")
    for name, kernel in (
        ("k", "run: 'sh program.sh {n} a', params: {n: [1e6, 5]}"),
        ("k", "run: 'sh program.sh {n} b', params: {n: [1000000, 5]}"),
        ("solver", "run: 'sh program.sh {n} c', params: {n: [1000000, 5]}, formerly: k"),
        ("solver", "run: 'sh program.sh {size} c', params: {size: [1000000, 5]}, formerly: k"),
    ):
        configure(nights, kernel, name)
        nights.measure()
    assert [len(cell.history) for cell in nights.results().cells] == [3, 3]


def test_a_renamed_kernel_is_offered_formerly_which_measures_nothing_again(nights):
    nights.measure("rate: 1", times=2)
    nights.bench.take_trace()
    kernel = "run: sh program.sh, metrics: RATE"
    configure(nights, kernel, "solver")
    [notice] = nights.results().notices
    assert "give solver `formerly: k`" in notice
    configure(nights, f"{kernel}, formerly: k", "solver", "machines: {desk: {formerly: local}}")
    rows = nights.measure()
    assert {(row["machine"], row["kernel"], row["status"]) for row in rows} == {("desk", "solver", "ok")}
    assert (len(nights.change().series.runs), nights.results().notices, nights.bench.take_trace()) == (
        2,
        (),
        [],
    )


def test_commits_are_compared_across_a_rename_that_the_checkout_does_not_know(nights):
    nights.start_repository()
    nights.commit("rate: 100")
    nights.git("switch", "--create", "pr")
    configure(nights, "run: sh program.sh, metrics: RATE, formerly: k, params: {n: [1]}", "solver")
    nights.commit("rate: 50")
    for branch in ("pr", "main"):
        nights.git("switch", branch)
        assert "0.5000" in nights.benchgrid("compare", "main", "pr", "--check", status=1)
        assert "2.000" in nights.benchgrid("compare", "pr", "main")


def test_an_undone_edit_is_judged_against_what_came_between(nights):
    nights.measure("rate: 50")
    slow = Path("program.sh").read_text()
    nights.measure("rate: 100", times=6)
    nights.bench.write("program.sh", slow)
    change = nights.change()
    assert (change.verdict, change.baseline, change.value) == ("regression", 100e9, 50e9)
    assert to_confirm(nights.results()) == [Cell("local", "k", "", ())]
    assert "Accepted local k" in nights.benchgrid("accept")
    nights.measure("rate: 50")
    assert judge(nights.results()).failures() == []


def test_a_run_on_a_node_whose_clock_is_behind_is_still_the_newest(nights):
    nights.measure("rate: 1")
    nights.bench.take_trace()
    nights.bench.kernel("run: 'echo x >> $TRACE; echo rate: $(wc -l < $TRACE)'")
    for folder in planned(now=time.time() + 3600).batches:  # so the next invocation's clock is an hour behind
        see_through(folder, SILENT)
    invoke(force=True)
    assert nights.change().series.values == (1e9, 1e9, 2e9)


def test_a_failed_cell_has_a_past(nights):
    nights.measure("rate: 7")
    nights.measure("nothing", times=2)
    [cell] = nights.results().cells
    assert (cell.status, cell.history[-1].readings[-1].value) == ("invalid", 7e9)
    assert cell.failing_since == nights.history(status="invalid")[0]["measured_at"]


def test_a_metric_without_a_direction_is_named(nights):
    metrics = (
        r"score: {pattern: 'a (\S+)'}, size: {pattern: 'b (\S+)', better: neither},"
        r" sum: {pattern: 'c (\S+)', expect: 3}"
    )
    configure(nights, f"run: sh program.sh, metrics: {{{metrics}}}")
    nights.measure("a 1", "b 2", "c 3")
    [notice] = nights.results().notices
    assert notice.startswith("k: no verdict on score, since")


def test_a_baseline_holds_only_the_runs_of_ancestors(nights, tmp_path, monkeypatch):
    nights.start_repository()
    for _ in range(5):
        nights.commit("rate: 100")
    nights.git("switch", "--create", "slow")
    for _ in range(7):
        nights.commit("rate: 40")
    nights.git("switch", "--create", "next", "main")
    nights.commit("rate: 70")
    change = nights.change()
    assert (change.verdict, change.baseline, change.series.cell.foreign) == ("regression", 100e9, 7)

    nights.git("switch", "main")
    nights.git("merge", "--squash", "next")
    nights.git("commit", "--message=squashed")
    nights.commit("rate: 71")
    assert nights.change().series.values[-3:] == (100e9, 70e9, 71e9)

    nights.git("clone", "--depth=1", f"file://{Path.cwd()}", str(tmp_path / "shallow"))
    shutil.copytree("store", tmp_path / "shallow/store")
    monkeypatch.chdir(tmp_path / "shallow")
    assert len(nights.change().series.runs) == 14
    assert "git fetch --unshallow" in nights.results().notices[0]


def test_a_retracted_run_leaves_all_results_and_stays_in_the_store(nights):
    nights.measure("rate: 1")
    bad = nights.measure("rate: 900")[0]["run"]
    assert "has no run" in nights.benchgrid("retract", f"{bad}x", "--why", "typo", status=1)
    assert f"Retracted {bad} (local k)" in nights.benchgrid("retract", bad, "--why", "a debugger was on")
    assert "Already retracted (a debugger was on)" in nights.benchgrid("retract", bad, "--why", "again")
    assert [row["value"] for row in nights.history(metric="rate")] == ["1000000000"]
    assert list(nights.bench.due()) == ["k"]
    assert (
        "rate: 900" in nights.benchgrid("show", bad) == nights.benchgrid("show", bad.removeprefix("store/"))
    )


def test_retracting_a_run_retracts_the_repeats_that_it_took_over(nights):
    nights.measure("rate: 900")
    nights.bench.kernel("run: sh program.sh", repeats=2)
    nights.benchgrid("retract", nights.measure()[0]["run"], "--why", "wrong")
    assert (nights.history(), nights.bench.due()) == ([], {"k": "never measured"})


def test_the_history_has_every_run_and_every_repeat(nights, monkeypatch):
    nights.bench.kernel("run: 'sh program.sh {n}', params: {n: [1, 2]}", repeats=2)
    nights.start_repository()
    nights.commit("rate: $1")
    nights.bench.kernel("run: 'sh program.sh {n}', params: {n: [1]}", repeats=2)
    nights.commit("no rate")
    rows = nights.history()
    assert list(rows[0]) == ["machine", "kernel", "precision", *COLUMNS, "commit", "purpose", "param_n"]
    assert [
        (row["param_n"], row["status"], row["value"], row["n"])
        for row in rows
        if row["metric"] != "wall_time"
    ] == [
        ("1", "ok", "1000000000", "2"),
        ("1", "invalid", "", ""),
        ("2", "ok", "2000000000", "2"),
    ]
    assert nights.history(status="invalid")[0]["commit"] == nights.git("rev-parse", "HEAD")

    project = Path.cwd()
    monkeypatch.chdir("/")
    frame = benchgrid.history(project)
    rates = frame[frame.metric == "rate"]
    assert list(zip(rates.param_n, rates["repeat"], rates.value / 1e9, strict=True)) == [
        ("1", 1, 1),
        ("1", 2, 1),
        ("2", 1, 2),
        ("2", 2, 2),
    ]
    assert (len(frame), frame.measured_at.dt.year.min() > 2000, Path.cwd()) == (9, True, Path("/"))


def test_the_history_names_a_damaged_run_that_it_leaves_out(nights):
    nights.measure("rate: 1")
    (journal,) = Path("store").rglob("*.runs")
    nights.measure("rate: 2")
    journal.write_bytes(journal.read_bytes().replace(b"rate: 1\n", b"rate: 7\n"))
    with pytest.warns(UserWarning, match="is damaged") as caught:
        frame = benchgrid.history()
    assert set(frame[frame.metric == "rate"].value) == {2e9} and caught[0].filename == __file__


def test_a_large_store_is_parsed_by_several_processes_to_the_same_end(nights, monkeypatch):
    nights.measure("rate: 1")
    nights.measure("rate: 2")
    alone = nights.history()
    shutil.rmtree(".snakemake")
    monkeypatch.setattr("benchgrid.base.workers._WORTH_A_WORKER", 1e-9)
    monkeypatch.setattr("benchgrid.results.parsed._RUNS_TO_A_SHARE", 1)
    assert nights.history() == alone


def test_show_lists_the_runs_of_a_machine_or_the_store(nights):
    runs = [nights.measure(f"rate: {rate}")[0]["run"] for rate in (1, 2)]
    for folder in ("store", "store/local"):
        assert sorted(line.split()[0] for line in nights.benchgrid("show", folder).splitlines()) == sorted(
            runs
        )


def test_a_size_is_named_when_it_is_dropped_however_long_ago_it_was_measured(nights):
    def measure(sizes, rate):
        nights.bench.kernel(f"run: 'echo rate: {{n}}', params: {{n: {[*sizes, rate]}}}")
        nights.measure()
        return nights.results().notices

    for rate in range(2, 9):
        assert measure(range(1, rate), rate) == ()
    [notice] = measure(range(2, 8), 8)
    assert notice.startswith("No cell claims the history of local k n=1,")
    assert measure(range(2, 9), 9) == ()


def test_unclaimed_history_is_named_only_while_it_is_news(nights, monkeypatch):
    monkeypatch.setattr("benchgrid.results.notices._TOLD_FOR", 1)
    nights.measure("rate: 1")
    configure(nights, "run: sh program.sh", "other")
    nights.measure()
    assert len(nights.results().notices) == 1
    nights.measure("rate: 2")
    assert nights.results().notices == ()
