"""The verdict on one series."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy.special import stdtr

from benchgrid.analysis.verdicts.baseline import Baseline
from benchgrid.analysis.verdicts.change import Change, Verdict
from benchgrid.analysis.verdicts.excuses import Excuse, excuse_of_newest, may_be_outliers
from benchgrid.analysis.verdicts.history import History
from benchgrid.analysis.verdicts.series import is_worth_a_verdict
from benchgrid.analysis.verdicts.shift import Shift
from benchgrid.analysis.verdicts.spread import Spread, moderated
from benchgrid.analysis.verdicts.standing import Loss, find_loss, was_confirmed
from benchgrid.analysis.verdicts.steps import LASTING
from benchgrid.model.spans import FEWEST_EARLIER

_STANDING_SHARE = 0.01  # of a series' false alarms, the share that the test of its levels may add
_SUSPECT_DEVIATIONS = 3


def too_early(history: History) -> Change:
    settled, series = history.settled, history.series
    earlier = len(history.trials) - bool(history.newest.runs)
    notes = [f"{earlier} of the {FEWEST_EARLIER} earlier runs that a verdict needs"]
    if disturbed := sum(bool(run.disturbance) for run in series.runs):
        notes.append(f"runs that shared their cores or GPU do not count ({disturbed})")
    if series.cell.foreign:
        notes.append(f"runs of commits that are not ancestors do not count ({series.cell.foreign})")
    return Change(
        series,
        "unknown",
        statistics.median(settled.values[:earlier]) if earlier else None,
        between=(settled.runs[earlier - 1], series.runs[-1]) if earlier else None,
        note="; ".join(notes),
    )


@dataclass(frozen=True, slots=True)
class Judge:
    history: History
    latest: Baseline  # of all trials but the newest
    common: Spread | None
    chance: float  # of a false regression, as the number of series allows it
    threshold: float

    @property
    def sigma(self) -> float:
        return math.sqrt(moderated(self.latest.spread, self.common).variance)

    def change(self) -> Change:
        history = self.history
        change = self._of_last_trial()
        if history.newest.runs:
            return change
        disturbance = history.series.runs[-1].disturbance
        if change.verdict == "regression":
            note = "; ".join(filter(None, (change.note, f"the newest run does not count: {disturbance}")))
            return replace(change, note=note, wants_run=change.wants_run and not history.newest.is_complete)
        baseline, value = change.baseline or 0.0, history.series.values[-1]
        loss = history.series.worse * (history.scale(value) - history.scale(baseline))
        suspect = loss > _SUSPECT_DEVIATIONS * self.sigma and is_worth_a_verdict(
            baseline, value, self.threshold
        )
        wants_run = suspect and not history.newest.is_complete
        return replace(change, verdict="unknown", note=disturbance, since="", judged=-1, wants_run=wants_run)

    def _of_last_trial(self) -> Change:
        history = self.history
        if history.trials[-1].accepted:
            return self._against([[len(history.trials) - 1]], "steady", "accepted as the new baseline")
        chance = _STANDING_SHARE * min(self.chance, _series_chance(self.latest.spread, worse=True))
        loss = find_loss(history, self.common, chance, self.threshold)
        if loss is None:
            return self._of_recent_trials()
        return self._of_mend(loss) if loss.mended else self._of_loss(loss)

    def _against(self, occasions: list[list[int]], verdict: Verdict, note: str = "") -> Change:
        history, runs = self.history, self.history.trials[-1].runs
        judged = runs[-1]
        if verdict == "regression":  # one of its runs may have been slower still, by chance
            judged = sorted(runs, key=lambda run: history.series.worse * history.series.values[run])[
                (len(runs) - 1) // 2
            ]
        between = history.settled.runs[occasions[-1][-1]], history.series.runs[judged]
        baseline = history.typical(occasions)
        return Change(history.series, verdict, baseline, (), self.sigma, between, note, judged=judged)

    def _of_mend(self, loss: Loss) -> Change:
        change = self._against(loss.best.occasions, "steady", "the regression is mended")
        gain = loss.best.badness - loss.present.badness
        beyond = gain > _SUSPECT_DEVIATIONS * self.sigma * loss.best.error(loss.present)
        if beyond and self._is_worth_it(change):
            return replace(change, verdict="improvement", since=self._date(loss.present.start))
        return change

    def _of_loss(self, loss: Loss) -> Change:
        history = self.history
        # Two runs with outliers can make a young level.
        is_young = len(history.trials) - loss.since < FEWEST_EARLIER
        in_doubt = is_young and not was_confirmed(history, loss.shift, loss.since)
        if in_doubt and (excuse := may_be_outliers(history, loss.shift)):
            change = self._against(loss.best.occasions, "steady", excuse.note)
            return replace(change, wants_run=self._all_show(loss.shift))
        change = self._begun(self._against(loss.best.occasions, "regression"), loss.since, loss.gradual)
        return self._confirmed(change, loss.shift, loss.unbroken)

    def _of_recent_trials(self) -> Change:
        history, latest = self.history, self.latest
        points, count = history.points.values, len(history.trials)
        # A change of the last few trials is tested without them, or it would widen its own baseline.
        oldest = min(LASTING, count - FEWEST_EARLIER, count - 1 - max(history.starts, default=0))
        excused = None
        for age in range(oldest, 0, -1):
            if not (_least_shift(points[-age:], latest.level) or history.trials[-age - 1].accepted):
                continue
            baseline = history.baseline(age) if age > 1 else latest
            spread = moderated(baseline.spread, self.common)
            shift = Shift(
                baseline.level, _least_shift(points[-age:], baseline.level), math.sqrt(spread.variance)
            )
            worse, occasions = history.series.is_worse(shift.size), len(set(history.points.occasions[-age:]))
            error = shift.sigma * math.sqrt(1 / occasions + 1 / len(baseline.occasions))
            allowed = min(self.chance, _series_chance(spread, worse=worse)) / (4 if age > 1 else 1)
            if not stdtr(spread.freedom, -abs(shift.size) / error) < allowed:
                continue
            change = self._against(baseline.occasions, "regression" if worse else "improvement")
            if not is_worth_a_verdict(change.baseline or 0.0, history.settled.values[-1], self.threshold):
                continue
            if found := excuse_of_newest(history, shift, baseline.occasions[0][0], age):
                excused = Excuse(found.note, worse and found.wants_run and self._all_show(shift))
            elif worse:
                return self._confirmed(self._begun(change, count - age), shift, count - age)
            elif self._all_show(shift):
                return self._begun(change, count - age)
        note, wants_run = excused or Excuse("")
        return replace(self._against(latest.occasions, "steady", note), wants_run=wants_run)

    def _begun(self, change: Change, since: int, gradual: bool = False) -> Change:
        """Say when it began. The cause of a single step lies just before its first run."""
        history = self.history
        age, runs = len(history.trials) - since, history.settled.runs
        if age == 1:
            return replace(change, since=self._date(since))
        note = f"{'gradually ' if gradual else ''}since {self._date(since)}"
        between = runs[since - 1], runs[-1 if gradual else since]
        return replace(change, since=self._date(since), note=note, between=between)

    def _date(self, position: int) -> str:
        """When a trial was made. One that an undone edit brought back is older than the one before it."""
        history = self.history
        before = history.settled.runs[position - 1].measured_at
        dates = (history.series.runs[run].measured_at for run in history.trials[position].runs)
        return next((date for date in dates if date >= before), before)

    def _confirmed(self, change: Change, shift: Shift, since: int) -> Change:
        """A regression is measured again until it has been borne out once, and falls if a run disagrees."""
        newest, borne_out = self.history.trials[-1], was_confirmed(self.history, shift, since)
        if not newest.confirmations:
            return replace(change, wants_run=not borne_out)
        if self._all_show(shift):
            agreed = f"{len(newest.runs)} runs agree" if len(newest.runs) > 1 else ""
            return replace(
                change, note="; ".join(filter(None, (change.note, agreed))), wants_run=not borne_out
            )
        if borne_out:
            return change
        note = "it looked regressed, but not when it was measured again"
        return self._against(self.latest.occasions, "steady", note)

    def _all_show(self, shift: Shift) -> bool:
        """Whether each run of the last trial does."""
        return all(map(shift.is_shown_by, self.history.run_points(slice(-1, None))))

    def _is_worth_it(self, change: Change) -> bool:
        return is_worth_a_verdict(change.baseline or 0.0, change.value, self.threshold)


def _series_chance(spread: Spread, *, worse: bool) -> float:
    """The share of false verdicts allowed to one series. A short one needs more, to see a drop at all."""
    return max(0.002, 0.026 / max(spread.freedom, FEWEST_EARLIER - 1)) if worse else 0.001


def _least_shift(points: Sequence[float], level: float) -> float:
    """How far all of the points are from the level, on one side of it; else 0."""
    return max(min(points) - level, 0) + min(max(points) - level, 0)
