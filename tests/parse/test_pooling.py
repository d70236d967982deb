"""Values from one output are pooled only where they are repeats of one experiment."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

from benchgrid.model.metric import Metric, Reader, labels_text
from benchgrid.parse import parse_text
from benchgrid.parse.extract import read_repeat
from benchgrid.parse.value import Invalid
from benchgrid.results.imported import parse_import
from benchgrid.store.runs import text_of


def as_json(table):
    rows = csv.DictReader(io.StringIO(table))
    return re.sub(r'"(-?[\d.]+)"', r"\1", json.dumps(list(rows), indent=1))


@pytest.fixture(params=["csv", "jsonl"])
def times(request):
    """The metric `time` of a table, which is also tried as a JSON array."""

    def read(table, *metrics, labels=()):
        text = table if request.param == "csv" else as_json(table)
        found = read_repeat(text, Reader(metrics, (request.param,), labels=labels), {}, 1.0).values
        return {labels_text(key[1]): value.number for key, value in found.items() if key[0] == "time"}

    return read


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("density", "0.1", "0.5"),
        ("host", "a", "b"),
        ("freq_ghz", "1.5", "2.5"),
        ("iterations", "10", "1000"),
        ("notes", "baseline", "tuned"),
        ("message", "small", "large"),
        ("learning_rate", "0.1", "0.2"),
        ("error_rate", "0.011", "0.012"),
        ("step_ms", "1", "10"),
        ("think_time_ms", "125", "1024"),
        ("loss_pct", "0", "0.5"),
        ("rate", "100", "1000"),
        ("duration", "10", "60"),
        ("ts", "16", "32"),
        ("stop_at", "0.1", "0.5"),
        ("latency_ms", "10", "100"),
        ("requests_per_sec", "100", "1000"),
        ("p1", "0.1", "0.5"),
        ("cpu_pct", "10", "50"),
        ("iteration", "100", "1000"),
        ("sample", "0.1", "0.5"),
        ("reps", "1", "10"),
        ("max_time", "10", "12"),
        ("think_time_ms", "3.162", "31.62"),
        ("runtime", "10", "30"),
        ("bandwidth_mbps", "100", "1000"),
    ],
)
def test_an_ambiguous_column_is_named_until_labels_settles_it(times, name, first, second):
    table = f"{name},time_s\n{first},2.5\n{second},30.5\n"
    stem = re.sub("_(ghz|ms|pct|mbps)$", "", name)
    with pytest.raises(Invalid, match=re.escape(f"labels: [{stem}]")):
        times(table)
    assert times(table, labels=(stem,)) == {f"{stem}={first}": 2.5, f"{stem}={second}": 30.5}
    assert times(table, labels=(name,)) == {f"{name}={first}": 2.5, f"{name}={second}": 30.5}


def test_a_data_frames_index_can_be_a_label(times):
    assert times(",time_s\n1,2\n4,30\n", labels=("index",)) == {"index=1": 2, "index=4": 30}


@pytest.mark.parametrize(
    ("name", "passed", "failed"),
    [
        ("job_status", "COMPLETED", "PREEMPTED"),
        ("state", "done", "OOM"),
        ("verification", "PASSED", "FAILED"),
        ("is_valid", "true", "false"),
        ("timed_out", "false", "true"),
        ("exit", "0", "137"),
    ],
)
def test_a_verdict_may_have_another_name(times, name, passed, failed):
    assert times(f"{name},time_s\n{passed},2\n") == {"": 2}
    with pytest.raises(Invalid, match=f"{name} is {failed}"):
        times(f"{name},time_s\n{passed},2\n{failed},3\n")


def test_a_column_named_repeat_can_be_a_label_too(times):
    table = "repeat,time_s\n1,2\n10,30\n"
    assert times(table, labels=("repeat",)) == {"repeat_column=1": 2, "repeat_column=10": 30}


def test_naming_a_column_as_a_metric_says_that_it_is_measured(times):
    for header, name in (("drift", "drift"), ("step_ms", "step"), ("step_ms", "step_ms"), ("run", "run")):
        assert times(f"{header},time_s\n1.5,2\n50,3\n", Metric(name)) == {"": 2.5}


@pytest.mark.parametrize(
    ("table", "wanted"),
    [
        ("run,time_s\n1,2.5\n2,2.7\n3,2.6\n", {"": 2.6}),
        ("run,n,time_s\n7,1,2\n8,2,30\n9,1,3\n10,2,40\n", {"n=1": 2.5, "n=2": 35}),
        ("run,time_s\n5,2.5\n1,2.7\n3,2.6\n", {"": 2.6}),
        ("user,sys,max_rss_kb,time_s\n1.5,0.1,10240,2\n1.6,0.2,10252,3\n", {"": 2.5}),
        ("setup,time_s\n0.98 s,2\n1010 ms,3\n", {"": 2.5}),
        ("run,min_ms,max_ms,time_s\n1,1,5,2\n2,2,50,3\n", {"": 2.5}),
        ("gbps,time_s\n10.51,2\n11.32,3\n", {"": 2.5}),
        ("setup_ms,time_s\n1.1,2\n1.2,3\n", {"": 2.5}),
        ("gflops,p99_latency_us,time_s\n10,1,2\n20,5,3\n", {"": 2.5}),
        ("version,time_s\n2025-01-01,2\n2026-01-01,3\n", {"version=2025-01-01": 2, "version=2026-01-01": 3}),
        ("bandwidth_gbs,time_s\n5.213,2\n2.077,3\n", {"": 2.5}),
        ("limit,time_s\n01:00:00,2\n02:00:00,3\n", {"limit=01:00:00": 2, "limit=02:00:00": 3}),
        ("state,use_validation,time_s\ngas,false,2\n", {"state=gas;use_validation=false": 2}),
        ("job,time_s\n101,2\n102,3\n", {"": 2.5}),
        ("job,time_s\nsmall,2\nlarge,30\n", {"job=small": 2, "job=large": 30}),
        ("msg,time_s\n8,2\n1024,30\n", {"msg=8": 2, "msg=1024": 30}),
        (",time_s\nsmall,2\nlarge,30\n", {"index=small": 2, "index=large": 30}),
        ("name,time,unit\na,950,ms\nb,1.2,s\n", {"name=a": 0.95, "name=b": 1.2}),
        ("name,samples,time_s\na,100,2.5\nb,7,3.5\n", {"name=a": 2.5, "name=b": 3.5}),
        ("name,time_s\n,2.5\nb,3.5\n", {"": 2.5, "name=b": 3.5}),
        ("name,time_s,status\na,2.5,ok\n", {"name=a": 2.5}),
    ],
)
def test_what_tells_rows_apart(times, table, wanted):
    assert times(table) == wanted


@pytest.mark.parametrize("status", ["OOM", "killed", "DNF", "137", "FAILED"])
def test_any_status_but_success_is_a_failure(times, status):
    with pytest.raises(Invalid, match=f"status is {status}"):
        times(f"n,time_s,status\n1,2.5,{status}\n")


@pytest.mark.parametrize("rows", ["a,OOM\nb,2", "a,2\nb,FAILED", "a,2\nb,timeout\nc,3"])
@pytest.mark.parametrize("name", ["time", "time_ms"])
def test_a_row_with_a_failure_for_its_result_is_not_passed_over(times, name, rows):
    with pytest.raises(Invalid, match="not a number"):
        times(f"name,{name}\n{rows}\n")


@pytest.mark.parametrize(
    ("parser", "text", "cause"),
    [
        ("csv", "n,time_s\n1,2\n2,3,5\n", "line 3 does not have the 2 cells"),
        ("csv", "run,wait_ms,time_s\n1,10,2\n2,10,2\n1,100,30\n", "differ in wait"),
        ("csv", "run,wait_ms,time_s\n1,10,2\n2,50,9\n3,100,30\n", "differ in wait"),
        ("csv", "time_s,gflops\n2,5\n\ndensity,time_s\n0.5,30\n", "differ in density"),
        ("jsonl", '{"time_s": 2}\n{"density": 0.5, "time_s": 30}', "differ in density"),
        ("jsonl", '{"wait_ms": 5.5, "time_s": 2}\n{"time_s": 30}', "differ in wait"),
        (
            "jsonl",
            '{"n": 1, "time_s": 2}\n{"n": 2, "d": 0.5, "time_s": 3}\n{"n": 2, "time_s": 30}',
            "differ in d",
        ),
        ("csv", "iteration,time_s\n1,2\n2,4\n4,8\n", "differ in iteration"),
        ("jsonl", '{"n": 1, "time_s": 2, "n": 2, "time_s": 30}', "different values for its key n"),
        ("jsonl", '{"stats": {"time_s": 2, "time_s": 30}}', "its key time_s"),
        ("jsonl", '{"runs": [{"time_s": 2}], "runs": [{"time_s": 30}]}', "its key runs"),
        ("jsonl", '{"metric": "m", "value": 2, "value": 30}', "its key value"),
        ("jsonl", '{"metric": "m", "value": 2, "labels": {"n": 1, "n": 2}}', "its key n"),
        (
            "jsonl",
            '{"metric": "m", "value": 2, "iter": 100}\n{"metric": "m", "value": 30, "iter": 1000}',
            "differ in iter",
        ),
        (
            "jsonl",
            '[{"wait_ms": 1, "runs": [{"time_s": 2}]}, {"wait_ms": 10, "runs": [{"time_s": 30}]}]',
            "differ in wait",
        ),
        ("csv", ",time_s\n1,2\n2,4\n4,8\n", "differ in index"),
        ("csv", ",wait_ms,time_s\n0,10,2\n1,100,30\n", "differ in wait"),
        ("csv", "x,time_s\nN/A,2\n0.5,30\n", "differ in x"),
        ("csv", "n time_s\n1 200\n", "found nothing"),
        ("csv", "n,time_ms\n1,-1\n", "time is below zero"),
        ("csv", "n,time_s\n1,2 5\n", "'2 5', not a number"),
        ("jsonl", '{"n": 1, "time_s": 2}\n{"n": 2, "time_s": 3,5}\n', "line 2 is not JSON"),
        ("jsonl", '[{"d": 0.1, "time_s": 2}, {"d": 0.5, "x": 1.5, "time_s": 30}]', "differ in d"),
        (
            "jsonl",
            '[{"freq_ghz": 1.5, "runs": [{"time_s": 2}]}, {"freq_ghz": 2.5, "runs": [{"time_s": 30}]}]',
            "differ in freq",
        ),
    ],
)
def test_a_misshapen_or_ambiguous_record_is_named(parser, text, cause):
    with pytest.raises(Invalid, match=cause):
        read_repeat(text, Reader(parsers=(parser,)), {}, 1.0)


@pytest.mark.parametrize(
    "record",
    [
        lambda name, time: {"name": name, "runs": [{"name": "solve", "time_s": time}]},
        lambda name, time: {"name": name, "time_s": time, "params": {"name": "solve"}},
        lambda name, time: {"name": name, "time": {"value": 1000 * time, "unit": "ms"}},
    ],
)
def test_nested_objects_keep_what_tells_them_apart(record):
    text = json.dumps([record("a", 1), record("b", 30), record("c", 50)], indent=1)
    found = read_repeat(text, Reader(parsers=("jsonl",)), {}, 1.0).values
    assert [value[:2] for key, value in found.items() if key[0] == "time"] == [(1, "s"), (30, "s"), (50, "s")]


def test_a_key_that_only_some_experiments_have_does_no_harm():
    text = '{"n": 1, "time_s": 2}\n{"n": 2, "drift": 0.5, "time_s": 3}\n{"n": 1, "time_s": 4}'
    assert read_repeat(text, Reader(parsers=("jsonl",)), {}, 1.0).values["time", (("n", "1"),)].number == 3


def test_a_repeated_key_that_changes_no_result_does_no_harm():
    text = '{"n": 1, "n": 1, "note": "a", "note": "b", "time_s": 2}'
    assert read_repeat(text, Reader(parsers=("jsonl",)), {}, 1.0).values["time", (("n", "1"),)].number == 2


def test_a_label_that_the_output_lacks_is_named(times):
    with pytest.raises(Invalid, match="labels names densty"):
        times("density,time_s\n0.1,2\n", labels=("densty",))


@pytest.mark.parametrize(
    ("header", "wanted"),
    [("bw MiBps", (2 * 2**20, "B/s")), ("bw_Gibps", (2**28, "B/s")), ("bw_kBps", (2000, "B/s"))],
)
def test_a_rate_may_end_in_ps(header, wanted):
    (fact,) = parse_text(f"n,{header}\n1,2\n")
    assert (fact.metric, fact.value, fact.unit) == ("bw", *wanted)


def test_columns_of_one_name_are_kept_apart():
    facts = parse_text("time_ms,GFLOPS,time_ms,GFLOPS\n1.0,2.0,3.0,4.0\n")
    found = {fact.labels["column"]: fact.value for fact in facts if fact.metric == "time"}
    assert found == {"1": 0.001, "3": 0.003}


def test_a_quoted_cell_may_hold_a_line_break():
    facts = parse_text('name,time_s\n"two\nlines",2.5\nb,3.5\n')
    assert [(fact.labels["name"], fact.value) for fact in facts] == [("two lines", 2.5), ("b", 3.5)]
    unclosed = parse_text('name,time_s\na,1.5\n"two,2.5\nb,3.5\n', ["csv"])
    assert "a quoted cell in line 3 is never closed" in {fact.note for fact in unclosed}


def test_equal_output_files_both_count():
    text = text_of({"stdout": b"", "file:r0": b"n: 5\n", "file:r1": b"n: 5\n"})
    reader = Reader((Metric("n", r"n: (\d+)", take="sum"),))
    assert read_repeat(text, reader, {}, 1.0).values["n", ()].number == 10


def stream_runs(marker):
    head = "Function    Best Rate MB/s  Avg time     Min time     Max time\n"
    return "".join(
        f"{marker.format(count)}\n{head}Triad:  {1000 * count}.0  0.02  0.01  0.03\n"
        for count in range(1, 65)
    )


@pytest.mark.parametrize(
    "marker",
    [
        "=== {} threads ===",
        "OMP_NUM_THREADS={}",
        "# np {}",
        "{}",
        "run {} threads",
        "job {} procs",
        "./a --iter {}",
        "iteration {}00",
        "sparsity {}.5%",
        "delay {}.5 ms",
    ],
)
def test_imported_runs_that_only_their_authors_markers_tell_apart_are_not_pooled(marker):
    results = parse_import(stream_runs(marker), Reader())
    rates = [found.samples for result in results for found in result.readings if found.metric == "bandwidth"]
    assert rates == [(1e9 * count,) for count in range(1, 65)]


@pytest.mark.parametrize(
    "marker",
    [
        "run {} of 64",
        "run {} done",
        "run {}\niteration 100\niteration 200",
        "took {}.5 s",
        "Elapsed time: {}.25 s",
        "pid 1{}7",
        "-----",
        "x = [0.{0}1, 0.{0}2, ..., -0.{0}3]",
        "started 2024-03-01 12:00:{:02}",
    ],
)
def test_imported_repeats_are_pooled(marker):
    (result,) = parse_import(stream_runs(marker), Reader())
    assert {len(found.samples) for found in result.readings} == {64}


def test_an_imported_log_is_held_to_its_kernels_checks():
    text = (Path(__file__).parent / "samples/npb/two-reports.txt").read_text()
    (result,) = parse_import(text + "NaN seen\n", Reader(forbid=("NaN",), require=("grid {n}",)))
    assert (result.status, "forbidden" in result.detail) == ("invalid", True)


@pytest.mark.parametrize(
    "document",
    [
        {"functions": {"atan": {"144bits": {"duration": 2e10, "iterations": 816000}}}},
        {f"gauge_{number}": 0.5 for number in range(40)} | {"avg_latency": 254.3},
        {"name": "disk", "time_unix_nano": 1658853883310142200, "gauge": 3},
    ],
)
def test_another_programs_json_is_not_taken_for_results(document):
    assert list(parse_text(json.dumps(document, indent=1) + "\n")) == []
