"""The job of a contest. It measures what the referee asks for and the store lacks."""

from collections.abc import Callable, Iterator

from benchgrid.base.folders import Ending
from benchgrid.measure.cell import InputChanged, Measurement
from benchgrid.measure.commands import Shell
from benchgrid.measure.contest.arena import Broken, Failure, Sample
from benchgrid.measure.contest.ledger import Ledger
from benchgrid.measure.contest.referee import decide
from benchgrid.measure.counting import passes
from benchgrid.measure.files.builds import Builds
from benchgrid.measure.job import Job, OutOfTime, say
from benchgrid.measure.runner import stored, unpack_kernels
from benchgrid.model.hotspots import GROUP
from benchgrid.model.run import Step
from benchgrid.model.task import Task

_TOO_SHORT = (
    "the walltime ended before both revisions had been built and run once; raise the machine's walltime"
)


def hold_contest(job: Job, refusal: str) -> Ending:
    """A `refusal` is the machine's fault, and must not be stored as that of a revision."""
    if refusal:
        return Ending("error", refusal)
    unpack_kernels(job, job.batch.tasks)
    arena, state, words = _NodeArena(job), "done", ""
    try:
        for line in arena.contest.lines:
            decide(arena, line)
            arena.finish_runs()
    except OutOfTime:
        state, words = ("more", "") if arena.has_advanced else ("error", _TOO_SHORT)
    except InputChanged as reason:
        state, words = "error", str(reason)
    arena.finish_runs()
    job.journal.flush()
    return Ending(
        state, words or ("decided" if state == "done" else "out of time"), len(stored(job.batch)[0])
    )


class _Contender(Measurement):
    """The run of one content. It stays open, and takes one step each time that it is asked."""

    def __init__(self, job: Job, builds: Builds, task: Task, name: str, commit: str) -> None:
        self._turn = ""
        self._newest: tuple[Step, dict[str, bytes]] | None = None
        super().__init__(job, builds, task, name, ())
        self.name, self._run.commit = name, commit
        self._next: Callable[[Shell], None] | None = None
        self._steps = self.steps()

    @property
    def failure(self) -> Failure:
        return Failure(self._run.status, self._run.detail, self.name)

    @property
    def repeats(self) -> int:
        return len(self._run.repeats)

    def start(self) -> None:
        """Raises Broken, as do the other steps."""
        if next(self._steps, None) is None:
            raise Broken

    def repeat(self, turn: str) -> tuple[Step, dict[str, bytes]]:
        self._turn = turn
        return self._step(self._repeat)

    def _ends_with_this_repeat(self) -> bool:
        return False

    def profile(self) -> tuple[Step, dict[str, bytes]]:
        return self._step(self._sample)

    def finish(self) -> None:
        self._next = None
        next(self._steps, None)

    def _step(self, work: Callable[[Shell], None]) -> tuple[Step, dict[str, bytes]]:
        self._next, self._newest = work, None
        while not self._newest:  # a trial does not count, nor does a repeat that was suspended
            self._job.expect(self._longest())
            if next(self._steps, None) is None:
                raise Broken
        return self._newest

    def _measure(self) -> Iterator[str]:
        self._shell = self._get_ready()
        yield "ready"
        while self._next:
            self._job.work.arrange(self._layout)
            self._next(self._shell)
            yield "ready"

    def _sample(self, shell: Shell) -> None:
        self._keep(*passes.count(self._job, shell, self._folder, GROUP, self._longest()))

    def _keep(self, step: Step, output: dict[str, bytes], *, now: bool = True) -> None:
        if step.kind == "repeat":
            step.group = self._turn
        super()._keep(step, output, now=now)
        if step.kind in ("repeat", "counters"):
            self._newest = (step, output)


class _NodeArena(Ledger):
    def __init__(self, job: Job) -> None:
        super().__init__(job.batch)
        self.has_advanced = False  # so that a further job would not only do the same again
        self._job, self._builds = job, Builds(job, job.batch.tasks)
        self._attempts = stored(job.batch)[1]
        self._open: dict[str, _Contender] = {}
        self._last_turn = ""

    def get_ready(self, content: str) -> None:
        super().get_ready(content)
        if content not in self._open:
            self._job.expect(0)
            batch, task, number = self._job.batch, self.tasks[content], list(self.tasks).index(content)
            attempt = max(self._attempts.get(number, ()), default=0) + 1
            name = f"{batch.machine}/{batch.name}/{task.cell.kernel}-{number}-{attempt}"
            self._open[content] = _Contender(
                self._job, self._builds, task, name, self.contest.commits[content]
            )
            self._say(content, "getting ready")
            try:
                self._open[content].start()
            except Broken:
                self._note_failure(content)
                raise

    def repeat(self, content: str, turn: str) -> Sample:
        contender = self._open[content]
        self._say(content, f"repeat {contender.repeats + 1}")
        try:
            step, output = contender.repeat(turn)
        except Broken:
            self._note_failure(content)
            raise
        self.has_advanced |= turn == self._last_turn
        self._last_turn = turn
        return self._enter_repeat(content, contender.name, step, output)

    def profile(self, content: str) -> None:
        self._say(content, "sampling its functions")
        try:
            self._enter_pass(content, *self._open[content].profile())
        except Broken:
            self._note_failure(content)
            raise
        self.has_advanced = True

    def finish_runs(self) -> None:
        while self._open:
            self._open.popitem()[1].finish()

    def _note_failure(self, content: str) -> None:
        self.failures[content], self.has_advanced = self._open.pop(content).failure, True

    def _say(self, content: str, doing: str) -> None:
        commit, dirty, _ = self.contest.commits[content].partition("-dirty")
        say(f"{self.tasks[content].cell} at {'the working tree' if dirty else commit[:10]}: {doing}")
