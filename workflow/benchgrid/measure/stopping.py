"""How widely a cell's repeats spread so far, so that a quiet one can stop early."""

import statistics
from collections.abc import Mapping

from benchgrid.base.intervals import median_interval
from benchgrid.model.metric import Labels, Reader
from benchgrid.model.run import Step
from benchgrid.parse.extract import Output
from benchgrid.parse.value import Invalid, Values
from benchgrid.store.runs import text_of


class Spread:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._samples: dict[tuple[str, Labels], list[float]] = {}

    def add(self, step: Step, output: Mapping[str, bytes]) -> float | None:
        """The widest relative interval among the kernel's speeds; that of wall_time if it reports none."""
        try:
            values = self._printed(text_of(output))
        except Invalid:  # the pattern may yet be corrected
            values = {}
        speeds = {
            key: value.number for key, value in values.items() if value.better and value.number is not None
        }
        for key, number in (speeds or {("wall_time", ()): step.wall_time}).items():
            self._samples.setdefault(key, []).append(number)
        widths = []
        for samples in self._samples.values():
            interval, median = median_interval(samples), abs(statistics.median(samples))
            if interval is None or (not median and interval[0] != interval[1]):
                return None
            widths.append((interval[1] - interval[0]) / (median or 1))
        return max(widths)

    def _printed(self, text: str) -> Values:
        output = Output(text, self._reader, {})
        output.parse(doubted=set())
        for metric in self._reader.metrics:
            if not metric.formula:
                output.values |= output.find(metric)
        return output.values
