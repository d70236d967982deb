"""Measuring one cell, a process at a time."""

import errno
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgrid.measure import environment, resume
from benchgrid.measure.commands import Shell
from benchgrid.measure.counting import passes
from benchgrid.measure.files import layout
from benchgrid.measure.files.builds import Build, Builds, build_templates, seeing
from benchgrid.measure.files.guard import Review, Unguarded
from benchgrid.measure.files.layout import Layout
from benchgrid.measure.files.workspace import NoRoom
from benchgrid.measure.job import Job
from benchgrid.measure.placing import marks
from benchgrid.measure.placing.placement import Lacking, place
from benchgrid.measure.process import Ended
from benchgrid.measure.repeat import Repeat, timed_repeat
from benchgrid.measure.software import traces
from benchgrid.measure.software.account import Account
from benchgrid.measure.software.calls import missed_in_words
from benchgrid.measure.software.observation import Seen
from benchgrid.measure.stopping import Spread
from benchgrid.measure.untimed import attempt
from benchgrid.model.run import Run, Step
from benchgrid.model.software import united
from benchgrid.model.task import Container, Task
from benchgrid.store.runs import RunWriter

_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)


class Failed(Exception):
    """Its arguments are the run's status and the reason."""


class InputChanged(Exception):
    """A file that could not be frozen is no longer what was submitted, or what the first repeat used."""


def _command(task: Task) -> str:
    program = f"python {task.run}" if task.builtin else task.run
    lines = (task.setup, task.build, task.prepare, f"{task.launcher} {program}".strip())
    return "\n".join(filter(None, lines))


