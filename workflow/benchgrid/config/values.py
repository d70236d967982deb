"""The kinds of value that a config holds, each made from the text that was typed."""

import difflib
import re
import shlex
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from benchgrid.base.clock import seconds_of
from benchgrid.base.numbers import number_of
from benchgrid.base.units import to_base
from benchgrid.config.yaml_text import Unquoted

T = TypeVar("T")
SCALAR: dict[str, Any] = {"type": ["string", "number", "boolean"]}
ONE_OR_MANY: dict[str, Any] = {"anyOf": [SCALAR, {"type": "array", "items": SCALAR}]}
CTYPES = {"fp16": "_Float16", "bf16": "__bf16", "fp32": "float", "fp64": "double", "fp128": "_Float128"}
PRECISIONS = (*CTYPES, "fp8", "tf32", "int8", "mixed")
RESOURCE_NAMES = ("nodes", "ranks", "ranks_per_node", "gpus")
NODE_NAMES = ("node_cores", "node_memory", "node_gpus")
_ALIASES = {
    "fp16": ("half", "f16", "float16"),
    "bf16": ("bfloat16",),
    "fp32": ("single", "float", "f32", "float32", "sp"),
    "fp64": ("double", "f64", "float64", "dp"),
}
_ABBREVIATED = re.compile(r"[+-]?(\d+(\.\d*)?[eE]\+?\d\d?|\d{1,3}(_\d{3})+)", re.ASCII)
_NUMERAL = r"-?\d+(?:\.\d+)?(?:[eE]\d+)?"
_NOT_ONE_VALUE = {
    rf"[{{\[]?({_NUMERAL}) *(?:\.\.+=?|…| to ) *({_NUMERAL})([ .].*)?[}}\]]?": "write {{from: {0}, to: {1}}}",
    r"(?:range|seq) *[( ] *(\d+)[, ]+(\d+).*": "write {{from: {0}, to: {1}}}",
    rf"({_NUMERAL}(?:, +{_NUMERAL})+)": "write [{0}]",
    rf"({_NUMERAL} *(?:\*\*?|\^|<<) *{_NUMERAL})": "write the number, or compute it in derive",
    r"\d+ *(?:\*\*|\^) *[\[({].*\.\..*|\.\.+|…": "write a range, as in {{from: 1, to: 8, times: 2}}",
    r"[1-9]\d{0,2}(?:,000)+": "write the number without commas",
    r"(\d+\w?) *\.\.+=? *\{?(\w+)\}?": "write {{from: {0}, to: {1}}}",
}
# These may be what they seem, such as sets of CPUs or ratios, but not where they read as a sweep.
_AMOUNT = r"(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]\d+|[kKMG]i?B?)?"
_MAYBE_A_RANGE = {
    rf"({_AMOUNT}) *(?:[-–—:~]|->|=>) *({_AMOUNT})": "write {{from: {0}, to: {1}}}",
    rf"{_AMOUNT}[-:]{_AMOUNT}(?:[:/]| step | by )[x*+]?{_AMOUNT}": "write {{from: 1, to: 9, step: 2}}",
}
_MAYBE_A_LIST = {
    rf"{_AMOUNT}(?:-{_AMOUNT})?(?:(?: *[,;|] *| +){_AMOUNT}(?:-{_AMOUNT})?)+": "write a list: [1, 2, 4]",
}
_QUANTITY = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(.*?)\s*")


def suggest(word: str, known: Iterable[str]) -> str:
    """The likely mend for an unknown word."""
    known = list(known)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]}?" if close else f"known: {', '.join(known[:40]) or 'none'}"


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("needs a value" if value is None else "must be one value, not a list or mapping")
    if "\0" in value:
        raise ValueError("holds a NUL character")
    return value


def quantity(text: str) -> tuple[float, str]:
    """A number with its unit, in base units."""
    if not (match := _QUANTITY.fullmatch(text)):
        raise ValueError(f"{text!r} does not start with a number")
    return to_base(float(match[1]), match[2])


