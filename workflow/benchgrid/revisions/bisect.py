"""Finding the commit that made a cell slower, in a history of any length and shape."""

import time
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from benchgrid.base.digest import digest
from benchgrid.base.errors import BenchgridError
from benchgrid.measure.contest.duel import Judgement, gravest
from benchgrid.measure.contest.referee import Outcome
from benchgrid.model.cell import Cell
from benchgrid.model.contest import Contest, Rules
from benchgrid.model.hotspots import Blame
from benchgrid.model.task import Task
from benchgrid.revisions.ab import label_of, sort_cells
from benchgrid.revisions.checkout import size_of
from benchgrid.revisions.jobs import Jobs, Line
from benchgrid.revisions.rows import failure_words
from benchgrid.revisions.study import Choice, Study
from benchgrid.revisions.versions import Say, Versions, versions_for
from benchgrid.revisions.workplace import workplace

# A job gets the files of all commits that it may need. Of a longer line it gets evenly spaced ones.
_MOST_COMMITS, _FEWEST_COMMITS = 129, 5
_MOST_FILES, _MOST_BYTES = 100_000, 1 << 30


class Suspects(NamedTuple):
    commits: Sequence[str] = ()
    check: Judgement | None = None  # of the last of them against the commit before the first
    blame: Blame = Blame()

    @property
    def guilty(self) -> str | None:
        return self.commits[0] if self.check and len(self.commits) == 1 else None


class Bisection(NamedTuple):
    names: tuple[str, str]  # of the ends, for people
    cell: Cell | None  # None if no cell's files differ between the ends
    whole: Judgement | None  # of the ends
    suspects: Suspects
    subjects: dict[str, str]  # by commit
    remarks: Sequence[str]
    tasks: Collection[Task]  # as they are today


def bisect_revisions(good: str, bad: str, choice: Choice, say: Say, *, afresh: bool = False) -> Bisection:
    study = Study(choice)
    with workplace(["bisect", good, bad, repr(choice)]) as folder:
        versions = versions_for(study, [good, bad], choice.fetch, folder / "trees", say)
        repository, remarks = versions.repository, []
        first, last = repository.commit(good), repository.commit(bad)
        names = (label_of(good, first), label_of(bad, last))
        if (fork := repository.fork(first, last)) == last:
            raise BenchgridError(f"{bad} does not come after {good}; name the good revision first")
        if fork not in (first, ""):
            remarks.append(f"{bad} does not descend from {good}, so the search starts where they part.")
            first, names = fork, (fork[:10], names[1])
        line = repository.line(first, last)
        rules = Rules(study.config.threshold, choice.most)
        contest = Contest(
            "bisect", f"bisect-{digest([first, last], 8)}", rules, (), {}, {}, time.time(), afresh
        )
        search = _Search(versions, Jobs(versions, folder, say), contest, names, remarks)
        suspects = search.through(line)
        subjects = {commit: repository.subject(commit) for commit in suspects.commits[:50]}
    return Bisection(
        names, search.cell, search.whole, suspects, subjects, remarks, versions.today.tasks.values()
    )


