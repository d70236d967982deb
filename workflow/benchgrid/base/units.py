"""Units: from what people write to the base units that results use."""

import re
from decimal import Decimal
from functools import lru_cache

_DECIMAL = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12, "P": 10**15}
_ANY_CASE = _DECIMAL | {"m": 10**6, "g": 10**9, "t": 10**12}  # for what nobody counts in thousandths
_BINARY = {"Ki": 2**10, "ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50}
_NAMED = {"kilo": 10**3, "mega": 10**6, "giga": 10**9, "tera": 10**12, "peta": 10**15}
_NAMED |= {name.title(): scale for name, scale in _NAMED.items()}
_SMALL = {"m": "1e-3", "u": "1e-6", "µ": "1e-6", "μ": "1e-6", "n": "1e-9", "p": "1e-12", "f": "1e-15"}
_LONG_TIMES = {
    60: ("min", "mins", "minute", "minutes"),
    3600: ("h", "hr", "hrs", "hour", "hours"),
    86400: ("d", "day", "days"),
    604800: ("w", "week", "weeks"),
}
_SECOND = r"s|(?i:secs?|seconds?)"
_PER_SECOND = rf"(?: ?/ ?(?:{_SECOND}|S)|ps)"
_BYTE = r"(?:B|[Bb]ytes?)"
# Each row: the spelling after a prefix, the prefixes it takes, its base unit, and a further factor.
_SPELLINGS: tuple[tuple[str, dict[str, int] | dict[str, str], str, str], ...] = (
    (_SECOND, {"": "1", **_SMALL}, "s", "1"),
    (_SECOND, {"milli": "1e-3", "micro": "1e-6", "nano": "1e-9"}, "s", "1"),
    (_SECOND, {"Milli": "1e-3", "Micro": "1e-6", "Nano": "1e-9"}, "s", "1"),
    (_BYTE, _DECIMAL | _BINARY | _NAMED, "B", "1"),
    (_BYTE + _PER_SECOND, _DECIMAL | _BINARY | _NAMED, "B/s", "1"),
    (r"(?:b|[Bb]its?)" + _PER_SECOND, _DECIMAL | _BINARY | _NAMED, "B/s", "0.125"),
    (rf"(?i:flops?{_PER_SECOND}|flops)|F/s", _ANY_CASE | _NAMED, "FLOP/s", "1"),
    ("F", {prefix: _DECIMAL[prefix] for prefix in "GTP"}, "FLOP/s", "1"),
    ("cpb", {"": 1}, "cycles/B", "1"),
    (rf"1? ?/ ?(?:{_SECOND})|s\^-1", _DECIMAL, "1/s", "1"),
    ("(?i:iops|f?lups|f?lup/s|ups|up/s|cups|teps|fps|qps|rps|tps|pps)", _ANY_CASE, "1/s", "1"),
    (rf"(?i:f?lups|iops|teps){_PER_SECOND}", _ANY_CASE, "1/s", "1"),  # says `per second` twice
    ("MIPS", {"": 10**6}, "1/s", "1"),
    ("OPS", _DECIMAL, "ops/s", "1"),
    ("[Oo]ps", {prefix: _DECIMAL[prefix] for prefix in "kKMGTP"}, "ops/s", "1"),
    ("SYPD|(?:years?|yr)/day", {"": 1}, "years/day", "1"),
    ("SDPD", {"": 1}, "years/day", str(1 / 365)),
    ("tau/day", {"": 1}, "tau/day", "1"),
    ("Hz", _DECIMAL, "Hz", "1"),
    ("J|[Jj]oules?", _DECIMAL, "J", "1"),
    ("J", _SMALL, "J", "1"),
    ("W|[Ww]atts?", _DECIMAL, "W", "1"),
    ("W", _SMALL, "W", "1"),
    ("Wh", _DECIMAL, "J", "3600"),
)
BASE_UNITS = ("s", "B", "B/s", "FLOP/s", "1/s", "Hz", "J", "W")
MULTIPLES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
MULTIPLES |= {name.title(): scale for name, scale in MULTIPLES.items()}
MULTIPLES |= {prefix: scale for prefix, scale in _DECIMAL.items() if prefix}

# What is commonly counted. Only a known word can be told from its prefix: `Mops`, but not `Moves`.
_COUNTED = (
    "op uop io iop call item element cell zone point particle atom atom-step site node edge step timestep "
    "iteration update event sample image frame pixel token word line row record key message packet "
    "request transaction task job file instruction cycle eval interaction pair ray dof"
)
_SHORT = {
    "operation": "op",
    "it": "iteration",
    "iter": "iteration",
    "elem": "element",
    "img": "image",
    "pix": "pixel",
    "tok": "token",
    "msg": "message",
    "req": "request",
    "txn": "transaction",
    "flop": "FLOP",
}
_THINGS = {word: word for word in _COUNTED.split()} | _SHORT
_PER = re.compile(r" ?/ ?|(?:^|[ _])per[ _]")
_SIMULATED = ("fs", "ps", "ns", "us", "µs", "μs")  # in molecular dynamics
_COSTS = ("s", "J", "cycle", "cycles")

_STATISTICS = ("min", "max", "mean", "avg", "average", "median", "total", "best", "peak")
_BETTER_BY_NAME = dict.fromkeys(
    ("time", "runtime", "walltime", "elapsed", "duration", "latency"), "lower"
) | (dict.fromkeys(("bandwidth", "bw", "throughput", "speedup", "performance", "fom"), "higher"))

Scaled = tuple[Decimal, str]


@lru_cache(maxsize=4096)
def base_unit(unit: str) -> Scaled:
    """The factor and base unit of `unit`: `ms/step` is 0.001 `s/step`. An unknown unit stays itself."""
    return _simple(unit) or _ratio(parts_of(unit)) or (Decimal(1), unit)


def parts_of(unit: str) -> list[str]:
    """What a unit counts, and then each thing that it divides by."""
    return _PER.split(unit)


def _simple(unit: str) -> Scaled | None:
    for seconds, names in _LONG_TIMES.items():
        if (unit.lower() if len(unit) > 1 else unit) in names:
            return Decimal(seconds), "s"
    for spelling, prefixes, base, factor in _SPELLINGS:
        for prefix, scale in prefixes.items():
            if unit.startswith(prefix) and re.fullmatch(spelling, unit[len(prefix) :]):
                return Decimal(scale) * Decimal(factor), base
    return None


def _ratio(parts: list[str]) -> Scaled | None:
    """A cost for each thing, or things for each cost. Other ratios, such as `MB/rank`, have no base unit."""
    if len(parts) < 2 or not all(parts[1:]):
        return None
    (factor, top), below = _part(parts[0] or "1"), [_part(part) for part in parts[1:]]
    if rate := _simple("/".join(parts[:2])):  # as in GB/s/node
        (factor, top), below = rate, below[1:]
    elif parts[0] != "flops" and not any(name in _COSTS for _, name in below):  # as in GFLOPS/W
        factor, top = _simple(parts[0]) or (factor, top)
    for divisor, _ in below:
        factor /= divisor
    names = [name for _, name in below]
    if [top, *names] == ["s", "s"]:
        return _simulated(parts, factor)
    if [top, *names] == ["J", "s"]:
        return factor, "W"
    if top in _THINGS:
        top += "s"
    base = "/".join([top, *sorted(names, key=lambda name: name != "s")])
    return (factor, base) if better_for(base) else None


def _part(word: str) -> Scaled:
    """Things come first: `Mops` is a rate, but in `Mops/s` it is a count."""
    return thing_of(word) or _simple(word) or (Decimal(1), word)


def thing_of(word: str) -> Scaled | None:
    """The multiple and singular name of something that is counted: `Mcells` are a million of `cell`."""
    for prefix, scale in (("", 1), *MULTIPLES.items()):
        name = word.removeprefix(prefix).strip().lower()
        if word.startswith(prefix) and (thing := _THINGS.get(name) or _THINGS.get(name.removesuffix("s"))):
            return Decimal(scale), thing
    return None


def _simulated(parts: list[str], ratio: Decimal) -> Scaled | None:
    """Simulated time against the clock's. Which is which shows only where one of them is tiny."""
    top, bottom = parts
    if top in _SIMULATED and base_unit(bottom)[0] >= 60:
        return base_unit(top)[0] * 10**9 * 86400 / base_unit(bottom)[0], "ns/day"
    if bottom in _SIMULATED and base_unit(top)[0] >= 1:
        return ratio / 10**9, "s/ns"
    return None


def to_base(value: float, unit: str) -> tuple[float, str]:
    """`value` in its base unit."""
    factor, base = base_unit(unit)
    return scaled(value, factor), base


def scaled(value: float, factor: Decimal) -> float:
    """Decimal arithmetic keeps 1.1 GB/s from becoming 1100000000.0000002."""
    return value if factor == 1 else float(Decimal(repr(value)) * factor)


def is_unit(text: str) -> bool:
    """Whether this word is known as a unit."""
    base = base_unit(text)[1]
    return base in BASE_UNITS or base == "%" or bool(better_for(base))


@lru_cache(maxsize=4096)
def better_for(unit: str) -> str:
    """Which way a value in this base unit improves: `higher`, `lower`, or empty if the unit does not say."""
    top, *below = unit.split("/")
    if unit in ("ns/day", "tau/day", "years/day"):
        return "higher"
    if unit == "s/ns":
        return "lower"
    if below and base_unit(top)[1] == base_unit(below[0])[1] == "s":
        return ""  # one time against another, such as s/day
    if top not in ("s", "J") and any(part in (*_COSTS, "W") for part in below):  # `s/zone/cycle` is a cost
        return "higher"
    return "lower" if top in _COSTS else ""


@lru_cache(maxsize=4096)
def better_for_metric(name: str, unit: str) -> str:
    """Which way a user's own metric improves. Its name decides where its base unit is none or unknown."""
    if is_unit(unit):
        return better_for(unit)
    words = [word for word in re.split(r"[\W_]+", name.lower()) if word and word not in _STATISTICS]
    if words == ["rate"]:
        return "higher"
    if "per" in words[1:-1]:
        place = words.index("per", 1)
        ratio = base_unit("/".join(words[place - 1 : place + 2 : 2]))[1]
        return _BETTER_BY_NAME.get(words[place - 1]) or better_for(ratio)
    last = words[-1] if words else ""
    return _BETTER_BY_NAME.get(last) or (better_for(base_unit(last)[1]) if len(last) > 1 else "")
