"""What `ab` found, as rows with the columns of changes.csv."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from benchgrid.measure.contest.duel import Judgement
from benchgrid.measure.contest.referee import Outcome
from benchgrid.model.cell import Cell
from benchgrid.model.hotspots import Blame
from benchgrid.model.metric import labels_text
from benchgrid.revisions.ab import Compared, Comparison
from benchgrid.store.layout import REVISIONS

VERDICTS = ("broken", "regression", "unknown", "improvement", "steady", "skipped")  # the gravest first
SAME = "not measured, since none of its files differ"


class Row(NamedTuple):
    cell: Cell
    verdict: str
    detail: str = ""
    judgement: Judgement | None = None
    blame: Blame = Blame()
    shown: Sequence[tuple[str, str]] = ()


def rows_of(comparison: Comparison) -> list[Row]:
    """The gravest first."""
    rows = [row for compared in comparison.cells for row in _rows(compared, comparison.names)]
    return sorted(
        rows, key=lambda row: (VERDICTS.index(row.verdict), -row.judgement.loss if row.judgement else 0)
    )


def fails(rows: Sequence[Row]) -> bool:
    return any(row.verdict in ("broken", "regression") for row in rows)


def _rows(compared: Compared, names: tuple[str, str]) -> Iterator[Row]:
    outcome, row = compared.outcome, Row(compared.task.cell, "steady", SAME, shown=compared.task.shown)
    if any(outcome.failures):
        skipped = all(failure and failure.status == "skipped" for failure in outcome.failures)
        yield row._replace(verdict="skipped" if skipped else "broken", detail=failure_words(outcome, names))
    elif not outcome.judgements:
        yield row
    regressed = any(one.verdict == "regression" for one in outcome.judgements)
    for one in outcome.judgements:
        blame, detail = outcome.blame if one.verdict == "regression" else Blame(), ""
        if not one.found:
            detail = f"only {names[one.baseline is None]} has this metric"
        elif one.verdict == "unknown":
            detail = (
                "the cell was decided by another metric" if regressed else "too noisy; raise --max-repeats"
            )
        elif blame.why_no_more:
            detail = f"no functions are named: {blame.why_no_more}"
        yield row._replace(verdict=one.verdict, detail=detail, judgement=one, blame=blame)


def failure_words(outcome: Outcome, names: tuple[str, str]) -> str:
    failed = [(name, failure) for name, failure in zip(names, outcome.failures, strict=True) if failure]
    if len(failed) == 2 and failed[0][1][:2] == failed[1][1][:2]:
        failed = [("both revisions", failed[1][1])]
    words = []
    for name, (status, reason, run) in failed:
        log = f" (benchgrid show {REVISIONS}/{run})" if run and status != "skipped" else ""
        words.append(f"{status} at {name}: {reason}{log}")
    return "; ".join(words)


def change_of(judgement: Judgement) -> tuple[float, float, float] | None:
    """The relative change of the value, and its 95% interval."""
    if not (found := judgement.found):
        return None
    margin = found.margin(0.025)
    change, low, high = (math.expm1(min(found.centre + shift, 700)) for shift in (0, -margin, margin))
    return change, low, high


def as_json(rows: Sequence[Row]) -> list[dict[str, Any]]:
    params = [dict(row.cell.with_params(row.shown).params) for row in rows]
    names = sorted({name for own in params for name in own})
    return [
        _fields(row) | {f"param_{name}": own.get(name) for name in names}
        for row, own in zip(rows, params, strict=True)
    ]


def _fields(row: Row) -> dict[str, Any]:
    one = row.judgement
    change, low, high = (
        (0.0, 0.0, 0.0) if row.detail == SAME else (one and change_of(one)) or (None, None, None)
    )
    return {
        "machine": row.cell.machine,
        "kernel": row.cell.kernel,
        "precision": row.cell.precision,
        "metric": one.speed.metric if one else "",
        "unit": one.speed.unit if one else "",
        "labels": labels_text(one.speed.labels) if one else "",
        "baseline": one and one.baseline,
        "value": one and one.value,
        "change": change,
        "verdict": row.verdict,
        "shifted_at": "",
        "since": "",
        "detail": row.detail,
        "ci_low": low,
        "ci_high": high,
        "functions": [growth.function for growth in row.blame.grown],
        "repeats": one.repeats if one else 0,
    }
