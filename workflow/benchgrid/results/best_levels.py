"""The old runs that thinning must spare because of their values.

A series is held to its best level, however short and however long ago that was. The store thins a history
without knowing its values, so each is read whole now and then, and the runs that matter are noted.
"""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from benchgrid.base import folders
from benchgrid.base.cache import load_cache, save_cache
from benchgrid.base.digest import digest
from benchgrid.base.groups import grouped
from benchgrid.base.intervals import MAD_TO_SIGMA
from benchgrid.model.cell import Cell
from benchgrid.model.readings import numbers, series_key
from benchgrid.model.result import CONFIRM, CellResult, Result
from benchgrid.model.spans import FEWEST_EARLIER, PRESENT_OCCASIONS, SPREAD_RUNS
from benchgrid.model.task import Task
from benchgrid.plan.ancestry import ancestry_of
from benchgrid.plan.project import Project
from benchgrid.plan.retractions import without_retracted
from benchgrid.results.measured_cells import read_cells
from benchgrid.results.parsed import parsing_code
from benchgrid.store.index import Entry, Index, with_archive
from benchgrid.store.recent import NEWEST, Archive

NOTES = folders.CACHE / "best-levels.json"
_VALID_FOR = NEWEST - 16  # further runs; a level that was still going on then keeps 16 among the newest
_RUNS_AT_ONCE = 20_000  # so that the memory does not grow with the store
_LEVEL = FEWEST_EARLIER  # the shortest
_MARGIN = 8  # runs on each side of a level's middle and of its end
_DEVIATIONS = 2.5  # well under what a regression needs, and still rare by chance


def with_best_levels(project: Project, index: Index) -> Index:
    """A thinned index, with the runs put back that a regression stands on."""
    tasks = [task for task in project.tasks if index.left_out.get(_place(project, task.cell))]
    if not tasks:
        return index
    shown = grouped(index.runs, lambda run: run.cell)
    foreign = ancestry_of(run.commit for run in index.runs).foreign
    samples = [_Sample(project, task, shown.get(task.cell, []), index, foreign) for task in tasks]
    notes = load_cache(NOTES)
    stale = [sample for sample in samples if not sample.is_covered_by(notes.get(sample.name))]

    def put_back(archive: Archive) -> Index:
        for group in _groups(stale):
            notes.update(_examined(project, group, archive))
        spared = {sample.task.cell: archive.named(notes[sample.name]["runs"]) for sample in samples}
        return _with_runs(index, spared)

    if not stale and not any(notes[sample.name]["runs"] for sample in samples):
        return index
    widened = with_archive(project.store, folders.CACHE, put_back)
    if stale:
        save_cache(NOTES, notes)
    return widened


def _place(project: Project, cell: Cell) -> tuple[Cell, str]:
    return cell, project.sites[cell.machine].hardware_key


