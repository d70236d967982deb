"""Every kernel on every back end that runs here: right when whole, and caught when broken."""

from dataclasses import replace

import pytest

from benchgrid.kernels.catalog import KERNELS
from benchgrid.kernels.core import driver
from benchgrid.kernels.core.model import Skipped
from benchgrid.kernels.cpu import target
from benchgrid.kernels.cpu.ir import Function
from benchgrid.kernels.eemumu.simd import target_for

# Sizes are no multiple of any vector, tile or group.
SETTINGS = [
    ("peak", {"size": 1000}),
    ("triad", {"size": 20011}),
    *(("vector", {"size": 20011, "op": op}) for op in ("dot", "add", "axpy", "compound")),
    *(("gemm", {"size": 83, "view": view}) for view in ("full", "range", "slice")),
    ("spmv", {"size": 1003}),
    ("pairs", {"size": 1003}),
    ("particles", {"size": 1003}),
    ("eemumu", {"size": 1003}),
]
ON_TORCH = [setting for setting in SETTINGS if setting[0] in ("vector", "gemm", "spmv")]
ONE_EACH = dict(SETTINGS)


def named(value):
    return "-".join(map(str, value.values())) if isinstance(value, dict) else None


@pytest.mark.parametrize(
    ("backend", "kernel", "params"),
    [(backend, *setting) for backend in ("cpu", "opencl") for setting in SETTINGS]
    + [("torch", *setting) for setting in ON_TORCH],
    ids=named,
)
def test_each_precision_is_right_and_is_really_used(measure, backend, kernel, params):
    single, double = (measure(kernel, precision, backend, **params) for precision in ("fp32", "fp64"))
    assert single.faults == double.faults == []
    assert 1e-10 < single["error"] < 1e-4
    assert double["error"] < 1e-13
    assert single[KERNELS[kernel].main_metric] > 0
    keys = [(line["metric"], str(line.get("labels"))) for line in single.lines]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize(("kernel", "params"), ON_TORCH, ids=named)
def test_half_precisions_on_torch(measure, kernel, params, precision):
    try:
        report = measure(kernel, precision, "torch", **params)
    except Skipped as reason:
        assert kernel == "spmv"
        assert f"lacks this operation in {precision}" in str(reason)
    else:
        assert report.faults == []
        assert 1e-7 < report["error"] < 0.03


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("size", [1, 2, 65])
@pytest.mark.parametrize("kernel", KERNELS)
def test_tiny_sizes(measure, kernel, size, workers):
    assert measure(kernel, "fp32", size=size, workers=workers).faults == []


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
@pytest.mark.parametrize("precision", ["fp32", "fp64"])
@pytest.mark.parametrize(("kernel", "params"), [SETTINGS[1], SETTINGS[4], SETTINGS[9]], ids=named)
def test_every_variant_is_right(request_for, kernel, params, precision, backend):
    for case in driver.cases(request_for(kernel, precision, backend, **params), {}):
        for run in case.variants.values():
            case.reset()
            run(3)
            check = case.check(run)
            assert check.error <= check.tolerance


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
@pytest.mark.parametrize(
    ("kernel", "params"),
    [*(s for s in SETTINGS if s[0] != "particles"), ("transfer", {"size": 99})],
    ids=named,
)
def test_warm_up_leaves_nothing_that_passes_for_timed_work(request_for, kernel, params, backend):
    for case in driver.cases(request_for(kernel, "fp32", backend, **params), {}):
        run = next(iter(case.variants.values()))
        run(1)
        case.reset()
        check = case.check(lambda iterations: 0.0)
        assert not check.error <= check.tolerance


@pytest.mark.parametrize("kernel", sorted(set(ONE_EACH) - {"gemm"}))
def test_broken_cpu_code_is_caught(measure, monkeypatch, kernel):
    text = Function.text
    monkeypatch.setattr(Function, "text", lambda *args: text(*args).replace("= fadd", "= fsub"))
    report = measure(kernel, "fp32", **ONE_EACH[kernel])
    assert len(report.faults) == 1
    assert report.all("time") == report.all(KERNELS[kernel].main_metric) == []


@pytest.mark.parametrize(
    ("kernel", "right", "wrong"),
    [
        ("peak", "turn = 0", "turn = 1"),
        ("triad", "i < size; i += GROUP)", "i < size - 1; i += GROUP)"),
        ("gemm", "k < DEPTH", "k < DEPTH - 1"),
        ("spmv", "entry < stop", "entry < stop - (row == 7)"),
        ("pairs", "j < packs", "j < packs - 1"),
        ("particles", "if (high - low < 3)", "if (0)"),
        ("eemumu", "+ event % PAGE", "+ (event + 1) % PAGE"),
    ],
)
def test_device_code_that_skips_a_little_is_caught(measure, monkeypatch, request_for, kernel, right, wrong):
    request_for(kernel, backend="opencl")
    from benchgrid.kernels.devices.opencl import OpenCL

    build = OpenCL.build
    monkeypatch.setattr(
        OpenCL, "build", lambda self, code, **names: build(self, code.replace(right, wrong), **names)
    )
    assert len(measure(kernel, "fp32", "opencl", **ONE_EACH[kernel]).faults) == 1


