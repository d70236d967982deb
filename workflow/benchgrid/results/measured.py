"""The readings of a run that benchgrid measured."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from benchgrid.config.values import precision_of
from benchgrid.model.metric import Labels, Reader
from benchgrid.model.result import Reading, Result
from benchgrid.model.run import Run, Step
from benchgrid.parse import Fact, parse_text, review_counters
from benchgrid.parse.extract import read_repeat
from benchgrid.parse.pooling import values_of
from benchgrid.parse.repeated import check_pooling
from benchgrid.parse.value import Invalid, Values, full_name, mixed_units
from benchgrid.store.runs import text_of

Output = Callable[[Step], Mapping[str, bytes]]
_DESCRIBED = (
    "device",
    "driver",
    "libraries",
    "blas",
    "variant",
    "device_type",
    "threads",
    "cores",
    "fits_in",
)


def parse_run(run: Run, output: Output, reader: Reader) -> list[Result]:
    """Formulas and expected answers get the run's `variables`."""
    told = run.cell.precision
    steps = run.repeats
    repeats: list[Values] = []
    doubted = set[str]() if len(steps) > 1 else None
    try:
        for number, step in enumerate(steps, 1):
            values, described = _repeat(run, step, output(step), reader, doubted)
            if repeats and (odd := values.keys() ^ repeats[0].keys()):
                raise Invalid(f"{full_name(*min(odd))} is in only one of the repeats 1 and {number}")
            for key, value in values.items() if repeats else ():
                if value.unit != repeats[0][key].unit and not value.counter:
                    raise Invalid(mixed_units(*key, (repeats[0][key].unit, value.unit)))
            repeats.append(values)
        if doubted is not None:
            check_pooling(repeats, doubted, reader)
        readings = [
            Reading(
                metric,
                value.unit,
                labels,
                _samples(repeats, (metric, labels)),
                value.better,
                value.counter,
                value.note,
            )
            for (metric, labels), value in repeats[0].items()
        ]
        readings += _counters(run, output)
        context = {fact.metric: str(fact.value) for fact in described if fact.metric in _DESCRIBED}
        return [
            Result("ok", "", tuple(found), context, precision)
            for precision, found in _by_precision(readings, told)
        ]
    except Invalid as reason:
        return [Result("invalid", str(reason), precision=told)]


def _samples(repeats: list[Values], key: tuple[str, Labels]) -> tuple[float, ...]:
    return tuple(number for values in repeats if (number := values[key].number) is not None)


def _repeat(
    run: Run, step: Step, output: Mapping[str, bytes], reader: Reader, doubted: set[str] | None
) -> tuple[Values, list[Fact]]:
    if step.note:
        raise Invalid(step.note)
    params = dict(run.cell.params)
    read = read_repeat(text_of(output), reader, params | run.variables, step.wall_time, doubted)
    if "stream" in reader.parsers and "threads" in params:
        for used in {dict(labels).get("threads") for _, labels in read.values} - {None, params["threads"]}:
            raise Invalid(f"the cell has {params['threads']} threads, but its output says {used}")
    return read.values, read.described


def _counters(run: Run, output: Output) -> list[Reading]:
    passes = [(step.group, list(_pass(step, output(step)))) for step in run.passes]
    seen = Counter((reading.metric, reading.labels) for _, readings in passes for reading in readings)
    return [
        replace(found, labels=(*found.labels, ("group", group)))
        if seen[found.metric, found.labels] > 1
        else found
        for group, readings in passes
        for found in readings
    ]


def _pass(step: Step, output: Mapping[str, bytes]) -> Iterator[Reading]:
    if step.note:
        yield Reading("counters", "", (), (), counter=True, note=step.note)
    if "counters" not in output:
        return
    region = {
        fact.metric: fact.value
        for fact in parse_text(output["stdout"].decode(errors="replace"), ["jsonl"])
        if fact.role == "info"
    }
    if "region_iterations" in region:
        yield Reading("iterations_counted", "", (), (float(region["region_iterations"] or 0),), counter=True)
    facts = parse_text(output["counters"].decode(errors="replace"), ["perf-stat", "jsonl"])
    cpu_time = float(region.get("region_cpu_time") or step.cpu_time)
    counted = [fact for fact in review_counters(facts, cpu_time) if fact.role == "counter"]
    for (metric, labels), value in values_of(without_idle_shares(counted)).items():
        note = f"{metric} not counted: {value.note}" if value.number is None else ""
        yield Reading(
            metric, value.unit, labels, () if value.number is None else (value.number,), "", True, note
        )


def without_idle_shares(facts: list[Fact]) -> list[Fact]:
    """A multiplexing share is shown only beside a count."""
    counted = {fact.metric for fact in facts if fact.value is not None}
    return [fact for fact in facts if fact.metric != "multiplex_share" or fact.labels.get("event") in counted]


def _by_precision(readings: list[Reading], told: str) -> Iterator[tuple[str, list[Reading]]]:
    """A log's own word on precision fills in a cell that has none, and must not contradict one that has."""
    named = {precision_of(said) for reading in readings if (said := dict(reading.labels).get("precision"))}
    if told in ("fp16", "bf16", "fp32", "fp64") and named and told not in named:
        raise Invalid(f"the cell is {told}, but its output says {', '.join(sorted(named))}")
    if told and named - {told}:
        yield told, readings
        return
    parts: dict[str, list[Reading]] = {}
    for reading in readings:
        labels = dict(reading.labels)
        precision = precision_of(labels.pop("precision", told or (min(named) if len(named) == 1 else "")))
        parts.setdefault(precision, []).append(
            replace(reading, labels=tuple(labels.items())) if named else reading
        )
    yield from parts.items()
