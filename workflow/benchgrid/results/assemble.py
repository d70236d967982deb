"""From a project's cells and the runs in its store to its results."""

from dataclasses import replace

from benchgrid.base import folders
from benchgrid.model.metric import Reader
from benchgrid.model.result import Limit, Results
from benchgrid.plan.ancestry import ancestry_of
from benchgrid.plan.due import newest
from benchgrid.plan.project import Project
from benchgrid.plan.survey import Situation
from benchgrid.results import notices
from benchgrid.results.definitions import Definitions, Way
from benchgrid.results.described import kernel_info, machine_info, reference_of
from benchgrid.results.imported_cells import imported_cells, with_imports
from benchgrid.results.measured_cells import measured_cells
from benchgrid.results.order import cell_order
from benchgrid.results.parsed import parse_all
from benchgrid.results.past import past_of
from benchgrid.results.stored import StoredResults, acceptances, finished_runs
from benchgrid.store.index import Index, driven_machines


def assemble(project: Project, index: Index, situation: Situation) -> Results:
    finished = finished_runs(index)
    shown = driven_machines(project.store) | {place[0] for place in (*situation.driven, *finished)}
    tasks = [task for task in project.tasks if task.cell.machine in shown]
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
    ways = [(run, Way(project.readers.get(run.cell.kernel, Reader()), {})) for run in imports]
    currents, pasts = {}, {}
    for task in tasks:
        cell = task.cell
        currents[cell] = None if cell in situation.pending else newest(task, runs[cell])
        pasts[cell] = past_of(runs[cell], currents[cell], ancestry.foreign, accepted)
        ways += definitions.ways(runs[cell], project.readers[cell.kernel], task.variables, currents[cell])
    parsed = parse_all(project.store, folders.CACHE, ways)
    stored = StoredResults(parsed, index)
    cells = [
        replace(
            cell,
            limits=tuple(Limit(*bounds) for bounds in task.limits),
            derived=tuple(project.config.kernels[cell.kernel].derive),
            planned=task.cell,
            written=dict(task.written),
            needs=task.needs,
            sizes={name: task.variables.get(name, "") for name in project.sizes.get(task.cell[:2], ())},
            driven=task.cell[:2] in situation.driven,
        )
        for task in tasks
        for cell in measured_cells(
            task, currents[task.cell], pasts[task.cell], stored, situation.pending.get(task.cell)
        )
    ]
    cells = sorted(with_imports(cells, imported_cells(imports, stored)), key=cell_order)
    return Results(
        tuple(cells),
        kernel_info(project.config, cells),
        machine_info(project, cells, index, parsed),
        project.config.threshold,
        project.store,
        (*situation.problems, *index.damaged),
        reference_of(project.config, cells),
        notices=(
            *project.notices,
            *notices.unjudged(project, cells),
            *notices.of_main_metrics(project, cells),
            *notices.of_limits(cells),
            *notices.disturbed(cells),
            *notices.unclaimed(project, index),
            *notices.of_commits(ancestry, cells),
        ),
    )
