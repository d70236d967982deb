"""A pattern gives the whole quantity that the output holds, or the cause why it cannot."""

import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgrid.model.metric import Metric, Reader
from benchgrid.parse.extract import read_repeat
from benchgrid.parse.value import Invalid
from benchgrid.results.sources import line_numbers

COMMON = r"t: ([\d.]+)"


def values(text, *metrics, variables=None, **lists):
    found = read_repeat(text, Reader(metrics, **lists), variables or {}, 1.0).values
    return {key: value[:2] for key, value in found.items() if key[0] != "wall_time"}


def value(text, pattern=COMMON, unit="", **keys):
    return values(text, Metric("m", pattern, unit=unit, **keys))["m", ()]


def with_marks(text, point, group):
    return text.replace(",", "\0").replace(".", point).replace("\0", group)


SPELLINGS = [
    "{:f}".format,
    "{:.9e}".format,
    "{:.9E}".format,
    lambda number: f"{number:.9E}".replace("E", "D"),
    "{:,.6f}".format,
    lambda number: with_marks(f"{number:.6f}", ",", ""),
    lambda number: with_marks(f"{number:,.6f}", ",", "."),
    lambda number: with_marks(f"{number:,.6f}", ".", "'"),
    lambda number: with_marks(f"{number:,.6f}", ".", "_"),
    lambda number: with_marks(f"{number:,.6f}", ",", "\u202f"),
    lambda number: with_marks(f"{number:,.6f}", ".", " "),
]
FAMILIES = [
    {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "h": 3600},
    {"B/s": 1, "MB/s": 1e6, "GB/sec": 1e9, "GiB/s": 2**30, "Gbit/s": 1.25e8, "megabytes/s": 1e6},
    {"MFLOP/s": 1e6, "GFLOPS": 1e9, "TFlop/s": 1e12, "TF": 1e12, "teraflops": 1e12},
    {"ns/op": 1e-9, "us/op": 1e-6, "ms/op": 1e-3},
    {"IOPS": 1, "kIOPS": 1e3, "MLUPS": 1e6},
]
UNITS = [(unit, factor, family) for family in FAMILIES for unit, factor in family.items()]
GROUPS = [r"([\d.]+)", r"(\d+)", r"(\d+\.\d+)", r"([\d,.]+)", r"([-+\d.eE]+)", r"(\S+)", r"(\d+\.?\d?)"]


@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(
    number=st.builds(Decimal.scaleb, st.integers(1, 10**9).map(Decimal), st.integers(-6, 0)),
    spell=st.sampled_from(SPELLINGS),
    printed=st.sampled_from(UNITS),
    own=st.sampled_from(UNITS),
    gap=st.sampled_from(["", " ", "\t"]),
    group=st.sampled_from(GROUPS),
    lead=st.sampled_from(["t: ", r"t:\s*", "t.*"]),
    tail=st.sampled_from(["", ".", ", 4 ranks", " (best)", "\nnext: 7 ms"]),
)
def test_a_quantity_is_read_rightly_or_not_at_all(number, spell, printed, own, gap, group, lead, tail):
    if lead == "t.*" and "4" in tail:
        return  # that pattern does ask for the line's last number
    try:
        found, _ = value(f"t: {spell(number)}{gap}{printed[0]}{tail}", f"^{lead}{group}", own[0])
    except Invalid:
        is_easy = spell in SPELLINGS[:4] and group == r"([\d.]+)" and lead != "t.*"
        assert not (is_easy and printed[2] is own[2])
    else:
        assert printed[2] is own[2] or {"s", "ns/op"} <= {*printed[2], *own[2]}  # `per op` may be implied
        assert found == pytest.approx(float(number) * printed[1], rel=1e-9)


