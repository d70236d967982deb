"""How long the report takes to open in Chromium.

    python benchmarks/report.py [--cells 10000] [--nights 14] [--rounds 5] [--page FILE]

The results are made up: ten machines, ten kernels and two precisions, along sizes and threads. Each run has
three metrics of six repeats. One kernel regresses on one machine, and one fails in fp32 on another. The
verdicts, plots and page are the real ones. A page is open when it has loaded, its table holds its rows and
a frame has been drawn. Each round opens it in a new browser profile. Run it on an idle machine.
"""

import argparse
import itertools
import shutil
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from playwright.sync_api import sync_playwright

from benchgrid.analysis import judge, tables_of
from benchgrid.model.result import CellResult, KernelInfo, Result, Results
from benchgrid.plots import draw_plots
from benchgrid.report import write_report
from benchgrid.report.glimpses import Glimpse
from made_up import cell, night, reading, run, steady

MACHINES = [f"partition{index}" for index in range(10)]
KERNELS = [f"kernel{index}" for index in range(10)]
THREADS = (1, 2, 4, 8, 16)
OPTIONS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]
WHEN_OPEN = """async () => {
  while (document.querySelector("#table[aria-busy=false]") === null) await new Promise(requestAnimationFrame);
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return [performance.now() / 1000, document.querySelectorAll("*").length];
}"""


def made_up_cell(seed: int, nights: int, point: tuple[int, int, str, str, str]) -> CellResult:
    size, threads, precision, kernel, machine = point
    level = 1e9 * (5 + MACHINES.index(machine)) * threads**0.8 * size / (size + 3000)
    regresses = (machine, kernel) == (MACHINES[0], KERNELS[0])
    runs = []
    for index, rates in enumerate(steady(nights, level, seed)):
        if regresses and index >= nights - 2:
            rates = 0.8 * rates
        metrics = [
            reading("flops", rates, "FLOP/s"),
            reading("bandwidth", rates / 3, "B/s"),
            reading("wall_time", 1e11 / rates, "s"),
        ]
        seen = {"ran_on": f"1 node, 1 rank, {threads} cores", "software": "gcc/13, openmpi/5.0"}
        runs.append(run(index, *metrics, run=f"{machine}/{index}/{seed}", commit=f"{index:040x}", **seen))
    params = {"size": str(size), "threads": str(threads)}
    made = cell(*runs, machine=machine, kernel=kernel, precision=precision, params=params)
    if (machine, kernel, precision) == (MACHINES[1], KERNELS[1], "fp32"):
        crash = {"status": "failed", "detail": "the program was killed by signal 11"}
        return replace(made, current=run(nights, **crash), failing_since=night(nights), **crash)
    return made


def look(cell: CellResult, run: Result) -> Glimpse:
    lines = {
        (found.metric, ()): [(number, f"{found.metric}: {found.samples[-1]:.6g} {found.unit}")]
        for number, found in enumerate(run.readings[:2], 21)
    }
    output = [f"step {step}: residual {hash((run.run, step)) % 10**6}e-12" for step in range(20)]
    return Glimpse(f"./{cell.kernel} {' '.join(cell.params.values())}", "\n".join(output), lines)


def write_page(count: int, nights: int, path: Path, scratch: Path) -> None:
    points = itertools.product(range(1000, 101_000, 1000), THREADS, ("fp32", "fp64"), KERNELS, MACHINES)
    cells = [made_up_cell(seed, nights, point) for seed, point in enumerate(itertools.islice(points, count))]
    cells.sort(key=lambda cell: (cell.machine, cell.kernel, cell.precision))
    results = Results(tuple(cells), dict.fromkeys(KERNELS, KernelInfo(main_metric="flops")), {})
    findings = judge(results)
    tables = tables_of(results, findings)
    plots = draw_plots(tables, scratch)
    write_report(results, findings, tables, plots, path, look)
    print(f"{len(cells):,} cells, {nights} nights, {len(plots)} plots", flush=True)


def time_opening(path: Path, rounds: int) -> None:
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OPTIONS)
        for _ in range(rounds):
            page = browser.new_page(offline=True)
            page.goto(path.absolute().as_uri())
            seconds, elements = page.evaluate(WHEN_OPEN)
            times.append(seconds)
            page.close()
        print(
            f"{path.stat().st_size / 1e6:.1f} MB and {elements:,} elements, Chromium {browser.version}: "
            f"open in {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f} s)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cells", type=int, default=10_000)
    parser.add_argument("--nights", type=int, default=14)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--page", type=Path, help="keep the page here; one that exists is timed as it is")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="benchgrid-report-") as scratch:
        page = arguments.page or Path(scratch, "report.html")
        if not page.exists():
            write_page(arguments.cells, arguments.nights, page, Path(scratch))
        time_opening(page, arguments.rounds)
