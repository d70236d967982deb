"""A cell that looks regressed is measured again before the alarm."""

import contextlib
import json
from datetime import datetime, timedelta

from typer.testing import CliRunner

from benchgrid.cli import app

CONFIG = """
    machines: {m: {scheduler: SCHEDULER}}
    repeats: 1
    kernels:
      slow: {run: sh rate.sh slow, metrics: RATE}
      blip: {run: sh rate.sh blip, metrics: RATE}
      steady: {run: sh rate.sh steady, metrics: RATE}
"""
RATES = """
    echo $1 >>$TRACE
    case $1$(grep -c $1 $TRACE) in slow*|blip1) echo rate: 50;; *) echo rate: 100;; esac
"""


def with_history(project, scheduler):
    project.configure(CONFIG.replace("SCHEDULER", scheduler))
    project.write("rate.sh", RATES)
    for kernel in ("slow", "blip", "steady"):
        for day, rate in enumerate([100, 101, 99, 100.5, 99.5, 100.2, 99.8]):
            project.write("old.log", json.dumps({"metric": "rate", "value": rate, "unit": "GB/s"}))
            date = f"{datetime.now() - timedelta(days=10 - day):%Y-%m-%d}"
            with contextlib.chdir(project.path):
                words = ["import", "old.log", "--machine", "m", "--kernel", kernel, "--date", date]
                assert CliRunner().invoke(app, words).exit_code == 0


def verdicts(project):
    return {row["kernel"]: row["verdict"] for row in project.table("changes.csv") if row["metric"] == "rate"}


def assert_only_the_lasting_drop_fails(project):
    output = project.snakemake(ok=False)
    assert sorted(project.trace()) == ["blip"] * 2 + ["slow"] * 3 + ["steady"]
    assert verdicts(project) == {"slow": "regression", "blip": "steady", "steady": "steady"}
    assert "slow" in output.splitlines()[-1]


def test_only_suspects_are_measured_again_and_only_a_lasting_drop_fails(project, pbs):
    with_history(project, "pbs")
    assert_only_the_lasting_drop_fails(project)


def test_the_summary_alone_never_confirms_and_leaves_that_to_the_next_verdict(project):
    with_history(project, "local")
    project.measure()
    assert len(project.trace()) == 3
    assert_only_the_lasting_drop_fails(project)
    assert project.values("kernel")["blip"] == 100e9
    project.snakemake(ok=False)
    assert len(project.trace()) == 6
