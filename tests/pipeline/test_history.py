"""Imported logs, verdicts and limits, through the commands."""

import json

import needs
from support import inprocess


def rate_line(rate):
    return json.dumps({"metric": "bandwidth", "value": rate, "unit": "B/s"}) + "\n"


def test_the_five_logs_measured_by_hand_import_as_five_machines(project):
    logs = sorted(needs.shared("logs/by-hand").iterdir())
    project.configure("kernels: {}")
    for log in logs:
        inprocess.benchgrid(
            project,
            "import",
            log,
            "--machine",
            log.stem.partition("-")[0],
            "--kernel",
            "study",
            "--date",
            "2020-02-03",
        )
    project.snakemake()
    machines = {"madgraph", "particles", "pbs", "spmv", "viennacl"}
    assert {row["machine"] for row in project.rows(status="ok")} == machines
    assert {row["machine"] for row in project.table("machines.csv")} == machines
    assert {row["measured_at"] for row in project.rows()} == {"2020-02-03T00:00:00Z"}
    assert {row["precision"] for row in project.rows(machine="viennacl")} == {"fp32", "fp64"}
    assert "nan" in project.rows(machine="madgraph", status="invalid")[0]["detail"]
    assert project.row(machine="spmv", metric="time")["n"] == "5"
    assert not project.rows(machine="spmv", metric="cycles")
    assert any("missed the work" in row["detail"] for row in project.rows(machine="spmv"))
    assert list((project.path / "results/plots").glob("*study*.png"))


def test_importing_twice_adds_nothing_and_an_unknown_file_stores_none(project):
    project.write("known.log", rate_line(1))
    project.write("unknown.log", "Dear diary")
    assert "stream" in inprocess.benchgrid(
        project, "import", "known.log", "unknown.log", "--machine", "m", "--kernel", "k", ok=False
    )
    assert "--machine" in inprocess.benchgrid(
        project, "import", "known.log", "--machine", "../m", "--kernel", "k", ok=False
    )
    assert not project.stored()
    inprocess.benchgrid(project, "import", "known.log", "--machine", "m", "--kernel", "k")
    stored = project.stored()
    assert "already" in inprocess.benchgrid(
        project, "import", "known.log", "--machine", "m", "--kernel", "k", "--date", "2001-01-01"
    )
    assert project.stored() == stored


def test_a_regression_against_imported_history_fails_until_it_is_accepted(project):
    for day, rate in enumerate([100, 101, 99, 100.5, 99.5, 100.2, 99.8], 1):
        project.write("old.log", rate_line(rate))
        inprocess.benchgrid(
            project, "import", "old.log", "--machine", "local", "--kernel", "k", "--date", f"2020-01-0{day}"
        )
    project.write("rate.json", rate_line(70))
    project.configure("{repeats: 1, kernels: {k: {run: cat rate.json, parsers: jsonl}}}")
    assert "regression" in project.snakemake(ok=False)
    (change,) = [row for row in project.table("changes.csv") if row["metric"] == "bandwidth"]
    assert (change["verdict"], change["value"], change["baseline"]) == ("regression", "70", "100")
    assert "<failure" in (project.path / "results/junit.xml").read_text()
    assert "bandwidth" in inprocess.benchgrid(
        project, "compare", "2020-01-07", project.rows()[0]["measured_at"][:10]
    )
    assert "Accepted local k" in inprocess.benchgrid(project, "accept")
    project.snakemake()


def test_an_old_log_of_ones_own_program_is_read_with_its_kernels_patterns(project):
    project.configure("{machines: {c: {scheduler: pbs}}, kernels: {k: {run: x, metrics: RATE}}}")
    project.write("old.log", "rate: 7")
    inprocess.benchgrid(project, "import", "old.log", "--machine", "c", "--kernel", "k")
    inprocess.measure(project)
    assert project.values("machine") == {"c": 7e9}


def test_logs_are_imported_into_the_store_that_several_configs_give(project):
    project.write("site.yaml", "store: elsewhere")
    project.write("old.log", rate_line(1))
    configs = ("--configfile", "site.yaml", "--configfile", "config/config.yaml")
    inprocess.benchgrid(project, "import", "old.log", "--machine", "m", "--kernel", "k", *configs)
    assert (project.path / "elsewhere/m").is_dir() and not project.stored()


def test_a_limit_on_a_metric_that_nothing_reports_is_named(project):
    project.write("rate.json", rate_line(70))
    project.configure("""
        repeats: 1
        kernels: {k: {run: cat rate.json, parsers: jsonl, limits: {metric: bandwith, min: 1 GB/s}}}
    """)
    inprocess.measure(project)
    said = inprocess.benchgrid(project, "status")
    assert "k on local: the limit on bandwith is not checked" in said and "did you mean bandwidth?" in said


def test_an_imported_table_is_settled_without_a_kernel_in_the_config(project):
    project.configure("kernels: {}")
    project.write("old.csv", "density,time_ms\n0.1,2.5\n0.5,30.5\n")
    command = ("import", "old.csv", "--machine", "m", "--kernel", "k")
    assert "import it with --label or --metric" in inprocess.benchgrid(project, *command)

    def times_after(*options):
        inprocess.benchgrid(project, *command, *options)
        inprocess.measure(project)
        return [float(row["value"]) for row in project.rows(metric="time")]

    assert times_after("--label", "density") == [0.0025, 0.0305]
    stored = sorted((project.path / "store").rglob("*"))
    assert times_after("--label", "density") == times_after() == [0.0025, 0.0305]
    assert sorted((project.path / "store").rglob("*")) == stored
    assert times_after("--metric", "density") == [0.0165]
