"""Run every built-in kernel and precision on each of CUDA, OpenCL and PyTorch that this Python has.

It checks the answers, reads NVML's energy, and holds `peak` and `triad` to the data sheet and `gemm` to
cuBLAS. It needs no installation and no network. It exits 1 if a run is wrong, fails, is left out or misses
its target.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

PACKAGE_ROOT = Path(__file__).resolve().parent.parent / "workflow"
sys.path.insert(0, str(PACKAGE_ROOT))

from gpu_peers.cuda_driver import admits_one_process, data_sheets  # noqa: E402

from benchgrid.kernels.catalog import KERNELS, PRECISIONS  # noqa: E402
from benchgrid.measure.counting import gpu_marks, nvml  # noqa: E402
from benchgrid.measure.counting.energy import EnergyPass, nvml_meters  # noqa: E402

BACKENDS = ("cuda", "opencl", "torch")
OF_DATA_SHEET, OF_CUBLAS = 0.90, 0.97
WITH_TARGETS = ("triad", "peak", "gemm")
# What the default parameters leave untried. Only their answers matter, so they run side by side.
VARIANTS = (
    *(f"vector op={op} size=1000003" for op in ("add", "axpy", "compound")),
    *(f"gemm view={view} size=333" for view in ("range", "slice")),
    *(f"transfer path={path}" for path in ("pageable", "peer")),
    "pairs devices=2 size=4099",
)
SIDE_BY_SIDE = 6
LONGEST_RUN = 90
SKIPPED = 77
NOT_MEANT_TO_RUN = re.compile(r"has no \w+ back end|back end has no ")
BAD = ("WRONG", "FAILED", "NOT RUN", "MISSED")


class Backend(NamedTuple):
    name: str
    params: tuple[str, ...]
    device: str = ""
    is_gpu: bool = False


class Outcome(NamedTuple):
    status: str
    detail: str = ""
    lines: tuple[dict, ...] = ()

    def value(self, metric):
        return next((line["value"] for line in self.lines if line["metric"] == metric), None)


class Check:
    def __init__(self, args):
        self._args, self._deadline = args, time.monotonic() + 60 * args.minutes
        self._sheets = data_sheets()
        self.counts = Counter()

    def _python(self, *argv, **env):
        """How a program ended, and the JSON that it printed. A hang costs one run, and no more."""
        if (left := self._deadline - time.monotonic()) < 1:
            return Outcome("NOT RUN", "no time was left")
        path = os.pathsep.join(filter(None, (str(PACKAGE_ROOT), os.environ.get("PYTHONPATH"))))
        try:
            done = subprocess.run(
                [sys.executable, *map(str, argv)],
                env=os.environ | env | {"PYTHONPATH": path},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=min(left, LONGEST_RUN),
            )
        except subprocess.TimeoutExpired as error:
            return Outcome(
                "NOT RUN" if left < LONGEST_RUN else "FAILED", f"stopped after {error.timeout:.0f} s"
            )
        if done.returncode:
            words = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
            return Outcome(
                "skipped" if done.returncode == SKIPPED else "FAILED", words.removeprefix("skipped: ")
            )
        return Outcome(
            "ok", "", tuple(json.loads(line) for line in done.stdout.splitlines() if line[:1] == "{")
        )

    def _kernel(self, backend, setting, precision, **env):
        words = [*setting.split(), f"backend={backend.name}", *backend.params, "--precision", precision]
        if setting == "gemm" and not backend.is_gpu:  # a CPU without fp16 takes minutes for the default size
            words.append("size=256")
        outcome = self._python("-m", "benchgrid.kernels", *words, **env)
        faults = [line["note"] for line in outcome.lines if line.get("valid") is False]
        return Outcome("WRONG", faults[0]) if faults else outcome

    def find(self, name):
        """The back end, if it is there. PyTorch runs on the CPU if it has no GPU."""
        on_device = Backend(name, (f"device={self._args.device}",))
        for backend in (on_device, Backend(name, ())) if name == "torch" else (on_device,):
            outcome = self._kernel(backend, "vector size=64 iterations=1", "fp32")
            if outcome.status == "ok":
                described = filter(None, map(outcome.value, ("device", "driver", "libraries")))
                print(f"{name}: {', '.join(described)}")
                return backend._replace(
                    device=outcome.value("device"), is_gpu=outcome.value("device_type") == "GPU"
                )
            print(f"{' '.join((name, *backend.params))}: {outcome.status}: {outcome.detail}")
            self.counts[outcome.status] += 1
        return None

    def measure(self, backend, setting, precision):
        with gpu_marks.watching(nvml.gpus() if backend.is_gpu else ()) as marks:
            outcome = self._kernel(backend, setting, precision)
        if outcome.status != "ok":
            self._show_answer(backend, setting, precision, outcome)
            return
        main = next(
            line for line in outcome.lines if line["metric"] == KERNELS[setting.split()[0]].main_metric
        )
        rate = f"{main['value'] / 1e9:.4g} G{main['unit'].removeprefix('1')}"
        status, ratio = self._against_target(backend, setting, precision, outcome, main["value"])
        self._show(
            backend,
            setting,
            precision,
            status,
            rate,
            f"error {outcome.value('error'):.2g}",
            ratio,
            *marks.values(),
        )

    def check_answers(self, runs):
        """Most of such a run is Python's start, so one after another they would take minutes."""
        together = min(SIDE_BY_SIDE, len(os.sched_getaffinity(0)))
        with ThreadPoolExecutor(1 if admits_one_process(self._args.device) else together) as pool:
            for run, outcome in zip(runs, pool.map(lambda run: self._kernel(*run), runs), strict=True):
                self._show_answer(*run, outcome)

    def _show_answer(self, backend, setting, precision, outcome):
        if not NOT_MEANT_TO_RUN.search(outcome.detail):
            words = f"error {outcome.value('error'):.2g}" if outcome.status == "ok" else outcome.detail
            self._show(backend, setting, precision, outcome.status, words)

    def _against_target(self, backend, setting, precision, outcome, rate):
        sheet = self._sheets.get(backend.device, {})
        if setting in ("peak", "triad"):
            key = precision if setting == "peak" else "bandwidth"
            if not (stated := getattr(self._args, key) or sheet.get(key)):
                return "ok", f"no data sheet: give --{key}"
            return _judged(rate / stated, f"the data sheet's {stated / 1e9:.5g}", OF_DATA_SHEET)
        if setting == "gemm" and backend.name != "opencl" and sheet:
            program = Path(__file__).with_name("gpu_peers") / "cublas.py"
            peer = self._python(program, backend.name, precision, outcome.value("size"), self._args.device)
            if peer.status != "ok":
                return peer.status, f"cuBLAS called directly: {peer.detail}"
            return _judged(rate / peer.value("flops"), "cuBLAS called directly", OF_CUBLAS)
        return "ok", ""

    def energy(self, backend):
        """Of a region as long as a counter pass has, for each GPU of the node."""
        if not backend.is_gpu or not (meters := nvml_meters()):
            self._show(backend, "energy", "", "skipped", "NVML counts no energy for this device")
            return
        with tempfile.TemporaryDirectory() as folder:
            commands, answers = Path(folder, "commands"), Path(folder, "answers")
            os.mkfifo(commands)
            os.mkfifo(answers)
            counted = EnergyPass(meters, (commands, answers))
            counted.begin("")
            env = {"PERF_CTL": commands, "PERF_ACK": answers, "LEAST_SECONDS": counted.wanted_seconds}
            outcome = self._kernel(
                backend, "gemm", "fp32", **{f"BENCHGRID_{k}": str(v) for k, v in env.items()}
            )
            counted.end()
            facts = [json.loads(line) for line in counted.report().splitlines()]
        if outcome.status != "ok":
            self._show(backend, "energy of gemm", "fp32", outcome.status, outcome.detail)
            return
        seconds = float(outcome.value("timed"))
        for fact in facts:
            joules, domain = fact["value"], fact["labels"]["domain"]
            words = fact.get("note") or f"{joules:.4g} J in {seconds:.2f} s, {joules / seconds:.0f} W"
            self._show(backend, "energy of gemm", "fp32", "ok" if joules else "FAILED", f"{domain}: {words}")

    def _show(self, backend, setting, precision, status, *words):
        self.counts[status] += 1
        print(
            f"{backend.name:7}{setting:33}{precision:5}{status:8}{'; '.join(filter(None, words))}", flush=True
        )


