"""Each stored run's results: what its output gave, with when and where it was measured."""

from collections.abc import Iterator, Mapping
from typing import cast

from benchgrid.base.clock import utc
from benchgrid.base.secrets import masked
from benchgrid.model.cell import Cell
from benchgrid.model.result import Result, Status
from benchgrid.plan.survey import runs_by_cell
from benchgrid.store.index import Entry, Index


def acceptances(index: Index) -> dict[str, float]:
    """When each accepted run was accepted. One that took over its repeats is accepted with it."""
    accepted = {word.refers_to: word.order for word in index.runs if word.kind == "acceptance"}
    for run in index.runs:
        if run.kind == "run" and run.refers_to in accepted:
            accepted.setdefault(run.name, run.order)
    return accepted


def finished_runs(index: Index) -> dict[Cell, list[Entry]]:
    """Each cell's runs that have ended, without those whose repeats a later one took over."""
    continued = {run.refers_to for run in index.runs if run.kind == "run" and run.status == "done"}
    return {
        cell: [run for run in runs if run.status != "open" and run.name not in continued]
        for cell, runs in runs_by_cell(index).items()
    }


class StoredResults:
    def __init__(self, parsed: Mapping[str, list[Result]], index: Index) -> None:
        self.parsed = parsed
        self.left_out = index.left_out
        self._accepted = acceptances(index)

    def of(self, run: Entry) -> Iterator[Result]:
        hashes: dict[str, str] = {
            name: run.parts[name][:8] for name in ("source", "command", "environment") if name in run.parts
        }
        for parsed in self.parsed.get(run.name) or [Result("ok", precision=run.cell.precision)]:
            yield Result(
                status=parsed.status if run.status == "done" else cast(Status, run.status),
                detail=masked(" ".join(detail.split())) if (detail := parsed.detail or run.detail) else "",
                readings=parsed.readings,
                context={**hashes, "host": run.host, **run.context, **parsed.context} if hashes else {},
                precision=parsed.precision,
                params=parsed.params,
                run=run.log,
                measured_at=utc(run.started),
                host=run.host,
                fingerprint=run.fingerprint,
                commit=run.commit,
                accepted=run.name in self._accepted,
                ran_on=run.ran_on,
                software=run.software_summary,
                used=run.software,
                marks=run.marks,
                purpose=run.purpose,
            )
