"""Read a Matrix Market file.

SciPy's reader is not used: it reads `0,5` as 0 and a truncated symmetric array as if whole, and it crashes
the interpreter on a last line that ends in a space.
"""

import bz2
import gzip
import warnings
import zlib
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ..core.host import require_memory
from ..core.model import BadInput
from ..core.numbers import Array

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
_VALUES = {"real": 1, "double": 1, "integer": 1, "unsigned-integer": 1, "complex": 2, "pattern": 0}
_MIRRORS: dict[str, Any] = {
    "symmetric": np.positive,
    "skew-symmetric": np.negative,
    "hermitian": np.conjugate,
}
_BYTES_PER_ENTRY = 96  # at the worst moment: the file's table, coordinates, and CSR
_BYTES_PER_ROW = 64


def read(path: str) -> Any:
    """The whole matrix as CSR in fp64 or complex128, with duplicates summed and stored zeros dropped."""
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
            matrix = _parse(stream)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        reason = str(error).partition("; use `usecols`")[0]
        raise BadInput(f"cannot read the Matrix Market file {path}: {reason}") from None
    if matrix.nnz == 0:
        raise BadInput(f"the matrix {path} has no non-zeros, so there is nothing to measure")
    return matrix


def _parse(stream: TextIO) -> Any:
    from scipy import sparse

    form, field, symmetry, (rows, cols, *declared) = _header(stream)
    mirrored, skew = symmetry != "general", symmetry == "skew-symmetric"
    if mirrored and rows != cols:
        raise ValueError(f"it is {symmetry}, but {rows} × {cols}")
    entries = declared[0] if declared else rows * (rows + 1 - 2 * skew) // 2 if mirrored else rows * cols
    copies = (1 + mirrored) * max(1, _VALUES[field])
    require_memory(_BYTES_PER_ENTRY * entries * copies + _BYTES_PER_ROW * (rows + cols))

    table = _table(stream, entries, _VALUES[field] + 2 * (form == "coordinate"), free_form=form == "array")
    if form == "coordinate":
        row, col = _indices(table[:, 0], rows, "row"), _indices(table[:, 1], cols, "column")
    elif mirrored:
        col, row = np.triu_indices(rows, skew)
    else:
        col, row = np.divmod(np.arange(entries), rows)
    values = np.ones(entries) if field == "pattern" else table[:, -1]
    if field == "complex":
        values = table[:, -2] + 1j * values
    if mirrored:
        off = row != col
        row, col = np.concatenate([row, col[off]]), np.concatenate([col, row[off]])
        values = np.concatenate([values, _MIRRORS[symmetry](values[off])])
    matrix = sparse.csr_array((values, (row, col)), shape=(rows, cols))
    matrix.eliminate_zeros()
    return matrix


def _header(stream: TextIO) -> tuple[str, str, str, list[int]]:
    lines = (line.strip() for line in stream if line.strip())
    banner = next(lines, "").lower().lstrip("%").split()
    if banner[:2] != ["matrixmarket", "matrix"] or len(banner) < 5:
        raise ValueError("it does not begin with `%%MatrixMarket matrix FORMAT FIELD SYMMETRY`")
    form, field, symmetry = banner[2:5]
    for word, known in (
        (form, ["coordinate", "array"]),
        (field, _VALUES),
        (symmetry, ["general", *_MIRRORS]),
    ):
        if word not in known:
            raise ValueError(f"its banner says {word!r}, which is none of {', '.join(known)}")
    if (form, field) == ("array", "pattern"):
        raise ValueError("an array cannot be a pattern")
    sizes = next((line for line in lines if not line.startswith("%")), "").partition("%")[0].split()
    wanted = ["rows", "columns", "entries"][: 2 + (form == "coordinate")]
    if len(sizes) != len(wanted) or not all(size.isdecimal() and len(size) < 19 for size in sizes):
        raise ValueError(f"its size line must give {', '.join(wanted)}, not {' '.join(sizes)[:60]!r}")
    return form, field, symmetry, [int(size) for size in sizes]


def _table(stream: TextIO, entries: int, width: int, free_form: bool) -> Array:
    lines = (line.replace("D", "e").replace("d", "e") for line in stream)  # Fortran writes 1.0D+00
    if free_form:
        lines = (word for line in lines for word in line.partition("%")[0].split())
    with warnings.catch_warnings(action="ignore"):  # an empty table is judged below
        table = np.loadtxt(lines, comments="%", ndmin=2)
    if not free_form and table.size and table.shape[1] != width:
        raise ValueError(f"its banner means {width} numbers an entry, but it has {table.shape[1]}")
    if table.size != entries * width:
        raise ValueError(f"its size line means {entries} entries, but it has {table.size // width}")
    if not np.isfinite(table).all():
        raise ValueError("it holds NaN or infinity")
    return table.reshape(entries, width)


def _indices(column: Array, limit: int, name: str) -> Array:
    wrong = (column < 1) | (column > limit) | (column != np.floor(column))
    if wrong.any():
        entry = int(wrong.argmax())
        raise ValueError(
            f"entry {entry + 1} is in {name} {column[entry]:.15g}, but they run from 1 to {limit}"
        )
    return column.astype(np.int64) - 1
