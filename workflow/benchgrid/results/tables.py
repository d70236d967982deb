"""Making tables, reading their rows, and writing them as CSV files that a spreadsheet shows as they are."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pandas import DataFrame, Series
from pandas.api.types import infer_dtype

from benchgrid.base.atomic import write_atomically
from benchgrid.model.metric import labels_text
from benchgrid.model.result import CellResult, Reading
from benchgrid.model.tables import Tables

Fields = Mapping[str, object]
Row = SimpleNamespace  # it has an attribute for each column
METRIC_COLUMNS = ("metric", "unit", "labels")
_CELL_COLUMNS = ("machine", "kernel", "precision")
_DTYPES = {"integer": "Int64", "floating": "float64", "mixed-integer-float": "float64", "boolean": "boolean"}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def table(columns: Sequence[str], rows: Sequence[Fields], unwritten: Sequence[str] = ()) -> DataFrame:
    """A table of rows that give their values by name. The `unwritten` columns serve only the plots."""
    frame = DataFrame({name: _column([row.get(name) for row in rows]) for name in (*columns, *unwritten)})
    frame.attrs["unwritten"] = tuple(unwritten)
    return frame


def cell_table(
    columns: Sequence[str], rows: Iterable[tuple[CellResult, Fields]], unwritten: Sequence[str] = ()
) -> DataFrame:
    """A table whose rows begin with their cell's machine, kernel and precision, and end with its parameters.

    For the plots, `params` holds the parameters that are not derived, and `label_pairs` the labels, as pairs.
    """
    params: set[str] = set()
    whole = []
    for cell, fields in rows:
        own = {f"param_{name}": value for name, value in cell.params.items()}
        params.update(own)
        place = {"machine": cell.machine, "kernel": cell.kernel, "precision": cell.precision}
        whole.append({**place, **own, "params": cell.given, "label_pairs": (), **fields})
    return table([*_CELL_COLUMNS, *columns, *sorted(params)], whole, ("params", "label_pairs", *unwritten))


def metric_fields(reading: Reading) -> dict[str, object]:
    """What names a reading in a row."""
    return {
        "metric": reading.metric,
        "unit": reading.unit,
        "labels": labels_text(reading.labels),
        "label_pairs": reading.labels,
        "better": reading.better,
    }


def rows_of(frame: DataFrame) -> list[Row]:
    """The rows of a table, with None for each missing value."""
    names = list(frame.columns)
    return [Row(**dict(zip(names, values, strict=True))) for values in _values(frame, names)]


def write_tables(tables: Tables, names: Iterable[str], folder: Path) -> None:
    for name in names:
        write_csv(tables[name], folder / f"{name}.csv")


def write_csv(frame: DataFrame, path: Path) -> None:
    names = [name for name in frame.columns if name not in frame.attrs.get("unwritten", ())]
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_field, names))
    writer.writerows(zip(*(map(_field, _listed(frame[name])) for name in names), strict=True))
    write_atomically(path, buffer.getvalue().encode(errors="backslashreplace"))


def _column(values: list[object]) -> Series:
    # Text stays in Python's strings, since Arrow's cannot hold the undecodable bytes of a file name.
    column = Series(values, dtype=object)
    return column.astype(_DTYPES.get(infer_dtype(column), "object"))


def _values(frame: DataFrame, names: Sequence[str]) -> Iterable[tuple[Any, ...]]:
    return zip(*(_listed(frame[name]) for name in names), strict=True)


def _listed(column: Series) -> list[Any]:
    values = column.to_numpy(dtype=object, copy=True)
    values[column.isna().to_numpy()] = None
    return list(values)


def _field(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    text = str(value)
    # Spreadsheets skip leading white space before they look for a formula.
    start = text.lstrip()
    if start.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(start):
        return "'" + text
    return text
