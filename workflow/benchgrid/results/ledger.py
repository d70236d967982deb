"""Every stored run with its results, whatever today's config and checkout make of it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchgrid.base import folders
from benchgrid.base.groups import grouped
from benchgrid.model.result import CellResult, Results
from benchgrid.plan.due import newest
from benchgrid.plan.lineage import under_todays_names
from benchgrid.plan.project import Project
from benchgrid.plan.retractions import without_retracted
from benchgrid.results.definitions import Definitions
from benchgrid.results.described import kernel_info
from benchgrid.results.order import cell_order
from benchgrid.results.parsed import parse_all
from benchgrid.results.stored import StoredResults, finished_runs
from benchgrid.store.index import Entry, Index, read_index
from benchgrid.store.layout import REVISIONS, has_revisions


def stored_results(project: Project, index: Index) -> Results:
    """The results that a comparison of commits or dates needs."""
    cells = ledger_of(project, index, as_stored=True)
    return Results(
        tuple(cells), kernel_info(project.config, cells), {}, project.config.threshold, project.store
    )


def whole_ledger(project: Project) -> tuple[list[CellResult], list[str]]:
    """With the runs of `ab` and `bisect` after each cell's own; and what is damaged in the store."""
    index = project.read_index(whole=True)
    cells = ledger_of(project, index)
    if not has_revisions(project.store):
        return cells, index.damaged
    inner, cache = replace(project, store=project.store / REVISIONS), folders.CACHE / REVISIONS
    found = under_todays_names(
        without_retracted(read_index(inner.store, cache)), project.config, project.tasks
    )
    runs = [run._replace(log=f"{REVISIONS}/{run.log}") for run in found.runs]
    cells += ledger_of(inner, found._replace(runs=runs), cache)
    return sorted(cells, key=cell_order), index.damaged + found.damaged


def ledger_of(
    project: Project, index: Index, cache: Path = folders.CACHE, *, as_stored: bool = False
) -> list[CellResult]:
    """Each cell that was ever measured, with all its `runs`.

    With `as_stored`, the definitions are the store's newest, which are the same from any checkout.
    """
    tasks = {task.cell: task for task in project.tasks}
    finished, definitions = finished_runs(index), Definitions(index)
    imports = [run for run in index.runs if run.kind == "import"]
    ways = [(run, definitions.of_import(run, project.readers)) for run in imports]
    for cell, runs in finished.items():
        task, configured = tasks.get(cell), project.readers.get(cell.kernel)
        if task and configured is not None and not as_stored:
            ways += definitions.ways(runs, configured, task.variables, newest(task, runs))
        else:
            ways += definitions.ways(
                runs, definitions.newest(runs, configured), task.variables if task else {}
            )
    stored = StoredResults(parse_all(project.store, cache, ways), index)

    # Logs imported under the name of a measured cell are that cell's earlier history.
    entries = [*imports, *(run for runs in finished.values() for run in runs)]
    ledger: list[CellResult] = []
    for cell, runs in grouped(entries, lambda run: run.cell).items():
        task = None if as_stored else tasks.get(cell)
        shell = CellResult(
            *cell[:3], dict(cell.with_params(task.shown if task else ()).params), "ok", planned=cell
        )
        ledger += _cells(shell, runs, stored)
    return sorted(ledger, key=cell_order)


def _cells(shell: CellResult, runs: list[Entry], stored: StoredResults) -> Iterator[CellResult]:
    """A log may name precisions or experiments, which are cells of their own."""
    results = (result for run in runs for result in stored.of(run))
    for (precision, params), own in grouped(results, lambda run: (run.precision, run.params)).items():
        last = own[-1]
        yield replace(
            shell,
            precision=precision,
            params={**shell.params, **dict(params)},
            status=last.status,
            detail=last.detail,
            current=last,
            history=tuple(result for result in own if result.status == "ok"),
            runs=tuple(own),
        )
