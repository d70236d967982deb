"""A measured cell's current result, and its history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from benchgrid.base import folders
from benchgrid.model.cell import Cell
from benchgrid.model.result import CellResult, Result
from benchgrid.model.task import Task
from benchgrid.plan.ancestry import Ancestry, ancestry_of
from benchgrid.plan.due import Due, newest
from benchgrid.plan.project import Project
from benchgrid.results.definitions import Definitions
from benchgrid.results.parsed import parse_all
from benchgrid.results.past import Past, past_of
from benchgrid.results.stored import StoredResults, acceptances, finished_runs
from benchgrid.store.index import Entry, Index


class ReadCells(NamedTuple):
    cells: list[tuple[Task, CellResult]]
    stored: StoredResults  # those of imported logs too
    ancestry: Ancestry


def read_cells(
    project: Project, index: Index, tasks: Sequence[Task], pending: Mapping[Cell, Due]
) -> ReadCells:
    finished = finished_runs(index)
    # Another computer's `local` runs are no history of this one.
    runs = {
        task.cell: [
            run
            for run in finished.get(task.cell, ())
            if run.hardware_key == project.sites[task.cell.machine].hardware_key and run.is_ordinary
        ]
        for task in tasks
    }
    ancestry = ancestry_of(run.commit for found in runs.values() for run in found)
    definitions, accepted = Definitions(index), acceptances(index)
    imports = [run for run in index.runs if run.kind == "import"]
    ways = [(run, definitions.of_import(run, project.readers)) for run in imports]
    currents, pasts = {}, {}
    for task in tasks:
        cell = task.cell
        currents[cell] = None if cell in pending else newest(task, runs[cell])
        pasts[cell] = past_of(runs[cell], currents[cell], ancestry.foreign, accepted)
        ways += definitions.ways(runs[cell], project.readers[cell.kernel], task.variables, currents[cell])
    stored = StoredResults(parse_all(project.store, folders.CACHE, ways), index)
    cells = [
        (task, cell)
        for task in tasks
        for cell in _cells_of(task, currents[task.cell], pasts[task.cell], stored, pending.get(task.cell))
    ]
    return ReadCells(cells, stored, ancestry)


def _cells_of(
    task: Task, current: Entry | None, past: Past, stored: StoredResults, pending: Due | None
) -> Iterator[CellResult]:
    """One cell, or one for each precision that its log names."""
    cell = task.cell
    histories: dict[str, list[Result]] = {}
    failing_since, last = "", []
    for run in past.runs:
        last = list(stored.of(run))
        if run.name in past.returned:  # its acceptance was for what came before it then
            last = [replace(result, accepted=False) for result in last]
        for result in last:
            if result.status == "ok":
                histories.setdefault(result.precision, []).append(result)
        failing_since = "" if last[0].status == "ok" else failing_since or last[0].measured_at
    shell = CellResult(
        *cell[:3],
        dict(cell.with_params(task.shown).params),
        "pending",
        pending.reason if pending else "",
        history=tuple(histories.get(cell.precision, ())),
        left_out=stored.left_out.get((cell, past.runs[-1].hardware_key), 0) if past.runs else 0,
        foreign=past.foreign,
    )
    if current is None:
        yield shell
        return
    for result in last:
        yield replace(
            shell,
            precision=result.precision,
            status=result.status,
            detail=result.detail,
            current=result,
            history=tuple(histories.get(result.precision, ())),
            failing_since=failing_since,
        )