@pytest.mark.parametrize(
    ("pattern", "text", "unit", "wanted"),
    [
        (COMMON, "t: 1.5e-03", "", (0.0015, "")),
        (r"([\d.]+) s", "took 1.5e-03 s", "s", (0.0015, "s")),
        (r"([\d.]+) s", "drift -1.5 s", "s", (-1.5, "s")),
        (r"([\d,.]+)", "t: 1,234.5", "", (1234.5, "")),
        (r"^\d+,([\d.]+)", "100,250.5", "", (250.5, "")),
        (COMMON, "t: 1.2 s", "ms", (1.2, "s")),
        (COMMON, "t: 950 MB/s", "GB/s", (950e6, "B/s")),
        (COMMON, "t: 900 ms", "", (0.9, "s")),
        (COMMON, "t: 1.5 ± 0.1 ms", "s", (0.0015, "s")),
        (COMMON, "t: 1.5 CPU seconds", "ms", (1.5, "s")),
        (COMMON, "t: 1m30.5s", "s", (90.5, "s")),
        (COMMON, "t: 1 s 200 ms", "ms", (1.2, "s")),
        (COMMON, "t: 1h 5s", "s", (3605, "s")),
        (r"([\d.]+) s", "2 min and 3 s", "s", (123, "s")),
        (COMMON, "t: 1 day, 3:04:05", "s", (97445, "s")),
        (COMMON, "t: 1.5e−03", "", (0.0015, "")),
        (COMMON, "t: 1.5 (+/- 0.1) ms", "s", (0.0015, "s")),
        (COMMON, "t: 1.5  ±  0.1  ms", "s", (0.0015, "s")),
        (COMMON, "t: 1.5(2) ms", "s", (0.0015, "s")),
        (COMMON, "t: 1.5-1.7 ms", "s", (0.0015, "s")),
        (COMMON, "t: 1.5 [ ms ]", "s", (0.0015, "s")),
        (COMMON, "t: 1.5 milli-seconds", "s", (0.0015, "s")),
        (COMMON, "t: 1.5 Million ops/s", "ops/s", (1.5e6, "ops/s")),
        (COMMON, "t: 1.5 GB s^-1", "", (1.5e9, "B/s")),
        (COMMON, "t: 1.5 GDoF/s", "MDOF/s", (1.5e9, "dofs/s")),
        (COMMON, "t: 1.5 MLUPS/s", "MLUPS", (1.5e6, "1/s")),
        (COMMON, "t: 1.5 s^-1", "", (1.5, "1/s")),
        (COMMON, "t: 12.5k", "IOPS", (12500, "1/s")),
        (COMMON, "t: 1.5 / 2.5 ms", "s", (0.0015, "s")),
        (COMMON, "t: 1.5 to 2.5 ms", "s", (0.0015, "s")),
        (COMMON, "t: 1.5 total ms", "s", (0.0015, "s")),
        (COMMON, "t: 1.5 (in ms)", "s", (0.0015, "s")),
        (COMMON, "t: 1.5 | ms |", "s", (0.0015, "s")),
        (r"^a,([\d.]+)", "a,950,ms\nb,2,s", "s", (0.95, "s")),
        (r'"value": ([\d.]+)', '{"value": 950, "unit": "ms"}', "s", (0.95, "s")),
        (COMMON, "t: 120 per minute", "1/s", (2, "1/s")),
        (COMMON, "t: 1.5 GFLOPS: 3.4", "", (1.5, "")),
        (COMMON, "t: 40 sweeps", "", (40, "")),
        (COMMON, "t: 40 iters", "iterations", (40, "iterations")),
        (r"t: (\S+) ticks", "t: 1.5 ticks", "ms", (0.0015, "s")),
        (r"t: (\S+)(?P<unit>)", "t: 1.5 ticks", "ms", (0.0015, "s")),
        (r"t: (\S+)", "t: 1:02:03", "", (3723, "s")),
        (r"t: (\S+) (?P<unit>\S+)", "t: 900 ns/op", "", (9e-7, "s/op")),
        (r"t: (\S+) (?P<unit>\S+)", "t: 1.35 us/op", "", (1.35e-6, "s/op")),
        (r"\((?P<unit>\w+)\): (\S+)", "time (s): 2", "ms", (2, "s")),
        (r"t: (\S+)(?P<unit>)", "t: 2 MB/s", "GB/s", (2e9, "B/s")),
    ],
)
def test_the_whole_quantity_is_read(pattern, text, unit, wanted):
    assert value(text, pattern, unit) == wanted


@pytest.mark.parametrize(
    ("printed", "unit"),
    [
        *((number, "") for number in ("1,234.5", "1,5", "1 234 567", "0x10", "1.2.3", "12:30", "1.5E+")),
        ("1.5 e-03", ""),
        ("1.5 x 10-3", ""),
        ("1.5Gi", "MiB"),
        ("1.5 core-hours", "s"),
        ("3 GB/s", "s"),
        ("950 mb/s", "GB/s"),
        ("2 m", "s"),
        ("2.5s/it", "it/s"),
        ("3 keV", "eV"),
        *((f"1.5 {word}", "ms") for word in ("ticks", "Sekunden", "秒", "clock ticks", "/ 2.5 jiffies")),
        *((f"1.5{aside} ms", "s") for aside in (", 2.5", " (best of 3)", " [1.4, 1.6]", " max", "*")),
        ("1.5 sustained MB/s", "GB/s"),
        ("1.5 Mwidgets", "gadgets"),
    ],
)
def test_what_cannot_be_read_whole_is_quoted_in_the_cause(printed, unit):
    with pytest.raises(Invalid, match=re.escape(printed)):
        value(f"t: {printed}", unit=unit)


