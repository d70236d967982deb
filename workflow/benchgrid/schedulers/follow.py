"""Seeing a batch through: submit it, wait, and submit the rest when the walltime was too short."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from benchgrid.folders import BatchFolder, Ending
from benchgrid.measure.batch import stored
from benchgrid.schedulers.base import JobState, Refused, Scheduler, Unreachable
from benchgrid.schedulers.pbs import PBS
from benchgrid.schedulers.progress import Progress, Say, last_words
from benchgrid.schedulers.slurm import Slurm
from benchgrid.spec import Spec

T = TypeVar("T")
SCHEDULERS: dict[str, Scheduler] = {"slurm": Slurm(), "pbs": PBS()}
# A driver that is itself a job would pass its own allocation on, and these change what the commands do.
_CALLERS = (
    "SBATCH_",
    "SRUN_",
    "SQUEUE_",
    "SINFO_",
    "SCANCEL_",
    "SLURM_",
    "SLURMD_",
    "PBS_JOB",
    "PBS_O_",
    "PBS_NODE",
)
_QUEUE_FULL = ("would exceed", "MaxSubmitJob", "Maximum number of jobs")
_TICK, _LONGEST_POLL = 0.1, 30.0
_PATIENCE = 3600.0  # with an outage while no job of the batch can be running


class Lost(Exception):
    """The batch ended with cells unmeasured."""


def forget_callers_job() -> None:
    for name in list(os.environ):
        if name.startswith(_CALLERS) and not name.startswith(("SLURM_CONF", "SLURM_JWT")):
            del os.environ[name]
    for name in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"):
        os.environ.pop(name, None)


class Follower:
    _queued: set["Follower"] = set()  # noqa: RUF012 (shared on purpose: all that have a job in the queue)

    def __init__(
        self, spec: Spec, folder: BatchFolder, say: Say, stop: threading.Event, latency: float
    ) -> None:
        self._spec, self._folder, self._stop, self._latency = spec, folder, stop, latency
        self._say: Say = lambda text: say(f"{spec.machine}: {text}")
        self._scheduler = SCHEDULERS[spec.scheduler]

    def live_job(self) -> JobState | None:
        """The job that an earlier driver submitted for this batch, if it still lives."""
        state = self._patiently(lambda: self._find(self._folder.job_id.read_text()), forever=True)
        return state if state and state.live else None

    def follow(self, submit: Callable[[Sequence[str]], str]) -> None:
        """Returns when every cell has its record, and raises Lost otherwise."""
        folder = self._folder
        try:
            # An earlier driver's job may have been ending just as it was found, so it gets a second try.
            adopted = self.live_job() if folder.job_id.exists() else None
            while True:
                job = adopted.id if adopted else self._submit(submit)
                state, ending = self._wait(job)
                if ending and ending.state == "done":
                    break
                if ending and ending.state == "more":
                    self._say(f"job {job} reached its walltime; submitting the rest")
                elif not adopted:
                    raise Lost(self._account(job, state, ending))
                adopted = None
                self._await_records(ending)
            self._await_records(ending)
        except Refused as error:
            raise Lost(f"the scheduler refused the job: {error}") from error
        except Unreachable as error:
            raise Lost(f"the scheduler took no job for an hour: {error}") from error
        finally:
            self._queued.discard(self)
            if self._stop.is_set():
                self._cancel()
        folder.job_id.unlink()

    def _find(self, job: str) -> JobState | None:
        return self._scheduler.find(self._spec.request, self._folder, job)

    def _sleep(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise Lost("its job was cancelled, because the driver was interrupted")

    def _patiently(self, ask: Callable[[], T], *, forever: bool) -> T:
        began, pause = time.monotonic(), 1.0
        while True:
            try:
                return ask()
            except Unreachable as error:
                if not forever and time.monotonic() - began > _PATIENCE:
                    raise
                if pause == 1:
                    self._say(f"waiting for the scheduler: {error}")
                self._sleep(pause)
                pause = min(pause * 1.3, _LONGEST_POLL)

    def _submit(self, submit: Callable[[Sequence[str]], str]) -> str:
        folder, tried = self._folder, False

        def once() -> str:
            nonlocal tried
            # A submission whose answer was lost may have been accepted.
            if tried and (state := self._find("")):
                return state.id
            if tried and folder.ending():
                return "unknown"
            options = self._scheduler.options(self._spec.request, folder)
            self._sleep(0)
            tried = True
            try:
                return submit(options)
            except Refused as error:
                if self._queued - {self} and any(sign in str(error) for sign in _QUEUE_FULL):
                    raise Unreachable(str(error)) from error
                raise

        folder.ending_file.unlink(missing_ok=True)
        folder.job_id.write_text("")
        job = self._patiently(once, forever=False)
        folder.job_id.write_text(job)
        self._say(f"submitted job {job} for {len(self._spec.tasks)} cells (log: {folder.log})")
        return job

    def _wait(self, job: str) -> tuple[JobState | None, Ending | None]:
        self._queued.add(self)
        progress, told = Progress(self._folder, self._say), ""
        pause, ask_at, had_ended = 1.0, time.monotonic() + 1, False
        while True:
            self._sleep(_TICK if pause < 5 else 1)
            progress.show()
            ending = self._folder.ending()
            if ending and ending.state == "done":
                return None, ending
            if bool(ending) != had_ended:
                pause, ask_at, had_ended = 0.3, 0, bool(ending)
            if time.monotonic() < ask_at:
                continue
            state = self._patiently(lambda: self._find(job), forever=True)
            pause = min(pause * 1.2, _LONGEST_POLL)
            ask_at = time.monotonic() + pause
            if state is None or not state.live:
                self._folder.job_id.write_text("")
                return state, self._late_ending(
                    self._latency if not state or state.phase == "finished" else 1
                )
            if state.phase == "never":
                self._patiently(lambda: self._scheduler.cancel(self._spec.request, job), forever=False)
                raise Lost(f"job {job} can never run, and was cancelled: {state.words}")
            if state.phase == "queued" and state.words != told:
                self._say(f"job {job} is queued: {(told := state.words)}")

    def _late_ending(self, patience: float) -> Ending | None:
        end = time.monotonic() + patience
        while time.monotonic() < end and "ending.json" not in os.listdir(self._folder.path):
            self._sleep(0.25)
        return self._folder.ending()

    def _await_records(self, ending: Ending | None) -> None:
        end = time.monotonic() + self._latency
        while ending and (seen := len(stored(self._spec)[0])) < ending.records:
            if time.monotonic() > end:
                raise Lost(
                    f"its job stored {ending.records} runs, but after {self._latency:g}s this host sees "
                    f"{seen} in {self._spec.store}. If the file system is slow, raise --latency-wait"
                )
            self._sleep(0.25)

    def _account(self, job: str, state: JobState | None, ending: Ending | None) -> str:
        words = ending.words if ending else last_words(self._folder, self._spec.store)
        if not ending and state and state.phase == "finished":
            words = f"its files did not appear here within {self._latency:g}s; raise --latency-wait. {words}"
        how = f"ended as {state.words}" if state else "is gone from the queue"
        return f"job {job} {how}{': ' + words.strip() if words else ''} (log: {self._folder.log})"

    def _cancel(self) -> None:
        try:
            with suppress(FileNotFoundError):
                if job := self._folder.job_id.read_text() or getattr(self._find(""), "id", ""):
                    self._scheduler.cancel(self._spec.request, job)
                    self._say(f"cancelled job {job}")
        except (Refused, Unreachable) as error:
            self._say(f"could not cancel its job, which the next invocation will take over: {error}")
