"""What the store holds of a contest. Its verdicts follow from that alone, on any host."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from benchgrid.measure.contest.arena import Arena, Broken, Failure, Pair, Sample, Speed, match_of
from benchgrid.measure.counting.functions import from_facts
from benchgrid.model.batch import Batch
from benchgrid.model.contest import Contest
from benchgrid.model.hotspots import Profile
from benchgrid.model.run import Run, Step
from benchgrid.parse.extract import read_repeat
from benchgrid.parse.repeated import check_pooling
from benchgrid.parse.value import Invalid, Values
from benchgrid.store.layout import DECLARED, subfolders
from benchgrid.store.record import Damaged
from benchgrid.store.runs import RunFolder, read_output, text_of

_COMPARED = 4  # repeats of a user's table; no answer rests on fewer


class Unmeasured(Exception):
    """The answer needs a job."""


class Ledger(Arena):
    """An arena that only replays. That of a job also measures."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(random.SystemRandom())
        self.contest = Contest.load(batch.contest)
        self.tasks = {task.fingerprint: task for task in batch.tasks}
        self.seconds: dict[str, float] = {}  # of each content's first repeat
        self.profiles: dict[str, list[Profile]] = defaultdict(list)
        self.unsampled: dict[str, str] = {}  # why a content has no profile
        self._batch, self._store = batch, Path(batch.store)
        self._speeds: dict[str, set[Speed]] = {}
        self._doubted: dict[str, set[str]] = defaultdict(set)
        self._first_values: dict[str, list[Values]] = defaultdict(list)
        self._replay()

    def repeat(self, content: str, turn: str) -> Sample:
        raise Unmeasured

    def profile(self, content: str) -> None:
        """Sample its functions once more."""
        raise Unmeasured

    def _enter_repeat(self, content: str, run: str, step: Step, output: Mapping[str, bytes]) -> Sample:
        try:
            sample = self._speeds_in(content, step, output)
            if odd := self._speeds.setdefault(content, set(sample)).symmetric_difference(sample):
                raise Invalid(f"{min(odd)} is in only some of the repeats")
        except Invalid as reason:
            self.failures[content] = Failure("invalid", str(reason), run)
            raise Broken from reason
        self.seconds.setdefault(content, step.wall_time)
        return sample

    def _speeds_in(self, content: str, step: Step, output: Mapping[str, bytes]) -> Sample:
        """As at night, a kernel is held to the speeds that it reports, or else to its wall time."""
        task = self.tasks[content]
        if step.note:
            raise Invalid(step.note)
        reader = self._batch.readers[task.cell.kernel]
        doubted = self._doubted[content]
        values = read_repeat(text_of(output), reader, task.variables, step.wall_time, doubted).values
        if len(first := self._first_values[content]) < _COMPARED:
            first.append(values)
            if len(first) == _COMPARED and all(other.keys() == values.keys() for other in first):
                check_pooling(first, doubted, reader)
        speeds = {
            Speed(metric, labels, value.unit, value.better): value.number
            for (metric, labels), value in values.items()
            if value.better and value.number is not None and not value.counter
        }
        aside = {"wall_time", "error"} if task.builtin else {"wall_time"}
        aside.discard(self.contest.main.get(task.cell.kernel, ""))
        return {speed: number for speed, number in speeds.items() if speed.metric not in aside} or speeds

    def _enter_pass(self, content: str, step: Step, output: Mapping[str, bytes]) -> None:
        if step.note:
            self.unsampled[content] = step.note.partition(" not counted: ")[2]
        else:
            self.profiles[content].append(from_facts(output["counters"]))

    def _replay(self) -> None:
        turns: dict[str, dict[str, Sample]] = defaultdict(dict)
        ends = {content for line in self.contest.lines for content in (line[0], line[-1])}
        for name, run in sorted(self._stored(), key=lambda found: found[1].started):
            content = run.fingerprint
            if run.repeats:
                self.failures.pop(content, None)
            with suppress(Broken, Damaged):
                for step in run.repeats:
                    output = read_output(self._store, name, step)
                    turns[step.group][content] = self._enter_repeat(content, name, step, output)
                for step in run.passes:
                    self._enter_pass(content, step, read_output(self._store, name, step))
            if run.status not in ("done", "open"):
                self.failures[content] = Failure(run.status, run.detail, name)
            if run.planned < self.contest.asked:  # what stopped an earlier command may have been mended
                self.unsampled.pop(content, None)
                if content in ends:
                    self.failures.pop(content, None)
        self._pair_up(turns)

    def _stored(self) -> Iterator[tuple[str, Run]]:
        contest = self.contest
        retracted = {word.refers_to for _, word in self._runs_in(DECLARED) if word.kind == "retraction"}
        for folder in subfolders(self._store / self._batch.machine):
            if not folder.startswith(f"{contest.name}-"):
                continue
            for name, run in self._runs_in(folder):
                wanted = run.fingerprint in self.tasks and name not in retracted
                if wanted and (run.planned >= contest.asked or not contest.afresh):
                    yield name, run

    def _runs_in(self, batch: str) -> Iterator[tuple[str, Run]]:
        folder = f"{self._batch.machine}/{batch}"
        runs = RunFolder(self._store, folder)
        for stem in runs.stems:
            with suppress(Damaged):
                yield f"{folder}/{stem}", runs.read(stem)

    def _pair_up(self, turns: Mapping[str, Mapping[str, Sample]]) -> None:
        """A turn that a kill cut in half is dropped. Of two with the same number, the later counts."""
        numbered: dict[str, dict[int, Pair]] = defaultdict(dict)
        for turn, samples in turns.items():
            if len(samples) == 2:
                (match, number, _), (first, second) = turn.split(), samples
                if match != match_of(first, second):
                    first, second = second, first
                numbered[match][int(number)] = (samples[first], samples[second])
        self._pairs = {match: [pairs[at] for at in sorted(pairs)] for match, pairs in numbered.items()}
