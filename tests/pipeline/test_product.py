"""As a stranger meets it: the wheel, the examples, and what the manual says to type."""

import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from itertools import takewhile
from pathlib import Path

import pytest
from typer.main import get_command

import benchgrid
import needs
from benchgrid.cli import app
from benchgrid.config.load import parse_config
from support import inprocess

PAGES = [needs.ROOT / "README.md", needs.ROOT / "config/README.md", *sorted(needs.ROOT.glob("docs/*.md"))]


def blocks(language):
    found = ((page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)) for page in PAGES)
    return [
        pytest.param(text, id=f"{page.parent.name}-{page.stem}-{n}")
        for page, texts in found
        for n, text in enumerate(texts)
    ]


def test_a_wheel_makes_a_project_that_works_outside_the_checkout(project, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=needs.ROOT,
        check=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed := tmp_path / "installed")
    project.env["PYTHONPATH"] = str(installed)
    project.benchgrid("init", "new", "--example", "tutorial")
    assert (project.path / "new/solver/poisson.c").exists()
    project.path /= "new"
    assert str(installed) in project.run("python", "-c", "import benchgrid; print(benchgrid.SNAKEFILE)")
    project.edit("precisions: [fp32, fp64]", "precisions: [fp32, fp64]\nrepeats: 1")
    project.snakemake()
    assert {row["kernel"] for row in project.rows(status="ok")} == {"peak", "triad", "gemm", "spmv"}
    assert list(project.path.glob("results/plots/*.png")) and list(project.path.glob("results/plots/*.svg"))
    assert {"cpu", "caches", "compiler", "libraries", "load"} <= {
        k for k, v in project.table("machines.csv")[0].items() if v
    }
    assert "Nothing to be done" in project.snakemake()
    config = (project.path / "config/config.yaml").read_text()
    project.benchgrid("init", ".")
    assert (project.path / "config/config.yaml").read_text() == config


def test_an_example_is_copied_into_a_project_and_replaces_none_of_its_files(project):
    inprocess.benchgrid(project, "init", "new", "--example", "hpl")
    config = (project.path / "new/config/config.yaml").read_text()
    assert config == (needs.ROOT / "examples/hpl/config/config.yaml").read_text()
    assert "Kept new/config/config.yaml" in inprocess.benchgrid(project, "init", "new", "--example", "mpi")
    assert (project.path / "new/config/config.yaml").read_text() == config
    inprocess.benchgrid(project, "init", "new", "--example", "archer2")
    assert (project.path / "new/config/examples/archer2.yaml").exists()
    assert "hpl, mpi" in inprocess.benchgrid(project, "init", "other", "--example", "../config", ok=False)
    assert not (project.path / "other").exists()


def test_the_default_matrix_runs_on_slurm_with_no_other_flag(project, slurm):
    project.edit("precisions: [fp32, fp64]", "precisions: [fp32, fp64]\nrepeats: 1")
    project.measure()
    assert [(row["machine"], row["status"]) for row in project.rows(metric="error")] == [("slurm", "ok")] * 16
    assert len(slurm.submitted()) == 1


@pytest.mark.parametrize("options", [["--dag"], ["--rulegraph"], ["--lint"], ["-n", "-F"]])
def test_snakemakes_own_views_work_and_store_nothing(project, options):
    assert re.search("digraph|Congratulations|Due: 16", project.snakemake(*options))
    assert not (project.path / "store").exists()


def test_help_loads_no_heavy_library(project):
    imported = project.run("python", "-X", "importtime", "-m", "benchgrid", "--help")
    assert "doctor" in imported and not re.search("snakemake\\.|pydantic|numpy|matplotlib", imported)
    assert project.benchgrid("--version") == f"benchgrid {benchgrid.__version__}\n"


def test_the_google_benchmark_example(project):
    if not Path("/usr/include/benchmark/benchmark.h").exists():
        needs.absent("Google Benchmark is not installed")
    shutil.copytree(needs.ROOT / "examples/google-benchmark", project.path, dirs_exist_ok=True)
    project.edit("kernels:", "repeats: 1\nprecisions: fp32\nkernels:")
    inprocess.measure(project)
    assert [row["unit"] for row in project.rows(metric="bandwidth", status="ok")] == ["B/s"] * 4


@pytest.mark.parametrize("text", blocks("yaml"))
def test_each_config_in_the_manual_runs(project, text):
    needs.program("cc")
    config = parse_config(text.encode(), "manual")[0]
    shutil.copytree(needs.ROOT / "examples", project.path / "examples")
    shutil.copy(needs.ROOT / "examples/stream/src/triad.c", project.path / "mine.c")
    project.configure("repeats: 1\n" + text.replace("src/mine.c", "-fopenmp mine.c"))
    inprocess.measure(project)
    assert {row["status"] for row in project.rows()} <= {"ok", "skipped"}
    assert {row["kernel"] for row in project.rows()} == set(config.kernels)


@pytest.mark.parametrize(
    "text", [block for block in blocks("sh") if re.search("^benchgrid", block.values[0], re.M)]
)
def test_each_command_in_the_manual_is_understood(text):
    for _, name, *words in (
        shlex.split(line, comments=True) for line in re.findall("^benchgrid .*", text, re.M)
    ):
        arguments = list(takewhile(lambda word: not word.startswith(">"), words))
        assert get_command(app).commands[name].make_context(name, arguments).args == []
