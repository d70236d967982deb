"""What never counts as a part of a named folder."""

import glob
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from benchgrid.base import folders
from benchgrid.model.task import File

DROPPINGS = re.compile(r"\..*\.sw[a-p]|.*~|\.#.*|#.*#|\.DS_Store|\.nfs\w+")
NEVER_INPUT = frozenset((".git", ".snakemake", ".benchgrid-jobs", ".venv", "__pycache__"))
BUILD_TREE_MARKS = frozenset(("CMakeCache.txt", "CACHEDIR.TAG"))
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_LOG = re.compile(r".*\.(log|out|err|[oe]\d+)")
_SUMMARY_START = b"machine,kernel,"


def is_environment(folder: str | Path) -> bool:
    """One of Python or conda. It works only whole and where it is, and counts by what is used of it."""
    return any(os.path.exists(f"{folder}/{mark}") for mark in _MARKS_OF_AN_ENVIRONMENT)


def environments_among(files: Iterable[File]) -> list[File]:
    return [file for file in files if file.linked and is_environment(file.source)]


def is_benchgrids(folder: str) -> bool:
    """Whether benchgrid writes to it, for this project, another one, or a Snakemake module with a prefix."""
    above, name = os.path.split(folder)
    if name == folders.RESULTS.name:
        return os.path.isdir(os.path.join(above, folders.STATE)) or _holds_a_summary(folder)
    if name == "nightly":
        return bool(glob.glob(f"{glob.escape(folder)}/run-*.sh"))
    return os.path.isdir(f"{folder}/+format")


def is_a_log_in(project: str, path: str) -> bool:
    """Snakemake and the scheduler write theirs to the project's top. They are none of its sources."""
    folder, _, name = path.rpartition("/")
    return folder == project and bool(_LOG.fullmatch(name))


def _holds_a_summary(folder: str) -> bool:
    with suppress(OSError), open(f"{folder}/summary.csv", "rb") as file:
        return file.read(len(_SUMMARY_START)) == _SUMMARY_START
    return False
