"""The real programs, each on a tiny problem. Where one writes JSON too, both forms must agree with it."""

import json
import os
import re
import subprocess
import sys

import pytest

import needs
from benchgrid.parse import parse_text
from support.project import MPI_ON_LOOPBACK


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def output(program, *arguments, text=""):
        command = [needs.program(program), *arguments]
        env = os.environ | MPI_ON_LOOPBACK | {"LC_ALL": "C.UTF-8", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(command, input=text, capture_output=True, text=True, env=env)
        return done.stdout + done.stderr

    return output


def results(text, name):
    facts = [fact for fact in parse_text(text) if fact.role == "result"]
    assert {fact.format for fact in facts} == {name}, text
    return facts


def values(text, name, metric):
    return [fact.value for fact in results(text, name) if fact.metric == metric and fact.valid]


def test_fio(run):
    job = ["--name=mix", "--rw=randrw", "--size=256k", "--bs=4k", "--numjobs=2"]
    text = run("fio", *job, "--output-format=normal,json")
    document, end = json.JSONDecoder().raw_decode(text, text.index("{\n"))
    sides = [entry[op] for entry in document["jobs"] for op in ("read", "write")]
    printed = text[: text.index("{\n")] + text[end:]
    for form, tolerance in ((json.dumps(document, indent=2), 1e-12), (printed, 0.01)):
        for metric, wanted in (
            ("bandwidth", [side["bw_bytes"] for side in sides]),
            ("iops", [side["iops"] for side in sides]),
            ("latency", [side["lat_ns"]["mean"] / 1e9 for side in sides]),
        ):
            assert values(form + "\n", "fio", metric) == pytest.approx(wanted, rel=tolerance)


def test_hyperfine(run, tmp_path):
    exports = ["--export-json=json", "--export-csv=csv", "--export-markdown=markdown"]
    text = run("hyperfine", "-r2", "-i", "-L", "t", "0.02,0.03", *exports, "sleep {t}")
    wanted = [entry["mean"] for entry in json.loads((tmp_path / "json").read_text())["results"]]
    for form in (text, *((tmp_path / name).read_text() for name in ("json", "csv", "markdown"))):
        assert values(form, "hyperfine", "time") == pytest.approx(wanted, abs=6e-4)
    assert not any(fact.valid for fact in results(run("hyperfine", "-r2", "-i", "false"), "hyperfine"))


def test_pytest_benchmark(run, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # under which it measures nothing
    needs.module("pytest_benchmark")
    (tmp_path / "test_sort.py").write_text("def test_sort(benchmark):\n    benchmark(sorted, range(99))\n")
    options = ["--disable-plugin-autoload", "-p", "pytest_benchmark.plugin", "--benchmark-max-time=0.01"]
    text = run(sys.executable, "-m", "pytest", *options, "--benchmark-json=json")
    document = (tmp_path / "json").read_text()
    wanted = [json.loads(document)["benchmarks"][0]["stats"]["mean"]]
    for form in (text, document):
        assert values(form, "pytest-benchmark", "time") == pytest.approx(wanted, rel=1e-3)


def test_lammps(run):
    script = (
        "lattice fcc 0.84\nregion box block 0 3 0 3 0 3\ncreate_box 1 box\ncreate_atoms 1 box\nmass 1 1\n"
        "pair_style lj/cut 2.5\npair_coeff 1 1 1 1\nfix 1 all nve\nrun 0\nrun 50\n"
    )
    text = run("lmp", text=script)
    (seconds,) = values(text, "lammps", "time")
    assert values(text, "lammps", "throughput") == [pytest.approx(50 / seconds, rel=1e-3)]
    assert values(text, "lammps", "performance") == [pytest.approx(50 * 0.005 * 86400 / seconds, rel=1e-3)]
    assert values(run("lmp", text=script + "nonsense\n"), "lammps", "time") == []


def test_gromacs(run, tmp_path):
    (tmp_path / "topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[system]\nw\n[molecules]\n'
    )
    (tmp_path / "grompp.mdp").write_text("nsteps = 50\ndt = 0.002\nrcoulomb = 0.8\nrvdw = 0.8\n")
    run("gmx", "solvate", "-cs", "-box", "2.1", "-o", "conf.gro", "-p", "topol.top")
    run("gmx", "grompp", "-maxwarn", "5")
    text = run("gmx", "mdrun", "-nt", "1")
    for form in (text, (tmp_path / "md.log").read_text()):
        (seconds,) = values(form, "gromacs", "time")
        assert values(form, "gromacs", "performance") == [pytest.approx(51 * 2e-6 * 86400 / seconds, rel=0.1)]


def test_likwid_bench(run):
    text = run("likwid-bench", "-t", "daxpy", "-i", "100", "-w", "N:64kB:1")
    if "MByte/s" not in text:
        needs.absent("likwid-bench does not know this processor")
    seconds, volume = (float(re.search(rf"{key}:\s+(\S+)", text)[1]) for key in ("Time", r"volume \(Byte\)"))
    assert values(text, "likwid-bench", "bandwidth") == [pytest.approx(volume / seconds, rel=1e-3)]


def test_intel_mpi_benchmarks(run, monkeypatch):
    root = os.environ.get("BENCHGRID_TEST_INTEL_MPI") or pytest.skip("BENCHGRID_TEST_INTEL_MPI is not set")
    settings = {"ROOT": root, "FABRICS": "shm", "HYDRA_IFACE": "lo", "WAIT_MODE": "1"}
    for name, setting in settings.items():
        monkeypatch.setenv(f"I_MPI_{name}", setting)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{root}/lib")
    launch = ["-bootstrap", "fork", "-localhost", "127.0.0.1", "-hosts", "127.0.0.1", "-n", "2"]
    benchmark = [f"{root}/bin/IMB-MPI1", "PingPong", "-msglog", "20:20", "-iter", "3"]
    text = run(f"{root}/bin/mpiexec", *launch, *benchmark)
    _, seconds = values(text, "imb", "latency")
    assert values(text, "imb", "bandwidth") == [0, pytest.approx(2**20 / seconds, rel=2e-3)]
