"""Real Apptainer."""

import os
import shutil

import pytest

import needs
from support.images import apptainer_env, busybox_definition, on_local_debian
from support.project import Project


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / 'it\'s "é" a,b:c $(x)', tmp_path)
    made.env |= apptainer_env()
    return made


def test_a_definition_is_built_once_for_its_content(project):
    busybox_definition(project)
    project.configure("""
        repeats: 2
        container: envs/tiny.def
        kernels:
          k: {run: 'echo rate: $(cat /version) {x}', params: {x: [1, 2]}, metrics: RATE}
          outside: {run: 'test ! -e /version', container: none}
    """)
    project.measure()
    assert project.values("param_x") == {"1": 1e9, "2": 1e9}
    assert project.row(kernel="outside")["status"] == "ok"
    project.edit("[1, 2]", "[1, 2, 3]")
    project.measure()
    assert project.take_trace() == ["built"]
    project.write("version", "2")
    assert "its image changed" in project.measure()
    assert project.values("param_x") == {"1": 2e9, "2": 2e9, "3": 2e9}
    assert project.trace() == ["built"]


def test_inside_an_image(project):
    busybox_definition(project)
    project.configure("{repeats: 1, kernels: {k: {run: 'true', container: envs/tiny.def}}}")
    project.measure()
    shutil.copy(next((project.path / ".snakemake").rglob("*.sif")), project.path / "tiny.sif")
    with (project.path / "big").open("wb") as file:
        file.truncate(40_000_000)
    project.env |= {"PYTHONPATH": "/host/packages", "APPTAINERENV_OMP_NUM_THREADS": "7"}
    project.configure(r"""
        repeats: 1
        container: tiny.sif
        kernels:
          threads: {run: 'echo rate: $OMP_NUM_THREADS', params: {threads: 1}, metrics: RATE}
          python: {run: ['test -z "$PYTHONPATH"', 'echo rate: $PYTHONNOUSERSITE'], metrics: RATE}
          typed: {run: 'test "$V" = {v}', env: {V: '{v}'}, params: {v: ["$(echo x) it's, `y`"]}}
          linked: {run: 'echo rate: $(wc -c <big)', metrics: RATE}
          built: {build: cat /version >made, run: 'echo rate: $(cat made)', metrics: RATE}
          pipe: {run: '(echo rate: 1; false) | cat', metrics: RATE}
          hangs: {run: sleep 600, timeout: 3s}
          launched: {launcher: env A=5, setup: export B=2, run: 'echo rate: $A$B', metrics: RATE}
    """)
    project.measure()
    assert project.values("kernel") == {
        "threads": 1e9,
        "python": 1e9,
        "linked": 4e16,
        "built": 1e9,
        "launched": 52e9,
    }
    assert [project.row(kernel=name)["status"] for name in ("typed", "pipe", "hangs")] == [
        "ok",
        "failed",
        "timeout",
    ]


@pytest.mark.parametrize("options", ["", "--pid"])
def test_counters_count_the_program_inside_the_container(project, options):
    needs.program("perf")
    busybox_definition(project)
    project.configure(f"""
        repeats: 1
        kernels:
          k:
            container: envs/tiny.def
            container_args: "{options}"
            run: dd if=/dev/zero of=/dev/null bs=64M count=2
            counters: [[page-faults]]
    """)
    project.measure()
    assert float(project.row(metric="task-clock")["value"]) > 0
    assert float(project.row(metric="page-faults")["value"]) > 32


def test_an_image_that_cannot_be_had_fails_its_cells_alone(project):
    project.write("envs/broken.def", "Bootstrap: scratch\n%setup\n    false\n")
    project.configure("""
        repeats: 1
        kernels:
          broken: {run: 'true', container: envs/broken.def}
          address: {run: 'true', container: 'docker://Not A Name'}
          fine: {run: 'true'}
    """)
    project.edit("Not A Name", "UPPER/Case::x")
    project.measure()
    assert [row["status"] for row in project.rows()] == ["failed", "failed", "ok"]
    assert "the image exited" in project.row(kernel="broken")["detail"]
    assert "reference" in project.row(kernel="address")["detail"]


def test_a_clusters_image_is_built_before_its_job(project, slurm):
    busybox_definition(project)
    project.configure("""
        machines: {c: {scheduler: slurm}}
        kernels: {k: {run: 'echo rate: $(cat /version)', container: envs/tiny.def, metrics: RATE}}
    """)
    project.edit("echo built", "uname -n", "envs/tiny.def")
    assert "building the image" not in project.measure().partition("c: submitted job")[2]
    assert project.values("machine") == {"c": 1e9}
    assert project.trace() == [os.uname().nodename] != [project.row(metric="rate")["host"]]
    assert "ok         Apptainer" in project.benchgrid("doctor")


def test_the_default_matrix_runs_in_the_shipped_image(project):
    on_local_debian(project, "envs/kernels.def")
    project.write("leak/numpy.py", "raise SystemExit('the host leaked in')")
    project.env["APPTAINERENV_PYTHONPATH"] = str(project.path / "leak")
    project.edit("# container: envs/kernels.def", "repeats: 1\ncontainer: envs/kernels.def")
    project.measure()
    assert [row["status"] for row in project.rows(metric="error")] == ["ok"] * 16


def test_a_program_is_compiled_in_the_shipped_image(project):
    on_local_debian(project, "envs/gcc.def")
    shutil.copytree(needs.ROOT / "examples/stream", project.path, dirs_exist_ok=True)
    project.edit("kernels:", "repeats: 1\ncontainer: envs/gcc.def\nkernels:")
    project.measure()
    assert [row["value"] for row in project.rows(metric="mean")] == ["7"] * 12
