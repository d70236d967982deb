"""Logs in the project, which a cell may lengthen with `>>` but not overwrite.

No view can tell the two apart. So while a job lives, it keeps a spare of what each of its logs held.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

_CHUNK = 1 << 20


class Logs:
    def __init__(self, spares: Path) -> None:
        """Below `spares`, each spare has its log's whole path."""
        self._spares = spares
        self._opened: dict[str, os.stat_result] = {}
        settle(spares)

    def spare(self, logs: Iterable[str]) -> None:
        """Before a process. Only what a log has gained is copied."""
        for log in logs:
            spare = Path(f"{self._spares}{log}")
            self._spares.mkdir(mode=0o700, exist_ok=True)
            spare.parent.mkdir(parents=True, exist_ok=True)
            with open(log, "a+b") as source, _private(spare) as copy:
                self._opened[log] = os.fstat(source.fileno())
                if not _goes_on_from(source, copy):  # its owner has emptied it
                    copy.truncate(0)
                    source.seek(0)
                shutil.copyfileobj(source, copy)
                _flush(copy)

    def restore(self, logs: Iterable[str]) -> list[str]:
        """After a process. A log that lost something gets it back, before what it now holds, and is named."""
        damaged = []
        for log in logs:
            path = Path(f"{self._spares}{log}")
            if not _has_lost(log, path):
                continue
            if not (os.path.exists(log) and os.path.samestat(os.stat(log), self._opened[log])):
                _put_beside(log, path)  # it was replaced, which in a view only its owner can do
                continue
            damaged.append(log)
            with open(log, "a+b") as file, path.open("a+b") as spare:
                file.seek(0)
                shutil.copyfileobj(file, spare)
                _flush(spare)
                file.truncate(0)
                spare.seek(0)
                shutil.copyfileobj(spare, file)
                _flush(file)
        return damaged


def settle(spares: Path) -> None:
    """After a job was killed. Its owner may have changed a log since, so a spare is only put beside it."""
    for spare in filter(Path.is_file, spares.rglob("*")):
        log = f"/{spare.relative_to(spares)}"
        if os.path.exists(log) and _has_lost(log, spare):
            _put_beside(log, spare)
    shutil.rmtree(spares, ignore_errors=True)


def _put_beside(log: str, spare: Path) -> None:
    os.makedirs(os.path.dirname(log), exist_ok=True)
    shutil.move(spare, f"{log}.before-{spare.stat().st_mtime:.3f}")


def _has_lost(log: str, spare: Path) -> bool:
    if not spare.stat().st_size:
        return False
    if not os.path.exists(log):
        return True
    with open(log, "rb") as file, spare.open("rb") as earlier:
        return not _goes_on_from(file, earlier)


def _goes_on_from(log: BinaryIO, spare: BinaryIO) -> bool:
    """If it does, both are left at the spare's end."""
    log.seek(0)
    spare.seek(0)
    return all(log.read(len(chunk)) == chunk for chunk in iter(lambda: spare.read(_CHUNK), b""))


def _private(path: Path) -> BinaryIO:
    return open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600))


def _flush(file: BinaryIO) -> None:
    """So that it outlasts a crash, and is not written out while the next program is timed."""
    file.flush()
    os.fsync(file.fileno())
