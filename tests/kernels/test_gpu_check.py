"""The GPU check: on PoCL, and on stand-ins for NVIDIA's libraries."""

import importlib
import itertools
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import needs
from benchgrid.measure.counting.energy import Meter

BENCHMARKS = needs.ROOT / "benchmarks"
# An H100 SXM, whose cuBLAS accepts only the product that the kernel makes in bf16.
H100 = r"""
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define DOES_NOTHING(name) int name() { return 0; }
DOES_NOTHING(cuInit) DOES_NOTHING(cuDeviceGet) DOES_NOTHING(cuDevicePrimaryCtxRetain)
DOES_NOTHING(cuCtxSetCurrent) DOES_NOTHING(cuCtxSynchronize) DOES_NOTHING(cublasCreate_v2)
DOES_NOTHING(cublasSetMathMode)
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "H100"); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
    static int known[99] = {[13] = 1980000, [16] = 132, [36] = 2619000, [37] = 5120, [75] = 9, [87] = 2};
    *value = known[which];
    return 0;
}
int cuMemAlloc_v2(void **pointer, size_t size) { *pointer = malloc(size); return size != 8 * 8 * 2; }
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }
int cublasGemmEx(void *handle, int ta, int tb, int m, int n, int k, float *alpha, void *a, int at, int lda,
                 void *b, int bt, int ldb, float *beta, void *c, int ct, int ldc, int compute, int how) {
    usleep(1000);
    return !(m * n * k == 512 && lda * ldb * ldc == 512 && *alpha == 1 && *beta == 0 && at == 14 && bt == 14
             && ct == 14 && compute == 68 && how == -1 && a != b && b != c);
}
"""


def run(*argv, **env):
    return subprocess.run([sys.executable, *argv], env=os.environ | env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def h100(tmp_path_factory):
    folder = tmp_path_factory.mktemp("h100")
    command = [needs.program("cc"), "-shared", "-fPIC", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=H100, text=True, check=True)
    (folder / "libcublas.so.13").symlink_to("libcuda.so.1")
    (folder / "cupy_backends.py").touch()  # hides a real CuPy, which would bring its own cuBLAS
    return {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": f"{folder}:{BENCHMARKS}"}


def test_a_cards_units_and_clocks_give_its_data_sheet(h100):
    code = "import json, gpu_peers.cuda_driver as driver; print(json.dumps(driver.data_sheets()))"
    sheet = json.loads(run("-c", code, **h100).stdout)["H100"]
    assert sheet == pytest.approx({"fp32": 67e12, "fp64": 33.5e12, "bandwidth": 3.35e12}, rel=0.002)


def test_cublas_is_called_directly_with_the_kernels_product(h100):
    done = run(BENCHMARKS / "gpu_peers/cublas.py", "cuda", "bf16", "8", "0", **h100)
    assert done.stderr == "" and json.loads(done.stdout)["value"] > 0


def test_a_missed_target_fails_the_check_on_pocl():
    needs.module("pyopencl")
    options = "--backends opencl --kernels peak --precisions fp32 --fp32 1e18"
    done = run(BENCHMARKS / "gpu_check.py", *options.split())
    assert done.returncode == 1
    assert "MISSED" in done.stdout and "0.000 of the data sheet" in done.stdout


def test_the_answers_of_a_kernels_other_forms_are_checked_on_pocl():
    needs.module("pyopencl")
    options = "--backends opencl --kernels gemm --precisions fp32 bf16"
    done = run(BENCHMARKS / "gpu_check.py", *options.split())
    views = [line.split()[2:7] for line in done.stdout.splitlines() if "view=" in line]
    assert views == [[f"view={view}", "size=333", "fp32", "ok", "error"] for view in ("range", "slice")]
    assert done.returncode == 0


@pytest.fixture
def check(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    module = importlib.import_module("gpu_check")
    monkeypatch.setattr(module, "data_sheets", lambda: {"H100": {"fp64": 100e9}})
    made = module.Check(SimpleNamespace(minutes=1, device=0, fp64=None))

    def measure(kernel, *outputs):
        answers = (module.Outcome("ok", "", tuple(lines)) for lines in outputs)
        monkeypatch.setattr(made, "_python", lambda *_, **__: next(answers))
        made.measure(module.Backend("cuda", (), "H100", is_gpu=False), kernel, "fp64")

    return measure


def rate(flops):
    return [{"metric": "flops", "value": flops, "unit": "FLOP/s"}, {"metric": "error", "value": 0}]


@pytest.mark.parametrize(
    ("kernel", "outputs", "words"),
    [
        ("peak", [rate(95e9)], ["ok", "0.950 of the data sheet"]),
        ("gemm", [rate(96e9), rate(100e9)], ["MISSED", "0.960 of cuBLAS"]),
        (
            "spmv",
            [[{"metric": "error", "value": 1, "valid": False, "note": "far off"}]],
            ["WRONG", "far off"],
        ),
    ],
)
def test_each_run_is_judged_by_its_answer_and_its_target(check, capsys, kernel, outputs, words):
    check(kernel, *outputs)
    printed = capsys.readouterr().out
    assert all(word in printed for word in words)


def test_energy_is_read_over_a_region_that_suits_the_meter(monkeypatch, capsys):
    needs.module("pyopencl")
    monkeypatch.syspath_prepend(BENCHMARKS)
    module = importlib.import_module("gpu_check")
    readings = itertools.count(step=125.0)
    monkeypatch.setattr(module, "nvml_meters", lambda: [Meter("gpu-0", lambda: next(readings), 0.001)])
    monkeypatch.setattr("benchgrid.measure.counting.energy.Poller.start", lambda poller: None)
    module.Check(SimpleNamespace(minutes=5)).energy(module.Backend("opencl", ("size=64",), is_gpu=True))
    assert "ok      gpu-0: 125 J in " in capsys.readouterr().out
