"""A read-only view takes a helper's privileges away, so a cell that needs them does without one."""

import os

import pytest

from benchgrid.base import folders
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
    configure(bench, {"by_path": f"run: {helper}", "by_name": "setup: on_path, run: 'true'"})
    assert set(statuses().values()) == {"ok"} and bench.take_trace() == ["worked"] * 4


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
    configure(bench, {"k": f"params: {{n: [1, 2]}}, {kernel}"})
    assert {(row["status"], row["n"]) for row in invoke()} == {("ok", "2")}
    assert bench.take_trace() == ["hindered"] + ["worked"] * times


def test_a_build_that_fails_over_ssh_is_made_again_without_a_view(bench, helper, monkeypatch):
    bench.compile("OUT/bin/ssh", f"{HINDERED}\nint main() {{ return hindered(); }}")
    compile_with_settings(bench, "clone", "ssh", monkeypatch)
    configure(bench, {"k": "build: clone, run: 'true'"})
    assert statuses() == {"k": "ok"}


def test_a_cell_that_turns_out_to_run_one_and_names_project_data_is_refused(bench, data, helper, monkeypatch):
    compile_with_settings(bench, "solver", str(helper), monkeypatch)
    configure(bench, {"k": "run: 'solver; sh write.sh $DATA/result.h5 || true'"})
    (row,) = invoke()
    assert row["status"] == "failed" and "it runs drop_caches" in row["detail"] and data.read_text() == "old"


def test_a_write_that_the_view_stopped_is_not_tried_again_without_it(bench, data, helper, monkeypatch):
    compile_with_settings(bench, "solver", f"{helper}; echo new >{data}", monkeypatch)
    configure(bench, {"k": "run: solver"})
    assert statuses() == {"k": "failed"} and data.read_text() == "old"


@pytest.mark.parametrize("level", ["kernel", "machine"])
def test_the_config_can_rule_the_view_out_without_making_a_cell_due(bench, data, helper, level):
    helper.chmod(0o755)
    kernels = {"k": f"run: {helper}", "reader": "run: cat $DATA/result.h5"}
    configure(bench, kernels)
    assert set(statuses().values()) == {"ok"} and set(bench.take_trace()) == {"hindered"}
    if level == "kernel":
        configure(bench, {name: f"{text}, read_only_view: false" for name, text in kernels.items()})
    else:
        bench.configure(f"machines: {{local: {{read_only_view: false}}}}\n{folders.CONFIG.read_text()}")
    assert not bench.due()
    rows = {row["kernel"]: row for row in invoke(force=True)}
    assert rows["k"]["status"] == "ok" and set(bench.take_trace()) == {"worked"}
    assert "it has read_only_view: false" in rows["reader"]["detail"]


def test_a_gpu_drivers_helper_runs_once_outside_of_the_view(bench, helper):
    (bench.out / "bin/nvidia-modprobe").symlink_to(helper)
    bench.write("OUT/bin/nvidia-smi", "#!/bin/sh\necho 'A100, 40960 MiB, 580.1'")
    configure(bench, {"a": "run: 'true'", "b": "run: 'true'"})
    assert set(statuses().values()) == {"ok"} and bench.take_trace() == ["worked"]
