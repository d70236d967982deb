"""Getting a contest answered: from the store if it can be, and else by a job on each machine."""

import os
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchgrid.base import folders
from benchgrid.base.digest import digest
from benchgrid.base.errors import BenchgridError
from benchgrid.base.folders import BatchFolder
from benchgrid.measure.contest.arena import Failure
from benchgrid.measure.contest.ledger import Ledger, Unmeasured
from benchgrid.measure.contest.referee import Outcome, decide
from benchgrid.model.batch import Batch
from benchgrid.model.cell import Cell
from benchgrid.model.contest import Contest
from benchgrid.model.task import Task
from benchgrid.plan.batches import batch_name, plain_batches
from benchgrid.plan.due import Due
from benchgrid.revisions.versions import Say, Versions
from benchgrid.store.layout import REVISIONS, make_folder
from benchgrid.submit import local, shelter
from benchgrid.submit.freeze import is_foreign, read_batch
from benchgrid.submit.lifecycle import prepare, see_through
from benchgrid.submit.patience import Patience

_MOST_JOBS_AT_ONCE = 50
_MOST_TRIES = 3
Line = Sequence[tuple[str, Task | None]]  # a cell at each of several commits


class Jobs:
    def __init__(self, versions: Versions, folder: Path, say: Say) -> None:
        self._versions, self._study, self._folder = versions, versions.study, folder
        self._patience = Patience(say, threading.Event(), self._study.latency)

    def answer(self, contest: Contest, lines: Mapping[Cell, Line]) -> dict[Cell, Outcome]:
        """`contest` is yet without its lines. Both ends of each line have a task."""
        batches = self._batches(contest, lines)
        with ThreadPoolExecutor(_MOST_JOBS_AT_ONCE) as pool:
            try:
                self._versions.fetch_for([task for batch in batches for task in batch.tasks])
                futures = [pool.submit(self._answer_or_failure, batch) for batch in batches]
                outcomes = {cell: outcome for future in futures for cell, outcome in future.result().items()}
            except BaseException:
                self._patience.stop.set()
                raise
        return {cell: outcomes[cell] for cell in lines}

    def _batches(self, contest: Contest, lines: Mapping[Cell, Line]) -> list[Batch]:
        newest = [task for line in lines.values() if (task := line[-1][1])]
        due = [(task, Due("")) for task in newest]
        batches = plain_batches(self._study.project(newest), due, time.time(), "")
        for batch in batches:
            own = [lines[task.cell] for task in batch.tasks]
            known = {task.fingerprint: (commit, task) for line in own for commit, task in line[::-1] if task}
            batch.tasks = [task for _, task in known.values()]
            batch.contest = contest._replace(
                lines=[[task.fingerprint if task else "" for _, task in line] for line in own],
                commits={content: commit for content, (commit, _) in known.items()},
                main={name: kernel.main for name, kernel in self._study.kernels.items()},
            )._asdict()
            batch.store, batch.purpose = str(self._study.store / REVISIONS), contest.kind
            batch.builds = str((folders.STATE / "revisions/builds" / batch.machine).absolute())
        return batches

    def _answer_or_failure(self, batch: Batch) -> dict[Cell, Outcome]:
        """A job that `ab` loses fails its own cells, and the other jobs go on."""
        try:
            return self._answer(batch)
        except BenchgridError as error:
            if batch.purpose != "ab":
                raise
            lost = Failure("pending", str(error))
            return {task.cell: Outcome(failures=(lost, lost)) for task in batch.tasks}

    def _answer(self, batch: Batch) -> dict[Cell, Outcome]:
        contest = Contest.load(batch.contest)
        key = digest([batch.machine, contest.lines, contest.rules, batch.readers], 16)
        folder = BatchFolder(self._folder / "jobs" / key)
        # A content that failed late can send the replay another way than the job went.
        for _ in range(_MOST_TRIES):
            if not folder.job_id.exists():
                with suppress(Unmeasured):
                    return _replayed(batch)
            batch = self._measure(batch, folder)
        try:
            return _replayed(batch)
        except Unmeasured:
            raise BenchgridError(f"the jobs' runs do not all appear in {batch.store}") from None

    def _measure(self, batch: Batch, folder: BatchFolder) -> Batch:
        """Returns the batch that was measured, which may be that of a killed command's job."""
        if folder.job_id.exists():
            self._patience.say(f"{batch.machine}: taking over the job that an earlier command submitted")
            batch = read_batch(folder)
        else:
            shelter.remove(folder)
            batch.name = f"{batch.contest['name']}-{batch_name(batch.planned)}"
            make_folder(self._study.store, REVISIONS)
            prepare(batch, folder)
            if _wants_images_built_here(batch) and not folder.loss():
                local.run_script(batch, folder, "images", self._patience)
        reason = see_through(folder, self._patience)
        if reason:
            kept = (folders.STATE / "revisions" / f"{folder.path.name}.log").absolute()
            with suppress(OSError):
                os.replace(folder.log, kept)
            folder.job_id.unlink(missing_ok=True)
            raise BenchgridError(f"{batch.machine}: {reason.replace(str(folder.log), str(kept))}")
        shelter.remove(folder)
        return batch


def _wants_images_built_here(batch: Batch) -> bool:
    """Nodes often reach no registry."""
    unbuilt = any(task.container and task.container.kind != "image" for task in batch.tasks)
    return unbuilt and batch.scheduler != "local" and not is_foreign(batch)


def _replayed(batch: Batch) -> dict[Cell, Outcome]:
    ledger = Ledger(batch)
    return {ledger.tasks[line[0]].cell: decide(ledger, line) for line in ledger.contest.lines}
