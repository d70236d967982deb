"""The program that a job runs: python batch.zip MODE STARTED REFUSAL.

It is two processes. The guard stays in the job's process group, where signals arrive, and the worker
measures in a group of its own. Whichever of them is killed, the other ends the benchmark's processes.
"""

import gc
import os
import platform
import shutil
import signal
import sys
import traceback
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from benchgrid.base.folders import BatchFolder, Ending
from benchgrid.measure.files.scratch import scratch_folder
from benchgrid.measure.hardware import host_name
from benchgrid.measure.images import Images
from benchgrid.measure.job import Job, say, walltime_of
from benchgrid.measure.node import shortfall, whole_node
from benchgrid.measure.runner import Runner, make_builds
from benchgrid.measure.signals import STOP_SIGNALS, Signals, Stopped, adopt_orphans, end_descendants
from benchgrid.measure.software.sightings import check_watched_runs
from benchgrid.model.batch import Batch


def main() -> NoReturn:
    folder = BatchFolder(Path(sys.argv[0]).parent)
    with zipfile.ZipFile(folder.archive) as archive:
        batch = Batch.loads(archive.read("batch.json"))
    gc.freeze()  # a search of the batch for garbage would take long, and might fall into a timed span
    scratch, trouble = scratch_folder(batch, folder.path)
    adopt_orphans()
    lifeline, held = os.pipe()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    worker = os.fork()
    try:
        if worker:
            status = _guard(worker)
        else:
            os.close(held)
            status = _work(batch, folder, scratch, trouble, lifeline)
    finally:
        end_descendants()
        shutil.rmtree(scratch, ignore_errors=True)
    sys.exit(status)


def _guard(worker: int) -> int:
    def forward(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(worker, number)

    for number in STOP_SIGNALS:
        signal.signal(number, forward)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    return status if status >= 0 else 128 - status


def _work(batch: Batch, folder: BatchFolder, scratch: Path, trouble: str, lifeline: int) -> int:
    mode, started, refusal = sys.argv[1:]
    os.setpgid(0, 0)  # not a session of its own: PBS suspends a job by its session
    adopt_orphans()
    on_submit_host = batch.scheduler == "local" or mode == "images"
    signals = Signals([lifeline, 0] if on_submit_host else [lifeline])  # there, stdin ends with the driver
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    try:
        walltime = float("inf") if on_submit_host else walltime_of(batch)
        job = Job(batch, zipfile.ZipFile(folder.archive), scratch, signals, float(started), walltime)
        if mode == "images":
            return _build_images(job)
        refusal = f"{refusal}: {_last_line(folder.log)}" if refusal else trouble
        ending = _wrong_architecture(batch) or _too_small(batch) or _measure(job, refusal)
    except Stopped as reason:
        ending = Ending("stopped", str(reason))
    except OSError as error:
        traceback.print_exc()
        where = (
            f" writing {error.filename or batch.store}" if error.errno in (28, 122) else f": {error.filename}"
        )
        ending = Ending("error", f"{error.strerror}{where} on {host_name()}; finished repeats are kept")
    if ending.state != "error":
        shutil.rmtree(folder.spares, ignore_errors=True)
    if mode != "images":
        say(ending.words or f"{ending.records} of {len(batch.tasks)} cells finished")
        folder.end(ending)
    return int(ending.state not in ("done", "more"))


def _measure(job: Job, refusal: str) -> Ending:
    if job.batch.contest:
        from benchgrid.measure.contest.runner import hold_contest  # here, since most jobs do without it

        return hold_contest(job, refusal)
    if job.batch.only_builds:
        return Ending("done", "left to the jobs that measure") if refusal else make_builds(job)
    if not refusal:
        check_watched_runs(job)
    return Runner(job, refusal).measure()


def _build_images(job: Job) -> int:
    """A failure is not reported here: the cell's own job tries again, and stores what happens."""
    images = Images(job)
    for container in {task.container for task in job.batch.tasks if task.container}:
        images.ahead_of_the_job(container)
    return 0


def _wrong_architecture(batch: Batch) -> Ending | None:
    if batch.arch in ("", found := platform.machine()):
        return None
    return Ending(
        "error",
        f"the machine {batch.machine} has arch: {batch.arch}, but on its node {host_name()} Python is "
        f"{found}. Choose {batch.arch} nodes with partition, queue or constraint, or write arch: {found}",
    )


def _too_small(batch: Batch) -> Ending | None:
    """Sizes were derived from the machine's `node`, so no cell is measured on less."""
    if not any(batch.node) or not (reason := shortfall(batch.node, whole_node())):
        return None
    return Ending("error", f"on {host_name()}, {reason}")


def _last_line(log: Path) -> str:
    return (log.read_text(errors="replace").strip().splitlines() or ["it printed nothing"])[-1][:300]
