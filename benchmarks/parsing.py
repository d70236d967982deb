"""Time and peak memory of `benchgrid parse --json` on large logs.

    python benchmarks/parsing.py [--megabytes 100] [--only TEXT] [LOG...]

Each kind of log is measured at a quarter of the size and at the full size, which shows whether time grows
linearly. Given LOG files, their concatenation is one more kind. Exits 1 if a kind misses the target.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent.parent / "tests" / "parse" / "samples"
MOST_SECONDS_PER_100_MB = 30
MOST_MEGABYTES = 500
EVENTS = ("cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses")
COMMAND = "import sys; from benchgrid.cli.parse import parse; parse(sys.argv[1], json=True)"


def job_logs() -> Iterator[str]:
    """Every format, each after the chatter of a build."""
    chatter = "make[1]: Entering directory '/scratch/project/build', step 12 of 400\n" * 30
    return itertools.cycle([chatter + path.read_text() for path in sorted(SAMPLES.glob("*/*.txt"))])


def perf_intervals() -> Iterator[str]:
    """Two facts on each line, none of them a repeat of another."""
    for second in itertools.count(1):
        for event in EVENTS:
            yield f"{second:6}.000847637,{7983519073 + second},,{event},14769092582,16.68,297.649,K/sec\n"


def perf_intervals_as_text() -> Iterator[str]:
    """With -A: short rows, one for each of 64 CPUs."""
    yield "#           time CPU                    counts unit events\n"
    for second, event, cpu in ((s, e, c) for s in itertools.count(1) for e in EVENTS for c in range(64)):
        yield f"{second:6}.000847637 CPU{cpu:<4} {7983519 + second + cpu:18,}      {event:24} (66.68%)\n"


def mpi_tables() -> Iterator[str]:
    """Three facts on each line."""
    for ranks in itertools.count(2):
        yield f"# Benchmarking Allreduce\n# #processes = {ranks}\n"
        yield "       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]\n"
        for power in range(23):
            yield f"{2**power:13}{1000:13}{ranks + 0.25:13.2f}{ranks + 0.75:13.2f}{ranks + 0.5:13.2f}\n"


def osu_tables() -> Iterator[str]:
    """One fact on each short line."""
    rows = "".join(f"{2**power:<10}{1.25 * 2**power:18.2f}\n" for power in range(23))
    return itertools.repeat(f"# OSU MPI Latency Test v7.3\n# Size          Latency (us)\n{rows}")


def json_document() -> Iterator[str]:
    """One document of Google Benchmark's that never ends."""
    yield '{\n  "benchmarks": [\n'
    for size in itertools.count(1):
        name = f"BM_copy/{size}"
        entry = {"name": name, "family_index": 0, "run_name": name, "run_type": "iteration", "threads": 1}
        entry |= {"iterations": 1000, "real_time": size / 7, "cpu_time": size / 9, "time_unit": "ns"}
        yield textwrap.indent(json.dumps(entry, indent=2), "    ") + ",\n"


def json_lines() -> Iterator[str]:
    for size in itertools.count(1):
        yield f'{{"metric": "bandwidth", "value": {size}.5, "unit": "B/s", "labels": {{"size": {size}}}}}\n'


def json_array() -> Iterator[str]:
    yield "[\n"
    for size in itertools.count(1):
        yield (
            json.dumps({"name": "copy", "size": size, "time_ms": size / 7, "gflops": 7 / size}, indent=1)
            + ",\n"
        )


def table() -> Iterator[str]:
    """Two facts on each short line."""
    yield "name,size,time_ms,gflops\n"
    for size in itertools.count(1):
        yield f"copy,{size},{size / 7:.6f},{size / 9:.6f}\n"


def dense_table() -> Iterator[str]:
    """Two facts in each 18 bytes."""
    yield "n,time_ms,gflops\n"
    for size in itertools.count(1):
        yield f"{size},{size % 97}.5,{size % 13}.25\n"


def measure(pieces: Iterable[str], megabytes: float) -> tuple[float, float]:
    """Seconds, and peak megabytes of memory."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as log:
        size = 0
        for piece in pieces:
            size += log.write(piece)
            if size >= megabytes * 1e6:
                break
        log.flush()
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-c", COMMAND, log.name], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit("benchgrid parse failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--megabytes", type=float, default=100)
    options.add_argument("--only", default="", metavar="TEXT", help="the kinds whose names hold this")
    options.add_argument("logs", nargs="*", type=Path, metavar="LOG")
    arguments = options.parse_args()
    kinds = {
        "job logs": job_logs,
        "perf -I -x,": perf_intervals,
        "perf -I -A": perf_intervals_as_text,
        "MPI tables": mpi_tables,
        "OSU tables": osu_tables,
        "JSON document": json_document,
        "JSON lines": json_lines,
        "JSON array": json_array,
        "CSV": table,
        "dense CSV": dense_table,
    }
    if texts := [path.read_text(errors="replace") + "\n" for path in arguments.logs]:
        kinds["given logs"] = lambda: itertools.cycle(texts)
    size, missed = arguments.megabytes, False
    print(f"{'log':16}{f'{size / 4:g} MB':>10}{f'{size:g} MB':>10}{'peak memory':>14}")
    for name, pieces in kinds.items():
        if arguments.only.lower() not in name.lower():
            continue
        quarter, _ = measure(pieces(), size / 4)
        seconds, memory = measure(pieces(), size)
        missed |= seconds > MOST_SECONDS_PER_100_MB * max(1, size / 100) or memory > MOST_MEGABYTES
        print(f"{name:16}{quarter:8.1f} s{seconds:8.1f} s{memory:11.0f} MB")
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