@pytest.mark.parametrize("fault", ["one element", "fp32 inside fp64"])
def test_a_broken_blas_is_caught(measure, monkeypatch, fault):
    def product(a, b, out):
        out[:] = a @ b if fault == "one element" else a.astype("f") @ b.astype("f")
        out[5, 7] *= 1.001 if fault == "one element" else 1

    monkeypatch.setattr("numpy.matmul", product)
    assert "against the fp64 reference" in measure("gemm", size=200).faults[0]


@pytest.mark.parametrize(
    ("kernel", "params", "work", "traffic"),
    [
        ("triad", {}, 200, 1200),
        ("vector", {"op": "dot"}, 200, 800),
        ("vector", {"op": "add"}, 100, 1200),
        ("vector", {"op": "axpy"}, 200, 1200),
        ("vector", {"op": "compound"}, 500, 1200),
        ("gemm", {"view": "slice"}, 2_000_000, 120_000),
        ("pairs", {}, 10_000, 1200),
        ("eemumu", {}, 19_800, 6800),
    ],
)
def test_counts_are_those_in_the_docs(measure, kernel, params, work, traffic):
    report = measure(kernel, "fp32", size=100, **params)
    assert (report["work"], report["traffic"]) == (work, traffic)
    assert report["flops"] * report["time"] == pytest.approx(work)
    assert report["bandwidth"] * report["time"] == pytest.approx(traffic)


def test_a_long_fp32_dot_product_keeps_its_small_terms(measure):
    assert measure("vector", "fp32", op="dot", size=2e7, workers=1)["error"] < 1e-5


def test_pairs_over_two_devices(measure):
    report = measure("pairs", "fp32", "opencl", size=9001, devices=2)
    assert report.faults == []
    assert len(report["devices"].split(", ")) == 2


@pytest.mark.parametrize(
    ("backend", "path", "labels"),
    [
        ("cpu", "pipe", [None]),
        ("opencl", "pageable", [{"direction": "to_device"}, {"direction": "to_host"}]),
        ("opencl", "pinned", [{"direction": "to_device"}, {"direction": "to_host"}]),
        ("opencl", "peer", [{"from": "0", "to": "1"}, {"from": "1", "to": "0"}]),
    ],
)
def test_transfers(measure, backend, path, labels):
    report = measure("transfer", "fp32", backend, path=path, size=100_003)
    assert [line.get("labels") for line in report.all("bandwidth")] == labels
    assert {line["value"] for line in report.all("error")} == {0}
    assert {line["value"] for line in report.all("traffic")} == {400_012}


@pytest.mark.parametrize(
    ("arguments", "params", "reason"),
    [
        (("triad", "fp16"), {}, "cpu back end has no fp16"),
        (("peak", "fp32", "torch"), {}, "peak has no torch back end"),
        (("gemm", "fp32", "torch"), {"device": 99}, "no device 99"),
        (("triad", "fp32", "opencl"), {"device": 99}, "no device 99"),
        (("pairs",), {"devices": 2}, "one device"),
        (("pairs", "fp32", "opencl"), {"devices": 99}, "99 devices were asked for"),
        (("transfer",), {"path": "pinned"}, "needs a device"),
        (("transfer", "fp32", "opencl"), {"path": "pipe"}, "cpu back end"),
        (("eemumu", "fp32", "opencl"), {"simd": "avx2"}, "cpu back end"),
    ],
)
def test_what_is_missing_is_skipped(measure, arguments, params, reason):
    with pytest.raises(Skipped, match=reason):
        measure(*arguments, **params)


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_size_that_cannot_fit_is_skipped_before_it_is_allocated(measure, kernel, backend):
    reason = "no opencl back end" if (kernel, backend) == ("caches", "opencl") else r"needs .* GB of|32 bits"
    with pytest.raises(Skipped, match=reason):
        measure(kernel, "fp64", backend, size="1e13")


@pytest.mark.parametrize("bits", [128, 256])
@pytest.mark.parametrize("kernel", sorted(set(ONE_EACH) - {"gemm"}))
def test_other_vector_widths_are_right(measure, monkeypatch, kernel, bits):
    baseline = replace(target_for("none", target.host()), bits=bits)
    monkeypatch.setattr(target, "host", lambda: baseline)
    assert measure(kernel, "fp64", **ONE_EACH[kernel]).faults == []
