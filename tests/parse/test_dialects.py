"""Spellings of particular versions, and what terminals, launchers and mail do to a log."""

import json

import pytest

from benchgrid.parse import parse_text


def found(text):
    return {fact.metric: fact.value for fact in parse_text(text)}


@pytest.mark.parametrize("prefix", ["| ", "    [1,0]<stdout>:", "[prterun-node7-4100@1,0]<stdout>: "])
def test_quoted_and_tagged_lines(prefix):
    lines = [" Performance counter stats for 'a.out':", "", "   12,345 page-faults  # 0.5 M/sec"]
    assert found("".join(f"{prefix}{line}\n" for line in lines))["page-faults"] == 12345


@pytest.mark.parametrize(
    ("row", "event"),
    [
        ("7200;;cycles [cpu_atom];5000;100.00;;", "cpu_atom/cycles/"),
        ("7200,,cpu/event=0x3c,umask=0x1/,5000,100.00,,", "cpu/event=0x3c,umask=0x1/"),
    ],
)
def test_perf_csv_with_a_pmu(row, event):
    assert found(row + "\n")[event] == 7200


@pytest.mark.parametrize("rate", ["Infinity", "+Infinity", "NaN", "inf"])
def test_a_fortran_stream_rate_that_is_no_number_is_not_valid(rate):
    text = f"Function  Rate (MB/s)  Avg time  Min time  Max time\nCopy:  {rate}  0.0000  0.0000  0.0000\n"
    assert [(f.value, f.valid) for f in parse_text(text) if f.metric == "bandwidth"] == [(None, False)]


def test_google_benchmark_rows_without_their_header():
    facts = found("BM_sort/64     1.50 ms     1.25 ms     400 items_per_second=2.5k/s\n")
    assert facts == {"time": 0.0015, "cpu_time": 0.00125, "iterations": 400, "throughput": 2500}


def test_google_benchmark_counters_whose_names_hold_spaces():
    facts = found(
        "Benchmark       Time          CPU   Iterations Mean row rate Cache fill (s)      Lanes\n"
        "scan/8      0.250 s      0.250 s            12        1.5M/s           2.5m          4\n"
    )
    assert (facts["mean_row_rate"], facts["cache_fill_s"], facts["lanes"]) == (1.5e6, 0.0025, 4)


@pytest.mark.parametrize("width", range(8, 40))
@pytest.mark.parametrize(("key", "column"), [("Model name:", 24), ("型号名称：", 19)])
def test_lscpu_wrapped_at_a_terminals_edge(key, column, width):
    def wrapped(key, column, value):
        pieces = (value[start : start + width] for start in range(0, len(value), width))
        return key.ljust(column) + ("\n" + " " * 24).join(pieces) + "\n"

    model, flags = "Acme(R) Swift 9 CPU @ 2.45GHz", " ".join(f"flag{number}" for number in range(90))
    facts = found(
        "Architecture:           x86_64\n"
        + wrapped(key, column, model)
        + wrapped("Flags:", 24, flags)
        + "L2:                     2 MiB (2 instances)\n"
    )
    assert (facts["cpu_model"], facts["cpu_flags"], facts["l2_cache_total"]) == (model, flags, 2 << 20)


def test_lscpu_in_portuguese_and_older_french():
    assert found("Arquitetura: x86_64\nStep: 9\n")["stepping"] == 9
    assert found("Architecture : x86_64\nDrapaux : fpu sse\n")["cpu_flags"] == "fpu sse"


def test_a_last_value_counts_once_its_line_is_ended():
    text = "# OSU MPI Latency Test v7.0\n# Size  Latency (us)\n8  1.25"
    assert "latency" not in found(text)
    assert found(text + "\n")["latency"] == 1.25e-6


@pytest.mark.parametrize("after", ["\n" + " " * 24 + "done", " " * 24 + "the job goes on from here"])
def test_indented_text_after_lscpu_is_no_part_of_it(after):
    assert found(f"Model name:             Acme Swift 9\n{after}\n")["cpu_model"] == "Acme Swift 9"


def test_lammps_of_2014_puts_no_commas_between_its_rates():
    text = "Performance: 20.5 ns/day 1.171 hours/ns 23.7 timesteps/s\n"
    assert found(text) == {"performance": 20.5, "time_per_ns": 4215.6, "throughput": 23.7}


