"""Two machines, precisions, values of a parameter, dates or commits, side by side."""

from collections.abc import Iterable
from dataclasses import dataclass

from benchgrid.analysis.pairs import Gap, Pair
from benchgrid.analysis.rates import is_work_rate
from benchgrid.analysis.ratio import Ratio, ratio_of, typical
from benchgrid.analysis.verdicts.changes import is_advisory
from benchgrid.analysis.verdicts.history import histories_of
from benchgrid.analysis.verdicts.series import Series, is_worth_a_verdict
from benchgrid.analysis.verdicts.spread import Spread
from benchgrid.model.result import Reading, Results
from benchgrid.model.spans import FEWEST_EARLIER

_WIDEST_STEADY = 1.1
_TABLE_CHANCE = 0.05  # that any unchanged row is called different
IN_TIME, IN_MATRIX = ("regression", "improvement", "steady"), ("worse", "better", "same")
Words = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class Comparison:
    """One metric of one cell on both sides. The verdict is on B."""

    name: str
    reading: Reading
    a: float
    b: float
    ratio: Ratio | None  # None unless both values are positive, and for the same work
    verdict: str
    sizes: str = ""  # where the sides ran different ones: `n: 1000 → 2000`
    marks: tuple[str, str] = ("", "")  # what casts doubt on each side's runs
    shared: bool = False  # the same runs stand for both sides
    fails: bool = False  # it is worse, and no side metric


def compare_pairs(
    results: Results, found: Iterable[Pair | Gap], words: Words
) -> tuple[list[Comparison], list[Gap]]:
    """The verdicts on what both sides have, and what only one has."""
    every = list(found)
    pairs = [pair for pair in every if isinstance(pair, Pair)]
    tests = sum(not pair.shared and not is_advisory(results, pair.second.series) for pair in pairs)
    chance = _TABLE_CHANCE / max(tests, 1)
    comparisons = []
    for pair in pairs:
        first, second = pair.first, pair.second
        ratio, verdict = _judge(pair, words, chance, results.threshold)
        values = typical(first.readings), typical(second.readings)
        comparison = Comparison(
            pair.name,
            second.series.newest,
            *values,
            ratio,
            verdict,
            pair.sizes,
            marks=(first.marks, second.marks),
            shared=pair.shared,
            fails=verdict == words[0] and not is_advisory(results, second.series),
        )
        comparisons.append(comparison)
    return comparisons, [gap for gap in every if isinstance(gap, Gap)]


def _judge(pair: Pair, words: Words, chance: float, threshold: float) -> tuple[Ratio | None, str]:
    worse, better, same = words
    first, second = pair.first, pair.second
    a, b, series = typical(first.readings), typical(second.readings), second.series
    if pair.shared:
        return None, same
    if pair.sizes and not is_work_rate(series.newest):
        return None, "unknown"
    if min(reading.value for reading in first.readings + second.readings) <= 0:
        return None, same if a == b else "unknown"
    spreads = _spread(first.series, threshold), _spread(series, threshold)
    ratio = ratio_of(first.readings, second.readings, spreads)
    if any(run.disturbance for run in first.runs + second.runs):
        return ratio, "unknown"
    if ratio.low <= 1 <= ratio.high or not is_worth_a_verdict(a, b, threshold):
        return ratio, same if ratio.high / ratio.value <= _WIDEST_STEADY else "unknown"
    strict = ratio_of(first.readings, second.readings, spreads, chance)
    if strict.low <= 1 <= strict.high:
        return ratio, "unknown"
    return ratio, worse if series.is_worse(b - a) else better


def _spread(series: Series, threshold: float) -> Spread | None:
    [history] = histories_of([series], threshold)
    if not history.can_be_judged or min(series.values) <= 0:
        return None
    spread = history.baseline(1).spread
    return spread if spread.freedom >= FEWEST_EARLIER - 1 else None
