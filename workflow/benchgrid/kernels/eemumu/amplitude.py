"""One event's helicity amplitudes, from Weyl spinors and their currents.

Written once, for any numbers that have arithmetic, `sqrt`, and `choose` on a comparison: the CPU's vectors,
or the expressions that become device code.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .physics import CHARGE_SQUARED, LEFT, RIGHT, Z_MASS, Z_WIDTH

Real = Any


@dataclass(frozen=True)
class Complex:
    re: Real
    im: Real

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.re + other.re, self.im + other.im)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.re - other.re, self.im - other.im)

    def __mul__(self, other: Complex) -> Complex:
        return Complex(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)

    def conjugate(self) -> Complex:
        return Complex(self.re, -self.im)

    def squared_norm(self) -> Real:
        return self.re * self.re + self.im * self.im


def _spinor(momentum: Sequence[Real]) -> tuple[Complex, Complex]:
    """Right-handed, up to a phase. Each hemisphere has a form of its own, to avoid 0/0 at its pole."""
    energy, x, y, z = momentum
    large = (energy + abs(z)).sqrt()
    inverse = 1 / large
    re, im = x * inverse, y * inverse
    forward = z > 0
    upper = Complex(forward.choose(large, re), forward.choose(0, -im))
    return upper, Complex(forward.choose(re, large), forward.choose(im, 0))


def _current(barred: Sequence[Real], plain: Sequence[Real]) -> list[Complex]:
    """The right-handed current λ† σ^μ λ′. The left-handed one is its conjugate, up to a phase."""
    a, b = (part.conjugate() for part in _spinor(barred))
    c, d = _spinor(plain)
    ac, ad, bc, bd = a * c, a * d, b * c, b * d
    return [ac + bd, ad + bc, Complex(ad.im - bc.im, bc.re - ad.re), ac - bd]


def _contract(first: Sequence[Any], second: Sequence[Any]) -> Any:
    return first[0] * second[0] - first[1] * second[1] - first[2] * second[2] - first[3] * second[3]


def squared_amplitude(components: Sequence[Real]) -> Real:
    """The spin-averaged |M|² of the 16 components of e⁻, e⁺, μ⁻ and μ⁺. Four helicity states contribute."""
    electron, positron, muon, antimuon = (components[start : start + 4] for start in range(0, 16, 4))
    incoming, outgoing = _current(positron, electron), _current(muon, antimuon)
    alike = _contract(incoming, outgoing)
    unlike = _contract(incoming, [part.conjugate() for part in outgoing])

    s = _contract(electron, positron) * 2
    photon = CHARGE_SQUARED / s
    off_shell = s - Z_MASS**2
    inverse = 1 / (off_shell * off_shell + (Z_MASS * Z_WIDTH) ** 2)
    z = Complex(off_shell * inverse, inverse * -(Z_MASS * Z_WIDTH))

    first, *others = (
        (currents * Complex(photon + z.re * coupling, z.im * coupling)).squared_norm()
        for currents, coupling in (
            (alike, RIGHT * RIGHT),
            (unlike, RIGHT * LEFT),
            (unlike.conjugate(), LEFT * RIGHT),
            (alike.conjugate(), LEFT * LEFT),
        )
    )
    return sum(others, first) * 0.25
