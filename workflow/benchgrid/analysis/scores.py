"""Which machine is fastest? One score for each, relative to the reference machine."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from benchgrid.analysis.matching import case_of, different_sizes, reading_key, telling_labels
from benchgrid.analysis.rates import is_work_rate
from benchgrid.analysis.ratio import Ratio, gain_of, is_repeated
from benchgrid.base.groups import grouped
from benchgrid.model.readings import kernel_of, listed, main_readings, readings
from benchgrid.model.result import CellResult, Reading, Results

_Case = dict[str, list[CellResult]]  # the `ok` cells of each machine; one with `hosts` has several
_Value = dict[str, list[Reading]]  # likewise, their readings of one metric and labels


@dataclass(frozen=True, slots=True)
class Score:
    """How many times faster than the reference a machine is, in all and in each kernel."""

    machine: str
    ratio: Ratio
    has_interval: bool
    kernels: Mapping[str, Ratio]


@dataclass(frozen=True, slots=True)
class Scores:
    reference: str
    scores: tuple[Score, ...]
    cells: int  # that each score is made of
    left_out: tuple[str, ...]  # the cells that are in no score, with the reasons
    unscored: Mapping[str, str]  # why a machine has no score


def find_scores(results: Results) -> Scores:
    machines = list(dict.fromkeys(cell.machine for cell in results.cells))
    reference = results.reference or next(iter(machines), "")
    cases: list[tuple[str, _Case]] = [
        (cells[0].kernel, grouped((cell for cell in cells if cell.status == "ok"), lambda cell: cell.machine))
        for cells in grouped(results.cells, lambda cell: case_of(cell, "machine")).values()
    ]
    # A machine with nothing to compare, such as one whose job is lost, must not cost the others their scores.
    sharing = {machine for _, case in cases if reference in case for machine in case}
    scored = [machine for machine in machines if machine in sharing]
    reason = (
        f"it shares no `ok` cell with {reference}"
        if scored
        else f"{reference}, the reference, has no `ok` cell"
    )
    unscored = {machine: reason for machine in machines if machine not in sharing}
    if not scored:
        return Scores(reference, (), 0, (), unscored)

    used: dict[str, list[list[_Value]]] = defaultdict(list)
    reasons: Counter[tuple[str, str]] = Counter()
    for kernel, case in cases:
        values, reason = _values(results, case, scored)
        if values:
            used[kernel].append(values)
        else:
            reasons[kernel, reason] += 1
    left_out = tuple(
        f"{count} {'cell' if count == 1 else 'cells'} of {kernel} ({reason})"
        for (kernel, reason), count in reasons.items()
    )
    if not used:
        unscored |= dict.fromkeys(scored, "no cell can be compared on all machines")
        return Scores(reference, (), 0, left_out, unscored)
    scores = tuple(_score(machine, reference, used) for machine in scored)
    return Scores(reference, scores, sum(map(len, used.values())), left_out, unscored)


def _values(results: Results, case: _Case, machines: list[str]) -> tuple[list[_Value], str]:
    """The values of a case that all machines have, or else the reason that there are none."""
    if missing := [machine for machine in machines if machine not in case]:
        return [], f"no value on {listed(missing)}"
    cells = [cell for machine in machines for cell in case[machine]]
    speeds = [main_readings(results, cell, speed=True) for cell in cells]
    if sizes := different_sizes(cells, kernel_of(results, cells[0])):
        speeds = [_rates(cell, main) for cell, main in zip(cells, speeds, strict=True)]
        if not all(speeds):
            return [], f"{listed(sizes)} {'differs' if len(sizes) == 1 else 'differ'}, and it reports no rate"
    # A program's labels may echo what the config computed for each machine. Otherwise they have to agree.
    labels = telling_labels(speeds) if sizes or cells[0].derived or cells[0].written else None
    values: dict[object, _Value] = defaultdict(lambda: defaultdict(list))
    for cell, own in zip(cells, speeds, strict=True):
        for reading in own:
            if reading.value > 0:
                values[reading_key(reading, labels)][cell.machine].append(reading)
    common = [dict(value) for value in values.values() if len(value) == len(machines)]
    return common, "" if common else "the machines have no positive speed with the same labels"


def _rates(cell: CellResult, main: list[Reading]) -> list[Reading]:
    """The main metric if it is a rate, or else the first one that is."""
    first = next((reading for reading in (*main, *readings(cell)) if is_work_rate(reading)), None)
    return readings(cell, first.metric) if first else []


def _score(machine: str, reference: str, used: Mapping[str, list[list[_Value]]]) -> Score:
    """Each kernel weighs the same, and within it each cell, however many values it reports."""

    def gain(value: _Value) -> Ratio:
        return Ratio(1.0, 1.0, 1.0) if machine == reference else gain_of(value[reference], value[machine])

    kernels = {
        kernel: _mean([_mean([gain(value) for value in values]) for values in cells])
        for kernel, cells in used.items()
    }
    every = [value for cells in used.values() for values in cells for value in values]
    has_interval = all(is_repeated(value[machine]) and is_repeated(value[reference]) for value in every)
    return Score(machine, _mean(list(kernels.values())), has_interval, kernels)


def _mean(ratios: Sequence[Ratio]) -> Ratio:
    """A machine's cells drift together, so the interval is the mean of theirs and does not narrow."""
    return Ratio(
        geometric_mean(ratio.value for ratio in ratios),
        geometric_mean(ratio.low for ratio in ratios),
        geometric_mean(ratio.high for ratio in ratios),
    )
