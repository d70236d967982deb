"""e⁺e⁻ → γ/Z → μ⁺μ⁻ for massless leptons: the constants, the events, and the closed form that checks them."""

import math

import numpy as np

from ..core.numbers import Array, seeded

ENERGY = 1500.0
ALPHA = 1 / 132.507
FERMI = 1.16639e-5
Z_MASS = 91.188
Z_WIDTH = 2.441404

CHARGE_SQUARED = 4 * math.pi * ALPHA
_SIN2 = 0.5 - math.sqrt(0.25 - math.pi * ALPHA / (math.sqrt(2) * FERMI * Z_MASS**2))
_Z_COUPLING = math.sqrt(CHARGE_SQUARED / (_SIN2 * (1 - _SIN2)))
LEFT = _Z_COUPLING * (_SIN2 - 0.5)
RIGHT = _Z_COUPLING * _SIN2


def events(count: int) -> Array:
    """Momenta in GeV, indexed by particle (e⁻, e⁺, μ⁻, μ⁺), component (E, x, y, z) and event.

    Each event's cos θ is drawn from a stratum of its own, so that few events give an accurate mean.
    """
    strata = np.random.default_rng(0).permutation(count)
    cos = 2 * (strata + seeded(1, count, 0, 1)) / count - 1
    sin, phi = np.sqrt(1 - cos**2), seeded(2, count, 0, 2 * math.pi)
    momenta = np.zeros((4, 4, count))
    momenta[:, 0], momenta[0, 3], momenta[1, 3] = 1, 1, -1
    momenta[2, 1:] = sin * np.cos(phi), sin * np.sin(phi), cos
    momenta[3, 1:] = -momenta[2, 1:]
    momenta *= ENERGY / 2
    return momenta


def closed_form(momenta: Array) -> Array:
    """The spin-averaged |M|², from Mandelstam's invariants in fp64."""

    def invariant(other: int) -> Array:
        return 2 * np.einsum(
            "m,me,me->e", np.array([1.0, -1, -1, -1]), momenta[0], momenta[other], dtype=float
        )

    s, t, u = invariant(1), invariant(2), invariant(3)

    def strength(electron: float, muon: float) -> Array:
        return np.abs(CHARGE_SQUARED / s + electron * muon / (s - Z_MASS**2 + 1j * Z_MASS * Z_WIDTH)) ** 2

    return (strength(LEFT, LEFT) + strength(RIGHT, RIGHT)) * u**2 + 2 * strength(LEFT, RIGHT) * t**2
