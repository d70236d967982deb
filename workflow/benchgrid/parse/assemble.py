"""From a project's cells and the runs in its store to its results."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

from benchgrid import folders
from benchgrid.clock import utc
from benchgrid.metrics.extract import number_of
from benchgrid.parse.described import kernel_info, limits_of, machine_info
from benchgrid.parse.measured import Part
from benchgrid.parse.model import CellResult, Outcome, Results, Status
from benchgrid.parse.outcomes import parse_all
from benchgrid.plan.due import Due, newest
from benchgrid.plan.project import Project, runs_by_cell
from benchgrid.spec import Cell, Task
from benchgrid.store.index import Index, Run, driven_machines


@dataclass(frozen=True)
class Situation:
    """What the store cannot tell."""

    pending: Mapping[Cell, Due]
    driven: frozenset[tuple[str, str]] = frozenset()  # machine and kernel
    problems: Sequence[str] = ()


def assemble(project: Project, index: Index, situation: Situation) -> Results:
    shown = driven_machines(project.store) | {machine for machine, _ in situation.driven}
    tasks = [task for task in project.tasks if task.cell.machine in shown]
    by_cell = runs_by_cell(index)
    # Another computer's `local` runs are no history of this one.
    runs = {
        task.cell: [
            run
            for run in by_cell.get(task.cell, ())
            if run.hardware_key == project.sites[task.cell.machine].hardware_key
        ]
        for task in tasks
    }
    imports = [run for run in index.runs if run.kind == "import"]
    done = [run for found in runs.values() for run in found if run.status == "done"]
    parts = parse_all(project.store, folders.CACHE, done + imports, project.readers)
    outcomes = _Outcomes(parts, index)
    limits = {name: limits_of(kernel) for name, kernel in project.config.kernels.items()}
    cells = [
        replace(cell, limits=limits[cell.kernel](task.cell), driven=task.cell[:2] in situation.driven)
        for task in tasks
        for cell in _measured(task, runs[task.cell], outcomes, situation.pending.get(task.cell))
    ]
    cells = sorted(_with_imports(cells, _imported(imports, outcomes)), key=_order)
    return Results(
        tuple(cells),
        kernel_info(project.config, cells),
        machine_info(project, cells, index, parts),
        project.config.threshold,
        project.store,
        (*situation.problems, *index.damaged),
    )


class _Outcomes:
    def __init__(self, parts: Mapping[str, list[Part]], index: Index) -> None:
        self._parts = parts
        self._accepted = {run.refers_to for run in index.runs if run.kind == "acceptance"}
        self.continued = {run.refers_to for run in index.runs if run.kind == "run" and run.status == "done"}
        for run in index.runs:
            if run.kind == "run" and run.refers_to in self._accepted:
                self._accepted.add(run.name)

    def of(self, run: Run) -> Iterator[tuple[Part, Outcome]]:
        for part in self._parts.get(run.name) or [Part(run.cell.precision, (), "", (), {})]:
            status = (
                ("invalid" if part.invalid else "ok") if run.status == "done" else cast(Status, run.status)
            )
            hashes = {
                name: run.parts[name][:8]
                for name in ("source", "command", "environment")
                if name in run.parts
            }
            context = hashes | {"host": run.host} | run.context | part.described if hashes else {}
            detail = " ".join((part.invalid or run.detail).split())
            accepted = run.name in self._accepted
            yield (
                part,
                Outcome(
                    run.log,
                    utc(run.started),
                    run.host,
                    run.fingerprint,
                    run.commit,
                    status,
                    detail,
                    part.readings,
                    context,
                    accepted,
                ),
            )


def _measured(task: Task, runs: list[Run], outcomes: _Outcomes, pending: Due | None) -> Iterator[CellResult]:
    # Another project that shares the store may be measuring the cell again just now.
    runs = [run for run in runs if run.status != "open"]
    cell, run = task.cell, newest(task, runs)
    histories: dict[str, list[Outcome]] = {}
    # An undone edit brings an earlier run back, and what was measured in between is then not its past.
    for earlier in runs if pending or run is None else runs[: runs.index(run)]:
        if earlier.status == "done" and earlier.name not in outcomes.continued:
            for part, outcome in outcomes.of(earlier):
                if outcome.status == "ok":
                    histories.setdefault(part.precision, []).append(outcome)
    if pending or run is None:
        reason = pending.reason if pending else ""
        yield CellResult(
            *cell[:3], dict(cell.params), "pending", reason, None, tuple(histories.get(cell.precision, ()))
        )
        return
    for part, outcome in outcomes.of(run):
        history = (*histories.get(part.precision, ()), *[outcome] * (outcome.status == "ok"))
        yield CellResult(
            *cell[:2], part.precision, dict(cell.params), outcome.status, outcome.detail, outcome, history
        )


def _imported(imports: Iterable[Run], outcomes: _Outcomes) -> Iterator[CellResult]:
    """Logs that share a metric and its labels are runs of one cell: the newest, and its history."""
    series: dict[Cell, list[tuple[set[object], list[Outcome]]]] = {}
    for run in imports:
        for part, outcome in outcomes.of(run):
            groups = series.setdefault(run.cell._replace(precision=part.precision, params=part.params), [])
            keys: set[object] = {(reading.metric, reading.labels) for reading in outcome.readings}
            joined = [group for group in groups if group[0] & keys or not keys or not group[0]]
            groups[:] = [group for group in groups if group not in joined]
            earlier = sorted(
                (found for group in joined for found in group[1]), key=lambda found: found.measured_at
            )
            groups.append((keys.union(*(group[0] for group in joined)), [*earlier, outcome]))
    for cell, groups in series.items():
        for _, found in groups:
            history, last = tuple(outcome for outcome in found if outcome.status == "ok"), found[-1]
            yield CellResult(
                *cell[:3],
                dict(cell.params),
                last.status,
                last.detail,
                last,
                history,
                imported=True,
                driven=False,
            )


def _with_imports(cells: list[CellResult], imported: Iterable[CellResult]) -> list[CellResult]:
    """Logs imported under the name of a measured cell are that cell's earlier history."""
    positions = {cell.name: position for position, cell in enumerate(cells)}
    for old in imported:
        position = positions.get(old.name)
        if position is None or not _series(old) & _series(cell := cells[position]):
            cells.append(old)
        else:
            cells[position] = replace(cell, history=old.history + cell.history)
    return cells


def _series(cell: CellResult) -> set[object]:
    return {(reading.metric, reading.labels) for outcome in cell.history[-1:] for reading in outcome.readings}


@cache
def natural(text: str) -> tuple[float, tuple[str | int, ...]]:
    """A sort key in which 2 comes before 10, and n2 before n10."""
    number = number_of(text)
    pieces = tuple(
        int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]{1,18})", text))
    )
    return (float("inf") if number is None else number, pieces)


def _order(cell: CellResult) -> tuple[object, ...]:
    return (
        cell.machine,
        cell.kernel,
        cell.precision,
        [(name, natural(text)) for name, text in cell.params.items()],
    )
