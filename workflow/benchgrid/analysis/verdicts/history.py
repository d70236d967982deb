"""A series made ready for judging: scaled, and cut into levels that can serve as baselines."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from benchgrid.analysis.verdicts.baseline import Baseline, Points, fit_baseline
from benchgrid.analysis.verdicts.differences import differences
from benchgrid.analysis.verdicts.rounding import ticks
from benchgrid.analysis.verdicts.series import Scale, Series, is_worth_a_verdict, scale_of
from benchgrid.analysis.verdicts.spread import ASSUMED_DRIFT
from benchgrid.analysis.verdicts.steps import LASTING, find_steps
from benchgrid.analysis.verdicts.trials import Trial, occasions_of, trials_of
from benchgrid.base.intervals import MAD_TO_SIGMA
from benchgrid.model.spans import FEWEST_EARLIER

_STEP_DEVIATIONS = 3


@dataclass(frozen=True, slots=True)
class Step:
    """A lasting change of level."""

    index: int  # of the first run at the new level
    at: str
    before: float
    after: float
    differences: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class History:
    """What is known of a series before it is judged. Its positions count trials, not runs."""

    series: Series
    newest: Trial  # it has no runs if all were disturbed, and is then not among the `trials`
    trials: list[Trial]
    settled: Series  # one run for each trial
    scale: Scale
    points: Points
    splits: list[int]  # where levels begin

    @property
    def can_be_judged(self) -> bool:
        return len(self.trials) > FEWEST_EARLIER

    @property
    def starts(self) -> list[int]:
        """Where baselines start: at accepted runs, and at steps with enough runs before the newest."""
        last = len(self.trials) - LASTING
        return [split for split in self.splits if split < last or self.trials[split].accepted]

    def baseline(self, held_out: int) -> Baseline:
        """The baseline of all but the newest `held_out` trials."""
        return fit_baseline(self.points, self.starts, len(self.trials) - held_out)

    def typical(self, occasions: Iterable[list[int]]) -> float:
        """The median over occasions, in the metric's unit."""
        return statistics.median(replace(self.points, values=self.settled.values).middles(occasions))

    def runs_of(self, trials: slice) -> list[int]:
        """The index in `series` of each run of some trials."""
        return [index for trial in self.trials[trials] for index in trial.runs]

    def run_points(self, trials: slice) -> list[float]:
        """Their scaled values."""
        return [self.scale(self.series.values[index]) for index in self.runs_of(trials)]

    def steps(self, threshold: float) -> tuple[Step, ...]:
        """A split under the threshold ends a baseline, but is not reported."""
        if not self.splits:
            return ()
        points, runs, steps = self.points, self.settled.runs, []
        edges = [0, *self.splits, len(runs)]
        levels = [points.by_occasion(range(start, end)) for start, end in pairwise(edges)]
        for split, (before, after) in zip(self.splits, pairwise(levels), strict=True):
            old, new = self.typical(before), self.typical(after)
            # The search counts each run of an occasion, so it takes one occasion's drift for a step.
            drift = _STEP_DEVIATIONS * points.reach * math.sqrt(1 / len(before) + 1 / len(after))
            by_drift = points.reach > points.floor and abs(self.scale(new) - self.scale(old)) < drift
            if is_worth_a_verdict(old, new, threshold) and not by_drift:
                changed = differences(runs[split - 1], runs[split])
                steps.append(Step(self.trials[split].runs[0], runs[split].measured_at, old, new, changed))
        return tuple(steps)


def histories_of(every: Sequence[Series], threshold: float) -> list[History]:
    """Find the levels of each series."""
    trials = [trials_of(series.runs) for series in every]
    settled = list(map(_settled, every, trials))
    gaps = ticks([own if own.runs else series for series, own in zip(every, settled, strict=True)])
    return [_history(*parts, threshold) for parts in zip(every, trials, settled, gaps, strict=True)]


def _settled(series: Series, trials: list[Trial]) -> Series:
    """A trial ends once a run disagrees, so it stands by its last. Of the newest, the first is tested."""
    chosen = [trial.runs[-1] for trial in trials[:-1] if trial.runs] + list(trials[-1].runs[:1])
    return series if len(chosen) == len(series.runs) else series.only(chosen)


def _history(series: Series, trials: list[Trial], settled: Series, tick: float, threshold: float) -> History:
    scale = scale_of(series)
    # A constant series is to be no more sensitive than the threshold asks, nor a rounded one than its ticks.
    floor = max(threshold / 8, 0.4 * tick, 1e-7)
    points = Points(list(map(scale, settled.values)), occasions_of(settled.runs), floor, floor)
    if len(set(points.occasions[:-1])) < len(points.occasions[:-1]):
        points = replace(points, reach=max(floor, _rough_drift(points)))
    clean = [trial for trial in trials if trial.runs]
    accepted = [index for index, trial in enumerate(clean) if trial.accepted]
    splits = find_steps(points.values, points.reach, accepted, series.worse)
    return History(series, trials[-1], clean, settled, scale, points, splits)


def _rough_drift(points: Points) -> float:
    middles = points.middles(points.by_occasion(range(len(points.values))))
    if len(middles) <= FEWEST_EARLIER + 1:
        return ASSUMED_DRIFT
    jump = statistics.median(abs(after - before) for before, after in pairwise(middles))
    return min(MAD_TO_SIGMA * jump / math.sqrt(2), ASSUMED_DRIFT)
