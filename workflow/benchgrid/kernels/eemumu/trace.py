"""The amplitude as C statements for a device, and its number of operations."""

from __future__ import annotations

from dataclasses import dataclass

from .amplitude import squared_amplitude


@dataclass(frozen=True)
class _Expression:
    name: str
    steps: dict[str, tuple[str, int]]
    """Each distinct expression so far, with its variable and its count of operations."""

    def __str__(self) -> str:
        return self.name

    def _let(self, form: str, *others: _Expression | float, flops: int = 1) -> _Expression:
        operands = (other if isinstance(other, _Expression) else f"(real){other!r}" for other in others)
        name, _ = self.steps.setdefault(form.format(self, *operands), (f"v{len(self.steps)}", flops))
        return _Expression(name, self.steps)

    def __add__(self, other: _Expression | float) -> _Expression:
        return self._let("{} + {}", other)

    def __sub__(self, other: _Expression | float) -> _Expression:
        return self._let("{} - {}", other)

    def __mul__(self, other: _Expression | float) -> _Expression:
        return self._let("{} * {}", other)

    def __rtruediv__(self, other: float) -> _Expression:
        return self._let("{1} / {0}", other)

    def __neg__(self) -> _Expression:
        return self._let("-{}", flops=0)

    def __abs__(self) -> _Expression:
        return self._let("fabs({})", flops=0)

    def sqrt(self) -> _Expression:
        return self._let("sqrt({})")

    def __gt__(self, other: float) -> _Expression:
        return _Expression(f"({self} > (real){other!r})", self.steps)

    def choose(self, yes: _Expression | float, no: _Expression | float) -> _Expression:
        return self._let("{} ? {} : {}", yes, no, flops=0)


def traced() -> tuple[str, int]:
    """Statements that set RESULT from MOMENTUM(0) to MOMENTUM(15), and the operations that they do."""
    steps: dict[str, tuple[str, int]] = {}
    result = squared_amplitude([_Expression(f"MOMENTUM({index})", steps) for index in range(16)])
    statements = [f"const real {name} = {text};" for text, (name, _) in steps.items()]
    return " ".join([*statements, f"RESULT = {result};"]), sum(flops for _, flops in steps.values())
