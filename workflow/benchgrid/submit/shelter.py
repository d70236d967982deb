"""Keeping the folders of cluster jobs outside .snakemake/, which users delete while jobs live.

The folder that the rules know is a link to the real one.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from benchgrid.base.folders import STATE, BatchFolder
from benchgrid.measure.files import logs

SHELTER = ".benchgrid-jobs"


def _shelter_of(batches: Path) -> Path | None:
    """It lies beside .snakemake/. Only the rules' batches have one, since no others are taken over."""
    if batches.parts[-len(STATE.parts) - 1 :] != (*STATE.parts, "batches"):
        return None
    return batches.parents[len(STATE.parts)] / SHELTER


def shelter(folder: BatchFolder) -> BatchFolder:
    """Make a new batch's folder. Returns the real one."""
    top = _shelter_of(folder.path.parents[1])
    if top and not folder.path.exists():
        (real := top.joinpath(*folder.path.parts[-2:])).mkdir(parents=True)
        (top / ".gitignore").write_text("*\n")
        _link(folder.path, real)
    return BatchFolder(folder.path.resolve())


def _link(link: Path, real: Path) -> None:
    """It is relative, so that a copy of the project does not point into the original."""
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(real.resolve(), link.parent.resolve()))


def link_again(batches: Path) -> None:
    top = _shelter_of(batches)
    for real in top.glob("*/*") if top else ():
        if not (link := batches.joinpath(*real.parts[-2:])).exists():
            _link(link, real)


def remove(folder: BatchFolder) -> None:
    logs.settle(folder.spares)
    real = folder.path.resolve()
    shutil.rmtree(real, ignore_errors=True)
    if folder.path.is_symlink():
        folder.path.unlink()
        with suppress(OSError):  # it fails as long as another batch is there
            real.parent.rmdir()
            if os.listdir(real.parents[1]) == [".gitignore"]:
                shutil.rmtree(real.parents[1])
