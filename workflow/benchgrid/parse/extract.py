"""The values in one repeat's output."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from benchgrid.base.text import without_colour
from benchgrid.model.metric import Metric, Reader
from benchgrid.parse import parse_text
from benchgrid.parse.computed import checked, formula_values
from benchgrid.parse.fact import Fact
from benchgrid.parse.formula import compile_formula
from benchgrid.parse.json_path import Documents, documents_in, path_values
from benchgrid.parse.markers import told_apart
from benchgrid.parse.patterns import check_text, pattern_values
from benchgrid.parse.pooling import collected, values_of
from benchgrid.parse.shared.columns import label_of
from benchgrid.parse.shared.values import snake
from benchgrid.parse.value import Invalid, Value, Values


class Output:
    """What a program printed, read by its kernel's definitions."""

    def __init__(self, text: str, reader: Reader, variables: Mapping[str, str]) -> None:
        self._text = plain_text(text)
        self._reader, self._variables = reader, variables
        self.values: Values = {}
        self.described: list[Fact] = []  # the facts about the set-up

    def check_text(self) -> None:
        check_text(self._text, self._reader, self._variables)

    def parse(self, doubted: set[str] | None = None) -> None:
        """Add what the kernel's parsers find. `doubted` collects for `repeated.check_pooling`."""
        if not self._reader.parsers:
            return
        facts = facts_of(self._text + "\n", self._reader, self._reader.parsers, doubted)
        found = {fact.format for fact in facts}
        for parser in self._reader.parsers:
            if parser not in found:
                raise Invalid(f"the parser {parser} found nothing in the output")
        self.values |= values_of(facts)
        self.described = [fact for fact in facts if fact.role == "info"]

    def find(self, metric: Metric) -> Values:
        """What the metric's own pattern, path or formula gives."""
        in_formula = metric.name in formula_inputs(self._reader)
        if metric.pattern:
            return pattern_values(self._text, metric, self._variables.values(), in_formula=in_formula)
        if metric.json:
            return path_values(self._documents, metric, self._reader.labels, in_formula=in_formula)
        return formula_values(metric, self.values, self._variables) if metric.formula else {}

    def add(self, metric: Metric) -> None:
        """Add the metric's values, if they pass its checks."""
        self.values |= checked(self.values | self.find(metric), metric, self._variables)

    def check_labels(self) -> None:
        used = {name for _, labels in self.values for name, _ in labels}
        used |= {re.sub(r"_\d+$", "", name) for name in used}  # columns of one name are numbered
        for label in self._reader.labels:
            if label not in used and label_of(snake(label)) not in used:
                is_a_row = any(name == label for name, _ in self.values)
                mend = "; print it beside each value, and not as a metric of its own" if is_a_row else ""
                raise Invalid(f"labels names {label}, which is no column or key of the output{mend}")

    @cached_property
    def _documents(self) -> Documents:
        return documents_in(self._text)


def read_repeat(
    text: str, reader: Reader, variables: Mapping[str, str], wall_time: float, doubted: set[str] | None = None
) -> Output:
    """All values of one repeat. Raises `Invalid` if any is missing or fails a check."""
    output = Output(text, reader, variables)
    output.check_text()
    output.parse(doubted)
    output.values["wall_time", ()] = Value(wall_time, "s", "lower")
    for metric in in_order(reader.metrics):
        output.add(metric)
    output.check_labels()
    return output


def plain_text(text: str) -> str:
    """The output as patterns see it."""
    return without_colour(text).replace("\r\n", "\n").replace("\r", "\n")


def facts_of(
    text: str, reader: Reader, formats: Sequence[str] | None, doubted: set[str] | None = None
) -> list[Fact]:
    """The facts of `text`, with the kernel's word on the columns of its own tables."""
    columns = {metric.name: "result" for metric in reader.metrics if not metric.source}
    columns |= {snake(label): "label" for label in reader.labels}
    return told_apart(collected(parse_text(text, formats, columns, doubted)), text)


def formula_inputs(reader: Reader) -> set[str]:
    return {
        name for metric in reader.metrics if metric.formula for name in compile_formula(metric.formula).names
    }


def in_order(metrics: Sequence[Metric]) -> list[Metric]:
    """A formula may use any metric that is read from the output, so formulas come last."""
    return sorted(metrics, key=lambda metric: bool(metric.formula))
