"""What a read-only view of the project adds to a program that only makes and removes files.

    python benchmarks/views.py [--rounds 21]

The files lie in a folder that is `in_place`, under $TMPDIR. Run it on an idle machine that offers both views.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchgrid.measure.read_only import ReadOnly

_PROGRAM = """
import os, time
began, count = time.perf_counter(), 20_000
for name in map(str, range(count)):
    os.close(os.open(name, os.O_CREAT | os.O_WRONLY))
    os.unlink(name)
print((time.perf_counter() - began) / count)
"""


def seconds_per_file(folder: Path, view: ReadOnly | None) -> float:
    enter = view.enter if view else None
    return float(subprocess.check_output([sys.executable, "-c", _PROGRAM], cwd=folder, preexec_fn=enter))


def main(count: int) -> None:
    with tempfile.TemporaryDirectory(prefix="benchgrid-views-") as project:
        (folder := Path(project, "scratch")).mkdir()
        in_a_namespace = ReadOnly(project, (str(folder),))
        views = {
            "none": None,
            "namespace": in_a_namespace,
            "Landlock": in_a_namespace._replace(by_landlock=True),
        }
        rounds = [
            {name: seconds_per_file(folder, view) for name, view in views.items()} for _ in range(count)
        ]
    print("| View | For each file | More than without |\n|---|---|---|")
    for name in views:
        each = statistics.median(times[name] for times in rounds)
        more = statistics.median(times[name] - times["none"] for times in rounds)
        print(f"| {name} | {each * 1e6:.1f} µs | {more * 1e6:+.1f} µs |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=21)
    main(parser.parse_args().rounds)