def test_nvbench_may_show_only_extreme_times():
    text = "| ms | Samples | Min GPU Time |\n|---|---|---|\n| 10 | 2x | 10.5 ms |\n"
    assert found(text) == {"min_gpu_time": 0.0105}


def test_mdtest_columns_in_an_unknown_order_are_not_guessed():
    head = "SUMMARY rate: (of 3 iterations)\nOperation per Rank: Max Min Mean"
    row = "\nFile stat : 9.0 1.0 5.0 8.0 2.0 4.0 0.5\n"
    assert found(f"{head} per Iteration: Max Min Mean Std Dev{row}")["throughput"] == 4
    assert found(f"{head} Std Dev per Iteration: Max Min Mean{row}") == {}


def test_nvbench_tells_the_noises_of_extreme_times_apart():
    text = "| Samples | Min CPU Time | Noise | Min GPU Time | Noise |\n| 9x | 2 ms | 4.00% | 1 ms | 0.50% |\n"
    facts = found(text)
    assert (facts["cpu_time_noise"], facts["time_noise"]) == (0.04, 0.005)


NCCL_HEADER = "size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"


@pytest.mark.parametrize("header", ["# " + NCCL_HEADER, NCCL_HEADER, ""])
@pytest.mark.parametrize(("wrong", "valid"), [("0", True), ("N/A", True), ("96", False)])
def test_nccl_wrong_values_spoil_a_table_whatever_is_left_of_its_header(header, wrong, valid):
    text = f"{header}4096 1024 float sum -1 20.0 0.20 0.30 {wrong} 16.0 0.26 0.39 0\n"
    assert {fact.valid for fact in parse_text(text)} == {valid}


@pytest.mark.parametrize("mark", ["#  ", ""])
def test_nccl_ranks_are_read_without_the_lines_above_them(mark):
    ranks = [f"{mark}Rank  {n} Group  0 Pid  70 on node1 device  {n} [0x0{n}] Acme GPU\n" for n in range(2)]
    text = "".join(ranks) + "4096 1024 float sum -1 20.0 0.20 0.20 0 16.0 0.26 0.26 0\n"
    assert {fact.labels.get("ranks") for fact in parse_text(text) if fact.metric == "time"} == {"2"}


def test_hpcg_yaml_keeps_its_two_convergence_tests_apart():
    text = (
        "Spectral Convergence Tests: \n  Unpreconditioned: \n    Maximum iteration count: 10\n"
        "  Preconditioned: \n    Maximum iteration count: 1\n"
        "Iteration Count Information: \n  Optimized CG iterations per set: 53\n"
    )
    assert found(text) == {
        "unpreconditioned_maximum_iteration_count": 10,
        "preconditioned_maximum_iteration_count": 1,
        "optimized_cg_iterations_per_set": 53,
    }


@pytest.mark.parametrize("name", ["Vectorization ratio", "Vectorization ratio [%]"])
def test_likwid_vectorization_is_a_percentage_with_or_without_its_unit(name):
    (fact,) = parse_text(f"| Metric | HWThread 0 |\n| {name} | 62.5 |\n")
    assert (fact.metric, fact.value, fact.unit) == ("vectorization_ratio", 62.5, "%")


def test_pytest_benchmark_json_with_sorted_keys():
    tests = [
        {"fullname": f"test_io.py::{name}", "name": name, "options": {"min_time": 1}, "stats": {"mean": mean}}
        for name, mean in (("test_a", 0.25), ("test_b", 0.5))
    ]
    document = {"machine_info": {"python_compiler": "GCC"}, "benchmarks": tests, "version": "2.5.0"}
    facts = parse_text(json.dumps(document, indent=4, sort_keys=True))
    assert [(fact.metric, fact.value, fact.labels["benchmark"]) for fact in facts] == [
        ("time", 0.25, "test_io.py::test_a"),
        ("time", 0.5, "test_io.py::test_b"),
    ]


def test_a_cropped_nccl_table_has_no_placement():
    text = "# size count type redop root time algbw busbw\n4096 1024 float sum -1 20.0 0.20 0.30\n"
    assert [fact.labels.get("placement") for fact in parse_text(text)] == [None] * 3


def test_likwid_may_name_the_group_before_the_region():
    (fact,) = parse_text("Group 1 MEM: Region solve\n=====\n| Metric | Core 0 |\n| CPI | 0.5 |\n")
    assert (fact.labels["group"], fact.labels["region"]) == ("MEM", "solve")
