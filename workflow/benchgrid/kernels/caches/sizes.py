"""How much data lies well inside one level, and well outside the level before it."""

from collections.abc import Sequence

import numpy as np

from ..core.numbers import Array, blocks
from ..core.topology import BEYOND, MEMORY, Caches, caches_of
from ..cpu.team import untouched

HUGE_PAGE = 2**21
_LEAST_MEMORY = 2**28


def working_sets(cpus: Sequence[int], reach: int = 2 * BEYOND) -> dict[str, int]:
    """The bytes for each of these CPUs' workers, by level. A level that adds too little room has none.

    An outer cache gets at most `reach` times the cache inside it.
    """
    ours = set(cpus)
    shares: dict[str, int] = {}
    for cache in sorted({cache for cpu in cpus for cache in caches_of(cpu)}):
        share = cache.size // len(ours.intersection(cache.cpus))
        shares[cache.level] = min(share, shares.get(cache.level, share))
    sizes, inner = {}, 0
    for level, share in shares.items():
        if not inner:
            sizes[level] = share // 2
        elif share >= inner:
            sizes[level] = min(reach * inner, inner + share // 2)
        inner = max(inner, share)
    return sizes | {MEMORY: max(2 * BEYOND * Caches.of_cpus(cpus).largest, _LEAST_MEMORY) // len(cpus)}


def sets_for_latency(cpu: int) -> dict[str, int]:
    """A chase is slow to come back to a line, so in a shared cache other work would evict a larger set."""
    return working_sets([cpu], BEYOND)


def on_huge_pages(rows: int, count: int, dtype: np.dtype) -> Array:
    """Untouched rows that each start a huge page, so that neither the TLB nor a clash of sets is measured.

    NumPy asks Linux for huge pages from 4 MiB on, which the room for alignment always makes up.
    """
    stride = blocks(count * dtype.itemsize, HUGE_PAGE) * HUGE_PAGE // dtype.itemsize
    return untouched(rows * stride, dtype, HUGE_PAGE).reshape(rows, stride)
