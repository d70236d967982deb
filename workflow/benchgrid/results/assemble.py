"""From a project's cells and the runs in its store to its results."""

from dataclasses import replace

from benchgrid.model.result import Limit, Results
from benchgrid.plan.project import Project
from benchgrid.plan.survey import Situation
from benchgrid.results import notices
from benchgrid.results.best_levels import with_best_levels
from benchgrid.results.described import kernel_info, machine_info, reference_of
from benchgrid.results.imported_cells import imported_cells, with_imports
from benchgrid.results.measured_cells import read_cells
from benchgrid.results.order import cell_order
from benchgrid.store.index import Index, driven_machines


def assemble(project: Project, index: Index, situation: Situation) -> Results:
    index = with_best_levels(project, index)
    shown = driven_machines(project.store) | {machine for machine, _ in situation.driven}
    shown |= {run.cell.machine for run in index.runs if run.kind == "run"}
    tasks = [task for task in project.tasks if task.cell.machine in shown]
    measured, stored, ancestry = read_cells(project, index, tasks, situation.pending)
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
        for task, cell in measured
    ]
    imports = [run for run in index.runs if run.kind == "import"]
    cells = sorted(with_imports(cells, imported_cells(imports, stored)), key=cell_order)
    return Results(
        tuple(cells),
        kernel_info(project.config, cells),
        machine_info(project, cells, index, stored.parsed),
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
