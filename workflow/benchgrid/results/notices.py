"""What the results leave out of the store, with the mend."""

from collections.abc import Collection, Iterator, Sequence

from benchgrid.base import folders
from benchgrid.base.cache import load_cache, save_cache
from benchgrid.base.clock import utc
from benchgrid.base.groups import grouped
from benchgrid.config.values import suggest
from benchgrid.model.readings import listed, name_of_cells, readings
from benchgrid.model.result import CellResult
from benchgrid.parse.extract import formula_inputs
from benchgrid.plan.ancestry import Ancestry
from benchgrid.plan.project import Project
from benchgrid.store.index import Entry, Index

_TOLD_FOR = 5  # invocations that measure
_NOTICED = folders.CACHE / "unclaimed.json"


def unclaimed(project: Project, index: Index) -> Iterator[str]:
    """A line for each machine or kernel with runs that are no cell's history, for as long as that is news."""
    cells = {task.cell for task in project.tasks}
    hardware = {"", *(site.hardware_key for site in project.sites.values())}
    runs = [
        run
        for run in index.runs
        if run.cell not in cells
        and (run.kind, run.status) == ("run", "done")
        and run.hardware_key in hardware
    ]
    measured = {
        run.planned for run in index.runs if run.cell in cells and run.kind == "run" and not run.purpose
    }
    last_runs = {run.cell: run for run in runs}.values()
    noticed = _noticed(last_runs, measured)
    news = set()
    for run in last_runs:
        # A dropped cell needs no mend, so it is not told again once something further has been measured.
        told_for = 1 if _what_is_gone(project, run)[0] == "cell" else _TOLD_FOR
        if sum(planned > noticed[run.name] for planned in measured) < told_for:
            news.add(run.cell)
    runs = [run for run in runs if run.cell in news]
    for (key, name), own in grouped(runs, lambda run: _what_is_gone(project, run)).items():
        last = utc(own[-1].started)[:10]
        if key == "cell":
            names = listed(str(run.cell) for run in own)
            yield f"No cell claims the history of {names}, last measured on {last}; history.csv keeps it."
        else:
            heir = _likely_heir(project, key, own) or f"the {key} that it became"
            yield (
                f"No cell claims the history of the {key} {name}, last measured on {last}. "
                f"If it was renamed, give {heir} `formerly: {name}`."
            )


def _noticed(last_runs: Collection[Entry], measured: Collection[float]) -> dict[str, float]:
    """When each run was first found unclaimed, which may be long after it was measured.

    A fresh checkout, as in CI, has no memory of that, and takes the first invocation after the run.
    """
    before, now = load_cache(_NOTICED).get("runs"), max(measured, default=0.0)
    noticed = {run.name: now for run in last_runs} | (before or {})
    if before is None:
        noticed = {
            run.name: min((time for time in measured if time > run.planned), default=now) for run in last_runs
        }
    if noticed != before:
        save_cache(_NOTICED, {"runs": noticed})
    return noticed


def _what_is_gone(project: Project, run: Entry) -> tuple[str, str]:
    if run.cell.machine not in project.config.machines:
        return "machine", run.cell.machine
    return "cell" if run.cell.kernel in project.config.kernels else "kernel", run.cell.kernel


def _likely_heir(project: Project, key: str, runs: Sequence[Entry]) -> str:
    """The one machine with the same settings, or the one kernel with the same commands."""
    part = "machine" if key == "machine" else "command"
    known = {run.parts.get(part) for run in runs}
    names = {getattr(task.cell, key) for task in project.tasks if task.parts[part] in known}
    return names.pop() if len(names) == 1 else ""


def of_commits(ancestry: Ancestry, cells: Sequence[CellResult]) -> Iterator[str]:
    """Other branches' runs are left out as a rule. That is news only where they are most of the history."""
    if ancestry.shallow and ancestry.unknown:
        yield (
            "This clone is shallow, so runs of commits that it lacks count in the baselines, whatever their "
            "branch. Run: git fetch --unshallow"
        )
    if cut := [cell for cell in cells if cell.foreign > len(cell.history)]:
        mend = " The repository lacks some of their commits; fetch them." if ancestry.unknown else ""
        yield (
            f"Most runs of {listed(cell.kernel for cell in cut)} are left out of the baselines, since their "
            f"commits are not ancestors of this one.{mend}"
        )


def unjudged(project: Project, cells: Sequence[CellResult]) -> Iterator[str]:
    """A line for each kernel with results that get no verdict, since nothing says which way is better."""
    for kernel, own in grouped(cells, lambda cell: cell.kernel).items():
        if not (reader := project.readers.get(kernel)) or project.config.kernels[kernel].use:
            continue
        found = [
            one for cell in own for one in readings(cell) if not one.counter and one.metric != "wall_time"
        ]
        metrics = {metric.name: metric for metric in reader.metrics}
        # A parser also gives sizes and residuals. These are named only if it gives no speed beside them.
        names = metrics.keys() if any(one.better for one in found) else {one.metric for one in found}
        meant = {name for name, metric in metrics.items() if metric.answer or metric.better is not None}
        names = names - meant - formula_inputs(reader)
        if vague := [one.metric for one in found if not one.better and one.metric in names]:
            yield (
                f"{kernel}: no verdict on {listed(vague)}, since nothing says which way is better. "
                "In `metrics`, give a `unit`, or `better: higher`, `lower` or `neither`."
            )


def of_main_metrics(project: Project, cells: Sequence[CellResult]) -> Iterator[str]:
    """A line for each kernel whose `main` is no speed, so that another metric stands in."""
    for name, own in grouped(cells, lambda cell: cell.kernel).items():
        main = project.config.kernels[name].main if name in project.config.kernels else ""
        found = [one for cell in own for one in readings(cell)] if main else []
        speeds = dict.fromkeys(one.metric for one in found if one.better)
        if found and main not in speeds:
            given = any(one.metric == main for one in found)
            mend = "give it `better: higher` or `lower`" if given else suggest(main, speeds)
            yield f"{name}: `main: {main}` is no speed, so scores and scaling use another; {mend}"


def of_limits(cells: Sequence[CellResult]) -> Iterator[str]:
    """A line for each limit on a metric that cells lack, since such a limit would pass whatever happened."""
    unchecked = [
        (cell, limit.metric)
        for cell in cells
        for limit in cell.limits
        if cell.status == "ok" and not readings(cell, limit.metric)
    ]
    for (_, metric), own in grouped(unchecked, lambda pair: (pair[0].kernel, pair[1])).items():
        lacking = [cell for cell, _ in own]
        mend = suggest(metric, dict.fromkeys(reading.metric for reading in readings(lacking[0])))
        yield f"{name_of_cells(lacking)}: the limit on {metric} is not checked, as it has no value; {mend}"


def disturbed(cells: Sequence[CellResult]) -> Iterator[str]:
    shared = [cell for cell in cells if cell.driven and cell.current and cell.current.disturbance]
    if shared:
        yield (
            f"{name_of_cells(shared)}: the newest run shared its cores or GPU with other work, so it is "
            "neither a verdict nor a baseline. Measure again with -F once the node is idle."
        )
