"""What `ab` and `bisect` found, in words: the conclusion first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchgrid.base.text import quantity, shorten
from benchgrid.measure.contest.duel import Judgement
from benchgrid.model.cell import Cell
from benchgrid.model.hotspots import Blame
from benchgrid.model.task import Task
from benchgrid.revisions.ab import Comparison
from benchgrid.revisions.bisect import Bisection
from benchgrid.revisions.rows import SAME, VERDICTS, Row, change_of

_NAME_WIDTH = 120


class Note(NamedTuple):
    text: str
    items: Sequence[str] = ()


class Account(NamedTuple):
    conclusion: str
    lead: Sequence[Note] = ()
    table: Sequence[Sequence[str]] = ()  # with its header
    notes: Sequence[Note] = ()


def of_comparison(comparison: Comparison, rows: Sequence[Row]) -> Account:
    base, new = comparison.names
    measured = [row for row in rows if row.judgement]
    table = [["cell", "metric", "base", "new", "change", "95% interval", "repeats", "verdict"]]
    table += [_table_row(row.cell, row.judgement) for row in measured if row.judgement]
    broken = [Note(f"{_subject(row)}: {row.detail}") for row in rows if row.verdict == "broken"]
    notes = []
    for cell, blame in {row.cell: row.blame for row in rows if row.verdict == "regression"}.items():
        notes.append(_functions(blame, f" in {cell}"))
    notes += [Note(f"{row.cell}: {row.detail}") for row in rows if row.verdict == "skipped"]
    if measured and (same := sum(row.detail == SAME for row in rows)):
        notes.append(Note(f"Not measured, since none of their files differ: {_cells(same)}."))
    notes += _not_compared(compared.task for compared in comparison.cells)
    notes.append(Note(f"Base is {base}, and new is {new}."))
    return Account(_conclusion(comparison, rows), broken, table if measured else (), notes)


def _not_compared(tasks: Iterable[Task]) -> list[Note]:
    shared = sorted({path for task in tasks for path in task.in_place})
    words = "Not compared, since every revision uses today's files in in_place:"
    return [Note(words, shared)] if shared else []


def _conclusion(comparison: Comparison, rows: Sequence[Row]) -> str:
    gravest: dict[Cell, Row] = {}
    for row in rows:
        is_new_metric = row.verdict == "unknown" and row.judgement and not row.judgement.found
        if not is_new_metric:
            gravest.setdefault(row.cell, row)
    if all(row.detail == SAME for row in rows):
        return "Nothing was measured: no file that the cells use differs between the revisions."
    counts = Counter(row.verdict for row in gravest.values())
    words = {
        "broken": "broken",
        "regression": "slower",
        "unknown": "undecided",
        "improvement": "faster",
        "steady": "steady",
        "skipped": "skipped",
    }
    tally = ", ".join(f"{counts[verdict]} {words[verdict]}" for verdict in VERDICTS if counts[verdict])
    tally = f"Of {_cells(len(gravest))}: {tally}."
    first = next(iter(gravest.values()))
    if first.verdict == "broken":
        return f"Broken: {first.cell}. {tally}"
    if first.verdict == "regression" and first.judgement:
        return f"Regression: {_move(first.cell, first.judgement)}. {tally}"
    if first.verdict == "unknown":
        return f"Unknown: the repeats are too noisy to rule out a regression. {tally}"
    if first.verdict == "skipped":
        return f"Nothing was measured. {tally}"
    return f"No regression of {comparison.threshold * 100:g}% or more. {tally}"


def of_bisection(found: Bisection) -> Account:
    (good, bad), suspects = found.names, found.suspects
    remarks = [*map(Note, found.remarks), *_not_compared(found.tasks)]
    if not (found.cell and found.whole):
        return Account(f"No commit: no file that the cells use differs between {good} and {bad}.", remarks)
    whole = Note(f"From {good} to {bad}: {_move(found.cell, found.whole, exactly=True)}.")
    if not suspects.commits:
        return Account(f"No commit: {bad} is not slower than {good}.", [whole, *remarks])
    listed = [f"{commit[:10]} {shorten(subject, _NAME_WIDTH)}" for commit, subject in found.subjects.items()]
    if (more := len(suspects.commits) - len(listed)) > 0:
        listed.append(f"and {more} more")
    if suspects.guilty and suspects.check:
        conclusion = f"Commit {suspects.guilty} made {found.cell} slower: {listed[0].partition(' ')[2]}"
        lead = Note(f"Against its parent: {_move(found.cell, suspects.check, exactly=True)}.")
        return Account(conclusion, [lead, whole, _functions(suspects.blame), *remarks])
    if found.whole.verdict == "unknown":
        why = f"the repeats are too noisy to tell whether {bad} is slower; raise --max-repeats"
    elif suspects.check:
        why = "the step lies among commits that do not build or run"
        remarks.insert(0, _functions(suspects.blame))
    else:
        why = "none is clearly slower than its parent, so the loss may have come in small steps"
    return Account(f"No single commit: {why}.", [Note("The candidates:", listed), whole, *remarks])


def _functions(blame: Blame, where: str = "") -> Note:
    if not blame.grown:
        return Note(f"No functions are named{where}: {blame.why_no_more}.")
    items = [
        f"{shorten(name, _NAME_WIDTH)}: {quantity(before, 's')} → {quantity(after, 's')}"
        for name, before, after in blame.grown
    ]
    return Note(f"The functions that grew{where}, in CPU time:", items)


def _subject(row: Row) -> str:
    return f"{row.cell} {row.judgement.speed}" if row.judgement else str(row.cell)


def _move(cell: Cell, one: Judgement, *, exactly: bool = False) -> str:
    if not (changes := change_of(one)):
        return f"only one has {one.speed} in {cell}"
    change, low, high = changes
    if not exactly:
        return f"{cell} {one.speed} {change:+.1%}"
    before, after = _values(one)
    return f"{cell} {one.speed} {before} → {after} ({change:+.1%}, 95% interval {low:+.1%} to {high:+.1%})"


def _table_row(cell: Cell, one: Judgement) -> list[str]:
    change = interval = ""
    if changes := change_of(one):
        change, interval = f"{changes[0]:+.1%}", f"{changes[1]:+.1%} to {changes[2]:+.1%}"
    return [str(cell), str(one.speed), *_values(one), change, interval, str(one.repeats), one.verdict]


def _values(one: Judgement) -> list[str]:
    return [
        "none" if value is None else quantity(value, one.speed.unit) for value in (one.baseline, one.value)
    ]


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count} cells"
