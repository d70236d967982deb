"""Metrics that formulas compute, and the answers that a config expects."""

from collections.abc import Mapping
from typing import Any

from benchgrid.base.units import base_unit, to_base
from benchgrid.model.metric import Labels, Metric
from benchgrid.parse.formula import FormulaError, compile_formula
from benchgrid.parse.value import Invalid, Missing, Values, full_name, value_of

_ROUNDING = 1e-15  # of arithmetic and of a change of unit


class _Input:
    """A metric's values. One that lacks a label serves every value of that label."""

    def __init__(self, name: str, values: Values) -> None:
        self.labels = [labels for metric, labels in values if metric == name]
        self._numbers = {frozenset(labels): values[name, labels].number for labels in self.labels}
        shapes = {frozenset(dict(labels)) for labels in self.labels}
        self._shapes = sorted(shapes, key=lambda shape: (-len(shape), sorted(shape)))

    def at(self, labels: Labels) -> float | None:
        for shape in self._shapes:
            if (key := frozenset(label for label in labels if label[0] in shape)) in self._numbers:
                return self._numbers[key]
        return None


def formula_values(metric: Metric, values: Values, variables: Mapping[str, str]) -> Values:
    """The formula's value for each set of labels that its inputs have. Inputs are in base units."""
    formula = compile_formula(metric.formula)
    inputs = {name: _Input(name, values) for name in formula.names}
    sets = [labels for given in inputs.values() for labels in given.labels]
    most = max(map(len, sets), default=0)
    widest = {frozenset(labels): labels for labels in sets if len(labels) == most}
    results = {}
    for labels in widest.values() or [()]:
        known: dict[str, Any] = dict(labels)
        known |= {name: number for name, given in inputs.items() if (number := given.at(labels)) is not None}
        try:
            number = float(formula.number({**variables, **known}))
        except FormulaError as error:
            raise Invalid(f"{full_name(metric.name, labels)}: its formula has no value: {error}") from error
        results[metric.name, labels] = value_of(metric, *to_base(number, metric.unit))
    return results


def checked(values: Values, metric: Metric, variables: Mapping[str, str]) -> Values:
    """The values of `metric`, held to what the config expects, and with its unit and direction."""
    found = {key: value for key, value in values.items() if key[0] == metric.name}
    if not found:
        others = ", ".join(sorted({name for name, _ in values})[:12])
        raise Missing(f"{metric.name} is missing: it has no pattern, and the output gives only {others}")
    for (name, labels), value in found.items():
        if not value.unit and value.number is not None:  # a parser's, as from a column named `time`
            value = value._replace(
                number=to_base(value.number, metric.unit)[0], unit=base_unit(metric.unit)[1]
            )
        if (better := metric.direction(value.unit)) != value.better:
            value = value._replace(better=better)
        found[name, labels] = value
        if metric.expect is not None and value.number is not None:
            _hold(value.number, metric, labels, variables)
    return found


def _hold(number: float, metric: Metric, labels: Labels, variables: Mapping[str, str]) -> None:
    computed = isinstance(metric.expect, str)
    try:
        expected = compile_formula(str(metric.expect)).number({**variables, **dict(labels)})
    except FormulaError as error:
        raise Invalid(f"{metric.name}: its expect has no value: {error}") from error
    factor = float(base_unit(metric.unit)[0])
    printed = number / factor
    rounding = _ROUNDING if factor != 1 or metric.formula or computed else 0.0
    allowed = max((rounding if metric.rtol is None else metric.rtol) * abs(expected), metric.atol)
    if abs(printed - expected) > allowed:
        got, wanted = (str(value).removesuffix(".0") for value in (printed, expected))
        raise Invalid(f"{full_name(metric.name, labels)} is {got}, but {wanted} is expected")
