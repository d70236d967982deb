import math
import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchgrid.kernels.core import driver
from benchgrid.kernels.core.host import free_memory, last_cache_bytes
from benchgrid.kernels.core.model import Case, Check
from benchgrid.kernels.core.numbers import PRECISION
from benchgrid.kernels.cpu.ir import Function
from benchgrid.kernels.cpu.team import Step, Team
from benchgrid.kernels.streams import Problem
from benchgrid.kernels.triad import TRIAD


@pytest.fixture
def taking(monkeypatch):
    """Make a run whose iteration takes that long on a fake clock, and notes its calls."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(driver, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def make(seconds, untimed=0.0):
        def run(iterations):
            run.calls.append(iterations)
            clock.now += iterations * (seconds + untimed)
            return iterations * seconds

        run.calls = []
        return run

    return make


def test_a_later_variant_must_be_clearly_faster(taking):
    assert driver.warm_up({"first": taking(1e-4), "second": taking(0.99e-4)})[0] == "first"
    assert driver.warm_up({"first": taking(1e-4), "second": taking(0.9e-4)})[0] == "second"


def test_untimed_work_counts_towards_a_repeats_length(taking):
    _, estimate = driver.warm_up({"only": taking(1e-6, untimed=1e-2)})
    assert driver.iterations_for(estimate) == 32


@pytest.mark.parametrize("iterations", [1, 3, 8, 100, 1024])
def test_samples_share_exactly_the_iterations(taking, iterations):
    run = taking(0.5)
    assert driver.time_iteration(run, iterations) == 0.5
    assert sum(run.calls) == iterations


def test_one_slow_sample_does_not_move_the_time():
    samples = iter([1, 1, 50, 1, 1, 1, 1, 1])
    assert driver.time_iteration(lambda count: next(samples), 8) == 1


def test_counted_passes_do_the_same_work(request_for):
    request, case = request_for("peak"), Case({}, print, print, 1)
    assert [driver._same_as_before(request, case, n) for n in (64, 128, 32, 4096)] == [64, 64, 64, 4096]


@pytest.mark.parametrize(("error", "value"), [(0.5, 0.5), (math.nan, None), (math.inf, None)])
def test_a_failed_check_gives_no_rate(measure, taking, monkeypatch, error, value):
    case = Case({"only": taking(1)}, list, lambda run: Check(error, 1e-6), size=1, work=1)
    monkeypatch.setattr(driver, "cases", lambda *_: [case])
    (line,) = (line for line in measure("peak").lines if "role" not in line)
    assert (line["metric"], line["value"], line["valid"]) == ("error", value, False)
    assert "1e-06 is allowed" in line["note"]


def test_a_team_repeats_its_steps_in_lockstep():
    def follow(step):
        """Each worker sets its count from its neighbour's, which only the barrier keeps in step."""
        code = Function()
        own, neighbour, source, target = code.integer(), code.integer(), code.array("i64"), code.array("i64")
        target[own] = source[neighbour] + step
        return code

    team = Team(sorted(os.sched_getaffinity(0))[:4])
    spans = [(worker, (worker + 1) % team.size) for worker in range(team.size)]
    even, odd = np.zeros((2, team.size), np.int64)
    team.timer(Step(follow(1), spans, [even, odd]), Step(follow(10), spans, [odd, even]))(200)
    assert even.tolist() == [2200] * team.size


def test_code_is_cached_for_each_kind_of_cpu(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHGRID_CACHE", str(tmp_path))
    host = Team([0]).target
    for target in (host, host, replace(host, features=frozenset()), replace(host, cpu="generic")):
        target.load(Function())
    assert len(list((tmp_path / "cpu").iterdir())) == 3


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "usage", "stat", "unlimited"),
    [
        ("0::/job/step", "", "memory.max", "memory.current", "inactive_file", "max"),
        (
            "4:memory:/job/step",
            "memory/",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
            2**63,
        ),
    ],
)
def test_a_limit_on_the_job_bounds_free_memory(tmp_path, membership, folder, limit, usage, stat, unlimited):
    write(tmp_path, {"proc/meminfo": "MemAvailable: 1000 kB\n", "proc/self/status": "VmSize: 1 kB\n"})
    assert free_memory(tmp_path) == 1_024_000
    write(tmp_path, {"proc/self/cgroup": membership})
    for group, most in (("job", 5000), ("job/step", unlimited)):
        write(
            tmp_path / f"sys/fs/cgroup/{folder}{group}",
            {limit: f"{most}\n", usage: "3000\n", "memory.stat": f"{stat} 700\n"},
        )
    assert free_memory(tmp_path) == 2700


def test_the_default_triad_is_past_every_last_cache_in_use(tmp_path, request_for):
    for cpu in range(4):
        caches = tmp_path / f"sys/devices/system/cpu/cpu{cpu}/cache"
        write(caches / "index2", {"level": "2\n", "size": "1024K\n", "shared_cpu_list": f"{cpu}\n"})
        write(
            caches / "index3",
            {"level": "3\n", "size": "98304K\n", "shared_cpu_list": ["0-1\n", "2-3\n"][cpu // 2]},
        )
    assert [last_cache_bytes(cpus, tmp_path) / 2**20 for cpus in ([0, 1], [0, 2], [9])] == [96, 192, 0]
    assert Problem.of(TRIAD, request_for("triad"), 192 * 2**20).array_bytes == 768 * 2**20


def test_bf16_rounds_to_nearest_even():
    values = np.array([1 + 2**-8, 1 + 3 * 2**-8, -(1 + 2**-8 + 2**-20)])
    assert PRECISION["bf16"].round(values).tolist() == [1, 1 + 2**-6, -(1 + 2**-7)]