@pytest.mark.parametrize(
    "rest",
    [
        *("in total", "total time", "for n=3", "(best of 3)", "(rank 0)", "PASSED", "converged", "- done"),
        *("iters 30", "residual: 3", "GFLOPS: 3.4", "min: 0.9", "Memory used: 3", "status: ok", "threads=4"),
        *("user 0.3 system", "4 ranks", "/ 2.5 GB/s", "per step", "node01", "naive"),
        *("for the second pass", "max latency us: 30", "(2.5 us per step)"),
    ],
)
def test_ordinary_text_after_a_number_is_no_unit(rest):
    metric = Metric("time", COMMON, unit="ms")
    assert values(f"t: 3 {rest}", metric, variables={"variant": "naive"}) == {("time", ()): (0.003, "s")}


def test_a_label_after_a_number_is_no_unit():
    metric = Metric("time", r"t: (\S+) (?P<phase>\w+)", unit="s")
    assert values("t: 3 halos", metric) == {("time", (("phase", "halos"),)): (3, "s")}


@pytest.mark.parametrize("printed", ["900 ticks 30 steps", "900 Millisekunden", "900 GFLOPS 3.4"])
def test_a_time_without_a_unit_is_refused_before_a_word_that_may_be_one(printed):
    with pytest.raises(Invalid, match="may be its unit"):
        values(f"t: {printed}", Metric("time", COMMON))


def test_a_path_after_a_number_is_no_unit():
    assert values("t: 900 /scratch/run-1/out.h5", Metric("time", COMMON, unit="s")) == {
        ("time", ()): (900, "s")
    }


def test_matches_are_combined_in_base_units():
    assert value("t: 500 ms\nt: 1.5 s\n", take="sum") == (2, "s")
    with pytest.raises(Invalid, match="comes in s and no unit"):
        value("t: 500 ms\nt: 1.5\n", take="sum")


def test_a_formula_reads_an_exponent_as_part_of_its_number():
    assert values("", Metric("m", formula="n / 2"), variables={"n": "1e6", "e": "7"}) == {
        ("m", ()): (5e5, "")
    }


def test_a_pattern_that_runs_away_is_ended_with_its_cause():
    with pytest.raises(Invalid, match="takes too long"):
        value("the quick brown fox jumps over the lazy dog again and again and again", r"(?:\w+\s*)+: (\S+)")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("grid 64 diverged", "lacks ^grid 64 converged, which is required"),
        ("grid 128 converged", "lacks ^grid 64 converged"),
        ("grid 64 converged\nresidual NaN", "holds NaN, which is forbidden: residual NaN"),
    ],
)
def test_required_and_forbidden_text(text, cause):
    checks = {"require": ("^grid {n} converged", r"\d{2}"), "forbid": ("NaN",), "variables": {"n": "64"}}
    assert values("start\ngrid 64 converged", **checks) == {}
    with pytest.raises(Invalid, match=re.escape(cause)):
        values(text, **checks)


@pytest.mark.parametrize(("expect", "energy"), [("{energy}", "-1.2e5"), ("{energy} * 2", "-60000")])
def test_an_expected_answer_may_depend_on_the_cell(expect, energy):
    metric = Metric("e", r"E = (\S+)", expect=expect, rtol=1e-6, answer=True)
    assert values("E = -120000.01", metric, variables={"energy": energy}) == {("e", ()): (-120000.01, "")}
    with pytest.raises(Invalid, match="e is -3400000, but -120000 is expected"):
        values("E = -3.4e6", metric, variables={"energy": energy})


DOCUMENT = """starting [1/2]
{"timers": {"total": 2.5, "io": "900 ms"},
 "runs": [{"n": 8, "t": 1.5},
          {"n": 16, "t": 3e0}], "latency": {"99.9": 7}}
done"""


