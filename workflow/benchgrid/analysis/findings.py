"""All that is concluded from the results, and which of it fails the invocation."""

import shlex
from dataclasses import dataclass, replace

from benchgrid.analysis.alarms import Alarm, flag_alarm, regression_alarm, step_alarm
from benchgrid.analysis.checks.agreement import Disagreement, find_disagreements
from benchgrid.analysis.checks.flag import Flag
from benchgrid.analysis.checks.hosts import find_slow_hosts
from benchgrid.analysis.checks.limits import find_breaches
from benchgrid.analysis.checks.vanished import find_vanished
from benchgrid.analysis.events import Event, find_events
from benchgrid.analysis.precision import Tradeoff, find_tradeoffs
from benchgrid.analysis.roofline import RooflinePoint, find_roofline
from benchgrid.analysis.scaling import Scaling, find_scaling
from benchgrid.analysis.scores import Scores, find_scores
from benchgrid.analysis.verdicts.changes import Change, find_changes
from benchgrid.base.text import printable
from benchgrid.model.readings import decides_exit
from benchgrid.model.result import Results


@dataclass(frozen=True, slots=True)
class Findings:
    """Made by `judge`."""

    changes: tuple[Change, ...]
    breaches: tuple[Flag, ...]
    disagreements: tuple[Disagreement, ...]
    slow_hosts: tuple[Flag, ...]
    tradeoffs: tuple[Tradeoff, ...]
    roofline: tuple[RooflinePoint, ...]
    scaling: tuple[Scaling, ...]
    scores: Scores
    vanished: tuple[Flag, ...] = ()
    events: tuple[Event, ...] = ()  # the alarms, as the terminal and the report tell them

    def alarms(self) -> list[Alarm]:
        """Regressions, the largest first, then the other findings that need a person."""
        regressed = [change for change in self.changes if change.verdict == "regression"]
        regressed.sort(key=lambda change: (change.advisory, -abs(change.change or 1)))
        alarms = [regression_alarm(change) for change in regressed]
        alarms += [flag_alarm("limit", flag, fails=decides_exit(flag.cell)) for flag in self.breaches]
        for odd in self.disagreements:
            fails = decides_exit(odd.cell) or decides_exit(odd.reference)
            alarms.append(flag_alarm("disagreement", odd, fails=fails))
        alarms += [flag_alarm("slow node", flag, fails=False) for flag in self.slow_hosts]
        alarms += [flag_alarm("vanished", flag, fails=False) for flag in self.vanished]
        alarms += filter(None, map(step_alarm, self.changes))
        return alarms

    def failures(self) -> list[str]:
        """One line for each event that makes the default target end non-zero."""
        return [_line(event) for event in self.events if event.fails]

    def warnings(self) -> list[str]:
        """One line for each other event in the cells that this invocation is in charge of."""
        return [
            _line(event) for event in self.events if not event.fails and any(map(decides_exit, event.cells))
        ]


def judge(results: Results) -> Findings:
    """Draw every conclusion. It reads no file and no clock."""
    changes = find_changes(results)
    findings = Findings(
        changes,
        find_breaches(results),
        find_disagreements(results),
        find_slow_hosts(results, changes),
        find_tradeoffs(results),
        find_roofline(results),
        find_scaling(results),
        find_scores(results),
        vanished=find_vanished(results),
    )
    return replace(findings, events=find_events(results, findings.alarms()))


def _line(event: Event) -> str:
    line = f"{event.kind}: {' '.join(printable(event.message).splitlines())}"
    if event.fails and event.bisect:
        line += f" (to find the commit: {printable(event.bisect)})"
    if event.kind == "vanished" or (event.kind == "regression" and event.fails):
        cell = event.cells[0]
        command = shlex.join(["benchgrid", "accept", "--machine", cell.machine, "--kernel", cell.kernel])
        line += f" (if intended: {command})"
    return line
