"""Alternate each built-in CPU kernel with its peer, and print the median ratio of their rates.

Run it on a quiet machine. It needs gcc, likwid-bench and PyTorch, and exits 1 if a target is missed.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from benchgrid.kernels.core.numbers import PRECISION
from benchgrid.kernels.cpu.target import host

PEERS = Path(__file__).with_name("kernel_peers")
CPUS = sorted(os.sched_getaffinity(0))
PEER_SECONDS = 0.25
LIKWID_WIDTHS = {512: "avx512", 256: "avx", 128: "sse"}
# Each row: what is compared with one peer, by which metric, that peer, and the target.
COMPARISONS = [
    (["peak"], "flops", "likwid peakflops", 0.95),
    (["triad", "vector op=add", "vector op=compound"], "bandwidth", "likwid stream", 0.95),
    (["vector op=axpy"], "bandwidth", "likwid daxpy", 0.95),
    (["vector op=dot"], "bandwidth", "likwid ddot", 0.95),
    (["gemm"], "flops", "library gemm", 0.97),
    (["spmv"], "flops", "library spmv", 1.0),
    (["pairs"], "flops", "C pairs", 0.9),
    (["particles"], "throughput", "C particles", 0.9),
    (["eemumu simd=avx2"], "throughput", "own simd=none", 2.5),
    (["eemumu simd=avx2"], "throughput", "own fp64", 1.6),
]


class Unavailable(Exception):
    pass


def output_of(argv, threads, **env):
    """Without the variables that hold OpenBLAS to another CPU's code."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    counts = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}
    try:
        done = subprocess.run(
            [str(word) for word in argv],
            env=inherited | counts | env,
            preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:threads]),
            capture_output=True,
            text=True,
        )
    except FileNotFoundError as error:
        raise Unavailable(f"{error.filename} is not installed") from None
    if done.returncode:
        raise Unavailable((done.stderr.strip() or f"{argv[0]} exited {done.returncode}").splitlines()[-1])
    return done.stdout


def builtin(setting, precision, threads):
    argv = [sys.executable, "-m", "benchgrid.kernels", *setting.split(), "--precision", precision]
    lines = [json.loads(line) for line in output_of([*argv, f"threads={threads}"], threads).splitlines()]
    if not all(line.get("valid", True) for line in lines):
        raise Unavailable(f"{setting} failed its check")
    return {line["metric"]: line["value"] for line in lines}


def iterations_like(ours):
    return max(4, round(PEER_SECONDS / ours["time"]))


def likwid_kernels(family, precision, every_width):
    """With and without non-temporal stores; with FMA wherever likwid has both forms."""
    names = {line.split(" - ")[0] for line in output_of(["likwid-bench", "-a"], 1).splitlines()}
    widths = [name for bits, name in LIKWID_WIDTHS.items() if bits <= host().bits]
    stem = family + ("_sp" if precision == "fp32" else "")
    found = []
    for width, stores in itertools.product(widths if every_width else widths[:1], ("", "_mem")):
        forms = [
            f"{stem}{stores}_{width}{fma}" for fma in ("_fma", "") if not fma or "+fma" in host().features
        ]
        found += [name for name in forms if name in names][:1]
    return found or [stem]


def likwid(name, ours, precision, threads):
    if name.startswith("peakflops"):
        # It loads one vector for about 15 FMAs, so its array must stay in the first cache.
        size, unit = 16_000 * threads, "MFlops/s"
        iterations = round(PEER_SECONDS * ours["flops"] / (30 * size / PRECISION[precision].bytes))
    else:
        size = int(ours["size"]) * PRECISION[precision].bytes * (3 if name.startswith("stream") else 2)
        iterations, unit = iterations_like(ours), "MByte/s"
    argv = ["likwid-bench", "-t", name, "-W", f"N:{size // 1000}kB:{threads}", "-i", iterations]
    return float(re.search(rf"^{unit}:\s+(\S+)", output_of(argv, threads), re.MULTILINE)[1]) * 1e6


@cache
def compiled(name, precision, folder):
    flags = ["-O3", "-march=native", "-fopenmp", f"-DREAL={PRECISION[precision].ctype}"]
    output_of(["gcc", *flags, PEERS / f"{name}.c", "-o", program := f"{folder}/{name}-{precision}", "-lm"], 1)
    return program


def peer_rate(kind, name, ours, precision, threads, folder):
    work = (ours["size"], iterations_like(ours))
    if kind == "likwid":
        return likwid(name, ours, precision, threads)
    if kind == "C":
        return float(output_of([compiled(name, precision, folder), *work], threads, OMP_PROC_BIND="close"))
    if kind == "library":
        argv = [sys.executable, PEERS / "libraries.py", name, precision, *work]
        idle_blas = {"OPENBLAS_NUM_THREADS": "1", "OMP_PROC_BIND": "close"} if name == "spmv" else {}
        return float(output_of(argv, threads, **idle_blas))
    other = ("eemumu simd=avx2", name) if name == "fp64" else (f"eemumu {name}", precision)
    return builtin(*other, threads)["throughput"]


def compare(settings, metric, peer, precision, threads, args, folder):
    """Each setting's rate in every round, and the name and rates of the peer with the best median."""
    kind, name = peer.split()
    names = likwid_kernels(name, precision, args.every_width) if kind == "likwid" else [name]
    ours, theirs = {setting: [] for setting in settings}, {each: [] for each in names}
    for _ in range(args.rounds):
        for setting in settings:
            report = builtin(setting, precision, threads)
            ours[setting].append(report[metric])
        for each, rates in theirs.items():
            rates.append(peer_rate(kind, each, report, precision, threads, folder))
    best = max(theirs, key=lambda each: statistics.median(theirs[each]))
    return ours, f"{kind} {best}", theirs[best]


def main():
    known = sorted({setting.split()[0] for settings, *_ in COMPARISONS for setting in settings})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"default: {' '.join(known)}")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--precisions", nargs="+", choices=["fp32", "fp64"], default=["fp32", "fp64"])
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, len(CPUS)}))
    parser.add_argument("--every-width", action="store_true", help="try likwid's narrower kernels too")
    args = parser.parse_args()
    if unknown := set(args.kernels) - set(known):
        parser.error(f"no comparison for {', '.join(sorted(unknown))}")

    print(
        "| Kernel | Precision | Threads | Rate (10⁹/s) | Peer | Its rate | Ratio | Target |\n"
        + "|---" * 8
        + "|"
    )
    met = True
    with tempfile.TemporaryDirectory() as folder:
        for row, precision, threads in itertools.product(COMPARISONS, args.precisions, args.threads):
            settings, metric, peer, target = row
            settings = [setting for setting in settings if setting.split()[0] in (args.kernels or known)]
            if not settings or peer == f"own {precision}":
                continue
            try:
                ours, best, theirs = compare(settings, metric, peer, precision, threads, args, folder)
            except Unavailable as reason:
                print(
                    f"| {', '.join(settings)} | {precision} | {threads} | | {peer}: {reason} | | | {target} |"
                )
                met = False
                continue
            for setting, rates in ours.items():
                # Round by round, since a shared machine's speed changes from one to the next.
                ratio = statistics.median(rate / other for rate, other in zip(rates, theirs, strict=True))
                met &= (hit := ratio >= target)
                rate, other = (statistics.median(each) / 1e9 for each in (rates, theirs))
                figures = f"{rate:.4g} | {best} | {other:.4g} | {ratio:.2f}"
                verdict = f"{target}{'' if hit else ' MISSED'}"
                print(f"| {setting} | {precision} | {threads} | {figures} | {verdict} |", flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
