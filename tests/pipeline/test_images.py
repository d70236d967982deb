"""What a run records of its image, with real Apptainer."""

import hashlib
import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

import needs
from benchgrid.store.runs import read_output, read_run
from support.images import apptainer_env, busybox_definition
from support.inprocess import invoke

# Stands in for a registry: it hands Apptainer an archive in place of the address.
APPTAINER = """\
#!/bin/bash
exec {real} "${{@/docker:\\/\\/registry.invalid\\/solver:latest/docker-archive:OUT/latest.tar}}"
"""


def tar_of(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.fixture
def publish(request, monkeypatch):
    """Moves the tag to an image whose /solver prints a rate."""
    for name, value in apptainer_env().items():
        monkeypatch.setenv(name, value)
    real, busybox = shutil.which("apptainer"), Path(needs.program("busybox"))
    bench = request.getfixturevalue("bench")
    monkeypatch.setenv("APPTAINER_CACHEDIR", str(bench.out / "cache"))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{os.path.dirname(real)}")
    bench.write("OUT/bin/apptainer", APPTAINER.format(real=real))

    def publish(rate):
        layer = tar_of({"bin/sh": busybox.read_bytes(), "solver": f"#!/bin/sh\necho rate: {rate}".encode()})
        layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
        config = json.dumps({"architecture": "amd64", "os": "linux", "config": {}, "rootfs": layers})
        manifest = json.dumps([{"Config": "config", "RepoTags": ["solver:latest"], "Layers": ["layer"]}])
        files = {"layer": layer, "config": config.encode(), "manifest.json": manifest.encode()}
        (bench.out / "latest.tar").write_bytes(tar_of(files))

    return publish


def test_the_digest_behind_a_tag_is_recorded_and_counts(publish, bench):
    def configure(values):
        container = "container: 'docker://registry.invalid/solver:latest'"
        bench.kernel(f"{container}, run: '/solver {{x}}', params: {{x: {values}}}")

    def images():
        return [run.context["image"] for run in bench.project().read_index().runs]

    publish(1)
    configure([1])
    assert bench.rates() == [1]
    shutil.rmtree(".snakemake")
    configure([1, 2])
    assert bench.rates() == [1, 1] and len(images()) == 2 and len(set(images())) == 1
    publish(2)
    configure([1])
    invoke(force=True)
    assert len(set(images())) == 2
    configure([1, 2])
    assert bench.due() == {"k": "the image changed"}
    assert bench.rates() == [2, 2]


def test_a_container_that_a_command_starts_itself_prints_no_trace(publish, bench):
    publish(1)
    bench.kernel(
        "build: 'unshare -Ur apptainer build own.sif docker://registry.invalid/solver:latest', "
        "run: 'apptainer exec --contain -B /usr,/lib,/lib64 own.sif /usr/bin/echo rate: 1'"
    )
    assert bench.rates() == [1]
    (entry,) = bench.project().read_index().runs
    steps = read_run(Path("store"), entry.name).steps
    assert [step.kind for step in steps] == ["build", "repeat"]
    assert read_output(Path("store"), entry.name, steps[1])["stdout"] == b"rate: 1\n"


def test_an_image_that_is_compiled_for_its_cpu_is_built_on_the_node(project, slurm):
    project.env |= apptainer_env()
    busybox_definition(project)
    project.edit("echo built", ": -march=native; echo $(uname -n)", "envs/tiny.def")
    project.configure("""
        repeats: 1
        machines: {c: {scheduler: slurm}}
        kernels: {k: {run: 'true', container: envs/tiny.def}}
    """)
    project.measure()
    assert project.trace() == [project.row(status="ok")["host"]] != [os.uname().nodename]


@pytest.mark.parametrize("node_can_build", [True, False])
def test_an_image_that_compiles_is_built_again_on_another_cpu(project, monkeypatch, node_can_build):
    for name, value in (project.env | apptainer_env()).items():
        monkeypatch.setenv(name, value)
    busybox_definition(project)
    project.edit("echo built", "make 2>/dev/null || :; echo built", "envs/tiny.def")
    project.configure("{repeats: 1, kernels: {k: {run: 'true', container: envs/tiny.def}}}")
    monkeypatch.chdir(project.path)
    invoke()
    (note,) = Path(".snakemake").rglob("*.cpu")
    note.write_text("the login node's")
    if not node_can_build:
        real = shutil.which("apptainer")
        script = f'#!/bin/sh\n[ "$1" != build ] || exit 1\nexec {real} "$@"\n'
        project.write(project.outside / "bin/apptainer", script, executable=True)
        monkeypatch.setenv("PATH", f"{project.outside}/bin:{os.environ['PATH']}")
    (row,) = invoke(force=True)
    assert row["status"] == "ok" and len(project.trace()) == (2 if node_can_build else 1)
    assert ("compiled on another CPU (the login node's)" in row["detail"]) != node_can_build