def _judged(ratio, peer, target):
    return "ok" if ratio >= target else "MISSED", f"{ratio:.3f} of {peer} (target {target:.2f})"


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--kernels", nargs="+", choices=KERNELS, default=list(KERNELS))
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS[::-1])
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=7.75, help="what has not run by then is left out")
    for key, unit in (("fp32", "FLOP/s"), ("fp64", "FLOP/s"), ("bandwidth", "B/s")):
        parser.add_argument(
            f"--{key}", type=float, help=f"the data sheet's {unit}; NVIDIA's driver tells its own"
        )
    args = parser.parse_args(argv)

    check = Check(args)
    if not (backends := list(filter(None, map(check.find, args.backends)))):
        sys.exit(f"{sys.executable} has no back end that runs: it needs CuPy, PyOpenCL or PyTorch")

    def runs_of(settings):
        return [
            (backend, setting, precision)
            for setting in settings
            if setting.split()[0] in args.kernels
            for backend in backends
            for precision in args.precisions
        ]

    # What matters most goes first, in case time runs out.
    for run in runs_of(WITH_TARGETS):
        check.measure(*run)
    for backend in backends:
        check.energy(backend)
    for run in runs_of(kernel for kernel in KERNELS if kernel not in WITH_TARGETS):
        check.measure(*run)
    check.check_answers(runs_of(VARIANTS))
    print(", ".join(f"{count} {status}" for status, count in check.counts.items()))
    if not any(backend.is_gpu for backend in backends):
        print("No GPU was found, so all of this ran on the CPU.")
    return int(any(check.counts[status] for status in BAD))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
