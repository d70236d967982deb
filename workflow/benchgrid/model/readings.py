"""Picking readings out of a cell, and naming cells and their places in the matrix."""

import math
from collections.abc import Iterable, Sequence

from benchgrid.model.metric import Labels, labels_text
from benchgrid.model.result import CellResult, KernelInfo, Reading, Result, Results


def kernel_of(results: Results, cell: CellResult) -> KernelInfo:
    """What the config says of the cell's kernel. An imported one may not be in the config."""
    return results.kernels.get(cell.kernel) or KernelInfo()


def numbers(run: Result) -> list[Reading]:
    """The readings of a run that have a value."""
    return [reading for reading in run.readings if reading.samples and math.isfinite(sum(reading.samples))]


def readings(cell: CellResult, metric: str | None = None) -> list[Reading]:
    """The values that the summary shows for a cell, or those of one metric."""
    if cell.status != "ok" or cell.current is None:
        return []
    return [reading for reading in numbers(cell.current) if metric in (None, reading.metric)]


def main_readings(results: Results, cell: CellResult, *, speed: bool = False) -> list[Reading]:
    """The kernel's main metric, or the most telling one that the cell has. A speed has a direction."""
    main = kernel_of(results, cell).main_metric
    known = [reading for reading in readings(cell) if reading.better or not speed]
    if not known:
        return []
    # Any log that perf wrote has a wall_time, which is the main metric only for want of a config.
    named = None if cell.imported and main == "wall_time" else main
    best = min(
        known,
        key=lambda r: (
            r.metric != named,
            not r.better,
            r.counter,
            r.metric == "wall_time",
            r.better != "higher",
        ),
    )
    return [reading for reading in known if (reading.metric, reading.unit) == (best.metric, best.unit)]


def decides_exit(cell: CellResult) -> bool:
    """Whether a finding about this cell makes the invocation end non-zero."""
    return cell.driven and not cell.imported


def position(cell: CellResult, axis: str) -> str:
    """Where a cell lies along `machine`, `precision` or a parameter."""
    if axis in ("machine", "precision"):
        return str(getattr(cell, axis))
    return cell.params.get(axis, "cpu" if axis == "backend" else "")


def place(cell: CellResult, *apart_from: str) -> Labels:
    """What identifies a cell, less some axes. A `host` belongs to its `machine`, and goes with it."""
    left_out = {*apart_from, "host"} if "machine" in apart_from else apart_from
    axes = (("machine", cell.machine), ("kernel", cell.kernel), ("precision", cell.precision))
    return tuple(pair for pair in (*axes, *sorted(cell.params.items())) if pair[0] not in left_out)


def series_key(reading: Reading) -> tuple[str, str, Labels]:
    """What the readings of one series share. A changed unit starts a new series."""
    return reading.metric, reading.unit, reading.labels


def metric_name(reading: Reading) -> str:
    """A metric with its labels: `phase_time[phase=sort]`."""
    return f"{reading.metric}[{labels_text(reading.labels)}]" if reading.labels else reading.metric


def name_of_cells(cells: Sequence[CellResult]) -> str:
    """Several cells as messages show them, with what they all share: `solver fp32 on genoa and rome`."""
    first = cells[0]
    words = [listed([cell.kernel for cell in cells])]
    if all(cell.precision == first.precision for cell in cells):
        words.append(first.precision)
    for name, value in first.given:
        if all(cell.params.get(name) == value for cell in cells):
            words.append(f"{name}={value}")
    return f"{' '.join(filter(None, words))} on {listed([cell.machine for cell in cells])}"


def listed(names: Iterable[str], most: int = 3) -> str:
    """Each name once, as a sentence has them: `a, b and c`, or `a, b, c and 9 more`."""
    unique = list(dict.fromkeys(names))
    if len(unique) > most + 1:
        unique[most:] = [f"{len(unique) - most} more"]
    return f"{', '.join(unique[:-1])} and {unique[-1]}" if len(unique) > 1 else "".join(unique)
