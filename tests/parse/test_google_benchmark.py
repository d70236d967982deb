"""Google Benchmark's names: of two benchmarks that share one, and of counters that hold a unit."""

import json
import subprocess

import pytest

import needs
from benchgrid.parse import parse_text

HEADER = "Benchmark      Time       CPU   Iterations UserCounters...\n"
PROGRAM = r"""
#include <benchmark/benchmark.h>
static void run(benchmark::State& state, double figure) {
  for (auto _ : state) benchmark::DoNotOptimize(figure);
  state.counters["FOM: GB/s"] = figure;
}
int main(int argc, char** argv) {
  for (double figure : {2.5, 40.0}) benchmark::RegisterBenchmark("same", run, figure)->Iterations(2);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("google-benchmark") / "program"
    command = [needs.program("g++"), "-x", "c++", "-", "-o", path, "-lbenchmark", "-pthread"]
    if subprocess.run(command, input=PROGRAM, text=True).returncode:
        needs.absent("Google Benchmark is not installed")
    return path


@pytest.mark.parametrize("form", ["console", "csv", "json"])
@pytest.mark.parametrize("repetitions", [1, 3])
def test_two_benchmarks_of_one_name_are_kept_apart(program, form, repetitions):
    options = [f"--benchmark_format={form}", f"--benchmark_repetitions={repetitions}"]
    text = subprocess.run([program, *options], capture_output=True, text=True, check=True).stdout
    # The second run's benchmarks repeat the first's.
    facts = [fact for fact in parse_text(text * 2) if fact.metric == "fom" and "statistic" not in fact.labels]
    once = [(None, 2.5e9, "B/s")] * repetitions + [("2", 4e10, "B/s")] * repetitions
    assert [(fact.labels.get("instance"), fact.value, fact.unit) for fact in facts] == once * 2


@pytest.mark.parametrize(
    ("name", "number", "wanted"),
    [
        ("FOM: GB/s", 12.5, ("fom", 1.25e10, "B/s")),
        ("GFLOPS", 12.5, ("flops", 1.25e10, "FLOP/s")),
        ("Read (MiB/s)", 2, ("read", 2 << 20, "B/s")),
        ("setup_ms", 12.5, ("setup", 0.0125, "s")),
        ("time_ms", 12.5, ("time_counter", 0.0125, "s")),
        ("Mcells/s", 12.5, ("throughput", 1.25e7, "cells/s")),
        ("GFLOPS", 1.25e10, ("gflops", 1.25e10, "")),
        ("W", 64, ("w", 64, "")),
        ("min", 3, ("min", 3, "")),
        ("hits/misses", 3, ("hits_misses", 3, "")),
    ],
)
def test_a_unit_in_a_counters_name(name, number, wanted):
    entry = {"name": "BM_a", "real_time": 1.0, "time_unit": "ns", name: number}
    for text in (f"{HEADER}BM_a   1 ns   1 ns   5 {name}={number:g}", json.dumps({"benchmarks": [entry]})):
        assert list(parse_text(text + "\n"))[-1][1:4] == wanted


def test_a_counter_that_is_a_rate_adds_to_the_unit_in_its_name():
    facts = parse_text(f"{HEADER}BM_a   1 ns   1 ns   5 GFLOP/s=1.5k/s Read (GB)=2/s wait_ms=3us\n")
    assert [fact[2:4] for fact in facts][-3:] == [(1.5e12, "FLOP/s"), (2e9, "B/s"), (3e-6, "s")]


def test_a_counter_with_the_name_of_a_time_does_not_replace_it():
    entry = '{"name": "BM_a", "real_time": 5, "cpu_time": 4, "time_unit": "ns", "cpu_time": 0.25}'
    facts = parse_text(f'{{"benchmarks": [{entry}]}}\n')
    assert {fact.metric: fact.value for fact in facts} == {"time": 5e-9, "cpu_time": 4e-9}