def duration_of(value: Any) -> float:
    text = _text(value).strip()
    parts = re.findall(r"([\d.]+)\s*([a-zA-Z]+)\s*", text)
    seconds = 0.0
    if re.fullmatch(r"(\d+-)?\d+:\d\d:\d\d", text):
        seconds = seconds_of(text)
    elif re.fullmatch(r"(\d*\.?\d+\s*[a-zA-Z]+\s*)+", text):
        times = [to_base(float(number), "min" if unit == "m" else unit.lower()) for number, unit in parts]
        seconds = sum(number for number, _ in times) if all(unit == "s" for _, unit in times) else 0.0
    if not 0 < seconds < 1e10:
        raise ValueError(
            f"{text!r} is not a time above zero with a unit; write 30s, 10min, 2h, 7d or HH:MM:SS"
        )
    return seconds


def memory_of(value: Any) -> int:
    """Bytes. A GB is 2**30 of them here, as it is to Slurm and PBS."""
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*(b|[kmgt](?:i?b)?)\s*", _text(value).lower())
    if not match or not float(match[1]):
        raise ValueError(
            f"{value!r} is not an amount of memory with a unit; write 500MB or 12GB, or B for bytes"
        )
    return int(float(match[1]) * 1024 ** "bkmgt".index(match[2][0]))


def count_of(value: Any, least: int = 1) -> int:
    number = number_of(_text(value))
    if number is None or number != int(number) or not least <= number <= 10**6:
        mend = "; a formula belongs in derive" if re.search(r"\w *(\*|/|\+| - )", value) else ""
        raise ValueError(f"{value!r} is not a whole number from {least} to 1000000{mend}")
    return int(number)


def _number(value: Any) -> float:
    if (number := number_of(_text(value))) is None:
        raise ValueError(f"{value!r} is not a number")
    return number


def _tolerance(value: Any) -> float:
    number = _number(_text(value).removesuffix("%")) / (100 if value.endswith("%") else 1)
    if number < 0:
        raise ValueError("cannot be negative")
    return number


def _percentage(value: Any) -> float:
    if not _text(value).endswith("%"):
        raise ValueError(f"{value!r} needs the unit %, as in 2%")
    return _tolerance(value)


def _rate(unit: str, example: str) -> BeforeValidator:
    def convert(value: Any) -> float:
        number, found = quantity(_text(value))
        if found != unit or number <= 0:
            raise ValueError(f"{value!r} needs a unit, as in {example}")
        return number

    return BeforeValidator(convert)


def precision_of(value: Any) -> str:
    """The usual name of a precision; one of the user's own stays as typed."""
    lower = _text(value).strip().lower()
    aliased = (name for name, aliases in _ALIASES.items() if lower in aliases)
    return lower if lower in PRECISIONS else next(aliased, value)


def checked_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.+@ -]*", text) or len(text.encode()) > 100:
        raise ValueError(
            "a name is up to 100 letters, digits, spaces and _ . + @ -, and starts with a letter or digit"
        )
    return text


def _identifier(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII):
        cut_formula = "; put a formula that holds a comma in quotes" if ")" in text else ""
        raise ValueError(f"must be letters, digits and _, and not start with a digit{cut_formula}")
    return text


def _script(value: Any) -> str:
    return "\n".join(map(_text, listed(value))).strip("\n")


def _words(value: Any) -> list[str]:
    return [_text(item) for item in value] if isinstance(value, list) else shlex.split(_text(value))


def _options(value: Any) -> list[str]:
    """Command-line options: one text, or a list in which `--mail-type END` may be one item."""
    if not isinstance(value, list):
        return _words(value)
    items = _words(value)
    return [word for item in items for word in (_words(item) if re.match(r"-[\w-]+ ", item) else [item])]


def setting_of(value: Any) -> str | tuple[str, ...]:
    """A value for a placeholder: one word, or several."""
    if isinstance(value, list):
        return tuple(map(_text, value))
    _refuse_lookalikes(value, _NOT_ONE_VALUE)
    return _text(value)


def swept(values: list[T]) -> list[T]:
    """The values of a parameter, unless one of them is more likely meant as several."""
    if len(values) == 1:
        _refuse_lookalikes(values[0], _MAYBE_A_RANGE | _MAYBE_A_LIST)
    elif _read_as_a_sweep(values):
        for value in values:
            _refuse_lookalikes(value, _MAYBE_A_RANGE)
    return values


