"""Is a lower precision worth it? Its speed-up and its error, relative to fp64."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from benchgrid.analysis.matching import case_of, different_sizes, settings_of
from benchgrid.analysis.rates import is_work_rate
from benchgrid.analysis.ratio import Ratio, gain_of
from benchgrid.base.groups import grouped
from benchgrid.base.numbers import number_of
from benchgrid.model.metric import Labels
from benchgrid.model.readings import kernel_of, main_readings, readings, series_key
from benchgrid.model.result import CellResult, Reading, Results

REFERENCE = "fp64"
_BYTES = {"fp16": 2, "bf16": 2, "fp32": 4, "fp64": 8}


@dataclass(frozen=True, slots=True)
class Tradeoff:
    """A cell against the same cell in fp64."""

    cell: CellResult
    reading: Reading
    reference: Reading
    speedup: Ratio
    error: float | None  # relative; None if the kernel reports neither an error nor an answer
    error_metric: str


def find_tradeoffs(results: Results) -> tuple[Tradeoff, ...]:
    """One for each main reading of each cell that was also measured in fp64."""
    found: list[Tradeoff] = []
    measured = (cell for cell in results.cells if cell.status == "ok" and cell.precision)
    for group in grouped(measured, _apart_from_precision).values():
        exact = next((cell for cell in group if cell.precision == REFERENCE), None)
        if exact is None or kernel_of(results, exact).builtin == "caches":  # it moves bytes, not numbers
            continue
        for cell in group:
            if cell.precision != REFERENCE:
                found += _tradeoffs(results, cell, exact)
    return tuple(found)


def _tradeoffs(results: Results, cell: CellResult, exact: CellResult) -> Iterator[Tradeoff]:
    """Of two problems of different sizes, neither the times nor the answers compare."""
    sizes = different_sizes([cell, exact], kernel_of(results, cell))
    # A text that differs, such as an input's name, is most likely the same problem in another precision.
    is_resized = any(number_of(settings_of(cell).get(name, "")) is not None for name in sizes)
    error = (None, "") if is_resized and not readings(cell, "error") else _error(results, cell, exact)
    for reading, reference, factor in _speeds(results, cell, exact):
        if not is_resized or is_work_rate(reading):
            yield Tradeoff(cell, reading, reference, gain_of([reference], [reading]).times(factor), *error)


def find_unfit(results: Results) -> tuple[CellResult, ...]:
    """The cells that have no result in their precision, although they have one in another."""
    fit = {_apart_from_precision(cell) for cell in results.cells if cell.status == "ok" and cell.precision}
    return tuple(
        cell
        for cell in results.cells
        if cell.precision and cell.status != "ok" and _apart_from_precision(cell) in fit
    )


def _apart_from_precision(cell: CellResult) -> Labels:
    return case_of(cell, "precision")


def _speeds(results: Results, cell: CellResult, exact: CellResult) -> list[tuple[Reading, Reading, float]]:
    """Readings, their twins in fp64, and what turns the ratio of the two into that of the work done.

    It is the main metric, unless that counts bytes: at the same bandwidth, half as many take half the time.
    """
    main = main_readings(results, cell, speed=True)
    if not main or main[0].unit != "B/s":
        return [(*pair, 1) for pair in _paired(main, exact)]
    own = [r for r in readings(cell) if r.better and not r.counter and r.metric != "wall_time"]
    instead = next((r for unit in ("FLOP/s", "1/s", "s") for r in own if r.unit == unit), main[0])
    if instead.unit == "s" and cell.precision in _BYTES:
        narrower = _BYTES[REFERENCE] / _BYTES[cell.precision]
        rates, times = _paired(main, exact), readings(cell, instead.metric)
        if _is_sized_in_bytes(main[0]) or _times_are_rounded_rates(rates, times, exact, narrower):
            return [(*pair, narrower) for pair in rates]
    return [(*pair, 1) for pair in _paired(readings(cell, instead.metric), exact)]


def _paired(own: list[Reading], exact: CellResult) -> list[tuple[Reading, Reading]]:
    """Those that have a positive value, as has their twin."""
    twins = ((reading, _twin(reading, exact)) for reading in own)
    return [(reading, twin) for reading, twin in twins if twin and reading.value > 0 and twin.value > 0]


def _twin(reading: Reading, exact: CellResult) -> Reading | None:
    """The same reading in fp64. Where the size is told in bytes, the same numbers have another there."""
    alike = [other for other in readings(exact, reading.metric) if other.unit == reading.unit]
    twins = [other for other in alike if other.labels == reading.labels]
    if not twins and _is_sized_in_bytes(reading):
        rest = dict(reading.labels) | {"size": ""}
        twins = [other for other in alike if dict(other.labels) | {"size": ""} == rest]
    return twins[0] if len(twins) == 1 else None


def _is_sized_in_bytes(reading: Reading) -> bool:
    return dict(reading.labels).get("size", "").endswith("B")


def _times_are_rounded_rates(
    rates: list[tuple[Reading, Reading]], times: list[Reading], exact: CellResult, narrower: float
) -> bool:
    """Whether the bandwidths have more digits than the times, and within their rounding tell the same."""
    by_labels = {time.labels: time for time in times}
    for rate, exact_rate in rates:
        time = by_labels.get(rate.labels)
        if time is None or (exact_time := _twin(time, exact)) is None:
            return False
        digit = _last_digit(time, exact_time)
        speedup = narrower * rate.value / exact_rate.value
        is_coarser = digit * rate.value > 10 * _last_digit(rate, exact_rate) * time.value
        if not is_coarser or abs(exact_time.value - speedup * time.value) > digit * (1 + speedup) / 2:
            return False
    return bool(rates)


def _last_digit(*both: Reading) -> float:
    """The place value of the last digit that any of their samples needs."""
    samples = (
        Decimal(f"{sample:.12g}").normalize() for reading in both for sample in reading.samples if sample
    )
    return 10.0 ** min((int(sample.as_tuple().exponent) for sample in samples), default=0)


def _error(results: Results, cell: CellResult, exact: CellResult) -> tuple[float | None, str]:
    """The kernel's own `error`, else the largest relative difference of an answer from that in fp64."""
    if own := readings(cell, "error"):
        return max(abs(reading.value) for reading in own), "error"
    checked = {agreement.metric for agreement in kernel_of(results, cell).agreements}
    answers = {
        series_key(reading): reading.value
        for reading in readings(exact)
        # Without `agree_across`, an answer is what has no direction and no unit, such as a checksum.
        if (reading.metric in checked if checked else not (reading.better or reading.unit or reading.counter))
    }
    errors = [
        (abs(reading.value / answer - 1), reading.metric)
        for reading in readings(cell)
        if (answer := answers.get(series_key(reading)))
    ]
    return max(errors) if errors else (None, "")
