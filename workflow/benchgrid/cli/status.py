"""benchgrid status."""

import time
from collections import Counter
from typing import Annotated

import typer

from benchgrid.cli.options import ConfigFiles, Kernels, Machines


def status(
    machine: Machines = None,
    kernel: Kernels = None,
    every: Annotated[
        bool, typer.Option("--all", help="List the cells of machines never driven, too.")
    ] = False,
    commands: Annotated[
        bool, typer.Option("--commands", help="Show each cell's resources, templates and exact commands.")
    ] = False,
    configfile: ConfigFiles = None,
) -> None:
    """Show the matrix: what is done, what is due and why, what failed and where its log is."""
    from benchgrid.plan.listing import commands_of
    from benchgrid.plan.selection import chosen, command_for
    from benchgrid.plan.survey import Situation, due_cells
    from benchgrid.results.assemble import assemble
    from benchgrid.results.load import open_project
    from benchgrid.results.remarks import describe
    from benchgrid.store.index import driven_machines

    project = open_project(configfile)
    index = project.read_index()
    everything = frozenset(task.cell[:2] for task in project.tasks)
    due = due_cells(project, index, time.time(), everything)
    results = assemble(project, index, Situation(due.unsettled(), everything))
    machines = chosen("machine", machine, dict.fromkeys([*project.sites, *results.machines]))
    kernels = chosen("kernel", kernel, results.kernels)
    driven = driven_machines(project.store)
    tasks = {task.cell: task for task in project.tasks}
    for name in machines:
        cells = [cell for cell in results.cells if cell.machine == name and cell.kernel in kernels]
        counts = Counter("due" if cell.status == "pending" else cell.status for cell in cells)
        site = project.sites.get(name)
        how = command_for(site.settings.scheduler) if site else "imported"
        print(
            f"{name} ({how}): {', '.join(f'{count} {word}' for word, count in counts.items()) or 'no cells'}"
        )
        is_untried = site and site.settings.scheduler != "local" and name not in driven
        if is_untried and not (every or machine or commands):
            print("  due: never measured")
            continue
        for cell in cells:
            if cell.status == "pending":
                print(f"  {cell.name}: due: {cell.detail}")
            elif cell.status == "ok" and cell.current:
                print(f"  {cell.name}: ok, done at {cell.current.measured_at}")
            else:
                print(f"  {describe(cell, results)}")
            if commands and cell.planned:
                print("\n".join(f"    {line}" for line in commands_of(tasks[cell.planned])))
    for problem in dict.fromkeys([*results.notices, *results.problems]):
        print(problem)
