"""Which of a log's facts are repeats of one experiment."""

import statistics
from collections.abc import Iterable
from itertools import islice

from benchgrid.base.units import better_for, better_for_metric
from benchgrid.model.metric import Labels
from benchgrid.parse.fact import Fact
from benchgrid.parse.value import MOST_VALUES, Invalid, Value, Values, full_name, mixed_units, refuse_negative

OWN_FORMATS = ("csv", "jsonl", "pattern")  # their names are the user's choice


def collected(facts: Iterable[Fact]) -> list[Fact]:
    found = list(islice(facts, MOST_VALUES + 1))
    if len(found) > MOST_VALUES:
        raise Invalid(f"the output holds over {MOST_VALUES:,} values; `benchgrid parse` can list them")
    return found


def values_of(facts: Iterable[Fact]) -> Values:
    """The results and counters among `facts`. An experiment printed several times gives its median."""
    return {key: _median(found) for key, found in group(facts).items()}


def group(facts: Iterable[Fact]) -> dict[tuple[str, Labels], list[Value]]:
    """Each result's and counter's values, one for each time that the log holds it."""
    formats: dict[tuple[str, Labels], dict[str, list[Value]]] = {}
    for fact in facts:
        if fact.role == "info" or (isinstance(fact.value, str) and fact.valid):
            continue
        labels = identity(fact)
        value = _value(fact, labels)
        repeats = formats.setdefault((fact.metric, labels), {}).setdefault(fact.format, [])
        if repeats and repeats[0].unit != value.unit and not value.counter:
            raise Invalid(mixed_units(fact.metric, labels, (repeats[0].unit, value.unit)))
        repeats.append(value)
    return {
        (metric, (*labels, ("format", name)) if len(found) > 1 else labels): values
        for (metric, labels), found in formats.items()
        for name, values in found.items()
    }


def identity(fact: Fact) -> Labels:
    """The labels that a fact shares with its repeats."""
    return tuple(label for label in fact.labels.items() if label[0] != "repeat")


def _value(fact: Fact, labels: Labels) -> Value:
    number = fact.value if fact.valid and isinstance(fact.value, int | float) else None
    if fact.role == "counter":
        return Value(number, fact.unit, counter=True, note=fact.note)
    if number is None:
        raise Invalid(f"{full_name(fact.metric, labels)}: {fact.note or 'the log says that it failed'}")
    if fact.format in OWN_FORMATS:
        refuse_negative(fact.metric, number)
        return Value(number, fact.unit, better_for_metric(fact.metric, fact.unit), rows=(number,))
    return Value(number, fact.unit, better_for(fact.unit))


def _median(values: list[Value]) -> Value:
    counted = [value for value in values if value.number is not None]
    numbers = [value.number for value in values if value.number is not None]
    if not counted:
        return values[0]
    rows = tuple(numbers) if counted[0].rows else ()
    return counted[0]._replace(number=statistics.median(numbers), rows=rows)
