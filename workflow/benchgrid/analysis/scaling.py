"""How well does it scale? Speed-up and efficiency along a count of nodes, devices, ranks or threads."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from benchgrid.analysis.matching import followers, telling_labels
from benchgrid.analysis.rates import is_per_worker, is_work_rate, worker_counts
from benchgrid.analysis.ratio import Ratio, gain_of, is_repeated
from benchgrid.base.groups import grouped
from benchgrid.base.numbers import number_of
from benchgrid.model.metric import Labels
from benchgrid.model.readings import kernel_of, main_readings
from benchgrid.model.result import CellResult, KernelInfo, Reading, Results

_Measured = tuple[float, CellResult, Reading]


@dataclass(frozen=True, slots=True)
class ScalingPoint:
    """A cell against the one with the smallest count in its series."""

    cell: CellResult
    reading: Reading
    count: float
    speedup: Ratio | None  # None for the rate of one worker, which does not tell the total
    efficiency: Ratio
    has_interval: bool


@dataclass(frozen=True, slots=True)
class Scaling:
    """Two or more cells that differ only in a count, and in what follows from it."""

    axis: str
    kind: str  # strong or weak
    fixed: Labels  # the given parameters and the labels that all points share
    points: tuple[ScalingPoint, ...]

    @property
    def name(self) -> str:
        cell = self.points[0].cell
        settings = (f"{name}={value}" for name, value in self.fixed)
        return " ".join(filter(None, (cell.machine, cell.kernel, cell.precision, *settings)))


def find_scaling(results: Results) -> tuple[Scaling, ...]:
    found: list[Scaling] = []
    families = grouped(results.cells, lambda cell: (cell.machine, cell.kernel, cell.precision, cell.imported))
    for cells in families.values():
        kernel = kernel_of(results, cells[0])
        speeds = [main_readings(results, cell, speed=True) for cell in cells]
        # `nodes` and the `ranks` derived from it give the same series, which goes by the name that was given.
        seen: set[frozenset[int]] = set()
        family: list[tuple[str, list[_Measured]]] = []
        counts = worker_counts(kernel)
        for name in sorted(counts, key=lambda name: name in cells[0].derived):
            for series in _series_along(name, cells, speeds, kernel):
                members = frozenset(id(reading) for _, _, reading in series)
                if not any(members <= earlier for earlier in seen):
                    seen.add(members)
                    family.append((counts[name], series))
        # Where the config sizes the problem by its ranks or nodes, more threads only share the same work.
        sized = any(_is_resized(series, counts) for axis, series in family if axis != "threads")
        for axis, series in family:
            same_work = axis == "threads" and sized and not _is_resized(series, counts)
            found.append(_scaling(axis, "strong" if same_work else kernel.scaling, series))
    return tuple(found)


def _is_resized(series: list[_Measured], counts: Collection[str]) -> bool:
    """Whether its cells differ in anything but counts of workers."""
    first, last = series[0][1].params, series[-1][1].params
    return any(name not in counts and last.get(name) != text for name, text in first.items())


def _problem_names(axis: str, cells: list[CellResult], kernel: KernelInfo) -> list[str]:
    """The names in `cases` that say which problem runs: words that stay the same over several counts."""

    def names_a_problem(name: str) -> bool:
        by_value = grouped(cells, lambda cell: cell.params.get(name, ""))
        return any(
            number_of(text[:1]) is None
            and number_of(text) is None
            and len({cell.params.get(axis) for cell in own}) > 1
            for text, own in by_value.items()
        )

    return list(filter(names_a_problem, kernel.linked))


def _series_along(
    axis: str, cells: list[CellResult], speeds: list[list[Reading]], kernel: KernelInfo
) -> Iterator[list[_Measured]]:
    measured = [
        (count, cell, reading)
        for cell, readings in zip(cells, speeds, strict=True)
        for reading in readings
        if (count := _count(axis, cell, reading)) and min(reading.samples) > 0
    ]
    if not measured:
        return
    names = _problem_names(axis, cells, kernel)

    def problem(cell: CellResult) -> tuple[str, ...]:
        return tuple(cell.params.get(name, "") for name in names)

    moving = {name: {axis} | followers(axis, own, kernel) for name, own in grouped(cells, problem).items()}
    telling = telling_labels(speeds)

    def key(point: _Measured) -> tuple[object, ...]:
        _, cell, reading = point
        params = [pair for pair in cell.given if pair[0] not in moving[problem(cell)]]
        # Nothing says that imported logs with different labels ran the same problem.
        labels = [
            pair for pair in reading.labels if pair[0] != axis and (cell.imported or pair[0] in telling)
        ]
        return reading.metric, reading.unit, problem(cell), tuple(params), tuple(labels)

    for series in grouped(measured, key).values():
        series.sort(key=lambda point: point[0])
        if series[0][0] < series[-1][0] and not _is_exchange(series[0], series[-1], worker_counts(kernel)):
            yield series


def _count(name: str, cell: CellResult, reading: Reading) -> float:
    """The count that a parameter or label gives, or 0."""
    return max(number_of(cell.params.get(name) or dict(reading.labels).get(name, "")) or 0.0, 0.0)


def _is_exchange(first: _Measured, last: _Measured, counts: Collection[str]) -> bool:
    """Whether another count falls as this one grows. Trading ranks for threads adds no cores."""
    return any(_count(name, *last[1:]) < _count(name, *first[1:]) for name in counts)


def _scaling(axis: str, kind: str, series: list[_Measured]) -> Scaling:
    fewest, first_cell, first = series[0]
    per_worker = first.better == "higher" and is_per_worker(first, axis)
    # Perfect scaling keeps one worker's rate constant, and likewise the time for work that grows.
    constant = per_worker or (kind == "weak" and not is_work_rate(first))
    points = []
    for count, cell, reading in series:
        gain = Ratio(1.0, 1.0, 1.0) if reading is first else gain_of([first], [reading])
        growth = count / fewest
        speedup, efficiency = (gain.times(growth), gain) if constant else (gain, gain.times(1 / growth))
        has_interval = is_repeated([first]) and is_repeated([reading])
        points.append(
            ScalingPoint(cell, reading, count, None if per_worker else speedup, efficiency, has_interval)
        )
    settings = [{*cell.given, *reading.labels} for _, cell, reading in series]
    fixed = [pair for pair in (*first_cell.given, *first.labels) if all(pair in own for own in settings)]
    return Scaling(axis, kind, tuple(fixed), tuple(points))
