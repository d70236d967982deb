"""Count false alarms and finds of the verdicts on simulated series. Seeded, so the counts repeat.

python benchmarks/verdicts.py [--series 2000] [--nights 200] [--only ROW…]
python benchmarks/verdicts.py --real 30    measure an unchanged kernel 30 times instead, and count its alarms
"""

import argparse
import csv
import gc
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchgrid.analysis import Findings, judge
from benchgrid.model.result import CellResult, KernelInfo, Reading, Result, Results


@dataclass(frozen=True)
class World:
    """How a simulated cell behaves. Noise and drift are standard deviations."""

    runs: int = 30
    repeats: int = 6
    noise: float = 0.02
    drift: float = 0.02
    shared_drift: bool = False  # all cells drift together
    unevenness: float = 0.0  # of the logarithm of a cell's noise and drift
    outliers: float = 0.0  # the share of repeats that are 20% to 50% slower
    digit: float = 0.0  # rates near 100 are rounded to this
    change: float = 0.0
    changed_runs: int = 1


REAL_CONFIG = """
machines: {local: {}}
precisions: [fp64]
kernels: {triad: {use: triad, params: {threads: [1]}}}
"""
WORLDS = {
    "30 runs": World(),
    "outliers in 5% of repeats": World(outliers=0.05),
    "one repeat a run": World(repeats=1),
    "6 runs": World(runs=6),
    "10 runs": World(runs=10),
    "6 runs, cells drift together": World(runs=6, shared_drift=True),
    "6 runs, unevenly noisy cells": World(runs=6, unevenness=0.5),
    "rounded to 5%": World(digit=5),
    "no noise": World(noise=0, drift=0),
}


def rates(world: World, count: int, rng: np.random.Generator) -> np.ndarray:
    """Samples by cell, run and repeat."""
    shape = count, world.runs, world.repeats
    drift = rng.normal(0, world.drift, (1 if world.shared_drift else count, world.runs, 1))
    size = np.exp(rng.normal(0, world.unevenness, (count, 1, 1)))
    samples = 100 * np.exp(size * (drift + rng.normal(0, world.noise, shape)))
    samples *= np.where(rng.random(shape) < world.outliers, rng.uniform(0.5, 0.8, shape), 1)
    samples[:, -world.changed_runs :] *= 1 + world.change
    return rounded(samples, world)


def rounded(samples: np.ndarray, world: World) -> np.ndarray:
    return np.round(samples / world.digit) * world.digit if world.digit else samples


def project(samples: np.ndarray, world: World, rng: np.random.Generator | None = None) -> Results:
    """A cell for each row. With `rng`, each has a time, a second rate and a wall time beside its rate."""
    metrics = [("rate", "1/s", "higher", samples.tolist())]
    if rng is not None:
        metrics += [
            ("time", "s", "lower", (1 / samples).tolist()),
            ("other", "1/s", "higher", rounded(samples * rng.normal(1, 0.01, samples.shape), world).tolist()),
            ("wall_time", "s", "lower", (100 / samples + rng.exponential(0.2, samples.shape)).tolist()),
        ]
    cells = []
    for cell in range(len(samples)):
        runs = []
        for run in range(samples.shape[1]):
            readings = tuple(
                Reading(name, unit, (), tuple(of[cell][run]), better) for name, unit, better, of in metrics
            )
            runs.append(Result("ok", readings=readings, measured_at=f"{run:04}", host="node"))
        cells.append(
            CellResult("m", "k", "", {"cell": str(cell)}, "ok", current=runs[-1], history=tuple(runs))
        )
    return Results(tuple(cells), {"k": KernelInfo(main_metric="rate")}, {})


def alone(world: World, count: int, seed: int = 1) -> list[Findings]:
    """Judge each series as a project of its own, where the test is at its most lenient."""
    return [judge(project(row[None], world)) for row in rates(world, count, np.random.default_rng(seed))]


def false_alarms(world: World, count: int) -> tuple[int, int]:
    """Steady series with a verdict other than `steady`, and with a step."""
    changes = [findings.changes[0] for findings in alone(world, count)]
    return sum(change.verdict != "steady" for change in changes), sum(
        bool(change.steps) for change in changes
    )


def drops_found(world: World, count: int) -> int:
    """Series whose newest run, 15% slower, is a regression."""
    return sum(bool(findings.failures()) for findings in alone(replace(world, change=-0.15), count))


def steps_found(world: World, count: int) -> int:
    """Series in which a 5% drop, ten runs old, is a step."""
    stepped = replace(world, change=-0.05, changed_runs=10)
    return sum(bool(findings.changes[0].steps) for findings in alone(stepped, count))


def nights(world: World, count: int, cells: int = 300, dropped: int = 10) -> tuple[int, int]:
    """Nights failed by one of `cells` steady cells, and finds among `dropped` more, 15% slower each night."""
    rng = np.random.default_rng(2)
    failed = found = 0
    for _ in range(count):
        samples = rates(world, cells + dropped, rng)
        samples[cells:, -1] *= 0.85
        alarms = judge(project(samples, world, rng)).alarms()
        failing = {int(alarm.cell.params["cell"]) for alarm in alarms if alarm.fails}
        failed += any(cell < cells for cell in failing)
        found += sum(cell >= cells for cell in failing)
    return failed, found


def real(runs: int) -> None:
    """Measure `triad` afresh `runs` times in a new project, and count the verdicts on its bandwidth."""
    programs = Path(sys.executable).parent
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        subprocess.run([programs / "benchgrid", "init", folder], check=True, capture_output=True)
        (folder / "config/config.yaml").write_text(REAL_CONFIG)
        for _ in range(runs):
            subprocess.run(
                [programs / "snakemake", "-F", "results/changes.csv"],
                cwd=folder,
                check=True,
                capture_output=True,
            )
            rows = csv.DictReader((folder / "results/changes.csv").read_text().splitlines())
            [row] = (row for row in rows if row["metric"] == "bandwidth")
            verdicts[row["verdict"]] += 1
    print(f"{runs} runs: {dict(verdicts)}; step: {row['shifted_at'] or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=2000)
    parser.add_argument("--nights", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=WORLDS, default=WORLDS, metavar="ROW", help="by name")
    parser.add_argument("--real", type=int, metavar="RUNS")
    args = parser.parse_args()
    if args.real:
        real(args.real)
        return
    print(
        "| Series | False verdicts | False steps | 15% drop | 5% step | Nights failed | 15% drop among 300 |"
    )
    print("|---|---|---|---|---|---|---|")
    gc.disable()  # millions of records are made, and searching them for cycles is wasted
    for name in args.only:
        world = WORLDS[name]
        alone_counts = [*false_alarms(world, args.series), drops_found(world, args.series)]
        shares = [f"{count / args.series:.2%}" for count in alone_counts]
        shares.append(f"{steps_found(world, args.series) / args.series:.2%}" if world.runs > 20 else "")
        if world.shared_drift:
            shares = [""] * len(shares)  # alone, every series would repeat one draw of the drift
        failed, found = nights(world, args.nights)
        shares += [f"{failed / args.nights:.1%}", f"{found / args.nights / 10:.1%}"]
        print("|", " | ".join([name, *shares]), "|", flush=True)


if __name__ == "__main__":
    main()
