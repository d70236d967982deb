"""What all observations of software in a job have in common."""

import os
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from benchgrid.measure.software.caller import CALLER_FILE, Caller
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.recorder import Recorder
from benchgrid.measure.software.traces import Tracer
from benchgrid.model.batch import Batch
from benchgrid.model.software import Software, united

LONGEST_SCRIPT = 256 << 10
SYSTEM_PROGRAMS = ("/usr/bin/", "/bin/", "/usr/sbin/", "/sbin/")
SOURCE = re.compile(
    r".*(\.([ch](pp|xx|c|h|u|uh)?|[fF](\d\d)?|inc|rs|go|mk|cmake)|[Mm]akefile|CMakeLists\.txt|meson\.build)"
)
# The paths in these are other ones in each job, and so are no inputs.
_OF_THIS_JOB = re.compile(r"(OLD)?PWD|(SLURM|PBS)_(?!SUBMIT_DIR|O_).*")


class Witness:
    """Serves all observations of a job."""

    def __init__(
        self, batch: Batch, archive: zipfile.ZipFile, scratch: Path, node: Mapping[str, str]
    ) -> None:
        self.batch, self.archive, self.scratch = batch, archive, f"{scratch}/"
        self.recorder = Recorder(batch, Caller.loads(archive.read(CALLER_FILE)), node)
        self.own = (self.scratch, f"{batch.builds}/")  # the folders that hold the cells' own files
        self.tracer = Tracer(scratch, archive)
        self.inherited = {name: text for name, text in os.environ.items() if not _OF_THIS_JOB.fullmatch(name)}
        self.written: set[str] = set()  # named paths that a cell was seen to change, and so are no inputs
        self.mentioned: dict[tuple[str, str, str], Mentions] = {}  # by fingerprint, kind of process and part
        self.too_large: set[str] = set()
        self.head_of = lru_cache(maxsize=None)(_head)

    def script_at(self, path: str) -> str:
        """The text of a script that is no part of the system; empty for any other program."""
        head = self.head_of(path)
        return os.fsdecode(head) if head.startswith(b"#!") and not path.startswith(SYSTEM_PROGRAMS) else ""

    def sources_in(self, folder: str) -> dict[str, float]:
        """What counts of a folder in which a program is built, each with the time of its last change."""
        files = self.recorder.asker.files_in(folder)
        return {f"{folder}/{name}": status.st_ctime for name, status in files if SOURCE.fullmatch(name)}

    def after_a_run(self, built_with: Software, since: float) -> Software:
        """What the build and `prepare` used, less what the program writes to. A folder's sources still count.

        If one of those has changed `since` the plan was made, the folder stays, and the cell is due by it.
        """
        folders = {
            place: {
                question: answer for question, answer in answers.items() if question.startswith("folder:")
            }
            for place, answers in built_with.items()
        }
        written = {f"file:{self.recorder.asker.subject(path)}" for path in self.written}
        software = {
            place: {question: answer for question, answer in answers.items() if question not in written}
            for place, answers in built_with.items()
        }
        for place, answers in self.recorder.changed(folders).items():
            for question in filter(answers.get, answers):
                sources = self.sources_in(self.recorder.asker.locate(question))
                if sources and max(sources.values()) < since:
                    del software[place][question]
                    software = united(software, *(self.recorder.at("file", path) for path in sources))
        return software

    def changed(self, software: Software) -> Software:
        """What was replaced while a run was measured. Folders take too long, and wait for the next plan."""
        subjects = {self.recorder.asker.subject(path) for path in self.written}
        quick = {
            place: {
                question: answer
                for question, answer in answers.items()
                if not question.startswith(("folder:", "variable:")) and question[5:] not in subjects
            }
            for place, answers in software.items()
        }
        return self.recorder.changed(quick)


def is_elf(path: str) -> bool:
    return os.path.isfile(path) and _head(path).startswith(b"\x7fELF")


def _head(path: str) -> bytes:
    """All of a script, and the start of anything else."""
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(4096)
        return head if head.startswith(b"\x7fELF") else head + file.read(LONGEST_SCRIPT)
    return b""
