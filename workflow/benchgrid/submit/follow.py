"""Seeing a batch through: submit it, wait, and submit the rest when the walltime was too short."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from benchgrid.base.folders import BatchFolder, Ending
from benchgrid.measure.runner import stored
from benchgrid.model.batch import Batch
from benchgrid.submit.bargain import Bargain
from benchgrid.submit.line import line_of
from benchgrid.submit.patience import Lost, Patience
from benchgrid.submit.progress import Progress, last_words, refusal_in
from benchgrid.submit.scheduler import JobState, Refused, Unreachable
from benchgrid.submit.watch import Round, watch_of

_TO_CANCEL = 3600.0  # how long an outage may delay a cancellation
_UNLISTED = 30.0  # some sites answer from a cache, which does not know a new job at once


class Follower:
    def __init__(self, batch: Batch, folder: BatchFolder, patience: Patience) -> None:
        self._batch, self._folder = batch, folder
        self._patience = replace(patience, say=lambda text: patience.say(f"{batch.machine}: {text}"))
        self._watch = watch_of(batch)
        self._scheduler, self._line = self._watch.scheduler, line_of(self._watch, batch.request)
        self._listed_file = folder.path / "job.listed"  # exists once the scheduler has shown the job
        self._objection = ""

    @cached_property
    def _bargain(self) -> Bargain:
        return Bargain(self._batch.request, self._scheduler.fitted)

    def live_job(self, since: float) -> JobState | None:
        """The job that an earlier driver submitted for this batch, if it lived at some time after `since`."""
        job = self._folder.job_id.read_text()
        if state := self._patience.ask(lambda: self._find(job, since)):
            return state if state.live else None
        is_new = time.time() < self._folder.job_id.stat().st_mtime + _UNLISTED
        if job and is_new and not self._listed_file.exists() and not self._folder.ending():
            return JobState(job, "queued", "not yet listed")
        return None

    def follow(self) -> None:
        """Returns when every cell has its record, and raises Lost otherwise."""
        try:
            adopted = self._adopt() if self._folder.job_id.exists() else ""
            while not self._one_job(adopted):
                adopted = ""
        except Refused as error:
            raise Lost(f"the scheduler refused the job: {error}") from error
        finally:
            if self._patience.stop.is_set():
                self.cancel()
        self._folder.job_id.unlink()

    def _adopt(self) -> str:
        job = self._folder.job_id.read_text()
        if not job and (state := self.live_job(time.monotonic())):
            self._folder.job_id.write_text(job := state.id)
        if job:
            self._line.enter(job)
        return job

    def _one_job(self, adopted: str) -> bool:
        """Whether the batch is done; if not, it needs another job."""
        try:
            job = adopted or self._submit()
        except Refused as error:
            if self._ask_for_less(str(error)):
                return False
            raise
        try:
            state = self._wait(job) if job else None
        finally:
            self._line.leave(job)
        if state and state.live:
            self._give_up_on(state)
            return False
        self._folder.job_id.write_text("")
        ending = self._folder.ending()
        if ending and ending.state == "more":
            self._patience.say(f"job {job} reached its walltime; submitting the rest")
        elif not adopted and not self._done():  # an earlier driver's job may have been ending as it was found
            raise Lost(self._account(job, state, ending))
        self._await_records(ending)
        return self._done()

    def _give_up_on(self, state: JobState) -> None:
        """Cancel a job that will not run. Returns only if a smaller request is worth trying."""
        self._patience.ask(lambda: self._scheduler.cancel(state.id), _TO_CANCEL)
        self._folder.job_id.write_text("")
        if state.phase == "blocked":
            raise Lost(f"job {state.id} cannot start as things are, and was cancelled: {state.words}")
        if not self._ask_for_less(state.words):
            raise Lost(f"job {state.id} can never run, and was cancelled: {state.words}")
        self._watch.hurry()

    def _ask_for_less(self, words: str) -> bool:
        self._objection = words
        return self._patience.ask(lambda: self._bargain.concede(words))

    def _find(self, job: str, since: float) -> JobState | None:
        return self._watch.everything(since).find(job, self._folder.job_name)

    def _submit(self) -> str:
        """The job's id; empty for one that had ended before its id was learnt."""
        folder, doubt_until = self._folder, 0.0

        def attempt() -> str:
            nonlocal doubt_until
            if doubt_until and (job := self._unnamed_job(doubt_until)) is not None:
                return job
            doubt_until, request = 0.0, self._bargain.request
            self._bargain.concessions.save(folder.path)
            try:
                job = self._scheduler.submit(request, folder)
            except Unreachable as error:  # the job may have been accepted, unless nobody was there to take it
                doubt_until = time.monotonic() + (0 if "connect" in str(error) else _UNLISTED)
                raise
            if not job and (job := self._unnamed_job(time.monotonic() + _UNLISTED)) is None:
                raise Refused("it gave no job id, and lists no such job")
            return job

        folder.ending_file.unlink(missing_ok=True)
        self._listed_file.unlink(missing_ok=True)
        folder.job_id.write_text("")
        job = self._line.submit(attempt, self._patience)
        folder.job_id.write_text(job)
        if self._objection:
            self._patience.say(f"asking for less, since the scheduler says: {self._objection}")
            self._objection = ""
        count = len({task.cell for task in self._batch.tasks})  # ab has a cell's task for each revision
        cells = "1 cell" if count == 1 else f"{count} cells"
        self._patience.say(f"submitted job {job} for {cells} (log: {folder.log})")
        return job

    def _unnamed_job(self, until: float) -> str | None:
        """The id of a job whose submission gave none; empty if it has ended, and None if there is none."""
        while not (state := self._patience.ask(lambda: self._find("", time.monotonic()), _TO_CANCEL)):
            if self._folder.ending() or refusal_in(self._folder):
                return ""
            if time.monotonic() >= until:
                return None
            self._patience.sleep(5)
        return state.id

    def _done(self) -> bool:
        ending = self._folder.ending()
        return ending is not None and ending.state == "done"

    def _wait(self, job: str) -> JobState | None:
        """Until the job has ended, or will not run. Returns its last state, if the scheduler had one."""
        patience, watch = self._patience, self._watch
        progress = Progress(self._folder, patience.say)
        state: JobState | None = None
        seen, had_ended, gone_since = watch.look(patience), False, None
        while not self._done():
            patience.sleep(min(max(watch.pause / 20, len(watch.followed) / 50, 0.1), 1))
            progress.show()
            if bool(self._folder.ending()) != had_ended and not self._done():
                had_ended = not had_ended
                watch.hurry()
            if (latest := watch.look(patience)) is not seen and job in latest.asked:
                seen, before, state = latest, state, self._state_in(latest, job)
                if state and state.phase in ("never", "blocked") and before and before[:3] == state[:3]:
                    return state  # a passing reason is not seen twice
                gone_since = None if state and state.live else gone_since or time.monotonic()
                if state and state.phase == "queued":
                    self._note_queued(state, before)
            if gone_since and self._has_said_all(state, time.monotonic() - gone_since):
                return state
        return None

    def _state_in(self, latest: Round, job: str) -> JobState | None:
        if not (state := latest.find(job, self._folder.job_name)):
            return None
        if not self._listed_file.exists():  # the id that the scheduler lists is the true one
            self._folder.job_id.write_text(state.id)
            self._listed_file.touch()
        if state.phase == "queued":
            with suppress(Unreachable):
                return self._scheduler.prospects(self._bargain.request, state, latest.listed)
        return state

    def _note_queued(self, state: JobState, before: JobState | None) -> None:
        if not before or before.words != state.words:
            self._patience.say(f"job {state.id} is queued: {state.words}")
        if time.time() > self._patience.until:
            raise Lost(f"job {state.id} is still queued, and was not waited for any longer: {state.words}")

    def _has_said_all(self, state: JobState | None, seconds_gone: float) -> bool:
        """Whether nothing more is to be expected of a job that the scheduler does not show as live."""
        # Listing the folder also makes NFS look again.
        if self._folder.ending_file.name in os.listdir(self._folder.path) or refusal_in(self._folder):
            return True
        if state and state.phase == "lost":
            return seconds_gone > 1
        return seconds_gone > self._patience.latency + (0 if self._listed_file.exists() else _UNLISTED)

    def _await_records(self, ending: Ending | None) -> None:
        latency = self._patience.latency
        end = time.monotonic() + latency
        while ending and (seen := len(stored(self._batch)[0])) < ending.records:
            if time.monotonic() > end:
                raise Lost(
                    f"its job stored {ending.records} runs, but after {latency:g}s this host sees "
                    f"{seen} in {self._batch.store}. If the file system is slow, raise --latency-wait"
                )
            self._patience.sleep(0.25)

    def _account(self, job: str, state: JobState | None, ending: Ending | None) -> str:
        words = ending.words if ending else last_words(self._folder, self._batch.store)
        if not ending and state and state.phase == "finished":
            words = f"its files did not appear here in time; raise --latency-wait. {words}"
        how = f"ended as {state.words}" if state else "is gone from the queue"
        job = state.id if state else job
        return f"job {job} {how}{': ' + words.strip() if words else ''} (log: {self._folder.log})"

    def cancel(self) -> None:
        try:
            with suppress(FileNotFoundError):
                # Without an id there may still be a job, if the answer to its submission was lost.
                job = self._folder.job_id.read_text()
                if not job and (state := self._find("", time.monotonic() - 1)):
                    job = state.id
                if job:
                    self._scheduler.cancel(job)
                    self._patience.say(f"cancelled job {job}")
        except (Refused, Unreachable) as error:
            self._patience.say(f"could not cancel its job, which the next invocation will take over: {error}")
