"""A metric's value in one repeat, and why there may be none."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from benchgrid.model.metric import Labels, Metric

MOST_VALUES = 1_000_000  # in one output; more would take gigabytes
_NEVER_NEGATIVE = frozenset(("time", "runtime", "elapsed", "latency", "flops", "bandwidth", "throughput"))

TAKES: dict[str, Callable[[Sequence[float]], float]] = {
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "min": min,
    "max": max,
    "sum": math.fsum,
    "median": statistics.median,
}


class Invalid(Exception):
    """The output does not give a value that can be trusted."""


class Missing(Invalid):
    """The output has nothing for a metric."""


class Value(NamedTuple):
    number: float | None  # None: a counter that was not counted
    unit: str
    better: str = ""
    counter: bool = False
    note: str = ""
    rows: tuple[float, ...] = ()  # the numbers in a user's own table of which it is the median


class Found(NamedTuple):
    """One match of a pattern or path, in base units."""

    labels: Labels
    number: float
    unit: str


Values = dict[tuple[str, Labels], Value]


def full_name(metric: str, labels: Labels) -> str:
    return " ".join([metric, *(f"{name}={value}" for name, value in labels)])


def refuse_negative(metric: str, number: float) -> None:
    """Programs print -1 for a run that failed, which would pass for the best time yet."""
    if number < 0 and metric in _NEVER_NEGATIVE:
        raise Invalid(f"{metric} is below zero; if it is a difference, give it another name")


def value_of(metric: Metric, number: float, unit: str) -> Value:
    """The value of a number that is in the base unit `unit`."""
    if not math.isfinite(number):
        raise Invalid(f"{metric.name}: {number} is not a finite number")
    refuse_negative(metric.name, number)
    return Value(number, unit, metric.direction(unit))


def taken(metric: Metric, matches: Iterable[Found]) -> Values:
    """One value for each set of labels: its only match, or the one that `take` chooses."""
    numbers: dict[Labels, list[float]] = {}
    units: dict[Labels, str] = {}
    for count, (labels, number, unit) in enumerate(matches):
        if units.setdefault(labels, unit) != unit:
            raise Invalid(mixed_units(metric.name, labels, (units[labels], unit)))
        if count == MOST_VALUES:
            raise Invalid(f"{metric.name} matches over {MOST_VALUES:,} times; make it match less")
        numbers.setdefault(labels, []).append(number)
    values = {}
    for labels, found in numbers.items():
        if len(found) > 1 and not metric.take:
            raise Invalid(
                f"{full_name(metric.name, labels)}: the {'path' if metric.json else 'pattern'} matches "
                f"{len(found)} times; say which counts with take: {', '.join(TAKES)}"
            )
        try:
            number = TAKES[metric.take or "first"](found)
        except OverflowError:
            number = math.inf
        values[metric.name, labels] = value_of(metric, number, units[labels])
    return values


def mixed_units(metric: str, labels: Labels, units: Iterable[str]) -> str:
    names = " and ".join(unit or "no unit" for unit in dict.fromkeys(units))
    return f"{full_name(metric, labels)} comes in {names}, which cannot be pooled; give the metric a unit"
