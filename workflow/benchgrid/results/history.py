"""The whole store as tables: a row for each value of each run, or for each repeat."""

import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from pandas import DataFrame, Series, to_datetime

from benchgrid.base.intervals import median_interval
from benchgrid.model.metric import labels_text
from benchgrid.model.result import CellResult, Reading, Result
from benchgrid.plan.project import Project
from benchgrid.results.ledger import whole_ledger
from benchgrid.results.summary import COLUMNS, detail_of

Line = tuple[CellResult, Result, Reading]
_OF_THE_CELL = ("machine", "kernel", "precision")
_OF_THE_RUN = ("commit", "purpose")
_NOTHING = Reading("", "", (), ())


@contextmanager
def _without_collection() -> Iterator[None]:
    """Millions of records are made and kept. Searching them for cycles, again and again, is wasted."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collection()
def history_table(project: Project) -> DataFrame:
    """Every run of every cell, as the summary would have shown it."""
    lines = list(_lines(whole_ledger(project)[0]))
    frame = _described(lines, project)
    readings = [reading for _, _, reading in lines]
    intervals = [median_interval(reading.samples) or (None, None) for reading in readings]
    frame["value"] = Series([reading.value if reading.samples else None for reading in readings], dtype=float)
    frame["ci_low"] = Series([low for low, _ in intervals], dtype=float)
    frame["ci_high"] = Series([high for _, high in intervals], dtype=float)
    frame["n"] = Series([len(reading.samples) or None for reading in readings], dtype="Int64")
    frame["detail"] = Series(
        [run.detail or detail_of(run, reading) for _, run, reading in lines], dtype=object
    )
    return frame[[*_OF_THE_CELL, *COLUMNS, *_OF_THE_RUN, *_parameters(frame)]]


@_without_collection()
def repeats_table(project: Project) -> DataFrame:
    """Every repeat of every run. One that is not `ok` has one row, without a value."""
    ledger, damaged = whole_ledger(project)
    for problem in damaged:
        warnings.warn(problem, stacklevel=4)  # at the call of `benchgrid.history`
    lines = list(_lines(ledger))
    frame = _described(lines, project)
    frame["detail"] = Series(
        [run.detail or "; ".join(run.marks.values()) for _, run, _ in lines], dtype=object
    )
    frame["measured_at"] = to_datetime(frame["measured_at"], format="ISO8601", utc=True)
    counts = np.array([len(reading.samples) or 1 for _, _, reading in lines], dtype=int)
    frame = frame.take(np.arange(len(lines)).repeat(counts)).reset_index(drop=True)
    samples = (sample for _, _, reading in lines for sample in reading.samples or (np.nan,))
    frame["value"] = np.fromiter(samples, float)
    frame["repeat"] = np.arange(len(frame)) - (counts.cumsum() - counts).repeat(counts) + 1
    columns = [name for name in COLUMNS if name not in ("ci_low", "ci_high", "n")]
    columns.insert(columns.index("value"), "repeat")
    return frame[[*_OF_THE_CELL, *columns, *_OF_THE_RUN, *_parameters(frame)]]


def _lines(ledger: list[CellResult]) -> Iterator[Line]:
    for cell in ledger:
        for run in cell.runs:
            for reading in [reading for reading in run.readings if reading.samples] or [_NOTHING]:
                yield cell, run, reading


def _described(lines: list[Line], project: Project) -> DataFrame:
    """The columns that say whose value a line is. A store may have millions, so they are made one by one."""
    cells, runs, readings = ([line[part] for line in lines] for part in range(3))
    columns: dict[str, list[object]] = {}
    for owners, names in (
        (cells, _OF_THE_CELL),
        (readings, ("metric", "unit")),
        (runs, ("status", "measured_at", "host", "ran_on", "software", *_OF_THE_RUN)),
    ):
        columns |= {name: [getattr(owner, name) for owner in owners] for name in names}
    columns["labels"] = [labels_text(reading.labels) for _, _, reading in lines]
    columns["run"] = [f"{project.store}/{run.run}" for _, run, _ in lines]
    for name in {name for cell, _, _ in lines for name in cell.params}:
        columns[f"param_{name}"] = [cell.params.get(name) for cell, _, _ in lines]
    return DataFrame({name: Series(values, dtype=object) for name, values in columns.items()})


def _parameters(frame: DataFrame) -> list[str]:
    return sorted(name for name in frame.columns if name.startswith("param_"))
