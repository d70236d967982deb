"""What the terminal shows, and what the logs keep."""

import re
import zipfile

CHATTER = re.compile(
    r"Building DAG|Job stats|jobid|Finished job|steps \(|Error in rule|Exception|WorkflowError"
)


def test_one_cause_is_one_line_and_comes_last(project):
    project.configure(
        f"{{repeats: 1, kernels: {{k: {{run: './gone {{x}}', params: {{x: {list(range(48))}}}}}}}}}"
    )
    assert "rule " not in project.snakemake("-n")
    output = project.snakemake(ok=False)
    assert not CHATTER.search(output), output
    assert "Due: 48 of 48 cells" in output and output.count("No such file") == 1
    last = output.splitlines()[-1]
    assert "48 cells" in last and "No such file" in last
    assert "Job stats" in next((project.path / ".snakemake/log").iterdir()).read_text()
    assert last in (project.path / ".snakemake/benchgrid/logs/summary.log").read_text()


def test_findings_are_the_last_thing_printed_every_time_until_the_config_allows_them(project):
    project.configure(r"""
        machines: {a: {vars: {sum: 1.0}}, b: {vars: {sum: 1.1}}}
        repeats: 1
        kernels:
          k:
            run: 'echo rate: 5; echo sum: {sum}'
            metrics:
              rate: {pattern: 'rate: (\S+)', unit: GB/s}
              sum: {pattern: 'sum: (\S+)', agree_across: machine, rtol: 1%}
            limits: {metric: rate, min: 6 GB/s, where: {machine: b}}
    """)
    for _ in range(2):
        output = project.snakemake(ok=False)
        assert not CHATTER.search(output) and "Failed: 1 cell out of bounds" in output, output
        limit, disagreement = output.splitlines()[-2:]
        assert limit.startswith("limit: b k") and disagreement.startswith("disagreement: b k")
    project.edit("6 GB/s", "4 GB/s")
    project.edit("1%", "20%")
    assert "No cell is due" in project.snakemake()


def test_later_results_are_remade_once_edited_and_snakemakes_report_has_the_plots(project):
    project.configure(
        "{repeats: 1, kernels: {k: {run: 'echo rate: {x}', params: {x: [1, 2]}, metrics: RATE}}}"
    )
    project.snakemake()
    changes = (project.path / "results/changes.csv").read_text()
    project.write("results/changes.csv", "edited")
    project.write("results/plots/mine.txt", "kept")
    assert "No cell is due" in project.snakemake()
    assert (project.path / "results/changes.csv").read_text() == changes
    assert (project.path / "results/plots/mine.txt").exists()

    project.snakemake("--report", "report.zip")
    archived = {name.rpartition("/")[2] for name in zipfile.ZipFile(project.path / "report.zip").namelist()}
    plots = {path.name for path in project.path.glob("results/plots/*.png")}
    assert plots and plots | {"summary.csv"} <= archived
    assert "Nothing to be done" in project.snakemake()


def test_the_history_is_made_on_request_and_follows_the_store(project):
    project.configure("{repeats: 1, kernels: {k: {run: 'echo rate: 1', metrics: RATE}}}")
    project.snakemake("results/history.csv")
    project.edit("rate: 1", "rate: 2")
    project.measure()
    project.snakemake("results/history.csv")
    assert [row["value"] for row in project.table("history.csv") if row["metric"] == "rate"] == [
        "1000000000",
        "2000000000",
    ]
