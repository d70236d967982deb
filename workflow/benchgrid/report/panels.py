"""What a row's panel shows: the metric's history, its repeats, and the run that gave it."""

from collections.abc import Sequence
from typing import Any

from benchgrid.analysis import Findings
from benchgrid.analysis.verdicts.change import Change, describe_move
from benchgrid.base.text import quantity, scale_for
from benchgrid.model.readings import numbers, series_key
from benchgrid.model.result import CONFIRM, CellResult, Reading, Result, Results
from benchgrid.report.glimpses import Glimpse, Look
from benchgrid.report.table import Row

_MOST_GLIMPSES = 10_000
_MOST_OUTPUTS = 1000
_MOST_POINTS = 400_000
_FEWEST_RUNS = 8
_MOST_REPEATS = 50
_MOST_CHARACTERS = 2000


def panels_of(
    results: Results, findings: Findings, rows: list[list[Row]], look: Look
) -> tuple[list[dict[str, Any]], int]:
    """A panel for each cell, and how many lack their command and lines so that the page can be mailed."""
    alarmed = {id(alarm.cell) for alarm in findings.alarms()}
    measured = [(cell, cell.current) for cell in results.cells if cell.current]
    # The cells that someone will open come first.
    measured.sort(key=lambda pair: (pair[0].status in ("ok", "skipped"), id(pair[0]) not in alarmed))
    glimpses = {}
    for rank, (cell, run) in enumerate(measured[:_MOST_GLIMPSES]):
        glimpse = look(cell, run)
        glimpses[id(cell)] = glimpse if rank < _MOST_OUTPUTS else glimpse._replace(output="")
    share = max(_MOST_POINTS // max(sum(map(len, rows)), 1), _FEWEST_RUNS)
    panels = []
    for cell, own in zip(results.cells, rows, strict=True):
        runs = cell.history if id(cell) in alarmed else cell.history[-share:]
        panels.append(_panel(results, cell, own, runs, glimpses.get(id(cell))))
    return panels, len(measured) - len(glimpses)


def _panel(
    results: Results, cell: CellResult, rows: list[Row], runs: Sequence[Result], glimpse: Glimpse | None
) -> dict[str, Any]:
    points: dict[object, list[tuple[int, float]]] = {}
    for index, run in enumerate(runs):
        for reading in numbers(run):
            points.setdefault(series_key(reading), []).append((index, reading.value))
    panel: dict[str, Any] = {
        "runs": [(run.measured_at, run.commit[:12], _remark(run)) for run in runs],
        "failingSince": cell.failing_since,
        "earlier": len(cell.history) - len(runs) + cell.left_out,
        "rows": [_about(row, points, glimpse) for row in rows],
    }
    if newest := cell.current:
        panel |= {
            "commit": newest.commit[:12],
            "run": f"{results.store}/{newest.run}",
            "ranOn": newest.ran_on,
            "software": newest.software,
        }
    if glimpse:
        cut = "…" if len(glimpse.command) > _MOST_CHARACTERS else ""
        panel["command"] = glimpse.command[:_MOST_CHARACTERS] + cut
        panel["output"] = glimpse.output.replace("\r\n", "\n")[-_MOST_CHARACTERS:]
    return panel


def _remark(run: Result) -> str:
    remarks = list(run.marks.values())
    if run.purpose == CONFIRM:
        remarks.append("measured to confirm")
    if run.accepted:
        remarks.append("accepted as the baseline")
    return "; ".join(remarks)


def _about(
    row: Row, points: dict[object, list[tuple[int, float]]], glimpse: Glimpse | None
) -> dict[str, Any]:
    reading = row.reading
    if reading is None or not reading.samples:
        return {}
    divisor, unit = scale_for(reading.value, reading.unit)
    about: dict[str, Any] = {
        "unit": unit,
        "points": [
            (index, float(f"{value / divisor:.7g}")) for index, value in points.get(series_key(reading), ())
        ],
    }
    if row.has_value:
        about["repeats"] = f"{_repeats(reading, divisor)} {unit}"
        if glimpse:
            about["lines"] = glimpse.lines.get((reading.metric, reading.labels), ())
    if row.change:
        about |= _judgement(row.change, divisor)
    return about


def _repeats(reading: Reading, divisor: float) -> str:
    shown = [f"{sample / divisor:.7g}" for sample in reading.samples[:_MOST_REPEATS]]
    return ", ".join([*shown, "…"] if len(reading.samples) > _MOST_REPEATS else shown)


def _judgement(change: Change, divisor: float) -> dict[str, Any]:
    unit = change.series.newest.unit
    steps = {
        step.at: "; ".join([f"step: {describe_move(step.before, step.after, unit)}", *step.differences])
        for step in change.steps
    }
    judgement: dict[str, Any] = {"why": change.detail, "steps": steps}
    if change.baseline is not None:
        judgement |= {"level": change.baseline / divisor, "baseline": quantity(change.baseline, unit)}
    return judgement
