"""The unit that is printed beside a number, held against the metric's own."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

from benchgrid.base.units import (
    MULTIPLES,
    Scaled,
    base_unit,
    better_for,
    better_for_metric,
    is_unit,
    parts_of,
    thing_of,
)
from benchgrid.model.metric import Metric
from benchgrid.parse.next_word import NextWord
from benchgrid.parse.shared.columns import column
from benchgrid.parse.value import Invalid

_MEASURES = ("s", "B", "FLOP", "J", "W", "ns", "day", "years", "%", "cycle", "cycles")
_PREFIXES = "fpnuµμmkKMGTP"
_BINARY_PREFIXES = ("Ki", "Mi", "Gi", "Ti")
_LONGEST_NAME = 60
_ENDS_A_FIELD = re.compile(r"[\n,;|{]|(?<!\w)\d[\d.]*")
_HATCH = "to ignore what is printed, add an empty group (?P<unit>) to the pattern"


def unit_after(word: NextWord, metric: Metric, foreseen: Iterable[str] = ()) -> Scaled | None:
    """The factor and base unit that `word` gives to the metric's number. None if it is not its unit.

    `foreseen` holds texts that are known to be no unit: the labels of the match and the values of the cell.
    """
    if word.doubtful or word.behind == "list":
        return _unit_if_harmless(word, metric)
    if word.behind and (word.behind == "cell" or is_unit(word.text)):
        return reconciled(word.text, metric.unit) if measures_alike(word.text, metric) else None
    if unit := reconciled(word.text, metric.unit):
        if word.heads_a_number and unit[0] != 1 and not (metric.unit or measures_alike(word.text, metric)):
            raise Invalid(f"{word.text} may be its unit, or name the next number; give it a unit; {_HATCH}")
        return unit
    needs_a_unit = metric.unit or better_for_metric(metric.name, "")
    if needs_a_unit and not (word.plain or _is_accounted_for(word.text, metric, foreseen)):
        own = f"the metric's is {metric.unit}" if metric.unit else "the metric has none"
        raise Invalid(
            f"{word.text} may be its unit, and {own}; if the number is right as it stands, write "
            f"{word.text} in the pattern after the group; {_HATCH}"
        )
    return None


def unit_before(text: str, start: int, metric: Metric, *, in_formula: bool) -> Scaled | None:
    """That of the number at `start`, if its name holds one, as in `time (ms): 9` or `time_ms=9`."""
    name = _ENDS_A_FIELD.split(text[max(start - _LONGEST_NAME, 0) : start])[-1]
    if not (unit := _unit_in_name(name)) or not measures_alike(unit, metric):
        return None
    # A metric without a unit, whose pattern spells this one, is meant to have the bare number.
    if not metric.unit and (in_formula or unit.lower() in re.split(r"[^\w/]|_", metric.pattern.lower())):
        return None
    return reconciled(unit, metric.unit)


@lru_cache(maxsize=4096)
def _unit_in_name(text: str) -> str:
    words = text.strip(" :=\"'").split()
    if words and is_unit(words[0]):  # of the number before
        del words[0]
    unit = column(" ".join(words)).unit if words and text.rstrip(" \"'")[-1] in ":=)]" else ""
    return "" if unit == "min" else unit  # as often the least as the minutes


def _unit_if_harmless(word: NextWord, metric: Metric) -> Scaled | None:
    """A word that may belong to another number is refused if it would change this one."""
    unit = reconciled(word.text, metric.unit) if measures_alike(word.text, metric) else None
    if unit and unit[0] != base_unit(metric.unit)[0]:
        raise Invalid(f"{word.text} may be its unit, or belong to something else; {_HATCH}")
    return unit


def measures_alike(unit: str, metric: Metric) -> bool:
    """Whether the metric's unit, or else its name, says that it could be in `unit`."""
    if metric.unit:
        return is_unit(unit) and _factor(unit, metric.unit) is not None
    return better_for(base_unit(unit)[1]) == better_for_metric(metric.name, "") != ""


