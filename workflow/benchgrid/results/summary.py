"""The summary: a row for each current value, or for each cell that has none."""

from collections.abc import Iterator

from pandas import DataFrame

from benchgrid.base.intervals import doubts, median_interval
from benchgrid.model.readings import kernel_of, main_readings
from benchgrid.model.result import CellResult, Reading, Result, Results
from benchgrid.model.tables import Tables
from benchgrid.results.machines import machines_table
from benchgrid.results.order import natural
from benchgrid.results.tables import METRIC_COLUMNS, Fields, cell_table, metric_fields

COLUMNS = (
    *METRIC_COLUMNS,
    *("value", "ci_low", "ci_high", "n", "status", "detail", "measured_at", "host", "run"),
    *("ran_on", "software"),
)
# `main` marks the kernel's main metric, and `position` is the order in which the program printed its values.
_UNWRITTEN = ("better", "counter", "main", "position", "written")


def summary_tables(results: Results) -> Tables:
    return {"summary": summary_table(results), "machines": machines_table(results)}


def summary_table(results: Results) -> DataFrame:
    rows = ((cell, fields) for cell in results.cells for fields in _rows(cell, results))
    return cell_table(COLUMNS, rows, _UNWRITTEN)


def _rows(cell: CellResult, results: Results) -> Iterator[Fields]:
    run = cell.current
    shared = {"status": cell.status, "written": tuple(cell.written.items()), **_origin(cell, results)}
    readings = run.readings if run and cell.status == "ok" else ()
    counted = sorted((reading for reading in readings if reading.samples), key=_reading_order)
    # A counter that was not counted has no row, so one row of its cell carries the reason.
    left_out = "; ".join(dict.fromkeys(reading.note for reading in readings if not reading.samples))
    if run is None or not counted:
        metric = kernel_of(results, cell).main_metric
        yield {**shared, "metric": metric, "detail": cell.detail or left_out, "main": False}
        return
    carrier = next((reading for reading in counted if reading.metric == "wall_time"), counted[0])
    main = {id(reading) for reading in main_readings(results, cell)}
    positions = {id(reading): position for position, reading in enumerate(readings)}
    for reading in counted:
        low, high = median_interval(reading.samples) or (None, None)
        remarks = [detail_of(run, reading), left_out if reading is carrier else ""]
        yield {
            **shared,
            **metric_fields(reading),
            "value": reading.value,
            "ci_low": low,
            "ci_high": high,
            "n": len(reading.samples),
            "detail": "; ".join(filter(None, remarks)),
            "counter": reading.counter,
            "main": id(reading) in main,
            "position": positions[id(reading)],
        }


def detail_of(run: Result, reading: Reading) -> str:
    """What casts doubt on a value."""
    return "; ".join(filter(None, (*run.marks.values(), doubts(reading.samples) if reading.better else "")))


def _origin(cell: CellResult, results: Results) -> Fields:
    run = cell.current
    if run is None:
        return {}
    return {
        "measured_at": run.measured_at,
        "host": run.host,
        "run": f"{results.store}/{run.run}",
        "ran_on": run.ran_on,
        "software": run.software,
    }


def _reading_order(reading: Reading) -> tuple[object, ...]:
    return reading.metric, [natural(text) for _, text in reading.labels]
