"""Time and peak memory of `benchgrid parse --json` on large logs.

    python benchmarks/parsing.py [--megabytes 100] [LOG...]

Each kind of log is measured at a quarter of the size and at the full size, which shows whether time grows
linearly. Given LOG files, their concatenation is one more kind. Exits 1 if a kind misses the target.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent.parent / "tests" / "parsers" / "samples"
MOST_SECONDS_PER_100_MB = 30
MOST_MEGABYTES = 500
COMMAND = "import sys; from benchgrid.cli.parse import parse; parse(sys.argv[1], json=True)"


def job_logs() -> Iterator[str]:
    """Every format, each after the chatter of a build."""
    chatter = "make[1]: Entering directory '/scratch/project/build', step 12 of 400\n" * 30
    return itertools.cycle([chatter + path.read_text() for path in sorted(SAMPLES.glob("*/*.txt"))])


def perf_intervals() -> Iterator[str]:
    """Two facts on each line, none of them a repeat of another."""
    events = ("cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses")
    for second in itertools.count(1):
        for event in events:
            yield f"{second:6}.000847637,{7983519073 + second},,{event},14769092582,16.68,297.649,K/sec\n"


def json_lines() -> Iterator[str]:
    for size in itertools.count(1):
        yield f'{{"metric": "bandwidth", "value": {size}.5, "unit": "B/s", "labels": {{"size": {size}}}}}\n'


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
    options.add_argument("logs", nargs="*", type=Path, metavar="LOG")
    arguments = options.parse_args()
    kinds = {"job logs": job_logs, "perf intervals": perf_intervals, "JSON lines": json_lines}
    if texts := [path.read_text(errors="replace") + "\n" for path in arguments.logs]:
        kinds["given logs"] = lambda: itertools.cycle(texts)
    size, missed = arguments.megabytes, False
    print(f"{'log':16}{f'{size / 4:g} MB':>10}{f'{size:g} MB':>10}{'peak memory':>14}")
    for name, pieces in kinds.items():
        quarter, _ = measure(pieces(), size / 4)
        seconds, memory = measure(pieces(), size)
        missed |= seconds > MOST_SECONDS_PER_100_MB * max(1, size / 100) or memory > MOST_MEGABYTES
        print(f"{name:16}{quarter:8.1f} s{seconds:8.1f} s{memory:11.0f} MB")
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
