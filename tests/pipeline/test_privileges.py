"""A read-only view takes a helper's privileges away, so a cell that needs them does without one."""

import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import needs
from benchgrid.base import folders
from benchgrid.measure.files import privileges
from support.guarded import compile_with_settings, configure, statuses
from support.inprocess import invoke

HINDERED = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int hindered() { return access(getenv("BENCHGRID_TEST_PROJECT"), W_OK); }
"""
# Like a real helper, it does nothing in a view, and does not fail for that.
HELPER = 'int main() { fputs(hindered() ? "hindered\\n" : "worked\\n", fopen(getenv("TRACE"), "a")); }'


@pytest.fixture
def helper(bench, namespaces, monkeypatch):
    monkeypatch.setenv("BENCHGRID_TEST_PROJECT", os.getcwd())
    bench.compile("OUT/sbin/drop_caches", HINDERED + HELPER)
    (path := bench.out / "sbin/drop_caches").chmod(0o4755)
    return path


def test_a_helper_that_a_command_names_gets_no_view_from_the_start(bench, helper):
    (bench.out / "bin/on_path").symlink_to(helper)
    kernels = {"by_path": f"run: {helper}", "by_name": "setup: on_path, run: 'true'"}
    configure(bench, kernels, view="if_possible")
    assert set(statuses().values()) == {"ok"} and bench.take_trace() == ["worked"] * 4


@pytest.mark.parametrize(
    "kernel", ["run: solver", "setup: solver, run: 'true'", "build: solver, run: 'true'"]
)
def test_by_default_a_cell_that_needs_a_helper_gives_no_value(bench, helper, monkeypatch, kernel):
    compile_with_settings(bench, "solver", str(helper), monkeypatch)
    configure(bench, {"k": kernel})
    (row,) = invoke()
    assert row["status"] == "failed" and bench.take_trace() == ["hindered"]
    assert re.search("it runs drop_caches.* read_only_view: if_possible", row["detail"])


@pytest.mark.parametrize(
    ("kernel", "times"),
    [
        ("run: 'solver {n}'", 4),
        ("setup: solver, run: 'true {n}'", 4),
        ("build: solver, run: 'true {n}'", 1),
        ("prepare: solver, run: 'true {n}'", 2),
    ],
)
def test_a_process_that_turns_out_to_run_one_is_taken_again_once_for_its_kernel(
    bench, helper, monkeypatch, kernel, times
):
    compile_with_settings(bench, "solver", str(helper), monkeypatch)
    configure(bench, {"k": f"params: {{n: [1, 2]}}, {kernel}"}, view="if_possible")
    assert {(row["status"], row["n"]) for row in invoke()} == {("ok", "2")}
    assert bench.take_trace() == ["hindered"] + ["worked"] * times


def test_a_build_that_fails_over_ssh_is_made_again_without_a_view(bench, helper, monkeypatch):
    bench.compile("OUT/bin/ssh", f"{HINDERED}\nint main() {{ return hindered(); }}")
    compile_with_settings(bench, "clone", "ssh", monkeypatch)
    configure(bench, {"k": "build: clone, run: 'true'"}, view="if_possible")
    assert statuses() == {"k": "ok"}


@pytest.mark.parametrize("part", ["run", "build", "prepare"])
def test_by_default_a_failure_after_ssh_keeps_its_words_and_spares_the_other_cells(bench, namespaces, part):
    bench.compile("OUT/bin/ssh", "int main() {}")
    bench.write("OUT/bin/go", '#!/bin/sh\nssh; [ $1 = 2 ] || { echo "out of memory" >&2; exit 1; }')
    rest = "" if part == "run" else ", run: 'true'"
    configure(bench, {"k": f"params: {{n: [1, 2]}}, {part}: 'go {{n}}'{rest}"})
    failed, other = invoke()
    assert re.search("out of memory .*it runs ssh.* read_only_view: if_possible", failed["detail"])
    assert other["status"] == "ok"


def test_a_cell_that_turns_out_to_run_one_and_names_project_data_is_refused(bench, data, helper, monkeypatch):
    compile_with_settings(bench, "solver", str(helper), monkeypatch)
    configure(bench, {"k": "run: 'solver; sh write.sh $DATA/result.h5 || true'"}, view="if_possible")
    (row,) = invoke()
    assert row["status"] == "failed" and "it runs drop_caches" in row["detail"] and data.read_text() == "old"


def test_a_write_that_the_view_stopped_is_not_tried_again_without_it(bench, data, helper, monkeypatch):
    compile_with_settings(bench, "solver", f"{helper}; echo new >{data}", monkeypatch)
    configure(bench, {"k": "run: solver"}, view="if_possible")
    assert statuses() == {"k": "failed"} and data.read_text() == "old"


@pytest.mark.parametrize("level", ["kernel", "machine"])
def test_the_config_can_rule_the_view_out(bench, data, helper, level):
    helper.chmod(0o755)
    kernels = {"k": f"run: {helper}", "reader": "run: cat $DATA/result.h5"}
    configure(bench, kernels)
    assert set(statuses().values()) == {"ok"} and set(bench.take_trace()) == {"hindered"}
    if level == "kernel":
        configure(bench, kernels, view="false")
    else:
        bench.configure(f"machines: {{local: {{read_only_view: false}}}}\n{folders.CONFIG.read_text()}")
    rows = {row["kernel"]: row for row in invoke()}
    assert rows["k"]["status"] == "ok" and set(bench.take_trace()) == {"worked"}
    assert "it has read_only_view: false" in rows["reader"]["detail"]


def test_a_gpu_drivers_helper_runs_once_outside_of_the_view(bench, helper):
    (bench.out / "bin/nvidia-modprobe").symlink_to(helper)
    bench.write("OUT/bin/nvidia-smi", "#!/bin/sh\necho 'A100, 40960 MiB, 580.1'")
    configure(bench, {"a": "run: 'true'", "b": "run: 'true'"})
    assert set(statuses().values()) == {"ok"} and bench.take_trace() == ["worked"]


def in_an_ordinary_users_view(top, command):
    """The programs that the loader reports, and what benchgrid says of the output."""
    program = """if 1:
        import ctypes, os, subprocess, sys
        from benchgrid.measure.read_only import ReadOnly, View
        os.setgroups([100]); os.setgid(4321); os.setuid(4321); ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)
        (view := ReadOnly(os.path.abspath("project"))).enter()
        done = subprocess.run(f"LD_DEBUG=libs {sys.argv[1]}", shell=True, capture_output=True)
        print(View(view).explanation(done.stderr), done.stderr.decode())
    """
    done = subprocess.run([sys.executable, "-c", program, command], cwd=top, capture_output=True, text=True)
    if "PermissionError" in done.stderr:
        needs.absent("ordinary users may make no namespace")
    return re.findall(r"initialize program: (.*)", done.stdout), done.stdout.partition("\n")[0]


@pytest.fixture
def open_folder():
    if os.getuid():
        pytest.skip("only root can become another user")
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        os.chmod(top, 0o777)
        os.mkdir(f"{top}/project")
        yield top


def test_a_helper_with_capabilities_is_seen_in_an_ordinary_users_view(open_folder):
    helper = shutil.copy("/bin/true", f"{open_folder}/helper")
    os.setxattr(helper, "security.capability", struct.pack("<5I", 0x02000001, 1 << 23, 0, 0, 0))
    called, _ = in_an_ordinary_users_view(open_folder, helper)
    assert "it runs helper" in privileges.run_among(called, shutil.which, "")


def test_only_a_failure_to_give_a_file_to_another_group_rules_the_view_out(open_folder):
    Path(open_folder, "file").touch()
    os.chown(f"{open_folder}/file", 4321, 4321)
    called, failure = in_an_ordinary_users_view(open_folder, "chgrp 100 file")
    assert "it runs chgrp" in privileges.run_among(called, shutil.which, failure)
    assert not privileges.run_among(called, shutil.which, "exited with status 1")
    assert not privileges.run_among(["true"], shutil.which, failure)
