"""How long `benchgrid.history()` takes on a large store.

    python benchmarks/history.py [--cells 300] [--nights 367] [--keep FOLDER]

The store is made as in nights.py, with six repeats a run. The first call finds no cache, so it indexes and
parses every run; a project that is measured nightly has done that as it went. Run it on an idle machine.
Making the store takes most of the time, so `--keep` leaves it in a folder, and takes it from there again.
"""

import argparse
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import echoes, measured, timed
from nights import write_night

from benchgrid.base.workers import shared_out
from benchgrid.store.layout import list_store
from benchgrid.store.runs import RunFolder
from support.project import Project

REPEATS = 6


def fill(project: Project, cells: int, nights: int) -> None:
    measured(project, cells)
    store = project.path / "store"
    (first,) = list_store(store)
    real = RunFolder(store, first)
    runs = {stem: real.read(stem) for stem in real.stems}
    list(shared_out(partial(write_night, store, runs), range(1, nights)))
    shutil.rmtree(project.path / ".snakemake")


def main(cells: int, nights: int, folder: Path, keep: Path) -> None:
    project, kept = echoes(folder, cells, repeats=REPEATS), keep.absolute() / f"store-{cells}x{nights}"
    if not kept.exists():
        fill(project, cells, nights)
        keep.mkdir(parents=True, exist_ok=True)
        shutil.move(project.path / "store", kept)
    (project.path / "store").symlink_to(kept)
    rows = cells * nights * REPEATS * 2  # a rate and a wall time
    call = f"import benchgrid; assert len(benchgrid.history()) == {rows}"
    for cache in ("without a cache", "with its cache"):
        seconds, megabytes = timed(project, sys.executable, "-c", call)
        print(f"{cells * nights:,} runs, {rows:,} rows, {cache}: {seconds:.1f} s; {megabytes} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cells", type=int, default=300)
    parser.add_argument("--nights", type=int, default=367)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="benchgrid-history-") as scratch:
        main(arguments.cells, arguments.nights, Path(scratch), arguments.keep or Path(scratch))
