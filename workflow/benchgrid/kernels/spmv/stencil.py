"""The matrix that is used when none is given."""

import math
from typing import Any

import numpy as np

from ..core.host import require_memory
from ..core.numbers import seeded

_BYTES_PER_ROW = 27 * 32 + 64  # the matrix in two precisions, and its copies for the check and the workers


def generate(rows: int) -> Any:
    """The 27 diagonals of a stencil on a cube of `rows` points, with seeded values."""
    from scipy import sparse

    require_memory(_BYTES_PER_ROW * rows)
    side = max(3, round(math.cbrt(rows)))
    index: Any = np.int32 if 28 * rows < 2**31 else np.int64
    near = (-1, 0, 1)
    offsets = np.array([(z * side + y) * side + x for z in near for y in near for x in near], index)
    diagonal = np.arange(rows, dtype=index)
    columns = np.add.outer(diagonal, offsets)
    columns = columns[(columns >= 0) & (columns < rows)]
    starts = np.zeros(rows + 1, index)
    np.cumsum(np.searchsorted(offsets, rows - diagonal) - np.searchsorted(offsets, -diagonal), out=starts[1:])
    return sparse.csr_array((seeded(0, len(columns), 0.5, 1), columns, starts), shape=(rows, rows))