def _read_as_a_sweep(values: Iterable[object]) -> bool:
    """As `[1-6, 8]` does. `[1-3, 1-7]` would repeat values, and `[1-3, 4-7]` would be written `1-7`."""
    numbers = (re.findall(r"\d+(?:\.\d+)?", value) for value in values if isinstance(value, str))
    spans = sorted([float(number) for number in found] for found in numbers)
    if not all(spans) or any(span[0] == 0 and len(span) > 1 for span in spans):  # words, or CPUs
        return False
    for before, after in pairwise(spans):
        adjoins = len(before) > 1 and len(after) > 1 and after[0] == max(before) + 1
        if after[0] <= max(before) or adjoins:
            return False
    return all(span[0] < max(span) for span in spans if len(span) > 1)


def _refuse_lookalikes(value: Any, mends: dict[str, str]) -> None:
    for pattern, mend in mends.items() if isinstance(value, Unquoted) else ():
        if match := re.fullmatch(pattern, value):
            raise ValueError(
                f"{value} would be one value, passed as text; {mend.format(*match.groups())}, "
                "or put it in quotes if the text is meant"
            )


def spelt_out(value: str | tuple[str, ...]) -> str | tuple[str, ...]:
    """A value as programs get it. To atoi and the shell, 1e6 is no million, so it becomes 1000000."""
    return _digits(value) if isinstance(value, str) else tuple(map(_digits, value))


def _digits(text: str) -> str:
    if isinstance(text, Unquoted) and _ABBREVIATED.fullmatch(text):
        number = Decimal(text)
        if abs(number) < 2**63 and number == int(number):
            return str(int(number))
    return str(text)


def _expectation(value: Any) -> float | str:
    """A number, or a formula of placeholders that gives one for each cell."""
    if re.search(r"\{\w+\}", _text(value)):
        return str(value)
    if (number := number_of(value)) is None:
        raise ValueError(f"{value!r} is not a number; a cell's own value stands in braces: '{{energy}}'")
    return number


def text_of(value: str | tuple[str, ...]) -> str:
    return value if isinstance(value, str) else " ".join(value)


_TEXT = WithJsonSchema({"type": "string"})
Text = Annotated[str, BeforeValidator(_text), WithJsonSchema(SCALAR)]
Name = Annotated[str, AfterValidator(checked_name)]
Identifier = Annotated[str, AfterValidator(_identifier)]
Script = Annotated[str, BeforeValidator(_script), WithJsonSchema(ONE_OR_MANY)]
Options = Annotated[list[str], BeforeValidator(_options), WithJsonSchema(ONE_OR_MANY)]
# Validated by our function alone, since pydantic would forget whether the value stood in quotes.
Setting = Annotated[str | tuple[str, ...], PlainValidator(setting_of), WithJsonSchema(ONE_OR_MANY)]
Variable = Annotated[Setting, AfterValidator(spelt_out)]
EnvironmentValue = Annotated[
    str, BeforeValidator(lambda value: _digits(_text(value))), WithJsonSchema(SCALAR)
]
Many = Annotated[list[T], BeforeValidator(listed), Field(json_schema_extra={"x-one-or-many": True})]
Count = Annotated[int, BeforeValidator(count_of)]
CountOrZero = Annotated[int, BeforeValidator(lambda value: count_of(value, least=0))]
Expectation = Annotated[float | str, BeforeValidator(_expectation), WithJsonSchema(SCALAR)]
Tolerance = Annotated[float, BeforeValidator(_tolerance), WithJsonSchema(SCALAR)]
Percentage = Annotated[float, BeforeValidator(_percentage), _TEXT]
Duration = Annotated[float, BeforeValidator(duration_of), WithJsonSchema(SCALAR)]
Memory = Annotated[int, BeforeValidator(memory_of), _TEXT]
Flops = Annotated[float, _rate("FLOP/s", "7 TFLOP/s"), _TEXT]
Bandwidth = Annotated[float, _rate("B/s", "900 GB/s"), _TEXT]
Precision = Annotated[str, BeforeValidator(precision_of), AfterValidator(checked_name)]
