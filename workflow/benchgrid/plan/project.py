"""A project as it stands: its config, its cells' tasks, and the runs of its store."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchgrid import folders
from benchgrid.config.checks import variables_of
from benchgrid.config.load import Source, parse_config
from benchgrid.config.models import Config, Kernel
from benchgrid.metrics.rules import Metric, Reader
from benchgrid.plan.due import Due, Rules, expiry, newest, why_due
from benchgrid.plan.files import ProjectFiles
from benchgrid.plan.machines import Site, site_of
from benchgrid.plan.tasks import all_tasks
from benchgrid.spec import Cell, Task
from benchgrid.store.index import Index, Run, read_index


@dataclass(frozen=True)
class Project:
    config: Config
    store: Path
    sites: Mapping[str, Site]
    tasks: list[Task]
    readers: Mapping[str, Reader]
    files: ProjectFiles

    def read_index(self) -> Index:
        return read_index(self.store, folders.CACHE)


def store_of(config: Config, source: Source) -> Path:
    store = Path(os.path.expanduser(os.path.expandvars(config.store)))
    rebuilt = any(
        store.resolve().is_relative_to(Path(name).resolve()) for name in (folders.RESULTS, ".snakemake")
    )
    mistakes = {
        "must lie outside results/ and .snakemake/, which get deleted": rebuilt,
        "must be a folder of its own": Path.cwd().is_relative_to(store.resolve()) or store.is_file(),
        "names an environment variable that is not set": "$" in str(store),
    }
    if any(mistakes.values()):
        raise source.refuse((("store",), message) for message, made in mistakes.items() if made)
    return store


def load_project(content: bytes, path: Path) -> Project:
    name = os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)
    config, source = parse_config(content, name)
    store = store_of(config, source)
    files = ProjectFiles(str(store), str(path))
    sites = {name: site_of(name, machine, source, files) for name, machine in config.machines.items()}
    tasks = all_tasks(config, source, sites, files)
    files.save_hashes()
    return Project(
        config,
        store,
        sites,
        tasks,
        {name: reader_of(kernel, config) for name, kernel in config.kernels.items()},
        files,
    )


def reader_of(kernel: Kernel, config: Config) -> Reader:
    metrics = (
        Metric(
            name,
            metric.pattern,
            metric.formula,
            metric.unit,
            "" if metric.better == "neither" else metric.better,
            metric.take or "",
            metric.expect,
            metric.rtol,
            metric.atol,
            answer=metric.expect is not None or bool(metric.agree_across),
        )
        for name, metric in kernel.metrics.items()
    )
    variables = (
        variables_of(kernel, config) if any(metric.formula for metric in kernel.metrics.values()) else ()
    )
    return Reader(tuple(metrics), ("jsonl",) if kernel.use else tuple(kernel.parsers), tuple(variables))


def runs_by_cell(index: Index) -> dict[Cell, list[Run]]:
    """Each cell's measured runs, oldest first. An unfinished one that another took over is left out."""
    taken_over = {run.refers_to for run in index.runs if run.kind == "run"}
    cells: dict[Cell, list[Run]] = {}
    for run in index.runs:
        if run.kind == "run" and not (run.status == "open" and run.name in taken_over):
            cells.setdefault(run.cell, []).append(run)
    return cells


class DueCells(NamedTuple):
    due: dict[Cell, Due]
    until: float  # when the first of the others becomes due by its age

    def unsettled(self) -> dict[Cell, Due]:
        """Those that have no result to show. A failure is one, although it is tried again."""
        return {cell: due for cell, due in self.due.items() if not due.failed}


def due_cells(
    project: Project,
    index: Index,
    now: float,
    driven: frozenset[tuple[str, str]] = frozenset(),
    *,
    force: bool = False,
) -> DueCells:
    """`driven` holds the machines and kernels that this invocation measures."""
    runs, due, until = runs_by_cell(index), {}, float("inf")
    for task in project.tasks:
        ours = task.cell[:2] in driven
        rules = Rules(
            now,
            project.config.max_age,
            project.sites[task.cell.machine].conditions if ours else None,
            force and ours,
        )
        if why := why_due(task, found := runs.get(task.cell, ()), rules):
            due[task.cell] = why
        elif rules.max_age and (run := newest(task, found)):
            until = min(until, expiry(run, rules))
    return DueCells(due, until)
