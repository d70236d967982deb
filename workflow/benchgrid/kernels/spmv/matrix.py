"""The sparse matrix: read from a Matrix Market file, or generated."""

import bz2
import codecs
import gzip
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.host import require_memory
from ..core.model import BadInput
from ..core.numbers import seeded

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
_BYTES_PER_ENTRY = 64  # at the worst moment: coordinates, CSR in two precisions, and the reference
_BYTES_PER_ROW = 64


def read(path: str) -> Any:
    """The whole matrix as CSR in fp64 or complex128, with duplicates summed and stored zeros dropped."""
    from scipy import io, sparse

    try:
        with _opened(path) as stream:
            rows, cols, entries, _, field, symmetry = io.mminfo(stream)
        if symmetry != "general" and rows != cols:
            raise ValueError(f"it is {symmetry}, but {rows} × {cols}")
        copies = (1 if symmetry == "general" else 2) * (2 if field == "complex" else 1)
        require_memory(_BYTES_PER_ENTRY * entries * copies + _BYTES_PER_ROW * (rows + cols))
        with _opened(path) as stream:
            stored = io.mmread(stream)
    except (OSError, EOFError, ValueError, OverflowError, RuntimeError, zlib.error) as error:
        raise BadInput(f"cannot read the Matrix Market file {path}: {error}") from None
    matrix = sparse.csr_array(stored.astype(np.complex128 if field == "complex" else np.float64))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        raise BadInput(f"the matrix {path} holds NaN or infinity")
    if matrix.nnz == 0:
        raise BadInput(f"the matrix {path} has no non-zeros, so there is nothing to measure")
    return matrix


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    with _OPENERS.get(Path(path).suffix.lower(), open)(path, "rb") as stream:
        if stream.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            stream.seek(0)
        yield stream


def generate(rows: int) -> Any:
    """The 27 diagonals of a stencil on a cube of `rows` points, with seeded values."""
    from scipy import sparse

    require_memory((27 * _BYTES_PER_ENTRY // 2 + _BYTES_PER_ROW) * rows)
    side = max(3, round(math.cbrt(rows)))
    index = np.int32 if 28 * rows < 2**31 else np.int64
    near = (-1, 0, 1)
    offsets = np.array([(z * side + y) * side + x for z in near for y in near for x in near], index)
    diagonal = np.arange(rows, dtype=index)
    columns = np.add.outer(diagonal, offsets)
    columns = columns[(columns >= 0) & (columns < rows)]
    starts = np.zeros(rows + 1, index)
    np.cumsum(np.searchsorted(offsets, rows - diagonal) - np.searchsorted(offsets, -diagonal), out=starts[1:])
    return sparse.csr_array((seeded(0, len(columns), 0.5, 1), columns, starts), shape=(rows, rows))