def _is_accounted_for(word: str, metric: Metric, foreseen: Iterable[str]) -> bool:
    """Whether the config shows that its author knew of this word, or it only repeats the metric's unit."""
    counted = thing_of(word)
    if counted and counted == thing_of(parts_of(metric.unit)[0]):
        return True
    spelt = re.sub(r"\\[A-Za-z]|\(\?P<\w+>", " ", metric.pattern).replace("\\", "")
    alone = re.compile(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", re.IGNORECASE)
    return any(map(alone.search, (spelt, metric.name, metric.unit, *foreseen)))


@lru_cache(maxsize=4096)
def reconciled(printed: str, own: str) -> Scaled | None:
    """The factor and base unit of a number that is followed by `printed`. None if that is no known unit."""
    if not printed:
        return None
    if printed == own or (printed, own) == ("percent", "%"):
        return base_unit(own)
    if printed in _BINARY_PREFIXES and printed + "B" != own:
        raise Invalid(f"{printed} is too little of a unit; {_HATCH}")
    if printed in MULTIPLES or printed == "m":
        return _multiple(printed, own)
    if not own:
        return base_unit(printed) if is_unit(printed) else None
    if is_unit(printed) and (factor := _factor(printed, own)) is not None:
        return factor, base_unit(own)[1]
    if printed.lower() == own.lower():
        return base_unit(own)
    if is_unit(printed) or _resembles_a_unit(printed) or _stems(printed) & _stems(own):
        raise Invalid(f"it is in {printed}, but the metric's unit is {own}; {_HATCH}")
    return None


def _multiple(prefix: str, own: str) -> Scaled | None:
    """A number with only a prefix, such as `12.3k`."""
    factor, base = base_unit(own)
    if own.lower().startswith(prefix.lower()) and factor != 1 and len(prefix) == 1:
        return factor, base
    if prefix == "m" and not own:
        return None
    # Bytes go in steps of 1000 or 1024, m is minutes or thousandths, and K may be kelvins.
    if prefix == "m" or (own, prefix) == ("", "K") or base.partition("/")[0] in ("B", "s"):
        raise Invalid(f"{prefix} is too little of a unit; {_HATCH}")
    if own and not is_unit(own):
        raise Invalid(f"it is in {prefix}, but the metric's unit is {own}; {_HATCH}")
    return Decimal(MULTIPLES[prefix]), base


def _factor(printed: str, own: str) -> Decimal | None:
    """What takes a number in `printed` to the base of `own`, if both measure the same."""
    if re.sub("(?<=[KMGT])i", "", own).lower() == printed.lower() != own.lower():
        return None  # the config may know that this program's MB are MiB
    theirs, ours = parts_of(printed), parts_of(own)
    # One of them may leave out what the value is for, as `ms` does beside `ms/step`.
    shorter = ["/".join(theirs[:n]) for n in range(1, len(theirs)) if _timeless(theirs[n:])]
    longer = ["/".join([printed, *ours[n:]]) for n in range(1, len(ours)) if _timeless(ours[n:])]
    for candidate in (printed, *shorter, *longer):
        if is_unit(candidate) and _alike(base_unit(candidate)[1], base_unit(own)[1]):
            return base_unit(candidate)[0]
    return None


def _timeless(parts: list[str]) -> bool:
    return all(base_unit(part)[1] != "s" for part in parts)


def _alike(first: str, second: str) -> bool:
    """Whether two base units differ at most in what they call the things that they count."""
    ours, theirs = (("1/s" if unit == "Hz" else unit).split("/") for unit in (first, second))
    return len(ours) == len(theirs) and all(
        one == other or (_is_plain_count(one) and _is_plain_count(other))
        for one, other in zip(ours, theirs, strict=True)
    )


def _is_plain_count(word: str) -> bool:
    """An unknown word that starts like a prefix may hide a factor: `Mwidgets`."""
    if word in _MEASURES or word.lower() in ("b", "kb", "mb", "gb", "tb", "kib", "mib", "gib"):
        return False
    return bool(thing_of(word)) or word[:1] not in MULTIPLES


def _resembles_a_unit(word: str) -> bool:
    """Whether it is nearly one: `MS`, `gb`, `Gbit`, `core-hours`."""
    spellings = [word.lower(), word.upper()]
    if "bit" in word:
        spellings.append(word.removesuffix("s") + "/s")
    if len(last := word.rpartition("-")[2]) > 1:
        spellings.append(last)
    return len(word) > 1 and not thing_of(word) and any(map(is_unit, spellings))


def _stems(unit: str) -> set[str]:
    """The unit with and without a prefix, so that `keV` and `eV` share one."""
    return {unit, unit[1:]} if len(unit) > 1 and unit[0] in _PREFIXES else {unit}
