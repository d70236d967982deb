"""Sizes and threads on nodes and devices unlike this one."""

import os
import sys
from dataclasses import replace
from types import SimpleNamespace as Names
from unittest.mock import MagicMock

import numpy as np
import pytest
import scipy.sparse

from benchgrid.kernels import streams
from benchgrid.kernels.caches.sizes import sets_for_latency, working_sets
from benchgrid.kernels.core import driver
from benchgrid.kernels.core.model import Request, Skipped
from benchgrid.kernels.core.numbers import PRECISION
from benchgrid.kernels.core.topology import Caches, cores_first, count_cores
from benchgrid.kernels.cpu.ir import Function
from benchgrid.kernels.cpu.team import Team
from benchgrid.kernels.devices.pytorch import Torch
from benchgrid.kernels.spmv import HOST_ROWS, stencil
from benchgrid.kernels.triad import TRIAD

KIB, MIB, GIB = 2**10, 2**20, 2**30
ROME = (32, 1), (512, 1), (16384, 4)


def test_the_default_triad_is_past_every_last_cache_in_use(sysfs, request_for):
    sysfs(4, (32, 1), (1024, 1), (98304, 2))
    assert [Caches.of_cpus(cpus).largest / MIB for cpus in ([0, 1], [0, 2], [9])] == [96, 192, 0]
    assert streams.Problem.of(TRIAD, request_for("triad"), Caches.of_cpus([0, 2])).array_bytes == 768 * MIB


@pytest.mark.parametrize("precision", ["fp32", "fp64"])
def test_the_default_matrix_is_past_512_mb_of_cache(sysfs, precision):
    sysfs(128, *ROME)
    precision = PRECISION[precision]
    rows = stencil.default_rows(HOST_ROWS, precision, Caches.of_cpus(range(128)))
    assert 4 <= 27 * rows * (precision.bytes + 4) / (512 * MIB) < 4.2
    assert stencil.default_rows(HOST_ROWS, precision, Caches.of_cpus([])) == HOST_ROWS


@pytest.mark.parametrize("rows", [1, 30, stencil.PERIOD, 4 * stencil.PERIOD + 5])
def test_the_generated_matrix_and_its_reference_agree_with_scipy(rows):
    problem = stencil.generate(rows, PRECISION["fp64"], Team(sorted(os.sched_getaffinity(0))[:2]))
    matrix = scipy.sparse.csr_array((problem.values, problem.columns, problem.starts), shape=(rows, rows))
    matrix.check_format(full_check=True)
    assert np.allclose(matrix @ problem.x, problem.reference, rtol=0, atol=1e-13)
    assert np.allclose(abs(matrix) @ abs(problem.x), problem.scale)
    assert len(matrix.todia().offsets) == min(27, 2 * rows - 1)


def test_an_opencl_gpu_is_not_believed_about_its_cache(request_for, monkeypatch):
    request_for("triad", backend="opencl")
    from benchgrid.kernels.devices import opencl

    for name in ("Context", "CommandQueue"):
        monkeypatch.setattr(opencl.cl, name, lambda *_, **__: None)
    mi300x = Names(
        name="gfx942",
        type=opencl.cl.device_type.GPU,
        platform=Names(name="AMD"),
        driver_version="1",
        max_compute_units=304,
        global_mem_cache_size=32 * KIB,
        global_mem_size=192 * GIB,
        extensions="cl_amd_device_attribute_query",
        topology_amd=Names(bus=-63, device=0, function=0),
    )
    device = opencl.OpenCL([mi300x], 0, PRECISION["fp32"])
    assert streams.Problem.of(TRIAD, request_for("triad"), device.caches).array_bytes == GIB
    assert device.pci_address == "*:c1:00.0"
    assert Caches.at_most(16 * KIB, 2 * GIB).largest == 32 * MIB


def test_nvidias_slot_is_the_device_number_of_its_pci_address(request_for):
    request_for("triad", backend="opencl")
    from benchgrid.kernels.devices import opencl

    # As an H100 at 0000:00:06.0 gives them, with driver 580.
    h100 = Names(extensions="cl_nv_device_attribute_query", pci_bus_id_nv=0, pci_slot_id_nv=6)
    assert opencl._pci_address(h100) == "*:00:06.0"


def test_a_run_says_which_level_holds_its_data(sysfs, measure):
    sysfs(os.cpu_count(), (4, 1), (64, 1))
    holders = [measure("triad", size=size, workers=1)["fits_in"] for size in (100, 200, 1000, 5000, 9000)]
    assert holders == ["L1", "partly L1", "L2", "partly L2", "memory"]


