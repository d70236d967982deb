"""What the name of a column or key in a user's own output says about its values."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple
from unicodedata import normalize

from benchgrid.base.units import BASE_UNITS, base_unit, better_for, is_unit
from benchgrid.parse.shared.values import NUMBER, is_number, snake

Kind = Literal["result", "label", "repeat", "info", "verdict", "unit", "unknown"]
# Which differences in a column leave it open whether its rows are repeats: none, any, those beyond
# noise, or gaps in what should count the rows.
Doubt = Literal["", "any", "far", "gaps"]


class Column(NamedTuple):
    kind: Kind
    name: str
    unit: str = ""
    doubt: Doubt = ""
    place: str = ""  # its number in the row, where several results have one name


INDEX = "index"  # the name for a column that has none

_QUANTITY = re.compile(rf"({NUMBER})\s*+([^\d\s.,][^\d\s]{{0,23}})?")
_BRACKETED = re.compile(r"([^(\[]*+)[(\[]((?:1/)?[^)\]\d]++)[)\]]")
_CAMEL_HUMP = re.compile(r"(?:(?<=[a-z]{2})|(?<=[a-z][MUN]s))(?=[A-Z][a-z])")
_PER_SECOND = re.compile(r"(?:_per_|_|/)s(?:ec|econd)?$", re.IGNORECASE)
_RATIO = re.compile(r"(?:^|[\s_])([^\W\d_]++(?>(?:_per_|\sper\s|/)[^\W\d_]++)++)$")
_BITS_OR_BYTES = ("kbps", "mbps", "gbps", "tbps", "kibps", "mibps", "gibps")  # only capitals can tell
_UNITS = {
    **{
        name: name
        for name in ("ns", "us", "µs", "μs", "ms", "s", "sec", "secs", "seconds", "msec", "usec", "nsec")
    },
    **{
        name: name
        for name in ("nanoseconds", "microseconds", "milliseconds", "minutes", "hours", "joules", "watts")
    },
    **{f"{p}{tail}".lower(): f"{p}FLOP/s" for p in "MGTP" for tail in ("flops", "flop/s")},
    **{
        f"{p}b{tail}".lower(): f"{p}B/s"
        for p in ("k", "M", "G", "T", "Ki", "Mi", "Gi")
        for tail in ("/s", "s")
    },
    **{f"{p}b".lower(): f"{p}B" for p in ("k", "M", "G", "T", "Ki", "Mi", "Gi")},
    **{f"{p}hz".lower(): f"{p}Hz" for p in ("", "k", "M", "G")},
    **{"bytes": "B", "bytes/s": "B/s", "flops": "FLOP/s", "flop/s": "FLOP/s", "pct": "%", "percent": "%"},
    **{name: name for name in _BITS_OR_BYTES},
}
_MOST_WORDS = 8
_AFTER_ITS_NAME = {"energy_j": "J", "power_w": "W"}
_NAME_OF_UNIT = {
    "s": "time",
    "FLOP/s": "flops",
    "B/s": "bandwidth",
    "1/s": "throughput",
    "J": "energy",
    "W": "power",
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MEASURES = _words(
    "time runtime walltime elapsed duration latency bandwidth bw throughput rate flops speedup efficiency "
    "energy power error residual checksum cycles instructions misses ipc"
)
_OUTCOMES = _words(
    "value result score mean median avg average min max std stddev sum total loss accuracy errors "
    "faults temperature usage used utilization rss maxrss"
)
_STATISTICS = _words("mean median avg average min max std stddev stdev sd best worst peak")
_PERCENTILE = re.compile(r"p?\d+")
# A measure whose name has only these words and statistics is never taken for a setting.
_NEVER_SET = _words(
    "time runtime walltime wall cpu gpu real user sys elapsed latency bandwidth bw throughput flops "
    "speedup efficiency error residual checksum misses ipc in"
)
_SHELL_TIMES = _words("real wall user sys")
_SOMETIMES_SET = _words("latency error runtime walltime")  # alone, these also describe a network or a job
_BOUNDS = _words("min max")  # `max_time` is as often a limit as the slowest time
_OFTEN_SET = _words("rate value min max total temperature")  # as in `learning_rate` and `max_depth`
_SETTINGS = _words("limit cap timeout interval delay period target bound tol tolerance threshold budget dt")
_CLOCKS = _words("ts start_time end_time")  # or a tile size, and the bounds of a simulation
_COUNTS = _words(
    "samples nsamples iters niter niters iterations reps nreps repeats repetitions runs nruns trials "
    "rounds loops calls ncalls evals count"
)
_PARAMETERS = _words(
    "size n m k threads nthreads ranks procs nprocs np nodes gpus cores tasks workers batch block blocks "
    "tile stride length len elements rows cols nnz dim order precision device bytes version id seed "
    "alpha beta dt"
)
_REPEATS = _words("repeat rep repetition run trial sample iter iteration run_id")
_PLACES = _words("host hostname commit note notes comment comments remarks message msg")
_CIRCUMSTANCES = _words("timestamp date datetime pid job job_id jobid uuid")
# Beside a measure, as in `latency_ms_count`, these are not in its unit.
UNITLESS = _COUNTS | _words("n num cv var variance ratio rel relative outliers")
EXIT_CODES = _words("status exit exit_code exitcode exit_status returncode return_code rc failed timed_out")
_VERDICTS = EXIT_CODES | _words("valid ok passed pass success correct verified check validation")


@lru_cache(maxsize=4096)
def column(header: str) -> Column:
    name, unit = _split_unit(normalize("NFKC", header).strip().replace("I/O", "IO"))
    words, base = name.split("_"), base_unit(unit)[1]
    if name in _REPEATS:
        return Column("repeat", name, doubt="" if name == "run_id" else "gaps")
    if name in _CLOCKS or words[-1] == "at":
        return Column("info", name, doubt="far")
    if name in _CIRCUMSTANCES | _PLACES or words[-1] in ("timestamp", "date") or "unix" in words:
        return Column("info", name, doubt="any" if name in _PLACES else "")
    if name in _VERDICTS:
        return Column("verdict", name)
    if words[-1] == "unit" or name == "units":
        return Column("unit", name)
    if not _MEASURES.isdisjoint(words):
        return Column("result", name, unit, _doubt(words, base))
    if is_count(name) and not unit:
        return Column("unknown", name, doubt="any")
    if base in ("", "B", "elements") and (
        words[-1] in _PARAMETERS or words[0] in ("n", "num") or (unit and not name)
    ):
        return Column("label", name if name and base_unit(unit)[0] == 1 else snake(header))
    if unit:
        name = name or _NAME_OF_UNIT.get(base, snake(header))
        return Column("result", name, unit, _doubt(name.split("_"), base))
    return Column("unknown", name, doubt=_doubt(words, base))


def _doubt(words: list[str], base: str) -> Doubt:
    is_speed = bool(better_for(base)) or base in _BITS_OR_BYTES
    is_plain = all(word in _NEVER_SET or _is_statistic(word) for word in words)
    if is_plain and (is_speed or not (_MEASURES | _SHELL_TIMES).isdisjoint(words)):
        is_a_link = base in _BITS_OR_BYTES
        may_be_set = is_a_link or not _BOUNDS.isdisjoint(words) or _SOMETIMES_SET.issuperset(words)
        return "far" if may_be_set else ""
    if is_setting("_".join(words)):
        return "any"
    if is_speed or (len(words) == 1 and words[0] in _OFTEN_SET):
        return "far"
    named = (_MEASURES | _OUTCOMES).intersection(words) - _OFTEN_SET
    return "far" if named and words[-1] != "rate" else "any"


def _is_statistic(word: str) -> bool:
    return word in _STATISTICS or bool(_PERCENTILE.fullmatch(word))


def subject_of_statistic(field: Column) -> str | None:
    """What a result such as `max_time` is a statistic of. None for any other column."""
    words = field.name.split("_")
    subject = [word for word in words if not _is_statistic(word)]
    return "_".join(subject) if field.kind == "result" and subject != words else None


def label_of(name: str) -> str:
    """The label for a column that the config names. `repeat` is taken, as every fact has it."""
    return "repeat_column" if name == "repeat" else name


def is_setting(name: str) -> bool:
    """Whether the name is that of a limit or the like: `time_step`, but not `time_per_step`."""
    words = name.partition("_per_")[0].split("_")
    return not _SETTINGS.isdisjoint(words) or words[-1] == "step"


def is_outcome(name: str) -> bool:
    """Whether a whole number under this name is more likely measured than chosen."""
    return not _OUTCOMES.isdisjoint(name.split("_"))


def is_count(name: str) -> bool:
    """Whether this may be how often a harness chose to run something, which changes from run to run."""
    return name.removeprefix("num_").removeprefix("n_") in _COUNTS or name in (
        "sample_count",
        "iteration_count",
    )


def quantity(cell: str) -> tuple[str, str] | None:
    """The number and unit of a cell such as `3.2` or `3.2 ms`."""
    if is_number(cell):
        return cell, ""
    if (match := _QUANTITY.fullmatch(cell)) and is_unit(unit := unit_of(match[2] or "")):
        return match[1], unit
    return None


def unit_of(printed: str) -> str:
    """A unit as `units.py` spells it."""
    printed = printed.strip()
    return printed if base_unit(printed)[1] in BASE_UNITS else _UNITS.get(printed.lower(), printed)


def _split_unit(header: str) -> tuple[str, str]:
    """The name and the unit in a header. Further words may follow the unit, as in `time_ms_avg`."""
    header = _CAMEL_HUMP.sub("_", header) if header[-1:] not in ")]" else header
    name, unit = _unit_at_the_end(header)
    if unit:
        return name, unit
    for gap in reversed(list(re.finditer(r"[\s_.-]+", header))[:_MOST_WORDS]):
        stem, unit = _unit_at_the_end(header[: gap.start()])
        if not better_for(base := base_unit(unit)[1]):
            continue
        rest = snake(header[gap.end() :])
        words = rest.split("_")
        if _MEASURES.isdisjoint(stem.split("_")):
            belongs = all(map(_is_statistic, words))
        else:
            belongs = UNITLESS.isdisjoint(words) and "per" not in words
        if belongs:
            return f"{stem or _NAME_OF_UNIT.get(base, 'value')}_{rest}", unit
        break
    return name, ""


def _unit_at_the_end(header: str) -> tuple[str, str]:
    if (match := _BRACKETED.fullmatch(header)) and match[2].lower() not in _STATISTICS - {"min"}:
        return snake(match[1]), unit_of(match[2])
    if header.startswith("%") or header.endswith("%"):
        return snake(header) or "percent", "%"
    rate = _PER_SECOND.search(header)
    stem = header[: rate.start()] if rate else header
    *words, last = re.split(r"[\s_/.-]+", stem)
    name = snake("_".join(words))
    if rate and f"{last.lower()}/s" in _UNITS:
        return name, _UNITS[f"{last.lower()}/s"]
    if rate:
        things = f"{last}/s" if base_unit(f"{last}/s")[0] > 1 else "1/s"
        if "per" in rate[0].lower():
            return snake(header), things
        # `events/s` is a rate, and `time/s` is a time in seconds.
        is_rate = rate[0][0] == "/" and _MEASURES.isdisjoint(snake(stem).split("_"))
        return snake(stem), things if is_rate else "s"
    if (ratio := _RATIO.search(header)) and better_for(base_unit(ratio[1])[1]):
        return snake(header), ratio[1]
    if last.lower() in _UNITS and (words or len(last) > 1):
        capitals_matter = last.endswith("ps") and "flop" not in last.lower()  # Gbps and GBps
        return name, unit_of(last) if capitals_matter else _UNITS[last.lower()]
    if unit := _AFTER_ITS_NAME.get(snake(header)):
        return name, unit
    if base_unit(last)[1] in ("1/s", "ops/s"):  # IOPS and its kin
        return snake(header), last
    return snake(header), ""