@pytest.mark.parametrize(
    ("path", "take", "wanted"),
    [
        ("timers.total", "", 2.5),
        ("$.timers.total", "", 2.5),
        ("timers.io", "", 0.9),
        ("runs[1].t", "", 3),
        ("runs[-1].t", "", 3),
        ("runs[*].t", "sum", 4.5),
        ('latency["99.9"]', "", 7),
    ],
)
def test_a_path_leads_into_json_among_other_lines(path, take, wanted):
    assert value(DOCUMENT, "", "s", json=path, take=take) == (wanted, "s")


@pytest.mark.parametrize(
    ("text", "path", "wanted"),
    [
        ('{"time": 950, "unit": "ms"}', "time", 0.95),
        ('{"cpu_time": 950, "time_unit": "ms"}', "cpu_time", 0.95),
        ('{"t": {"value": 950, "unit": "ms"}}', "t.value", 0.95),
        ('{"unit": "ms", "timers": {"total": 950}}', "timers.total", 0.95),
        ('{"time": 2, "unit": "GB/s"}', "time", 2),
        ('{"time_s": 2, "unit": "ms"}', "time_s", 2),
        ('{"t": 2, "t": 3, "note": "a", "note": "b"}', "t", 5),
    ],
)
def test_a_path_heeds_the_keys_beside_its_number(text, path, wanted):
    assert value(text, "", "s", json=path, take="sum") == (wanted, "s")


def test_keys_on_a_path_can_be_labels():
    found = values(DOCUMENT, Metric("t", json="runs[*].t"), labels=("n",))
    assert found == {("t", (("n", "8"),)): (1.5, ""), ("t", (("n", "16"),)): (3, "")}


@pytest.mark.parametrize(
    ("text", "path", "cause"),
    [
        (DOCUMENT, "timers.totl", "totl is none of the keys total, io"),
        (DOCUMENT, "timers", "is an object with the keys total, io"),
        (DOCUMENT, "runs[*].t", "the path matches 2 times"),
        (DOCUMENT[:70], "timers.total", "JSON is broken"),
        ('{"t": NaN}', "t", "not a finite number"),
        ('{"t": null}', "t", "t is null"),
        ("t: 2", "t", "holds no JSON"),
        ('{"t": 2, "t": 30}', "t", "the path matches 2 times"),
        ('{"run": {"t": 2}, "run": {"t": 30}}', "run.t", "the path matches 2 times"),
        ('{"t": 2, "unit": "s", "unit": "ms"}', "t", "different values for unit"),
    ],
)
def test_a_path_that_gives_no_number_says_why(text, path, cause):
    with pytest.raises(Invalid, match=re.escape(cause)):
        value(text, "", json=path)


def test_each_value_knows_its_lines():
    metrics = (
        Metric("start", r"\[(\d)/"),
        Metric("t", json="runs[*].t"),
        Metric("rate", formula="start / t"),
    )
    found = line_numbers(DOCUMENT, Reader(metrics, labels=("n",)))
    assert found["start", ()] == [1]
    assert found["t", (("n", "16"),)] == [4]
    assert found["rate", (("n", "8"),)] == [1, 3]
    assert line_numbers("n,time_s\n1,2.5\n", Reader(parsers=("csv",))) == {("time", (("n", "1"),)): [2]}


@pytest.mark.parametrize(
    ("text", "unit", "wanted"),
    [
        ("time (s): 1.8", "ms", 1.8),
        ("time [us] = 900", "s", 0.0009),
        ("n=100 time_ms=900", "s", 0.9),
        ('{"time_ms": 900}', "", 0.9),
        ("time in ms: 900", "s", 0.9),
        ("time (ms): 1.8 s", "ms", 1.8),
        ("time (min): 900", "ms", 0.9),
        ("time (MB): 900", "ms", 0.9),
    ],
)
def test_a_unit_may_stand_before_the_number(text, unit, wanted):
    reader = Reader((Metric("time", r"time.*?([\d.]+)", unit=unit),))
    assert read_repeat(text, reader, {}, 1.0).values["time", ()][:2] == (wanted, "s")


def test_a_pattern_that_spells_a_unit_and_has_none_gets_the_bare_number():
    reader = Reader((Metric("time", r"time_ms=(\d+)"),))
    assert read_repeat("time_ms=900", reader, {}, 1.0).values["time", ()].number == 900


@pytest.mark.parametrize("text", ["time: 3'20\"", "time: -1"])
def test_what_only_starts_like_a_time_is_refused(text):
    with pytest.raises(Invalid):
        read_repeat(text, Reader((Metric("time", r"time: (-?[\d.]+)", unit="s"),)), {}, 1.0)
