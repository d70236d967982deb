"""Numbers, units and names as programs print them."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import isfinite

from benchgrid.base.units import base_unit, to_base

NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|nan|NaN|NAN|inf|Inf|INF)"
is_number = re.compile(NUMBER).fullmatch
is_row_of_numbers = re.compile(r"\d++(?> ++\d++(?>\.\d++)?+)++").fullmatch  # such as a size and its times
WHOLE_CELL, DECIMAL_CELL = r"([0-9]++)", r"([0-9]++\.[0-9]++)"
_split_at_marks = re.compile(r"\D").split

_PRECISIONS = {
    "fp64": ("double", "float64", "f64", "dp"),
    "fp32": ("float", "single", "float32", "f32", "sp"),
    "fp16": ("half", "float16", "f16"),
    "bf16": ("bfloat16",),
    "mixed": ("mix",),
}
_PRECISION_OF = {word: name for name, words in _PRECISIONS.items() for word in words}
PRECISION_OF_BYTES = {"2": "fp16", "4": "fp32", "8": "fp64", "16": "fp128"}
# Reports of hardware write powers of two with decimal prefixes.
BINARY = {
    **{prefix + tail: f"{prefix}iB" for prefix in "KMGT" for tail in ("", "B", "iB", "Bytes", "Byte")},
    **dict.fromkeys(("", "B", "bytes"), "B"),
    "kB": "KiB",
}


def ungrouped(count: str) -> str:
    """A number printed with 0, 2 or 6 decimals: `2.909` is 2909 and `2,91` is 2.91, whatever the locale."""
    if count.isdigit() or not count[0].isdigit():
        return count
    if count[-4:-3] == "," and (digits := count.replace(",", "")).isdigit():
        return digits
    *groups, last = _split_at_marks(count)
    return "".join(groups) + ("" if len(last) in (3, 4) else ".") + last


def precision(word: str) -> str:
    return _PRECISION_OF.get(word.lower(), word.lower())


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    return re.sub(r"[^\w\0]+", "_", name.lower()).strip("_")


@lru_cache(maxsize=1024)
def scale(unit: str) -> tuple[str, Callable[[str], float] | None, str]:
    """An exponent to append to a printed number, or else a conversion; and the base unit.

    Appending `e-6` is exact, and several times faster than decimal arithmetic.
    """
    factor, base = base_unit(unit)
    _, digits, exponent = factor.normalize().as_tuple()
    if digits == (1,):
        return (f"e{exponent}" if exponent else ""), None, base
    return "", lambda printed: to_base(float(printed), unit)[0], base


def in_base_units(column: Iterable[str], unit: str) -> list[float]:
    """A column of printed numbers, or nothing if one of them needs more care than `scale` gives."""
    exponent, convert, _ = scale(unit)
    try:
        values = list(map(convert or float, [printed + exponent for printed in column]))
    except ValueError:
        return []
    return values if isfinite(sum(values)) else []
