"""How an invocation ends.

None of this hangs on `onstart` or `onerror`: a module's handlers are dropped, and a user's own replace ours.
"""

import atexit
import gc
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress

from benchgrid.base.folders import BatchFolder
from benchgrid.base.locks import open_lock, try_lock
from benchgrid.engine.freshness import Freshness
from benchgrid.engine.places import STAGES, Places

STAGE_COMMAND = (sys.executable, "-P", "-m", "benchgrid.engine")


class Interruption:
    """Lets Ctrl-C and kill end the batches too. Snakemake would wait for them."""

    def __init__(self) -> None:
        self.happened = False
        self._lifelines: list[int] = []

    def hold(self, folder: BatchFolder) -> None:
        """A stage that runs the batch on this host goes on only while this lock is held."""
        self._lifelines.append(lock := open_lock(folder.lifeline))
        try_lock(lock)

    def watch(self) -> None:
        with suppress(ValueError):  # a program may run Snakemake in another thread than its first
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, self._interrupt)

    def _interrupt(self, *_: object) -> None:
        if not self.happened:
            self.happened = True
            for lock in self._lifelines:
                os.close(lock)
            raise KeyboardInterrupt


# One for the process, which may drive several modules.
interruption = Interruption()


def _is_snakemakes(function: object) -> bool:
    return str(getattr(function, "__module__", "")).startswith("snakemake.")


def exit_promptly() -> None:
    """Python would wait up to a second for the timers of Snakemake's rate limit, then search for garbage."""

    def cancel_timers() -> None:
        threading.main_thread().join()
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer) and _is_snakemakes(thread.function):
                thread.cancel()

    threading.Thread(target=cancel_timers, daemon=True).start()
    atexit.register(gc.freeze)


def end(places: Places, batches: Iterable[BatchFolder], earlier_check: int | None) -> None:
    """Runs as the process exits, so that the findings are the last thing printed."""
    with suppress(KeyboardInterrupt):
        _salvage(places, batches)
        sys.stderr.write(_last_words(places, earlier_check))
        if places.confirming.loss():
            Freshness(places).forget()  # so that the next invocation tries again


def _salvage(places: Places, batches: Iterable[BatchFolder]) -> None:
    """After a lost job Snakemake runs no later rule, but the results must still show what there is."""
    if Freshness(places).state or not (interruption.happened or any(folder.loss() for folder in batches)):
        return
    places.log("summary").parent.mkdir(exist_ok=True)
    for stage in STAGES[:1] if interruption.happened else STAGES:
        if subprocess.call([*STAGE_COMMAND, stage, *places.arguments, places.log(stage)]):
            return


def last_check(places: Places) -> int | None:
    """When the check last spoke."""
    return places.log("check").stat().st_mtime_ns if places.log("check").exists() else None


def _last_words(places: Places, earlier_check: int | None) -> str:
    if last_check(places) not in (None, earlier_check):
        return places.log("check").read_text(errors="replace")
    if Freshness(places).is_current("summary") and places.log("summary").exists():
        return places.log("summary").read_text(errors="replace")
    return ""
