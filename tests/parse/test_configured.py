"""A config's word on the output, from the file to the summary."""

import re
import textwrap
from pathlib import Path

import pytest

from benchgrid.base.errors import BenchgridError
from benchgrid.cli.import_logs import import_logs
from benchgrid.model.metric import Metric, Reader
from benchgrid.plan.project import load_project
from benchgrid.results.sources import source_lines
from support.inprocess import invoke


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("require: ['n={nope}']", "{nope} is no parameter or variable"),
        ("forbid: ['(']", "is not a regular expression"),
        ("forbid: ['NaN|']", "would fail every run"),
        ("labels: [density]", "parsers: [csv]"),
        ("metrics: {m: {json: 'a..b'}}", "is not a path"),
        ("metrics: {m: {json: 'runs.{n}'}}", "takes no placeholder"),
        ("metrics: {m: {json: a, expect: '{nope}'}}", "nope is no parameter, variable or label"),
        ("parsers: [csv], metrics: {m: {expect: '{nope}'}}", "nope is no parameter, variable or label"),
        ("metrics: {m: {formula: '3999999**3999999 +'}}", "is not a formula"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(tmp_path, monkeypatch, keys, message):
    monkeypatch.chdir(tmp_path)
    config = f"kernels:\n  k: {{run: 'echo {{n}}', params: {{n: [1]}}, {keys}}}"
    with pytest.raises(BenchgridError, match=re.escape(message)):
        load_project([(config.encode(), Path("config.yaml"))])


CONFIG = r"""
repeats: 1
machines: {local: {vars: {big: 1e6}}}
kernels:
  solver:
    cases: [{deck: water, energy: -1.2e5}, {deck: protein, energy: -3.4e6}]
    run: echo {deck} converged, E = -120000
    require: ['{deck} converged']
    metrics: {m: {pattern: 'E = (\S+)', expect: '{energy}'}}
  diverged: {run: echo NaN, forbid: NaN}
  silent: {run: echo done, require: converged}
  path:
    run: |
      echo start; echo '{"timers": {"total": 1500}}'
    metrics: {m: {json: timers.total, unit: ms}}
  table:
    run: printf 'density,m_ms\n0.1,2.5\n0.5,30.5\n'
    parsers: [csv]
    labels: [density]
  files:
    run: 'echo n: 5 | tee r0 >r1'
    outputs: [r0, r1]
    metrics: {m: {pattern: 'n: (\d+)', take: sum}}
  exponent: {params: {e: [7]}, run: 'echo {e}', metrics: {m: {formula: big / 2}}}
  power: {run: echo 1, metrics: {m: {formula: 3999999**3999999}}}
"""


def test_checks_paths_and_labels_reach_the_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config").mkdir()
    Path("config/config.yaml").write_text(textwrap.dedent(CONFIG))
    rows = invoke()
    measured = [row for row in rows if (row["metric"], row["status"]) == ("m", "ok")]
    found = {(row["kernel"], row["labels"]): float(row["value"]) for row in measured}
    assert found == {
        ("solver", ""): -120000,
        ("path", ""): 1.5,
        ("table", "density=0.1"): 0.0025,
        ("table", "density=0.5"): 0.0305,
        ("files", ""): 10,
        ("exponent", ""): 500000,
    }
    assert {row["kernel"]: row["detail"] for row in rows if row["status"] == "invalid"} == {
        "solver": "m is -120000, but -3400000 is expected",
        "diverged": "the output holds NaN, which is forbidden: NaN",
        "silent": "the output lacks converged, which is required",
        "power": "m: its formula has no value: the result is too large",
    }
    (run,) = (row["run"] for row in measured if row["kernel"] == "path")
    reader = Reader((Metric("m", json="timers.total"),))
    lines = source_lines(Path("store"), run.removeprefix("store/"), reader)
    assert lines == {("m", ()): [(2, '{"timers": {"total": 1500}}')]}


def test_an_import_says_what_it_found_and_refuses_a_huge_log(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text("kernels: {k: {run: ./k, parsers: [csv]}}")
    Path("plain.csv").write_text("n,foo\n1,2.5\n2,3.5\n")
    Path("hosts.csv").write_text("host,time_s\na,2.5\nb,3.5\n")
    import_logs([Path("plain.csv"), Path("hosts.csv")], "old", "k", configfile=[Path("config.yaml")])
    said = capsys.readouterr().out
    assert "plain.csv: imported 2 values\n" in said
    assert "hosts.csv: imported 0 values; invalid: time: its rows differ in host" in said
    with Path("huge.log").open("w") as file:
        file.truncate(1 << 30)
    with pytest.raises(BenchgridError, match="larger than the limit of 128 MiB"):
        import_logs([Path("huge.log")], "old", "k", configfile=[Path("config.yaml")])
