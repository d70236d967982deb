"""A program that goes wrong gets a status and a reason, and never a value."""

import pytest

from benchgrid.store.runs import read_run
from support import inprocess
from support.project import Project, processes_with

CONFIG = r"""
    repeats: 2
    timeout: 60s
    x-rate: &rate RATE
    kernels:
      fine: {run: 'echo rate: 1', metrics: *rate}
      bytes: {run: 'printf "\377\376 caf\351\r\nrate: \033[1m2\033[0m\r\n"', metrics: *rate}
      exits: {run: 'echo rate: 1; echo x >>$TRACE; exit 3', metrics: *rate}
      pipe: {run: '(echo rate: 1; exit 4) | cat', metrics: *rate}
      line: {run: ['false', 'echo rate: 1'], metrics: *rate}
      chain: {run: ['false && true', 'echo rate: 1'], metrics: *rate}
      chained setup: {setup: 'false && true', run: 'echo rate: 1', metrics: *rate}
      substitution: {run: 'x=$(false; echo 1); echo rate: $x', metrics: *rate}
      template: {templates: {a: "1\n", a/b: "2\n"}, run: 'true', metrics: *rate}
      serial: {run: cat stream.txt, parsers: stream, params: {threads: 2}}
      whole:
        run: |
          if true && false
          then false; fi
          cat <<END &&
          a && b
          END
            true
          mkdir fresh && echo rate: 3
        metrics: *rate
      gated: {setup: 'true', run: ['false', 'echo rate: 1'], metrics: *rate}
      setup: {setup: 'false | cat', run: 'echo rate: 1', metrics: *rate}
      build: {build: 'echo "error: no such type" >&2; false', run: 'echo rate: 1', metrics: *rate}
      crash: {run: 'echo rate: 1; kill -SEGV $$', metrics: *rate}
      second: {run: 'echo rate: 1; mkdir $OUTSIDE/second', metrics: *rate}
      hangs:
        run: 'echo rate: 1; trap "" TERM; setsid sh -c "sleep 600; : $OUTSIDE" & sleep 600'
        timeout: 1s
        metrics: *rate
      daemon: {run: 'setsid sh -c "sleep 600; : $OUTSIDE" >/dev/null 2>&1 & echo rate: 1', metrics: *rate}
      forever: {run: 'yes rate: 1', metrics: *rate}
      nan: {run: 'echo rate: -nan; echo y >>$TRACE', metrics: *rate}
      comma: {run: 'echo rate: 1,5', metrics: *rate}
      silent: {run: 'true', metrics: *rate}
      twice: {run: 'echo rate: 1; echo rate: 2', metrics: *rate}
      checksum:
        run: 'echo rate: 1; echo sum: 42.1'
        metrics: {<<: *rate, sum: {pattern: 'sum: (\S+)', expect: 42, rtol: 1e-6}}
      stale: {run: 'mkdir $OUTSIDE/once && echo rate: 1 >out || true', outputs: out, metrics: *rate}
      threads: {run: 'echo rate: 1', params: {threads: 99999}, metrics: *rate}
      precision: {run: 'echo "{\"metric\": \"t\", \"value\": 1, \"labels\": {\"precision\": \"fp64\"}}"',
                  precisions: fp32, parsers: jsonl}
"""
STREAM = """
    STREAM version $Revision: 5.10 $
    Number of Threads counted = 1
    Function    Best Rate MB/s  Avg time     Min time     Max time
    Triad:          12000.0     0.021000     0.020000     0.022000
"""
EXPECTED = {
    "exits": ("failed", "status 3"),
    "pipe": ("failed", "status 4"),
    "line": ("failed", "status 1"),
    "chain": ("failed", "this line failed: false && true"),
    "chained setup": ("failed", "setup"),
    "substitution": ("failed", "status 1"),
    "template": ("failed", "could not be prepared"),
    "serial": ("invalid", "has 2 threads, but its output says 1"),
    "gated": ("failed", "status 1"),
    "setup": ("failed", "setup"),
    "build": ("failed", "the build exited with status 1: error: no such type"),
    "crash": ("failed", "SIGSEGV"),
    "second": ("failed", "File exists"),
    "hangs": ("timeout", "timeout of 1s"),
    "forever": ("failed", "limit of 128 MiB"),
    "nan": ("invalid", "'-nan' is not a finite number"),
    "silent": ("invalid", "printed nothing"),
    "twice": ("invalid", "matches 2 times"),
    "checksum": ("invalid", "sum is 42.1, but 42 is expected"),
    "stale": ("invalid", "wrote no out"),
    "threads": ("skipped", "99999 threads"),
    "precision": ("invalid", "the cell is fp32, but its output says fp64"),
}


def test_every_failure_has_its_status_and_reason_and_no_value(project: Project):
    project.configure(CONFIG)
    project.write("stream.txt", STREAM)
    output = project.measure()
    found = {row["kernel"]: row for row in project.rows() if row["status"] != "ok"}
    assert {kernel: row["status"] for kernel, row in found.items()} == {
        k: s for k, (s, _) in EXPECTED.items()
    }
    for kernel, row in found.items():
        assert EXPECTED[kernel][1] in row["detail"]
        assert not any(row[column] for column in ("value", "ci_low", "ci_high", "n"))
        assert read_run(project.path / "store", row["run"].removeprefix("store/")).status != "open"
        assert len(project.rows(kernel=kernel)) == 1 and f"local {kernel}" in output
    assert project.values("kernel") == {
        "fine": 1e9,
        "comma": 1.5e9,
        "bytes": 2e9,
        "daemon": 1e9,
        "whole": 3e9,
    }
    assert not processes_with(f"sleep 600; : {project.outside}")
    assert sum(map(len, project.stored().values())) < 1 << 20
    assert "log: store/local/" in inprocess.benchgrid(project, "status", "--kernel", "exits")


def test_a_failure_is_tried_again_and_fails_the_default_target_after_all_is_written(project):
    project.configure("""
        repeats: 1
        kernels:
          exits: {run: 'echo exits >>$TRACE; test -e $OUTSIDE/mended'}
          nan: {run: 'echo nan >>$TRACE; echo rate: nan', metrics: RATE}
    """)
    project.snakemake(ok=False)
    for name in ("changes.csv", "machines.csv", "report.html", "junit.xml"):
        assert (project.path / "results" / name).exists()
    (project.outside / "mended").touch()
    assert "nan: invalid" in project.snakemake(ok=False)
    assert project.trace() == ["exits", "nan", "exits"]
    assert "nan: invalid" in project.snakemake(ok=False)
    project.snakemake("--config", "kernel=exits")


@pytest.mark.parametrize("options", [[], ["-n"]])
def test_a_mistake_in_the_config_is_refused_before_anything_runs(project, options):
    project.configure("""
        kernels:
          fine: {run: 'echo x >>$TRACE'}
          typo: {run: 'echo {siez}', params: {size: 1}}
    """)
    output = project.snakemake(*options, ok=False)
    assert "config/config.yaml:3: kernels.typo.run: {siez}" in output and "did you mean size?" in output
    assert len(output.splitlines()) < 8
    assert not project.trace() and not (project.path / "store").exists()
