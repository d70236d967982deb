"""What one more night costs as the store grows, and how many files a year takes.

    python benchmarks/nights.py [--cells 300] [--nights 100 365 1000]

One night of trivial cells is really measured. The earlier ones are copies of it with noise, written as a
job writes them. Run it on an idle machine; it needs about 2 GB of disk.
"""

import argparse
import random
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from harness import echoes, measured, timed

from benchgrid.base.cache import load_cache, save_cache
from benchgrid.model.run import Run
from benchgrid.results import best_levels
from benchgrid.store.layout import list_store
from benchgrid.store.runs import RunFolder
from benchgrid.store.writing import Journal, RunWriter
from support.project import Project

DAY = 86400
NIGHTS_BETWEEN_READINGS = 50
REPORT = "results/report.html"


def write_night(store: Path, runs: dict[str, Run], nights_ago: int) -> None:
    chance, folder = random.Random(nights_ago), f"m/night-{nights_ago}"
    journal = Journal(store, folder)
    for stem, run in runs.items():
        when = run.started - nights_ago * DAY
        level = float(dict(run.cell.params)["x"]) * chance.gauss(1, 0.02)
        earlier = replace(run, order=when, planned=when, started=when, finished=when, status="open", steps=[])
        writer = RunWriter(store, f"{folder}/{stem}", earlier, journal)
        for step in run.steps:
            output = {"stdout": f"rate: {level * chance.gauss(1, 0.02)}\n".encode(), "stderr": b""}
            # A longer repeat would be forced to disk, which would slow this down.
            wall_time = min(step.wall_time, 0.005) * chance.gauss(1, 0.1)
            writer.add(replace(step, started=when, wall_time=wall_time), output)
        writer.finish("done")


def one_more_night(project: Project, turn: int) -> tuple[float, int]:
    """Each cell's history is read whole once in a while. This night gets its share of that."""
    path = project.path / best_levels.NOTES
    notes = load_cache(path)
    due = sorted(notes)[turn::NIGHTS_BETWEEN_READINGS]
    save_cache(path, {name: note for name, note in notes.items() if name not in due})
    return timed(project, "snakemake", "-F", REPORT)


def main(cells: int, ages: list[int], rounds: int, folder: Path) -> None:
    project = echoes(folder, cells, repeats=6)
    measured(project, cells)
    store = project.path / "store"
    (first,) = list_store(store)
    real = RunFolder(store, first)
    runs, written = {stem: real.read(stem) for stem in real.stems}, 0

    print("| Nights | Files and folders | Size | Taking in new nights | One more night | Nothing to do |")
    print("|---|---|---|---|---|---|")
    for nights in sorted(ages):
        while len(list_store(store)) < nights:
            written += 1
            write_night(store, runs, written)
        paths = list(store.rglob("*"))
        size = sum(path.stat().st_size for path in paths if path.is_file())
        taking_in = timed(project, "snakemake", REPORT)
        night = [one_more_night(project, turn) for turn in range(rounds)]
        timed(project, "snakemake", REPORT)
        idle = [timed(project, "snakemake", REPORT)[0] for _ in range(rounds)]
        print(
            f"| {nights:,} | {len(paths):,} | {size / 1e6:.0f} MB | {taking_in[0]:.0f} s; {taking_in[1]} MB "
            f"| {statistics.median(seconds for seconds, _ in night):.1f} s; {max(mb for _, mb in night)} MB "
            f"| {statistics.median(idle):.2f} s |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cells", type=int, default=300)
    parser.add_argument("--nights", type=int, nargs="+", default=[100, 365, 1000])
    parser.add_argument("--rounds", type=int, default=1, help="how often each night is timed")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="benchgrid-nights-") as scratch:
        main(arguments.cells, arguments.nights, arguments.rounds, Path(scratch))
