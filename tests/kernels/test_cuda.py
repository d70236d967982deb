"""CUDA without a GPU: NVRTC compiles the device code; a stand-in for CuPy checks the host code."""

import contextlib
import ctypes
import importlib.metadata
import os
import sys
from types import SimpleNamespace as Names

import numpy as np
import pytest
import scipy.sparse

import needs
from benchgrid.kernels import eemumu, gemm, pairs, particles, peak, spmv, streams, triad, vector
from benchgrid.kernels.core.model import Skipped
from benchgrid.kernels.core.numbers import PRECISION
from benchgrid.kernels.devices.base import full_source
from benchgrid.kernels.devices.cuda import DIALECT, HOLD

BUILDS = {
    "peak": peak.build,
    **{f"gemm {width}": lambda device, width=width: gemm.build(device, width) for width in gemm.TILES},
    "pairs": pairs.build,
    "eemumu": eemumu.build,
    "particles": lambda device: particles.build(device, device.precision),
    "spmv": lambda device: spmv.build(device, 1, False, 4),
    "complex spmv": lambda device: spmv.build(device, 8, True, 8),
    **{
        name: lambda device, operation=operation: streams.build(
            operation, device, max(streams.ITEM_BYTES) // device.precision.bytes
        )
        for name, operation in {"triad": triad.TRIAD, **vector.OPERATIONS}.items()
    },
}


@pytest.fixture(scope="module")
def nvrtc():
    try:
        files = importlib.metadata.files("nvidia-cuda-nvrtc-cu12")
    except importlib.metadata.PackageNotFoundError:
        needs.absent("the Python package nvidia-cuda-nvrtc-cu12 is not installed")
    libraries = [
        next(file for file in files if file.name.startswith(f"libnvrtc{part}.so"))
        for part in ("-builtins", "")
    ]
    return [ctypes.CDLL(str(library.locate())) for library in libraries][-1]


def compile_for(nvrtc, source, architecture):
    """The PTX, the machine code, and the assembler's report."""
    program = ctypes.c_void_p()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None) == 0
    options = (ctypes.c_char_p * 3)(f"-arch={architecture}".encode(), b"-ftz=true", b"--ptxas-options=-v")
    status = nvrtc.nvrtcCompileProgram(program, len(options), options)

    def result(name):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{name}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{name}")(program, buffer)
        return buffer.raw

    assert status == 0, result("ProgramLog").decode()
    return result("PTX").decode(), result("CUBIN"), result("ProgramLog").decode()


@pytest.mark.parametrize(("precision", "architecture"), [("fp32", "sm_70"), ("fp64", "sm_90")])
@pytest.mark.parametrize("name", BUILDS)
def test_device_code_compiles_in_its_precision_and_fits_in_registers(nvrtc, name, precision, architecture):
    device = Names(precision=PRECISION[precision])
    device.build = lambda source, **defines: full_source(DIALECT, source, device.precision, 1, defines)
    ptx, machine_code, log = compile_for(nvrtc, BUILDS[name](device), architecture)
    assert machine_code.startswith(b"\x7fELF")
    assert (".f32" in ptx, ".f64" in ptx) == (precision == "fp32", precision == "fp64")
    assert log.count(" 0 bytes stack frame") == ptx.count(".entry") > 0
    if name == "peak":
        assert ptx.count("fma.rn") >= 32 * peak.DEVICE_CHAINS


def test_the_kernel_that_holds_a_stream_reads_the_clock(nvrtc):
    assert compile_for(nvrtc, HOLD, "sm_70")[0].count("%clock64") >= 2


class DeviceArray(np.ndarray):
    data = property(lambda self: Names(ptr=self.ctypes.data))

    def get(self):
        return np.array(self)


