"""A Python script measures the modules beside it, as it does in a shell."""

import os
from pathlib import Path

import pytest

from benchgrid.plan.files import ProjectFiles

MAIN = "#!/usr/bin/env python3\nimport solver\nprint('rate:', solver.speed)"


@pytest.fixture
def installed(bench, monkeypatch):
    bench.write("OUT/site/solver.py", "speed = 100")
    monkeypatch.setenv("PYTHONPATH", str(bench.out / "site"))


@pytest.mark.parametrize(
    ("kernel", "folder"),
    [
        ("run: python3 app/main.py", "app"),
        ("run: app/main", "app"),
        ("run: python3 link.py", "app"),
        ("run: sh go.sh, sources: ['app/m*.py']", "app"),
        ("build: python3 app/main.py >out, run: cat out", "app"),
        ("run: python3 -m top", "."),
        ("""run: 'python3 -c "import solver; print(''rate:'', solver.speed)"'""", "."),
    ],
)
def test_a_module_beside_the_script_is_measured_and_not_its_installed_namesake(
    bench, installed, kernel, folder
):
    for name in ("app/main.py", "app/main", "top.py"):
        bench.write(name, MAIN)
    Path("link.py").symlink_to("app/main.py")
    bench.write("go.sh", "python3 app/main.py")
    bench.write(f"{folder}/solver.py", "from inner import speed")
    bench.write(f"{folder}/inner/__init__.py", "from .deep import speed")
    bench.write(f"{folder}/inner/deep.py", "speed = 1")
    bench.kernel(kernel)
    assert bench.rates() == [1]
    bench.write(f"{folder}/unused.py", "speed = 50")
    assert not bench.due()
    bench.write(f"{folder}/inner/deep.py", "speed = 22")
    assert bench.rates() == [22]


def test_a_module_that_appears_beside_the_script_ends_the_quiet(bench, installed):
    bench.write("app/main.py", MAIN)
    bench.kernel("run: python3 app/main.py")
    assert bench.rates() == [100]
    files = bench.project().files
    questions, signature = files.questions, files.signature(files.questions)
    assert ProjectFiles("store", "config.yaml").signature(questions) == signature
    bench.write("app/solver.py", "speed = 1")
    assert ProjectFiles("store", "config.yaml").signature(questions) != signature
    assert bench.rates() == [1]


@pytest.mark.parametrize(
    ("source", "brought"),
    [
        ("import os, a as x, b  # c", "a.py b.py"),
        ("\ufeffimport a, \\\r\n  b\r\n", "a.py b.py"),
        ("try: import fast\nexcept ImportError: pass", "fast.abi3.so"),
        ("def f():\n\tx = 1; from a import b", "a.py"),
        ("from loose import (\n  one,  # (two), three\n  two as c,\n)", "loose/one.py loose/two.py"),
        ("import loose.three", "loose/three.py"),
        ("from pack.inner import *", "pack/__init__.py pack/built.so pack/table.txt"),
        ("importlib.import_module('c')", "c.py"),
        ("important = a\n# import b\nfrom . import c\nimport circle", "circle.py"),
    ],
)
def test_each_way_of_importing_brings_its_files_and_no_others(bench, source, brought):
    loose = ("loose/one.py", "loose/two.py", "loose/three.py")
    for name in (
        "a.py",
        "b.py",
        "c.py",
        "fast.abi3.so",
        *loose,
        "pack/__init__.py",
        "pack/built.so",
        "pack/table.txt",
    ):
        bench.write(name, "")
    os.mkdir(".git")
    bench.write(".gitignore", "*.so")
    bench.write("circle.py", "import circle")
    Path("main.py").write_bytes(source.encode())
    found = ProjectFiles("store", "config.yaml").named(["main.py"])
    assert sorted(file.path for file in found if file.path != "main.py") == brought.split()
