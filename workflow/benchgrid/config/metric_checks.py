"""Mistakes in how a kernel's output is read."""

import re
from collections.abc import Collection, Iterator

from benchgrid.config import values as v
from benchgrid.config.models import Config, Kernel, Metric
from benchgrid.config.study_checks import Mistakes
from benchgrid.parse.formula import compile_formula
from benchgrid.parse.json_path import steps_of
from benchgrid.parse.patterns import PLACEHOLDER, value_groups


def metric_mistakes(kernel: Kernel, config: Config, variables: Collection[str]) -> Mistakes:
    for name, metric in kernel.metrics.items():
        for rest, message in _metric(name, metric, kernel, variables):
            yield ("metrics", name, *rest), message
    for key in ("require", "forbid"):
        for index, pattern in enumerate(getattr(kernel, key)):
            for message in _text_check(pattern, key, variables):
                yield (key, index), message
    paths = any(metric.json_path for metric in kernel.metrics.values())
    if kernel.labels and not (paths or set(kernel.parsers) & {"csv", "jsonl"}):
        mend = "name its format with parsers: [csv] or [jsonl]. A pattern's labels are its named groups"
        yield ("labels",), f"names columns of a table, and none is read; {mend}"
    known = ["wall_time", *kernel.metrics]
    if kernel.main and not (kernel.use or kernel.parsers) and kernel.main not in known:
        yield ("main",), f"unknown metric; {v.suggest(kernel.main, known)}"


def _text_check(pattern: str, key: str, variables: Collection[str]) -> Iterator[str]:
    for name in PLACEHOLDER.findall(pattern):
        if name not in variables:
            mend = rf"{v.suggest(name, variables)} (as text: \{{{name}}})"
            yield f"{{{name}}} is no parameter or variable; {mend}"
    for braces in re.findall(r"(?<!\\)(?<!\\N)\{[^{}]+\}", PLACEHOLDER.sub("", pattern)):
        if any(word in variables for word in re.findall(r"\w+", braces)):
            yield f"{braces} is no placeholder; a pattern takes only a name, so compute the text in derive"
    try:
        if all(re.search(PLACEHOLDER.sub("x", pattern), text) for text in ("", "\0")):
            verdict = "pass" if key == "require" else "fail"
            yield f"matches even an empty output, so it would {verdict} every run"
    except re.error as error:
        yield f"is not a regular expression: {error}"


def _metric(name: str, metric: Metric, kernel: Kernel, variables: Collection[str]) -> Mistakes:
    parsed = bool(kernel.use or kernel.parsers)
    ways = {"a pattern": metric.pattern, "a json path": metric.json_path, "a formula": metric.formula}
    given = [way for way, text in ways.items() if text]
    if name == "wall_time" and given:
        yield (), "is measured by benchgrid itself; choose another name"
    elif len(given) > 1:
        yield (), f"has both {given[0]} and {given[1]}; keep one"
    elif not (given or parsed or name == "wall_time"):
        yield (), "needs a pattern or a formula, or a path in json"
    for used in PLACEHOLDER.findall(metric.pattern):
        if used in kernel.names:
            yield ("pattern",), rf"takes no placeholder such as {{{used}}}; match the value with \S+"
    if re.fullmatch(r"[kmgt]b/s(ec)?", metric.unit) and metric.unit[0] != "k":
        yield (
            ("unit",),
            f"could be bytes or bits; write {metric.unit[0].upper()}B/s or {metric.unit[0].upper()}bit/s",
        )
    if metric.take and not (metric.pattern or metric.json_path):
        yield ("take",), "chooses among a pattern's matches, and there is no pattern"
    if (metric.rtol is not None or metric.atol) and metric.expect is None and not metric.agree_across:
        yield (), "has a tolerance, but neither expect nor agree_across"
    for axis in metric.agree_across:
        if axis not in (axes := ["machine", "precision", "host", *kernel.names]):
            yield ("agree_across",), f"{axis} is no axis of this kernel; {v.suggest(axis, axes)}"
    try:
        if metric.pattern and not value_groups(re.compile(metric.pattern)):
            yield ("pattern",), r"needs a group around the number, as in 'rate: (\S+)'"
        for used in compile_formula(metric.formula)[1] if metric.formula else ():
            if not parsed and used not in (known := _inputs(name, kernel, variables)):
                yield ("formula",), f"{used} is no parameter or earlier metric; {v.suggest(used, known)}"
    except re.error as error:
        yield ("pattern",), f"is not a regular expression: {error}"
    except ValueError as error:
        yield ("formula",), str(error)
    for message in _path(metric.json_path, kernel):
        yield ("json",), message
    if isinstance(metric.expect, str):
        for message in _expectation(metric.expect, kernel, variables):
            yield ("expect",), message


def _path(path: str, kernel: Kernel) -> Iterator[str]:
    for used in PLACEHOLDER.findall(path):
        if used in kernel.names:
            yield f"takes no placeholder such as {{{used}}}; write * for any key or item"
    try:
        steps_of(path)
    except ValueError as error:
        yield str(error)


def _expectation(formula: str, kernel: Kernel, variables: Collection[str]) -> Iterator[str]:
    known = [*variables, *_labels(kernel)]
    try:
        for used in compile_formula(formula).names:
            if used not in known and (f"{{{used}}}" in formula or not (kernel.use or kernel.parsers)):
                yield f"{used} is no parameter, variable or label; {v.suggest(used, known)}"
    except ValueError as error:
        yield str(error)


def _labels(kernel: Kernel) -> list[str]:
    patterns = (metric.pattern for metric in kernel.metrics.values())
    return [*(label for text in patterns for label in re.findall(r"\(\?P<(\w+)>", text)), *kernel.labels]


def _inputs(formula: str, kernel: Kernel, variables: Collection[str]) -> list[str]:
    names = list(kernel.metrics)
    read = [name for name, metric in kernel.metrics.items() if metric.pattern or metric.json_path]
    earlier = names[: names.index(formula)]
    return ["wall_time", *variables, *read, *_labels(kernel), *earlier]
