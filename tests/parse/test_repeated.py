"""A cell's repeats show which columns of its table are set, whatever they are called."""

import json
import random
from functools import partial

import pytest

from benchgrid.model.cell import Cell
from benchgrid.model.metric import Metric, Reader
from benchgrid.model.run import Run, Step
from benchgrid.results.measured import parse_run

LIKE_MEASURES = ["max_time", "time", "think_time_ms", "latency_us", "energy_j", "bandwidth_gbs", "elapsed_s"]


def printed(parser, rows):
    if parser == "jsonl":
        return "\n".join(map(json.dumps, rows))
    return "\n".join(",".join(map(str, row)) for row in (rows[0], *(row.values() for row in rows)))


def result_of(parser, tables, *metrics, labels=()):
    steps = [Step("repeat", number, "host", 1.0, 1.0, "") for number in range(len(tables))]
    (result,) = parse_run(
        Run(Cell("m", "k", "", ()), steps=steps),
        lambda step: {"stdout": printed(parser, tables[step.started]).encode(), "stderr": b""},
        Reader(metrics, (parser,), labels=labels),
    )
    return result


def tables_with(name, column, chance, repeats=3):
    """`column` gives the values under `name` for one repeat."""
    return [
        [{"run": run, name: value, "gflops": chance.uniform(90, 110)} for run, value in enumerate(column())]
        for _ in range(repeats)
    ]


@pytest.mark.parametrize("parser", ["csv", "jsonl"])
@pytest.mark.parametrize("name", LIKE_MEASURES)
def test_a_setting_is_never_pooled_whatever_its_name_values_and_order(parser, name):
    chance = random.Random(name)
    for step in (1.03, 1.2, 10):
        settings = [round(1.234 * step**power, 5) for power in range(chance.randint(3, 6))]
        tables = tables_with(name, partial(chance.sample, settings, len(settings)), chance)
        refused = result_of(parser, tables)
        assert refused.status == "invalid"
        label = refused.detail.partition("labels: [")[2].partition("]")[0]
        readings = result_of(parser, tables, labels=(label,)).readings
        assert len([reading for reading in readings if reading.metric == "flops"]) == len(settings)


@pytest.mark.parametrize("parser", ["csv", "jsonl"])
def test_columns_that_share_a_name_are_each_compared_with_themselves_and_can_be_labels(parser):
    rows = [{"link_gbs": link, "link_us": 1, "time_ms": 5 + run} for run, link in enumerate((10, 10, 100))]
    assert result_of(parser, [rows[:2]]).status == "ok"
    assert "labels: [link]" in result_of(parser, [rows]).detail
    readings = result_of(parser, [rows], labels=("link",)).readings
    assert len([reading for reading in readings if reading.metric == "time"]) == 2


@pytest.mark.parametrize("parser", ["csv", "jsonl"])
@pytest.mark.parametrize("name", LIKE_MEASURES)
def test_a_measurement_is_pooled_however_noisy_it_is(parser, name):
    chance = random.Random(name)
    result = result_of(parser, tables_with(name, lambda: [chance.uniform(1, 100) for _ in range(4)], chance))
    assert (result.status, [len(reading.samples) for reading in result.readings]) == ("ok", [3, 3, 3])


def test_a_measure_that_always_comes_out_the_same_is_named_under_metrics():
    tables = tables_with("faults", lambda: [900, 0, 0], random.Random(1))
    assert "name it under metrics" in result_of("csv", tables).detail
    assert result_of("csv", tables, Metric("faults")).status == "ok"


@pytest.mark.parametrize(
    "columns",
    [
        ([1, 5], [5, 1], [1, 5]),
        ([5, 25], [1, 5, 25], [1, 5, 25]),
        ([1, 5, 24.7], [1, 5, 25.2], [1, 5, 26.1]),
        ([1], [1], [1, 5, 25]),
    ],
)
def test_settings_need_not_be_quite_the_same_in_each_repeat(columns):
    tables = tables_with("wait_ms", iter(columns).__next__, random.Random(1))
    assert "labels: [wait]" in result_of("csv", tables).detail


@pytest.mark.parametrize(
    ("name", "column"),
    [("time_s", [0.04, 0.02, 0.02]), ("residual", [0.1, 0.01, 0.001]), ("max_rss_mb", [100, 101, 101])],
)
def test_a_coarse_or_computed_measure_may_come_back_unchanged(name, column):
    assert result_of("csv", tables_with(name, column.copy, random.Random(1), repeats=6)).status == "ok"


def test_repeats_with_more_rows_are_compared_in_those_that_all_have():
    lengths = iter((2, 3, 4))
    tables = tables_with("wait_ms", lambda: [1, 2, 4, 8][: next(lengths)], random.Random(1))
    assert "labels: [wait]" in result_of("csv", tables).detail


@pytest.mark.parametrize("repeats", [1, 3])
def test_equal_outputs_prove_nothing(repeats):
    far, near = ([{"setup_ms": 10, "gflops": 5}, {"setup_ms": other, "gflops": 6}] for other in (50, 10.4))
    assert "labels: [setup]" in result_of("csv", [far] * repeats).detail
    assert result_of("csv", [near] * repeats).status == "ok"
