"""The rows of the report's table."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from benchgrid.analysis import Findings
from benchgrid.analysis.verdicts.change import Change
from benchgrid.base.intervals import doubts, median_interval
from benchgrid.base.text import quantity, scale_for
from benchgrid.model.readings import main_readings, numbers, series_key
from benchgrid.model.result import CellResult, Reading, Results

MOST_ROWS = 50_000


@dataclass(frozen=True, slots=True)
class Row:
    """One metric of a cell. A cell that is not `ok` has one row, for the main metric of its last good run."""

    reading: Reading | None
    is_main: bool
    has_value: bool = False
    change: Change | None = None

    @property
    def metric(self) -> str:
        return self.reading.metric if self.reading else ""


def rows_of_cells(results: Results, findings: Findings) -> tuple[list[list[Row]], int]:
    """Each cell's rows, and how many were left out so that the page opens quickly."""
    changes = {
        (id(change.series.cell), series_key(change.series.newest)): change for change in findings.changes
    }
    rows = [list(_rows(results, cell, changes)) for cell in results.cells]
    total = sum(map(len, rows))
    if total <= MOST_ROWS:
        return rows, 0
    # The cells with the most rows lose their last ones.
    shares = range(1, max(map(len, rows)))
    share = max(bisect(shares, MOST_ROWS, key=lambda most: sum(min(len(own), most) for own in rows)), 1)
    named = {(id(alarm.cell), alarm.metric) for alarm in findings.alarms()}
    kept = []
    for cell, own in zip(results.cells, rows, strict=True):
        ranked = sorted(own, key=lambda row: (not _has_regressed(row), (id(cell), row.metric) not in named))
        kept.append(ranked[:share] if len(own) > share else own)
    return kept, total - sum(map(len, kept))


def _has_regressed(row: Row) -> bool:
    return row.change is not None and row.change.verdict == "regression"


def _rows(results: Results, cell: CellResult, changes: dict[Any, Change]) -> Iterator[Row]:
    if cell.status != "ok" or cell.current is None or not cell.current.readings:
        yield Row(_last_main_reading(results, cell), is_main=True)
        return
    main, counted = set(map(id, main_readings(results, cell))), set(map(id, numbers(cell.current)))
    for reading in sorted(cell.current.readings, key=lambda reading: id(reading) not in main):
        change = changes.get((id(cell), series_key(reading)))
        yield Row(reading, id(reading) in main, id(reading) in counted, change)


def _last_main_reading(results: Results, cell: CellResult) -> Reading | None:
    if not cell.history:
        return None
    as_it_was = replace(cell, status="ok", current=cell.history[-1])
    return next(iter(main_readings(results, as_it_was)), None)


def table_entry(cell: CellResult, rows: list[Row]) -> dict[str, Any]:
    """What the table shows of a cell, and what its filters and its download need."""
    entry = {
        "name": cell.name,
        "machine": cell.machine,
        "kernel": cell.kernel,
        "precision": cell.precision,
        "params": list(cell.params.items()),
        "status": cell.status,
        "detail": cell.detail,
        "rows": [_fields(row) for row in rows],
    }
    if run := cell.current:
        entry |= {"at": run.measured_at, "host": run.host, "marks": "; ".join(run.marks.values())}
    return entry


def _fields(row: Row) -> dict[str, Any]:
    fields: dict[str, Any] = {"main": row.is_main}
    if reading := row.reading:
        fields |= {"metric": reading.metric, "labels": reading.labels, "note": reading.note}
        if row.has_value:
            fields |= _value_fields(reading)
    if row.change:
        fields |= {"verdict": row.change.verdict, "change": row.change.change}
    return {name: value for name, value in fields.items() if value not in ("", None, ())}


def _value_fields(reading: Reading) -> dict[str, Any]:
    value, samples = reading.value, reading.samples
    divisor, _ = scale_for(value, reading.unit)
    interval = median_interval(samples) or ()
    return {
        "value": value,
        "unit": reading.unit,
        "text": quantity(value, reading.unit),
        "ends": interval,
        "interval": " to ".join(f"{end / divisor:.4g}" for end in interval) if len(set(samples)) > 1 else "",
        "n": len(samples),
        "note": reading.note or (doubts(samples) if reading.better else ""),
    }
