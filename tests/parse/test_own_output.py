"""CSV and JSON lines, whose meaning comes from the names that users chose."""

import json

import pytest

from benchgrid.parse import parse_text


def read(text, formats=None):
    return [(fact.metric, fact.value, fact.unit, dict(fact.labels)) for fact in parse_text(text, formats)]


@pytest.mark.parametrize(
    ("header", "metric", "value", "unit"),
    [
        ("time_ms", "time", 0.002, "s"),
        ("Time [us]", "time", 2e-6, "s"),
        ("time/s", "time", 2, "s"),
        ("elapsedMs", "elapsed", 0.002, "s"),
        ("seconds", "time", 2, "s"),
        ("time", "time", 2, ""),
        ("GFLOPS", "flops", 2e9, "FLOP/s"),
        ("GFLOP/s", "flops", 2e9, "FLOP/s"),
        ("bw_gb_s", "bw", 2e9, "B/s"),
        ("bandwidth_GBps", "bandwidth", 2e9, "B/s"),
        ("bandwidth_Gbps", "bandwidth", 2.5e8, "B/s"),
        ("bandwidth_gbps", "bandwidth", 2, "gbps"),
        ("MiB/s", "bandwidth", 2097152, "B/s"),
        ("events_per_second", "events_per_second", 2, "1/s"),
        ("I/O per s", "io_per_s", 2, "ios/s"),
        ("cpu_time%", "cpu_time", 2, "%"),
        ("time_ms_avg", "time_avg", 0.002, "s"),
        ("Time (ms) max", "time_max", 0.002, "s"),
        ("time_ms (mean)", "time_mean", 0.002, "s"),
        ("latencyUsMedian", "latency_median", 2e-6, "s"),
        ("latency_us_p99", "latency_p99", 2e-6, "s"),
        ("time_ms_solve", "time_solve", 0.002, "s"),
        ("bw_gb_s_peak", "bw_peak", 2e9, "B/s"),
        ("gflops_max", "flops_max", 2e9, "FLOP/s"),
        ("latency_ms_count", "latency_ms_count", 2, ""),
        ("flops_total", "flops_total", 2, ""),
        ("us_east_latency", "us_east_latency", 2, ""),
        ("energy_j", "energy", 2, "J"),
        ("rate (ns/day)", "rate", 2, "ns/day"),
    ],
)
def test_a_name_gives_the_metric_and_unit(header, metric, value, unit):
    wanted = [(metric, value, unit, {"n": "8"})]
    assert read(f"n,{header}\n8,2\n") == wanted
    assert read(f'{{"n": 8, "{header}": 2}}\n') == wanted


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffsize,time_s\r\n8,1234.5\r\n",
        "size;time_s\n8;1234,5",
        "size;time_s;;\n;;;\n8;1.234,5;;\n",
        "size\ttime_s\n8\t1234.5\n",
        '"size","time_s"\n"8","1,234.5"\n',
        "Sweep, first try\n\n# size, time_s\n8, 1234.5\n",
        "| size | time_s |\n|---|---|\n| 8 | 1234.5 |\n",
        "size,time\n,ms\n8,1234500\nTotal,1234500\n",
        '[{"size": 8, "time_s": 1234.5,}]',
        ",size,time_s\n0,8,1234.5\n",
        "size,time_s\n,s\n8,1234.5\n",
        "size,time\n8,1234.5 s\n",
        "date,size,metric,value,unit\n2026-01-05,8,time,1234500,ms\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read(text) == [("time", 1234.5, "s", {"size": "8"})]


def test_a_count_within_a_measure_is_not_in_its_unit():
    assert read('{"latency_ms": {"mean": 2, "count": 7}}') == [
        ("latency_ms_count", 7, "", {}),
        ("mean_latency", 0.002, "s", {}),
    ]


def test_a_number_that_could_mean_two_things_is_not_guessed():
    (fact,) = parse_text("size\ttime_s\n8\t1,234\n", ["csv"])
    assert (fact.value, fact.valid, fact.note) == (None, False, "time is '1,234', not a number")


def test_a_last_row_with_fewer_decimals_than_all_above_was_cut():
    assert [value for _, value, _, _ in read("n,time_s\n1,0.125\n2,0.250\n3,0.3")] == [0.125, 0.25]


def test_names_that_say_nothing_need_the_format_named():
    assert read("n,foo\n8,2.5\n") == []
    assert read("n,foo\n8,2.5\n", ["csv"]) == [("foo", 2.5, "", {"n": "8"})]
    assert read('{"n": 8, "foo": 2}\n', ["jsonl"]) == [("foo", 2, "", {"n": "8"})]


def test_a_fact_keeps_its_role_note_and_labels():
    line = '{"metric": "m", "value": 3, "role": "counter", "note": "scaled", "labels": {"block": 1}}'
    (fact,) = parse_text(line)
    assert (fact.role, fact.note, fact.valid, fact.labels) == ("counter", "scaled", True, {"block": "1"})


@pytest.mark.parametrize("value", ["null", "NaN", "Infinity", "1e999", '"fast"'])
def test_a_result_that_is_no_number_is_invalid(value):
    (fact,) = parse_text(f'{{"metric": "time", "value": {value}, "unit": "s"}}')
    assert (fact.value, fact.valid) == (None, False)


def test_an_array_on_one_very_long_line_is_read_to_its_end():
    rows = [{"n": size, "time_s": 1.5, "message": "x" * 10_000} for size in range(1000)]
    facts = list(parse_text(json.dumps(rows)))
    assert [(fact.labels["n"], fact.line) for fact in facts] == [(str(size), 1) for size in range(1000)]