class Measurement:
    def __init__(self, job: Job, builds: Builds, task: Task, name: str, earlier: Sequence[str]) -> None:
        """`name` is the new run's. It takes over the repeats of the first of `earlier` that can be read."""
        self._job, self._builds, self._task, self._name = job, builds, task, name
        batch = job.batch
        self._store = Path(batch.store)
        self._linked = [file for file in task.files if file.linked]
        self._folder = job.work.root / layout.start_of(task.files)
        self._shell: Shell | None = None  # once the cell is ready
        self._layout: Layout = {}  # what each repeat starts from
        self._exposed: Build | None = None  # its build, unless the program is known to leave that alone
        self._prepared: Path | None = None  # holds the files that `prepare` made
        self._unwatched = ""  # a launcher that this repeat ran, and whose ranks did not report
        self._run = Run(
            task.cell,
            fingerprint=task.fingerprint,
            parts=dict(task.parts),
            conditions=batch.conditions,
            hardware_key=batch.hardware_key,
            planned=batch.planned,
            started=time.time(),
            job=job.id,
            commit=batch.commit,
            command=_command(task),
            context={name: job.node[name] for name in ("cpu", "driver", "governor", "kernel")},
            node=job.node,
            order=batch.order,
            purpose=batch.purpose,
            file_system=job.file_system,
            variables=dict(task.variables),
            reader=batch.readers[task.cell.kernel].dump(),
        )
        self._run.context |= {f"fetch {name}": identity for name, identity in task.fetched}
        self._account = Account(job.witness, self._run)
        # Nothing is written before the first repeat, which may show that the earlier ones do not belong here.
        self._writer: RunWriter | None = None
        self._held: list[tuple[Step, dict[str, bytes]]] = []
        self._earlier = resume.continuable(job, earlier)
        self._hold_anew(self._earlier.steps if self._earlier else [])

    def _hold_anew(self, steps: list[tuple[Step, dict[str, bytes]]]) -> None:
        task = self._task
        self._held, self._run.steps, self._run.width = [], [], None
        self._run.marks = dict(self._job.concessions.marks)
        self._account.mark()
        self._run.ran_on = ""
        self._spread = Spread(self._job.batch.readers[task.cell.kernel]) if task.repeats.width else None
        for step, output in steps:
            self._keep(step, output, now=False)

    def _keep(self, step: Step, output: dict[str, bytes], *, now: bool = True) -> None:
        marks.note_repeat(self._run, step)
        if now or self._writer:
            self._open().add(step, output, now=now)
        else:
            self._held.append((step, output))
            self._run.steps.append(step)
        if self._spread and step.kind == "repeat" and not step.failure:
            self._run.width = self._spread.add(step, output)

    def _open(self) -> RunWriter:
        if not self._writer:
            run = self._run
            if self._earlier:
                before = self._earlier.run
                run.refers_to, run.planned, run.started = self._earlier.name, before.planned, before.started
                run.software = united(before.software, run.software)
                run.software_summary = run.software_summary or before.software_summary
                run.environment, run.context = (
                    run.environment or before.environment,
                    before.context | run.context,
                )
            run.steps = []
            self._writer = RunWriter(self._store, self._name, run, self._job.journal)
            for step, output in self._held:
                self._writer.add(step, output, now=False)
        return self._writer

    def steps(self, refusal: str = "") -> Iterator[str]:
        """Do the work, pausing before each process with a word on what it is. Stores the run at the end."""
        status, detail = "done", ""
        try:
            if refusal:
                raise Failed("failed", refusal)
            yield from self._measure()
        except Lacking as reason:
            status, detail = "skipped", str(reason)
        except Failed as failure:
            status, detail = failure.args
        except (NoRoom, Unguarded) as reason:
            status, detail = "failed", str(reason)
        except OSError as error:
            # A full disk or a store that cannot be written is no fault of this cell, and would hit the next.
            if error.errno in _DISK_TROUBLE or str(error.filename).startswith(str(self._store)):
                raise
            status, detail = "failed", f"it could not be prepared or started: {error}"
        self._open().finish(status, detail)
        self._job.advanced = True
        self._builds.release(self._task)
        if self._prepared:
            self._job.work.discard_made_in(self._prepared)
            shutil.rmtree(self._prepared, ignore_errors=True)

    def _measure(self) -> Iterator[str]:
        task, run = self._task, self._run
        while (more := not task.repeats.met(len(run.repeats), run.width)) or self._uncounted():
            most = f"at most {task.repeats.most}" if task.repeats.width else task.repeats.most
            yield f"repeat {len(run.repeats) + 1} of {most}" if more else f"counting {self._uncounted()[0]}"
            self._job.expect(self._longest())
            # Only now, so that a job which runs out of time has built nothing that it did not measure.
            self._shell = shell = self._shell or self._get_ready()
            if self._exposed and self._exposed.failure:
                raise Failed("failed", f"the build {self._exposed.failure}")
            self._job.work.arrange(self._layout)
            if more:
                self._repeat(shell)
            else:
                group = self._uncounted()[0]
                step, output = passes.count(self._job, shell, self._folder, group, self._longest())
                self._guard_the_build()
                self._check_inputs()
                self._keep(step, output)
                self._job.advanced = True

    def _uncounted(self) -> list[str]:
        counted = {step.group for step in self._run.passes}
        return [group for group in self._task.counters if group not in counted]

    def _longest(self) -> float:
        return max((step.wall_time for step in self._run.repeats), default=0.0)

    def _check_inputs(self) -> None:
        cell = self._task.cell
        if name := self._job.linked.changed(self._linked):
            raise InputChanged(f"{name} changed after {cell} was submitted, so the cell was not measured")
        if change := self._account.change():
            raise InputChanged(f"{change} while {cell} was measured; run again")

    def _get_ready(self) -> Shell:
        """Get the image, the build and the files that each repeat starts from."""
        job, task, run = self._job, self._task, self._run
        if reason := job.concessions.lack(task.needs.threads):
            raise Lacking(reason)
        placement = place(task, job.batch, job.node)
        self._check_inputs()
        shell = Shell(task, job.scratch, self._image(task.container) if task.container else "", placement)
        shell = job.guard.around(shell)
        run.environment = environment.recorded(placement.env | dict(task.env))
        run.context["LD_PRELOAD"] = run.environment.get("LD_PRELOAD", "")
        run.context.setdefault("image", "")
        start, templates = layout.start_of(task.files), task.templates
        files = task.run_files if task.build else task.build_files + task.run_files
        built: Layout = {}
        if task.build:
            build = self._builds.build(shell)
            self._keep_untimed("build", build.started, build.ended, build.failure)
            self._account.add_untimed(build.software, build.missed)
            self._exposed = build
            run.context["compiler"], built, shell = build.compiler, build.layout, seeing(shell, build, "ro")
            templates = {name: templates[name] for name in templates.keys() - build_templates(task).keys()}
        inputs = layout.of_files(files, start, job.archive, task.in_place)
        self._layout = layout.merged(inputs, built, layout.of_templates(templates, start))
        if task.prepare:
            self._prepare(shell)
        return shell

    def _image(self, container: Container) -> str:
        image = self._builds.images.image(container)
        if image.failure:
            self._keep_untimed("image", image.started, image.ended, image.failure)
        self._run.context["image"] = f"{container.name} {image.digest[:8]}"
        if image.doubt:
            self._run.marks["image"] = image.doubt
        self._account.add_untimed(image.software)
        return str(image.path)

    def _prepare(self, shell: Shell, looks: int = 1) -> None:
        job = self._job
        job.work.arrange(self._layout)
        with job.node_to_itself():
            started, tried = time.time(), attempt(job, shell, "prepare", self._folder, looks)
        if tried.is_to_be_retaken:
            self._prepare(job.guard.around(shell) if tried.was_hindered else shell, looks + 1)
            return
        ended, seen, failure = tried.ended, tried.seen, tried.failure
        self._account.add_untimed(seen.software, missed_in_words(seen.missed))
        if self._exposed and (changed := self._builds.undo_changes(self._exposed)):
            failure = failure or (
                f"wrote {changed[-1]} where the program was built, which other cells share; "
                "have it write to the folder in which it starts"
            )
        self._keep_untimed("prepare", started, ended, failure)
        self._prepared = Path(tempfile.mkdtemp(prefix="prepared-", dir=job.scratch))
        self._layout = job.work.save_to(self._prepared)

    def _keep_untimed(self, kind: str, started: float, ended: Ended, failure: str) -> None:
        step = Step(kind, started, self._job.node["host"], ended.wall_time, ended.cpu_time, failure)
        self._keep(step, ended.output, now=False)
        if failure:
            name = "preparation" if kind == "prepare" else kind
            raise Failed("timeout" if ended.cut == "time" else "failed", f"the {name} {failure}")

    def _repeat(self, shell: Shell) -> None:
        job, observing = self._job, self._account.wants_a_look
        repeat = timed_repeat(job, shell, self._folder, observing=observing, unwatched_before=self._unwatched)
        self._guard_the_build()
        if not repeat:
            return
        self._check_inputs()
        failure = "" if repeat.step.placement else repeat.detail  # a wrong placement is not the view's doing
        review = job.guard.review(shell, repeat.seen, failure, timed=True) if repeat.seen else Review(failure)
        if review.was_in_the_way:
            repeat.step.kind = "trial"
            self._keep(repeat.step, repeat.output, now=False)
            self._shell = job.guard.around(shell)
            return
        repeat, self._unwatched = repeat._replace(detail=review.failure or repeat.detail), repeat.unwatched
        if repeat.seen and self._account.has_a_repeat:
            self._account.add_second_repeat(repeat.seen)
        elif repeat.seen:
            self._record(repeat.seen, repeat)
        counts = repeat.step.kind == "repeat" and not repeat.step.failure
        self._keep(repeat.step, repeat.output, now=counts and not self._ends_with_this_repeat())
        if repeat.status and repeat.step.kind == "repeat":
            raise Failed(repeat.status, repeat.detail)
        job.advanced = job.advanced or repeat.step.kind == "repeat"

    def _ends_with_this_repeat(self) -> bool:
        """The repeat is then written together with the run's end, which follows at once."""
        return len(self._run.repeats) + 1 >= self._task.repeats.most and not self._uncounted()

    def _guard_the_build(self) -> None:
        if self._exposed and not self._builds.undo_changes(self._exposed):
            self._exposed = None

    def _record(self, seen: Seen, repeat: Repeat) -> None:
        """Note the software that a repeat used. One that the observing disturbed is only a trial."""
        run, step = self._run, repeat.step
        looks = 1 + sum(step.kind == "trial" for step in run.steps)
        is_unsure = (seen.unsettled and looks == 1) or seen.is_worth_another_look(step.wall_time, looks)
        if is_unsure and not repeat.status:
            step.kind = "trial"
            return
        slowed = seen.was_slowed(step.wall_time, self._task.needs.ranks) and not repeat.status
        if slowed or traces.leaked_into(repeat.output["stdout"]):
            step.kind = "trial"
        self._account.add_first_repeat(seen, was_disturbed=step.kind == "trial")
        earlier = self._earlier
        if earlier and not self._writer and not resume.used_the_same(self._job, earlier.run, run):
            self._earlier = None
            self._hold_anew(self._held[len(earlier.steps) :])
