"""Precisions, seeded inputs and errors."""

import math
from dataclasses import dataclass

import numpy as np

Array = np.ndarray


@dataclass(frozen=True)
class Precision:
    name: str
    bytes: int
    dtype: np.dtype
    """What holds it on the host. NumPy has no bf16, whose values are a subset of fp32's."""
    roundoff: float
    ctype: str = ""
    """Its name in C and in LLVM."""

    def round(self, values: Array) -> Array:
        rounded = values.astype(self.dtype, copy=False)
        if self.name != "bf16":
            return rounded
        bits = rounded.view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)

    def sum_tolerance(self, terms: int) -> float:
        """For a sum whose rounding errors add like a random walk. Half precisions sum in fp32."""
        return 8 * (self.roundoff + min(self.roundoff, 2**-24) * math.sqrt(terms))


PRECISION = {
    precision.name: precision
    for precision in (
        Precision("fp16", 2, np.dtype(np.float16), 2**-11),
        Precision("bf16", 2, np.dtype(np.float32), 2**-8),
        Precision("fp32", 4, np.dtype(np.float32), 2**-24, "float"),
        Precision("fp64", 8, np.dtype(np.float64), 2**-53, "double"),
    )
}


def seeded(seed: int, shape: int | tuple[int, ...], low: float, high: float) -> Array:
    """Uniform fp64 values that are the same on every machine."""
    return np.random.default_rng(seed).uniform(low, high, shape)


def relative_error(got: Array, reference: Array, scale: Array | float | None = None) -> float:
    """The largest difference as a fraction of `scale`, or of the reference. NaN if anything is."""
    with np.errstate(all="ignore"):
        return float(np.max(np.abs(got - reference) / (np.abs(reference) if scale is None else scale)))


def blocks(count: int, block: int) -> int:
    """How many blocks hold `count` things."""
    return -(-count // block)


def padded(values: Array, count: int) -> Array:
    return np.pad(values, (0, count - len(values)))