class _Search:
    def __init__(
        self, versions: Versions, jobs: Jobs, contest: Contest, names: tuple[str, str], remarks: list[str]
    ) -> None:
        self._versions, self._repository, self._jobs = versions, versions.repository, jobs
        self._contest, self._names, self._remarks = contest, names, remarks
        self.cell: Cell | None = None
        self.whole: Judgement | None = None

    def through(self, line: list[str]) -> Suspects:
        self._choose_cell(line[0], line[-1])
        if not self.cell:
            return Suspects()
        suspects = self._narrow(line) if not self.whole or self.whole.verdict == "regression" else Suspects()
        if self.whole and self.whole.verdict == "unknown":
            return Suspects(self._repository.between(line[0], line[-1]))
        return suspects

    def _choose_cell(self, good: str, bad: str) -> None:
        """The one that has regressed the most."""
        _, outcomes, lines = sort_cells((good, self._versions.at(good)), (bad, self._versions.at(bad)))
        if len(lines) > 1:
            rules = self._contest.rules._replace(cells=len(lines))
            outcomes |= self._jobs.answer(self._contest._replace(rules=rules, only_ends=True), lines)
        broken = [self._trouble(cell, outcome) for cell, outcome in outcomes.items() if any(outcome.failures)]
        judged = {
            cell: gravest(outcome.judgements) for cell, outcome in outcomes.items() if outcome.judgements
        }
        if judged:
            self._note_whole(whole := gravest(list(judged.values())))
            self.cell = next(cell for cell, one in judged.items() if one is whole)
            others = [
                str(cell) for cell, one in judged.items() if one.verdict == "regression" and one is not whole
            ]
            if others:
                self._remarks.append(
                    f"Also slower: {'; '.join(others)}. Choose one with --kernel and --param."
                )
        elif len(lines) == 1:
            (self.cell,) = lines
        elif broken:
            raise BenchgridError(broken[0])
        self._remarks += (f"Left out: {words}" for words in broken)

    def _note_whole(self, whole: Judgement) -> None:
        """From here on, only its speed is judged."""
        self.whole = whole
        self._contest = self._contest._replace(rules=self._contest.rules._replace(only=str(whole.speed)))

    def _trouble(self, cell: Cell, outcome: Outcome) -> str:
        return f"{cell}: {failure_words(outcome, self._names)}"

    def _narrow(self, line: list[str]) -> Suspects:
        """Nothing unless the line's last commit is slower than its first."""
        assert self.cell
        while True:
            places = self._spaced(line)
            tasks = self._tasks([line[place] for place in places])
            (_, first), (_, last) = tasks[0], tasks[-1]
            if not (first and last) or first.fingerprint == last.fingerprint:
                return Suspects()
            outcome = self._jobs.answer(self._contest, {self.cell: tasks})[self.cell]
            if not (finding := outcome.finding):
                if self.whole:
                    return Suspects(line[1:])
                raise BenchgridError(self._trouble(self.cell, outcome))
            if not self.whole:
                self._note_whole(finding.whole)
            if finding.whole.verdict != "regression":
                return Suspects()
            part = line[places[finding.good] : places[finding.bad] + 1]
            if not finding.check or len(part) in (len(line), finding.bad - finding.good + 1):
                break
            line = part
        if finding.check and len(part) == 2:
            return self._within_merge(*part) or Suspects(part[1:], finding.check, outcome.blame)
        return Suspects(self._without_idle(part, tasks), finding.check, outcome.blame)

    def _spaced(self, line: list[str]) -> list[int]:
        files, size = size_of(self._repository, line[-1])
        room = min(_MOST_COMMITS, _MOST_FILES // max(files, 1), _MOST_BYTES // max(size, 1))
        count = min(len(line), max(room, _FEWEST_COMMITS))
        return [number * (len(line) - 1) // (count - 1) for number in range(count)]

    def _tasks(self, commits: list[str]) -> Line:
        assert self.cell
        self._versions.keep_only(commits)
        return [
            (commit, self._versions.at(commit, [self.cell.kernel]).tasks.get(self.cell)) for commit in commits
        ]

    def _without_idle(self, part: list[str], tasks: Line) -> list[str]:
        """The commits after the first of `part`, but for those known to change nothing that the cell uses."""
        contents = {commit: task.fingerprint for commit, task in tasks if task}
        idle = {
            commit
            for parent, commit in pairwise(part)
            if commit in contents and contents[commit] == contents.get(parent)
        }
        return [commit for commit in self._repository.between(part[0], part[-1]) if commit not in idle]

    def _within_merge(self, parent: str, commit: str) -> Suspects | None:
        """The guilty commit of a branch that `commit` merged. Without one, the merge itself is guilty."""
        for tip in self._repository.parents(commit):
            if tip != parent and (fork := self._repository.fork(parent, tip)) not in ("", tip):
                suspects = self._narrow(self._repository.line(fork, tip))
                if suspects.check:
                    return suspects
        return None
