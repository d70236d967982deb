"""Regressions that stand: the present level of a series against its best since it was last accepted."""

import math
import statistics
from dataclasses import dataclass
from itertools import pairwise

from scipy.special import stdtr

from benchgrid.analysis.verdicts.baseline import fit_baseline
from benchgrid.analysis.verdicts.excuses import may_pass
from benchgrid.analysis.verdicts.history import History
from benchgrid.analysis.verdicts.series import is_worth_a_verdict
from benchgrid.analysis.verdicts.shift import Shift
from benchgrid.analysis.verdicts.spread import Spread, moderated
from benchgrid.analysis.verdicts.steps import LASTING
from benchgrid.model.spans import FEWEST_EARLIER, PRESENT_OCCASIONS

_DEVIATIONS = 3.0
_PLAIN_DEVIATIONS = 4.0
# A loss that confirming runs bore out as it began needs less to go on standing.
_CONFIRMED_CHANCE, _CONFIRMED_DEVIATIONS = 0.01, 2.0
_MENDING_TRIALS = 5  # a mend that is older has a level of its own
_FLUKES = 0.1  # the share of a level's trials that may be back at the best level


@dataclass(frozen=True, slots=True)
class Level:
    occasions: list[list[int]]
    badness: float  # its scaled value, turned so that more is worse

    @property
    def start(self) -> int:
        return self.occasions[0][0]

    def error(self, other: "Level") -> float:
        """The standard error of the difference between the two, in standard deviations of one occasion."""
        return math.sqrt(1 / len(self.occasions) + 1 / len(other.occasions))


@dataclass(frozen=True, slots=True)
class Loss:
    """How the present level of a series lies below its best."""

    best: Level
    present: Level
    shift: Shift
    since: int  # the first trial that was worse
    unbroken: int  # the first trial after the last that was back at the best level
    gradual: bool  # it came in several steps
    mended: bool  # the newest trials are back at the best level, or beyond it


def find_loss(history: History, common: Spread | None, chance: float, threshold: float) -> Loss | None:
    loss = _loss(history, history.splits, common, chance, threshold)
    if loss or history.starts == history.splits:
        return loss
    # The newest level is too young to be a baseline. If it is a mend, it must not pass for an improvement.
    loss = _loss(history, history.starts, common, chance, threshold)
    return loss if loss and loss.mended else None


def _loss(
    history: History, splits: list[int], common: Spread | None, chance: float, threshold: float
) -> Loss | None:
    count = len(history.trials)
    origin = max((split for split in splits if history.trials[split].accepted), default=0)
    edges = [origin, *(split for split in splits if split > origin), count]
    if len(edges) < 3:
        return None
    *earlier, present = (_level(history, start, end) for start, end in pairwise(edges))
    if present.badness <= min(level.badness for level in earlier):
        return None
    own = fit_baseline(history.points, history.splits, count).spread
    spread = moderated(own, common)
    sigma = math.sqrt(spread.variance)
    # A short level may be the best by luck, so each is taken at the worse end of its interval.
    established = [earlier[0], *(level for level in earlier[1:] if _is_established(history, level))]
    best = min(established, key=lambda level: level.badness + 2 * sigma / math.sqrt(len(level.occasions)))

    def is_worse(level: Level, deviations: float) -> bool:
        values = history.typical(best.occasions), history.typical(level.occasions)
        far = level.badness - best.badness > deviations * sigma * level.error(best)
        return far and is_worth_a_verdict(*values, threshold)

    if not is_worse(present, 0):
        return None
    worse = [present]
    while is_worse(earlier[-len(worse)], 2):
        worse.append(earlier[-len(worse)])
    since, size = worse[-1].start, present.badness - best.badness
    shift = Shift(history.series.worse * best.badness, history.series.worse * size, sigma)
    confirmed = was_confirmed(history, shift, since, since + LASTING)
    if len(best.occasions) < LASTING and not confirmed:
        # A large matrix has series whose first run was lucky and whose others happen to lie close. Measuring
        # again cannot clear them, so a series must leave no doubt that it is quieter than its peers.
        spread = moderated(own, common, quiet_by_luck=chance)
    by_chance = stdtr(spread.freedom, -size / (math.sqrt(spread.variance) * present.error(best)))
    # Levels wander more than their own runs suggest, so a small loss is only a step.
    plain = by_chance < chance and size > _PLAIN_DEVIATIONS * sigma
    likely = by_chance < _CONFIRMED_CHANCE and size > _CONFIRMED_DEVIATIONS * sigma
    if not plain and not (likely and confirmed):
        return None
    newest = _recovery(history, present, sigma, size)
    mended = newest is not None and not is_worse(newest, _DEVIATIONS)
    reached = next(
        (index for index in range(since, count) if shift.is_shown_by(history.points.values[index])), since
    )
    returns = [index for index in range(reached, count - 1) if _has_returned(history, index, shift)]
    unbroken = returns[-1] + 1 if returns else since
    comes_and_goes = len(returns) > max(_FLUKES * (count - reached), 1)
    if may_pass(history, shift, unbroken if comes_and_goes else since, confirmed=confirmed):
        return None
    return Loss(
        _beginning(history, best, sigma), newest or present, shift, since, unbroken, len(worse) > 1, mended
    )


def was_confirmed(history: History, shift: Shift, since: int, until: int | None = None) -> bool:
    """Whether one of these trials had all its confirming runs, and each showed the shift."""
    return any(
        all(map(shift.is_shown_by, history.run_points(slice(index, index + 1))))
        for index in range(len(history.trials))[since:until]
        if history.trials[index].is_complete
    )


def _is_established(history: History, level: Level) -> bool:
    """A few fast nights are more often the machine's luck, unless their end was confirmed as a regression."""
    end = level.occasions[-1][-1] + 1
    return end - level.start >= FEWEST_EARLIER or history.trials[end].is_complete


def _has_returned(history: History, trial: int, shift: Shift) -> bool:
    point = history.points.values[trial]
    regained = (1 - shift.share(point)) * abs(shift.size)
    return not shift.is_shown_by(point) and regained > _DEVIATIONS * shift.sigma


def _level(history: History, start: int, end: int) -> Level:
    occasions = history.points.by_occasion(range(start, end))
    return _level_of(history, occasions)


def _level_of(history: History, occasions: list[list[int]]) -> Level:
    middle = statistics.median(history.points.middles(occasions[-PRESENT_OCCASIONS:]))
    return Level(occasions, history.series.worse * middle)


def _recovery(history: History, present: Level, sigma: float, size: float) -> Level | None:
    """The newest trials, if each has won back half of the loss, and together they are beyond chance."""
    count, worse = len(history.trials), history.series.worse
    for start in range(count - 1, max(count - 1 - _MENDING_TRIALS, present.start), -1):
        if present.badness - worse * history.points.values[start] < size / 2:
            break
        newest = _level(history, start, count)
        if present.badness - newest.badness > _DEVIATIONS * sigma / math.sqrt(len(newest.occasions)):
            return newest
    return None


def _beginning(history: History, best: Level, sigma: float) -> Level:
    """A creep can be under way within the best level. The whole loss then counts from that level's start."""
    third = len(best.occasions) // 3
    if third < 2:
        return best
    first, last = _level_of(history, best.occasions[:third]), _level_of(history, best.occasions[-third:])
    return first if last.badness - first.badness > 2 * sigma * first.error(last) else best