def at(pointer, count, dtype):
    return np.frombuffer((ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(pointer), dtype)


def column_major_gemm(dtype):
    def matrix(pointer, rows, columns, leading):
        flat = at(pointer, leading * (columns - 1) + rows, dtype)
        return np.lib.stride_tricks.as_strided(
            flat, (rows, columns), (flat.itemsize, leading * flat.itemsize)
        )

    def product(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
        assert (transa, transb, at(beta, 1, dtype)[0]) == (0, 0, 0)
        matrix(c, m, n, ldc)[:] = at(alpha, 1, dtype) * matrix(a, m, k, lda) @ matrix(b, k, n, ldb)

    return product


def mixed_gemm(handle, transa, transb, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, *rest):
    """cublasGemmEx: 2 is fp16 and 14 bf16 among the data types, and 68 sums in fp32."""
    c_type, ldc, compute_type, algorithm = rest
    assert (a_type, b_type, compute_type, algorithm) == (c_type, c_type, 68, -1)
    precision, stored = {2: (PRECISION["fp16"], "f2"), 14: (PRECISION["bf16"], "u2")}[c_type]
    packed = [
        at(pointer, leading * (m - 1) + m, stored) for pointer, leading in ((a, lda), (b, ldb), (c, ldc))
    ]
    wide = [precision.unpack(matrix).astype("f") for matrix in packed]
    left, right, out = (matrix.ctypes.data for matrix in wide)
    column_major_gemm("f")(handle, transa, transb, m, n, k, alpha, left, lda, right, ldb, beta, out, ldc)
    packed[2][:] = precision.pack(precision.round(wide[2]))


def create_csr(rows, cols, nnz, starts, columns, values, starts_type, columns_type, base, kind):
    arrays = (
        at(values, nnz, "fd  FD"[kind]),
        at(columns, nnz, columns_type),
        at(starts, rows + 1, starts_type),
    )
    return scipy.sparse.csr_array(arrays, shape=(rows, cols))


def sparse_product(handle, operation, alpha, matrix, x, beta, y, kind, algorithm, scratch):
    assert at(beta, 1, y.dtype) == 0
    y[:] = at(alpha, 1, y.dtype) * (matrix @ x)


class StandInDevice(contextlib.nullcontext):
    mem_info = (2**30, 2**30)
    pci_bus_id, compute_capability = "0000:C1:00.0", "90"
    use = synchronize = record = lambda self: None


@pytest.fixture
def stand_in(monkeypatch):
    """Two devices whose memory is the host's, and whose events are always 4 ms apart."""
    runtime = Names(
        getDeviceCount=lambda: 2,
        getDeviceProperties=lambda index: {"name": b"Stand-in", "multiProcessorCount": 1, "l2CacheSize": 0},
        driverGetVersion=lambda: 12040,
        runtimeGetVersion=lambda: 12040,
        memcpyHostToDevice=1,
        memcpyDeviceToHost=2,
        memcpyAsync=lambda to, source, size, kind, stream: ctypes.memmove(to, source, size),
        memcpyPeerAsync=lambda to, there, source, here, size, stream: ctypes.memmove(to, source, size),
        deviceCanAccessPeer=lambda here, there: here == 0,
        _deviceEnsurePeerAccess=lambda there: None,
    )
    cuda = Names(
        runtime=runtime,
        Device=StandInDevice,
        Event=StandInDevice,
        get_elapsed_time=lambda start, end: 4.0,
        alloc_pinned_memory=bytearray,
        nvrtc=Names(getSupportedArchs=lambda: (70, 80, 90)),
        device=Names(get_cublas_handle=int, get_cusparse_handle=int),
    )
    cublas = Names(CUBLAS_OP_N=0, sgemm=column_major_gemm("f"), dgemm=column_major_gemm("d"))
    cublas.gemmEx, cublas.setMathMode, cublas.CUBLAS_GEMM_DEFAULT = mixed_gemm, lambda *_: None, -1
    cusparse = Names(
        **dict.fromkeys(
            ["CUSPARSE_INDEX_BASE_ZERO", "CUSPARSE_OPERATION_NON_TRANSPOSE", "CUSPARSE_MV_ALG_DEFAULT"], 0
        ),
        CUSPARSE_INDEX_32I="i4",
        createCsr=create_csr,
        createDnVec=lambda size, pointer, kind: at(pointer, size, "fd  FD"[kind]),
        spMV_bufferSize=lambda *arguments: 0,
        spMV=sparse_product,
    )
    cupy = Names(__version__="0", cuda=cuda, empty=DeviceArray, copyto=np.copyto)
    cupy.RawModule = lambda code: Names(get_function=lambda name: lambda *launch: None)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setitem(sys.modules, "cupy_backends.cuda.libs", Names(cublas=cublas, cusparse=cusparse))
    return cupy


@pytest.mark.parametrize("precision", ["fp32", "fp64"])
@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        *(("gemm", {"view": view}) for view in ("full", "range", "slice")),
        ("spmv", {}),
        *(("transfer", {"path": path}) for path in ("pageable", "pinned", "peer")),
    ],
)
def test_library_calls_get_the_right_pointers_and_strides(stand_in, measure, kernel, params, precision):
    report = measure(kernel, precision, "cuda", size=37, **params)
    assert report.faults == []
    by_events = {line["value"] == 0.004 for line in report.all("time")}
    assert by_events == {params.get("path") != "pageable"}  # much of a pageable copy is the host's work
    assert report["driver"] == "CUDA 12.4"


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize("view", ["full", "range", "slice"])
def test_cublas_multiplies_in_half_precisions(stand_in, measure, view, precision):
    report = measure("gemm", precision, "cuda", size=37, view=view)
    assert report.faults == []
    assert 1e-5 < report["error"] < 0.03


def test_a_gpu_that_is_too_old_is_skipped(stand_in, measure, monkeypatch):
    monkeypatch.setattr(StandInDevice, "compute_capability", "70")
    with pytest.raises(Skipped, match="has no bf16"):
        measure("gemm", "bf16", "cuda", size=8)
    stand_in.cuda.nvrtc.getSupportedArchs = lambda: (75, 80, 90)
    with pytest.raises(Skipped, match=r"is sm_70, and this CUDA starts at sm_75; install the cuda12 extra"):
        measure("gemm", "fp32", "cuda", size=8)


@pytest.mark.parametrize(("offered", "where"), [(2, "near the device"), (1, "far from the device")])
def test_host_memory_is_allocated_near_the_gpu(stand_in, measure, sysfs, offered, where):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        needs.absent("two CPUs are needed")
    (folder := sysfs(0) / "bus/pci/devices/0000:c1:00.0").mkdir(parents=True)
    (folder / "local_cpulist").write_text(f"{cpus[1]}\n")
    allocated_on = []

    def allocate(size):
        allocated_on.append(os.sched_getaffinity(0))
        return bytearray(size)

    stand_in.cuda.alloc_pinned_memory = allocate
    report = measure("transfer", "fp32", "cuda", size=9, workers=offered)
    assert allocated_on == [{cpus[offered - 1]}]
    assert {line["value"] for line in report.all("host_memory")} == {where}
