"""What the cells of a batch share while its job runs: the node, the time that is left, images and builds."""

import os
import re
import socket
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from benchgrid.base.clock import duration, seconds_of
from benchgrid.base.folders import PROGRESS_MARK, BatchFolder
from benchgrid.measure import process
from benchgrid.measure.files.guard import Guard
from benchgrid.measure.files.layout import Layout
from benchgrid.measure.files.linked import LinkedFiles
from benchgrid.measure.files.logs import Logs
from benchgrid.measure.files.workspace import Copies, WorkFolder
from benchgrid.measure.hardware import ask, describe_node
from benchgrid.measure.node_lock import take_name
from benchgrid.measure.process import Command, Ended, Observer
from benchgrid.measure.read_only import RULE
from benchgrid.measure.signals import Signals
from benchgrid.measure.software.places import mount_of
from benchgrid.measure.software.witness import Witness
from benchgrid.measure.starter import Starter
from benchgrid.model.batch import Batch
from benchgrid.model.request import Concessions
from benchgrid.store.writing import Journal, journal_for

_EMPTY: Layout = {}
_UNLINKED = (
    "removed or replaced the link to {}, and so did not work in place. Remove only what is in a folder "
    "of in_place, and for a file that is replaced list its folder"
)


class OutOfTime(Exception):
    """The rest of the batch needs another job."""


def say(text: str) -> None:
    """A line of the job's log that the driver shows as progress."""
    print(PROGRESS_MARK + " ".join(text.split()), flush=True)


def walltime_of(batch: Batch) -> float:
    """The job's time limit, which is the queue's default if the config gives none."""
    clock = ""
    if batch.request.walltime:
        return batch.request.walltime
    if job := os.environ.get("SLURM_JOB_ID") if batch.scheduler == "slurm" else "":
        clock = ask("squeue", "--noheader", "--format=%l", f"--jobs={job}")
    elif job := os.environ.get("PBS_JOBID") if batch.scheduler == "pbs" else "":
        limit = re.search(r"Resource_List.walltime = (\S+)", ask("qstat", "-f", job))
        clock = limit[1] if limit else os.environ.get("PBS_WALLTIME", "")
    return (seconds_of(clock) if re.fullmatch(r"(\d+-)?\d+(:\d+)*", clock) else 0) or float("inf")


class Job:
    def __init__(
        self,
        batch: Batch,
        archive: zipfile.ZipFile,
        scratch: Path,
        signals: Signals,
        started: float,
        walltime: float,
    ) -> None:
        self.batch, self.archive, self.scratch, self.signals = batch, archive, scratch, signals
        folder = BatchFolder(Path(archive.filename or "").parent)
        self.concessions = Concessions.load(folder.path)
        if self.concessions.why_shared:  # its cells must then keep to the CPUs that were granted
            batch.request = batch.request._replace(exclusive=False)
        self.linked = LinkedFiles(batch.planned)
        self.copies = Copies(archive, scratch / "shelf")
        # One process runs at a time, so all cells take turns in one work folder and one TMPDIR.
        self.work = WorkFolder(scratch / "work", self.copies)
        self._temporary = WorkFolder(scratch / "tmp", self.copies)
        self._temporary.arrange(_EMPTY)
        self.system_tmp = os.environ.get("TMPDIR", "/tmp")
        os.environ["TMPDIR"] = str(self._temporary.root)
        if batch.request.nodes > 1:  # TMPDIR is then shared, and its path too long for Open MPI's sockets
            for name in ("OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"):
                os.environ.setdefault(name, self.system_tmp)
        # These folders may lie inside the user's repository, which a `git clean` in them must not find.
        ceilings = (str(scratch), batch.builds, os.environ.get("GIT_CEILING_DIRECTORIES"))
        os.environ["GIT_CEILING_DIRECTORIES"] = ":".join(filter(None, ceilings))
        self.started, self.walltime = started, walltime
        self.id = os.environ.get("SLURM_JOB_ID") or os.environ.get("PBS_JOBID", "")
        self.advanced = False  # a repeat was kept, or time was spent waiting; so more may fit in a fresh job
        self._deadline = started + walltime - min(60, max(2, walltime / 20))
        self._lock: socket.socket | None = None
        self._starter, self._logs = Starter(signals), Logs(folder.spares)

    @cached_property
    def node(self) -> dict[str, str]:
        return describe_node()

    @cached_property
    def journal(self) -> Journal:
        return journal_for(self.batch)

    @cached_property
    def witness(self) -> Witness:
        return Witness(self.batch, self.archive, self.scratch, self.node)

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.witness, self.node)

    @cached_property
    def file_system(self) -> str:
        """That of the work folder, such as `lustre on /scratch`."""
        mount = mount_of(self.scratch)
        return f"{mount.kind} on {mount.point}"

    @contextmanager
    def node_to_itself(self) -> Iterator[None]:
        """Hold the node against this user's other batches, also those of other projects."""
        name = f"node-{os.environ.get('BENCHGRID_NODE_LOCK') or os.getuid()}"
        with socket.socket(socket.AF_UNIX) as lock:
            waiting = False
            while not take_name(lock, name):
                if not waiting:
                    say("waiting for another batch's cell on this node")
                self.advanced = waiting = True
                self.expect(0)
                self.signals.sleep(0.1)
            self._lock = lock
            yield

    def expect(self, seconds: float) -> None:
        """Stop now if something that takes `seconds` would not end in time. The first thing always starts."""
        if self.advanced and time.time() + 1.1 * seconds >= self._deadline:
            raise OutOfTime

    def run(self, command: Command, timeout: float, observer: Observer | None = None) -> tuple[Ended, str]:
        """How the process ended and, if that is a failure, why. The node must be held."""
        assert self._lock
        self._temporary.arrange(_EMPTY)
        self.signals.wait(0)
        self.signals.continued = False
        limit = min(timeout, max(1, self._deadline - time.time()))
        self._logs.spare(command.view.logs)
        links = _links_of(command)
        try:
            ended = process.run(command, limit, self.signals, self._starter, self._lock.fileno(), observer)
        finally:
            overwritten = self._logs.restore(command.view.logs)
        if overwritten:
            return ended, f"overwrote the log {overwritten[0]}, whose earlier lines were put back ({RULE})"
        # A scheduler signals a job's processes one by one. If ours is yet to come, the program did not fail.
        signalled = ended.status in (-1, -2, -9, -15, 129, 130, 137, 143)
        self.signals.sleep((1.0 if signalled else 0.1) if ended.status and self.id else 0)
        if ended.cut == "time" and limit < timeout:
            if self.advanced:
                raise OutOfTime
            return ended, (
                f"cannot fit in the walltime of {duration(self.walltime)}: it had a job to itself "
                "and did not end; raise the machine's walltime"
            )
        failure = process.failure(ended, timeout)
        if not failure and (lost := links - _links_of(command)):
            failure = _UNLINKED.format(min(lost)[0])
        return ended, failure


def _links_of(command: Command) -> set[tuple[str, str]]:
    """Its `in_place` paths, each with the place that it leads to."""
    paths = {name: command.folder / name for name in command.in_place}
    return {(name, os.readlink(path)) for name, path in paths.items() if path.is_symlink()}
