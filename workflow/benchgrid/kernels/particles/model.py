"""Soft particles in a periodic cube, and the fp64 reference for one step.

Lengths are in units of the cut-off, which is also the side of a cell. A state is 7 rows: position, velocity
and the particle's number, whose integer bits travel in a real's place.
"""

import math

import numpy as np

from ..core.model import Check, Metric
from ..core.numbers import Array, Precision, relative_error, seeded

DENSITY = 4
STIFFNESS = 10.0
"""The force on a particle at d from another is STIFFNESS (1 − |d|²)² d, for |d| < 1."""
TIME_STEP = 0.01
ROWS = 7


def side_for(size: int) -> int:
    """With fewer than three cells a side, one cell would be a neighbour twice."""
    return max(3, round(math.cbrt(size / DENSITY)))


def initial_state(size: int, precision: Precision) -> Array:
    state = np.empty((ROWS, size), precision.dtype)
    state[:3] = seeded(0, (3, size), 0, side_for(size))
    state[3:6] = seeded(1, (3, size), -1, 1)
    _numbers(state)[:] = np.arange(size)
    return state


def _numbers(state: Array) -> Array:
    return state[6].view(f"i{state.itemsize}")


def _forces(positions: Array, side: int) -> Array:
    """From a k-d tree, which shares nothing with the kernel's cells."""
    from scipy.spatial import KDTree

    wrapped = np.mod(positions.T + side, side)
    first, second = KDTree(wrapped, boxsize=side).query_pairs(1, output_type="ndarray").T
    apart = positions[:, first] - positions[:, second]
    apart -= side * np.round(apart / side)
    apart *= STIFFNESS * (1 - np.einsum("ap,ap->p", apart, apart)) ** 2
    size = positions.shape[1]
    return np.array([np.bincount(first, push, size) - np.bincount(second, push, size) for push in apart])


def check_step(initial: Array, before: Array, after: Array, steps: int, precision: Precision) -> Check:
    """`after` must be one step on from `before`, and still have the momentum of `initial`."""
    size = initial.shape[1]
    side = side_for(size)
    # A position near the far face is rounded `side` times more coarsely than the distance that it gives.
    tolerance = 8 * precision.roundoff * side
    states = []
    for state in (before, after):
        order = np.argsort(_numbers(state))
        if not np.array_equal(_numbers(state)[order], np.arange(size)) or not np.isfinite(state[:6]).all():
            return Check(math.nan, tolerance, fault=f"some of the {size} particles were lost or are NaN")
        states.append(state[:6, order].astype(np.float64))
    before, after = states

    velocities = before[3:] + TIME_STEP * _forces(before[:3], side)
    astray = after[:3] - (before[:3] + TIME_STEP * velocities)
    astray -= side * np.round(astray / side)
    speed = float(np.abs(initial[3:6]).mean())
    error = max(relative_error(after[3:], velocities, 1.0), float(np.abs(astray).max()) / side)

    gained = after[3:].sum(axis=1) - initial[3:6].sum(axis=1, dtype=np.float64)
    drift, allowed = float(np.abs(gained).max()) / (size * speed), tolerance * math.sqrt(steps)
    fault = f"momentum drifted by {drift:.3g} in {steps} steps; {allowed:.3g} is allowed"
    return Check(error, tolerance, [Metric("momentum_drift", drift)], "" if drift <= allowed else fault)
