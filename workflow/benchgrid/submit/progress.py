"""What a job's log says."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from benchgrid.base.folders import PROGRESS_MARK, BatchFolder

Say = Callable[[str], None]


def _last_lines(log: Path) -> list[str]:
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(0, file.seek(0, 2) - 4096))
        return file.read().decode(errors="replace").splitlines()
    return []


def last_words(folder: BatchFolder, store: str) -> str:
    """Why a job ended that could not say so itself."""
    for path in (store, folder.path):
        with suppress(OSError):
            if shutil.disk_usage(path).free < 1 << 16:
                return f"no space is left on the disk of {path}"
    if not folder.log.exists():
        return "it wrote no log: it did not start, or its node does not share the project's folder"
    last = (_last_lines(folder.log) or [""])[-1]
    return refusal_in(folder) if last.startswith(PROGRESS_MARK) else last


def refusal_in(folder: BatchFolder) -> str:
    """The words with which a job's script ended before it could start the batch."""
    last, mark = (_last_lines(folder.log) or [""])[-1], f"{PROGRESS_MARK}error: "
    return last.removeprefix(mark) if last.startswith(mark) else ""


class Progress:
    """Passes on a batch's latest progress line, every few seconds at most."""

    def __init__(self, folder: BatchFolder, say: Say) -> None:
        self._log, self._say = folder.log, say
        self._shown = self._latest()  # the building of images wrote to the same log
        self._next = time.monotonic() + 1

    def _latest(self) -> str:
        return next((line for line in reversed(_last_lines(self._log)) if line.startswith(PROGRESS_MARK)), "")

    def show(self) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + 3
            if (latest := self._latest()) and latest != self._shown:
                self._shown = latest
                self._say(self._shown.removeprefix(PROGRESS_MARK))