def test_cores_are_filled_before_their_second_threads(sysfs):
    sysfs(6, threads_per_core=2)
    assert cores_first({1, 2, 3, 4, 5}) == [1, 2, 4, 3, 5]
    assert count_cores([1, 2, 3]) == 2


def test_gemm_says_when_its_blas_leaves_cpus_idle(request_for, monkeypatch):
    blas = {"user_api": "blas", "internal_api": "openblas", "num_threads": 1}
    monkeypatch.setattr("threadpoolctl.threadpool_info", lambda: [blas])
    request = request_for("gemm", size=16)
    request = replace(request, cpus=(request.cpus[0], *range(1000, 1127)))
    said = {line["metric"]: line["value"] for line in driver.measure(request)}
    assert (said["threads"], said["threads_used"], said["cores"]) == ("1", 1, "1")


@pytest.mark.parametrize(
    ("built_for", "reason"),
    [
        (["sm_75", "sm_80", "sm_90a", "compute_120"], "V100 is sm_70, and this PyTorch is built for sm_75"),
        (["sm_60", "sm_80"], "is sm_70"),
        (["sm_70", "sm_80"], ""),
        (["sm_60", "compute_60"], ""),
    ],
)
def test_a_gpu_that_pytorch_was_not_built_for_is_skipped(monkeypatch, built_for, reason):
    torch = MagicMock(__version__="2.14")
    torch.version.hip, torch.cuda.device_count.return_value = None, 1
    torch.cuda.get_arch_list.return_value = built_for
    torch.cuda.get_device_properties.return_value = Names(name="V100", major=7, minor=0, L2_cache_size=MIB)
    monkeypatch.setitem(sys.modules, "torch", torch)
    request = Request("gemm", "torch", "fp32", {"device": "0"}, (0,))
    if reason:
        with pytest.raises(Skipped, match=reason):
            Torch(request)
    else:
        assert Torch(request).facts["device"] == "V100"


def test_each_level_is_measured_inside_itself_and_outside_the_one_before(sysfs):
    sysfs(128, *ROME)
    assert working_sets([0]) == {"L1": 16 * KIB, "L2": 256 * KIB, "L3": 4 * MIB, "memory": 256 * MIB}
    assert sets_for_latency(0) == {"L1": 16 * KIB, "L2": 128 * KIB, "L3": 2 * MIB, "memory": 256 * MIB}
    assert working_sets(range(128)) == {"L1": 16 * KIB, "L2": 256 * KIB, "L3": 2.5 * MIB, "memory": 32 * MIB}


def test_threads_of_one_core_share_its_caches_and_a_small_last_level_is_left_out(sysfs):
    sysfs(64, (64, 2), (1024, 2), (16384, 64), threads_per_core=2)
    assert working_sets(range(64)) == {"L1": 16 * KIB, "L2": 256 * KIB, "memory": 4 * MIB}


@pytest.fixture
def small_caches(sysfs, monkeypatch):
    sysfs(os.cpu_count(), (32, 1), (256, 1))
    monkeypatch.setattr("benchgrid.kernels.caches.sizes._LEAST_MEMORY", 0)


def test_caches_reports_a_bandwidth_and_a_latency_for_each_level(small_caches, measure):
    report = measure("caches")
    assert report.faults == []
    for metric in ("bandwidth", "latency"):
        assert [line["labels"] for line in report.all(metric)] == [
            {"level": x} for x in ("L1", "L2", "memory")
        ]
        assert all(line["value"] > 0 for line in report.all(metric))
    keys = [(line["metric"], str(line.get("labels"))) for line in report.lines]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("precision", ["fp32", "fp64"])
def test_every_access_of_caches_is_right_and_fails_its_check_undone(small_caches, request_for, precision):
    for case in driver.cases(request_for("caches", precision), {}):
        for name, timer in list(case.variants.items()):
            timer(3)
            assert case.check(timer).error == 0
            case.reset()
            case.variants[name] = idle = lambda iterations: 0.0
            assert not case.check(idle).error <= 0


def test_a_chase_that_skips_loads_is_caught(measure, monkeypatch):
    loop = Function.loop
    monkeypatch.setattr(
        Function,
        "loop",
        lambda code, start, stop, step=1: loop(code, start, stop, 32 if step == 16 else step),
    )
    assert "did not end on the right line" in measure("caches", size=5000, workers=1).faults[-1]
