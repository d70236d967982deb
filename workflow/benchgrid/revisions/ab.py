"""Two revisions, cell by cell."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchgrid.base.errors import BenchgridError
from benchgrid.measure.contest.arena import Failure
from benchgrid.measure.contest.referee import Outcome
from benchgrid.model.cell import Cell
from benchgrid.model.contest import Contest, Rules
from benchgrid.model.task import Task
from benchgrid.revisions.jobs import Jobs, Line
from benchgrid.revisions.study import Choice, Planned, Study
from benchgrid.revisions.versions import Say, versions_for
from benchgrid.revisions.workplace import workplace

WORKING_TREE = "the working tree"


class Compared(NamedTuple):
    task: Task
    outcome: Outcome  # empty if both sides have the same content


class Comparison(NamedTuple):
    names: tuple[str, str]  # of the sides, for people
    cells: Sequence[Compared]
    threshold: float


def compare_revisions(base: str, new: str | None, choice: Choice, say: Say) -> Comparison:
    """Without `new`, that side is the working tree."""
    study, names = Study(choice), [base, new] if new else [base]
    with workplace(["ab", names, repr(choice)]) as folder:
        versions = versions_for(study, names, choice.fetch, folder / "trees", say)
        commits = [versions.repository.commit(name) for name in names]
        sides = [(commit, versions.at(commit)) for commit in commits]
        labels = [label_of(name, commit) for name, commit in zip(names, commits, strict=True)]
        if not new:
            sides.append((f"{versions.repository.find('HEAD')}-dirty", versions.today))
            labels.append(WORKING_TREE)
        tasks, settled, lines = sort_cells(*sides)
        rules = Rules(study.config.threshold, choice.most, len(lines))
        contest = Contest("ab", f"ab-{os.urandom(3).hex()}", rules, (), {}, {}, time.time())
        outcomes = settled | Jobs(versions, folder, say).answer(contest, lines)
    cells = [Compared(task, outcomes[cell]) for cell, task in tasks.items()]
    return Comparison((labels[0], labels[1]), cells, rules.threshold)


def label_of(name: str, commit: str) -> str:
    return commit[:10] if commit.startswith(name) else f"{name} ({commit[:10]})"


def sort_cells(
    base: tuple[str, Planned], new: tuple[str, Planned]
) -> tuple[Mapping[Cell, Task], dict[Cell, Outcome], dict[Cell, Line]]:
    """Every cell's task, the outcomes of those that need no measuring, and the lines of the others."""
    (base_commit, before), (new_commit, after) = base, new
    if kernel := min(before.troubles.keys() & after.troubles.keys(), default=""):
        raise BenchgridError(f"{kernel} cannot be planned at either revision: {after.troubles[kernel]}")
    if not (tasks := before.tasks | after.tasks):
        raise BenchgridError("no cell matches --machine, --kernel and --param")
    settled: dict[Cell, Outcome] = {}
    lines: dict[Cell, Line] = {}
    for cell in tasks:
        first, second = before.tasks.get(cell), after.tasks.get(cell)
        if not (first and second):
            settled[cell] = Outcome(failures=(_absence(before, cell), _absence(after, cell)))
        elif first.fingerprint == second.fingerprint:
            settled[cell] = Outcome()
        else:
            lines[cell] = [(base_commit, first), (new_commit, second)]
    return tasks, settled, lines


def _absence(planned: Planned, cell: Cell) -> Failure | None:
    if cell in planned.tasks:
        return None
    return Failure("missing", planned.troubles.get(cell.kernel, "the config gives no such cell"))