class _Sample:
    """What thinning has left of a cell's history."""

    def __init__(
        self, project: Project, task: Task, entries: list[Entry], index: Index, foreign: Collection[str]
    ) -> None:
        place = _place(project, task.cell)
        self.task, self.entries, self.name = task, entries, digest(place, 16)
        self.runs = [run for run in entries if run.is_in_history and run.hardware_key == place[1]]
        self.total = len(self.runs) + index.left_out[place]
        self._foreign = foreign
        words = [word.name for word in entries if word.kind in ("acceptance", "retraction")]
        reader = project.readers[task.cell.kernel]
        self._settings = [parsing_code(), reader, task.variables, project.config.threshold, words]

    def note(self, spared: Collection[str]) -> dict[str, object]:
        orders = [run.order for run in self.runs[-NEWEST:]] or [0.0]
        return {"recent": [orders[0], orders[-1]], "key": self._key(orders[0], self.total), "runs": [*spared]}

    def is_covered_by(self, note: Mapping[str, list[float]] | None) -> bool:
        """Whether nothing has changed since that was noted, but for runs that are still among the newest."""
        if not note:
            return False
        first, last = note["recent"]
        further = sum(run.order > last for run in self.runs)
        # Cells have different terms, so that no one night reads all of their histories.
        term = _VALID_FOR - int(self.name, 16) % (_VALID_FOR // 2)
        return further <= term and note["key"] == self._key(first, self.total - further)

    def _key(self, first_recent: float, total: int) -> str:
        """The older runs that are foreign tell a checkout of another line of commits."""
        foreign = {
            run.commit for run in self.runs if run.order < first_recent and run.commit in self._foreign
        }
        return digest([self._settings, total, sorted(foreign)])


def _groups(samples: Sequence[_Sample]) -> Iterator[list[_Sample]]:
    group: list[_Sample] = []
    count = 0
    for sample in samples:
        group.append(sample)
        count += sample.total
        if count >= _RUNS_AT_ONCE or sample is samples[-1]:
            yield group
            group, count = [], 0


def _examined(project: Project, samples: Sequence[_Sample], archive: Archive) -> dict[str, object]:
    """A note for each, from its whole history."""
    shown = Index([entry for sample in samples for entry in sample.entries], [], "")
    whole = _with_runs(
        shown, {sample.task.cell: archive.of_series([run.name for run in sample.runs]) for sample in samples}
    )
    names = {run.log: run.name for run in whole.runs}
    spared: dict[Cell, set[str]] = defaultdict(set)
    for task, cell in read_cells(project, whole, [sample.task for sample in samples], {}).cells:
        spared[task.cell].update(names[run.run] for run in _worth_sparing(cell, project.config.threshold))
    return {sample.name: sample.note(sorted(spared[sample.task.cell])) for sample in samples}


def _with_runs(index: Index, older: Mapping[Cell, list[Entry]]) -> Index:
    """`older` holds entries as they are stored, under the cell that carries their history on."""
    known = {run.name for run in index.runs}
    added = [
        run if run.cell == cell else run._replace(cell=cell)
        for cell, runs in older.items()
        for run in runs
        if run.name not in known
    ]
    left_out = Counter(index.left_out)
    left_out -= Counter((run.cell, run.hardware_key) for run in added if run.is_in_history)
    runs = sorted([*index.runs, *added], key=lambda run: run.place)
    return without_retracted(index._replace(runs=runs, left_out=left_out))


def _worth_sparing(cell: CellResult, threshold: float) -> Iterator[Result]:
    if cell.foreign:  # the runs of pull requests would crowd the baseline out of the newest
        yield from cell.history[-SPREAD_RUNS:]
    origin = max((number for number, run in enumerate(cell.history) if run.accepted), default=0)
    runs, badness = defaultdict(list), defaultdict(list)
    for run in cell.history[origin:]:
        if not run.disturbance and run.purpose != CONFIRM:
            for reading in numbers(run):
                if reading.better and not reading.counter:
                    runs[key := series_key(reading)].append(run)
                    badness[key].append(-reading.value if reading.better == "higher" else reading.value)
    for key, own in runs.items():
        for middle in better_places(badness[key], threshold):
            yield from own[max(middle - _MARGIN, 0) : middle + _MARGIN]


def better_places(badness: Sequence[float], threshold: float) -> Iterator[int]:
    """Where a series was at its best, and where that ended, if it was plainly better than it is now."""
    if len(badness) <= _LEVEL:
        return
    present = statistics.median(badness[-PRESENT_OCCASIONS:])
    jump = statistics.median(abs(after - before) for before, after in pairwise(badness[-SPREAD_RUNS:]))
    plain = max(_DEVIATIONS * MAD_TO_SIGMA * jump / math.sqrt(2), threshold * abs(present) / 2)
    if present - badness[0] > plain:  # the first level counts however short it is
        yield 0
    windows = [sorted(badness[start : start + _LEVEL]) for start in range(len(badness) - _LEVEL + 1)]
    # The median bears with slow runs within a level, and the worst run passes over too short a spell.
    for rank in (_LEVEL // 2, _LEVEL - 1):
        levels = [window[rank] for window in windows]
        best = min(levels)
        if present - best > plain:
            start, halfway = levels.index(best), (best + present) / 2
            end = next((later for later in range(start, len(levels)) if levels[later] > halfway), start)
            yield from (start + _LEVEL // 2, end + _LEVEL // 2)
