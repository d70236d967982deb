"""The measuring that one invocation does: its plan, its batches, and what became of them."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from benchgrid import folders
from benchgrid.digest import digest
from benchgrid.errors import BenchgridError
from benchgrid.folders import BatchFolder
from benchgrid.parse.assemble import Situation
from benchgrid.plan.batches import make_batches
from benchgrid.plan.due import DUE_AT, Due
from benchgrid.plan.explain import explain
from benchgrid.plan.freeze import freeze, read_spec
from benchgrid.plan.project import DueCells, Project, due_cells
from benchgrid.plan.selection import driven_by, how_to_drive
from benchgrid.schedulers import local
from benchgrid.schedulers.base import Refused
from benchgrid.schedulers.follow import Follower, Submit, forget_callers_job
from benchgrid.schedulers.patience import Lost, Patience
from benchgrid.spec import Cell, Spec
from benchgrid.store.index import Index

_LEAST_WAIT = 3600.0


class Work:
    def __init__(
        self, project: Project, scheduler: str, options: Sequence[str], now: float, patience: Patience
    ) -> None:
        self.project, self.driven = project, driven_by(project.config, scheduler, options)
        self._scheduler, self._now, self._say = scheduler, now, patience.say
        # With max_age the project is run again and again, and one stuck job must not block those runs.
        age = project.config.max_age
        self._patience = replace(patience, until=now + max(DUE_AT * age, _LEAST_WAIT)) if age else patience
        self.batches: dict[str, Spec] = {}
        self._lost: dict[str, str] = {}
        self._planned: dict[Cell, Due] = {}
        self._known: set[str] = set()

    def plan(self, *, force: bool, executing: bool) -> tuple[Index, DueCells]:
        """Decide the batches. Earlier jobs come first, so that one that ends meanwhile is in the store."""
        living = self._earlier_batches() if executing else []
        index, found = self.survey(force=force)
        due = {
            task.fingerprint: task
            for task in self.project.tasks
            if task.cell in found.due and task.cell[:2] in self.driven
        }
        self._planned = {task.cell: found.due[task.cell] for task in due.values()}
        self._known = {run.name for run in index.runs if run.status != "open"}
        self._say(explain(self.project, self._planned, self.driven, self._scheduler, whole=not executing))
        for spec in living:
            if [task for task in spec.tasks if due.pop(task.fingerprint, None)]:
                self._say(f"{spec.machine}: taking over the job that an earlier invocation submitted")
                self.batches[spec.name] = spec
        fresh = make_batches(self.project, [(task, found.due[task.cell]) for task in due.values()], self._now)
        self.batches |= {spec.name: spec for spec in fresh}
        return index, found

    def survey(self, *, force: bool = False) -> tuple[Index, DueCells]:
        index = self.project.read_index()
        return index, due_cells(self.project, index, self._now, self.driven, force=force)

    def _earlier_batches(self) -> list[Spec]:
        """The batches of a killed driver whose jobs still live. What is left of others is removed."""
        local.await_earlier_batches()
        if self._scheduler != "local":
            forget_callers_job()
        living, current = [], {task.cell: task.fingerprint for task in self.project.tasks}
        for folder in map(BatchFolder, sorted(folders.BATCHES.glob("*/*"))):
            spec = read_spec(folder) if folder.job_id.exists() else None
            if spec and spec.scheduler != self._scheduler:
                continue
            try:
                job = spec and (follower := Follower(spec, folder, self._patience)).live_job()
            except (Refused, Lost):  # it may live, and nothing can be submitted now either
                continue
            if not spec or not job:
                shutil.rmtree(folder.path, ignore_errors=True)
            elif spec.store != str(self.project.store.absolute()):  # this project is a copy of the job's own
                continue
            elif job.phase != "running" and all(
                current.get(task.cell, task.fingerprint) != task.fingerprint for task in spec.tasks
            ):
                self._say(f"{spec.machine}: every cell of the queued job {job.id} has been edited since")
                follower.cancel()
            else:
                living.append(spec)
        return living

    def _folder(self, batch: str) -> BatchFolder:
        return BatchFolder.of(self.batches[batch].machine, batch)

    def freeze(self, batch: str) -> None:
        spec, folder = self.batches[batch], self._folder(batch)

        def write() -> None:
            (self.project.store / spec.machine).mkdir(parents=True, exist_ok=True)
            freeze(spec, folder)

        if not folder.job_id.exists():
            self._attempt(batch, write)

    def build_images(self, batch: str) -> None:
        local.run_script(self.batches[batch], self._folder(batch), "images", self._patience)

    def measure_here(self, batch: str) -> None:
        self._attempt(
            batch, lambda: local.measure_here(self.batches[batch], self._folder(batch), self._patience)
        )

    def follow(self, batch: str, submit: Submit) -> None:
        follower = Follower(self.batches[batch], self._folder(batch), self._patience)
        self._attempt(batch, lambda: follower.follow(submit))

    def _attempt(self, batch: str, action: Callable[[], None]) -> None:
        try:
            action()
        except (Lost, OSError, BenchgridError) as error:
            self._lost[batch] = " ".join(str(error).split())
            raise BenchgridError(f"{self.batches[batch].machine}: {self._lost[batch]}") from error

    @property
    def problems(self) -> list[str]:
        return [f"{self.batches[batch].machine}: {words}" for batch, words in self._lost.items()]

    def situation(self, index: Index, found: DueCells) -> Situation:
        """A cell that was to be measured and was not is pending, whatever it had before."""
        fingerprints = {task.fingerprint for task in self.project.tasks}
        measured = {
            run.cell
            for run in index.runs
            if run.status != "open" and run.name not in self._known and run.fingerprint in fingerprints
        }
        causes = {
            task.cell: words for batch, words in self._lost.items() for task in self.batches[batch].tasks
        }
        pending = {}
        for cell, due in (self._planned | found.unsettled()).items():
            if cell not in measured:
                elsewhere = how_to_drive(self.project.config.machines[cell.machine], self._scheduler)
                pending[cell] = due._replace(
                    reason="; ".join(filter(None, (causes.get(cell), due.reason, elsewhere)))
                )
        return Situation(pending, self.driven, self.problems)

    def state(self, settings: str, index: Index, found: DueCells) -> tuple[str, dict[str, Any] | None]:
        """A digest of all that the results are made from and, if nothing is due, a quick way to see so."""
        tasks, files = self.project.tasks, self.project.files
        state = digest(
            [settings, index.signature, [task.fingerprint + "!" * (task.cell in found.due) for task in tasks]]
        )
        if any(cell[:2] in self.driven for cell in found.due) or "$" in self.project.config.store:
            return state, None
        seen = {"store": str(self.project.store), "runs": index.signature, "questions": files.questions}
        return state, seen | {
            "settings": settings,
            "until": found.until,
            "files": files.signature(files.questions),
        }
