"""Reading runs of either format. A run is named MACHINE/FOLDER/RUN."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, Self

from benchgrid.model.run import Run, Step
from benchgrid.store import format1
from benchgrid.store.journals import Journals, open_journal
from benchgrid.store.layout import JOURNAL_SUFFIX, list_folder
from benchgrid.store.record import Damaged, read_sections
from benchgrid.store.writing import RunWriter as RunWriter


@lru_cache(maxsize=8)
def _journals(path: Path, stamps: tuple[tuple[str, str], ...]) -> Journals:
    return Journals(path, (name for name, _ in stamps))


class RunFolder:
    """The runs of one folder of the store, as they are now."""

    def __init__(self, store: Path, folder: str) -> None:
        self._store, self._folder = store, folder
        self._stamps = list_folder(path) if (path := store / folder).is_dir() else {}
        self._old_files: dict[str, list[str]] = {}
        journals = []
        for file, stamp in self._stamps.items():
            stem, _, suffix = file.rpartition(".")
            if suffix == JOURNAL_SUFFIX:
                journals.append((file, stamp))
            else:
                self._old_files.setdefault(stem, []).append(file)
        self._journals = _journals(path.absolute(), tuple(journals))
        self.damaged = self._journals.damaged

    @property
    def stems(self) -> list[str]:
        """The last part of each run's name."""
        return list({**self._old_files, **self._journals.runs})

    def __contains__(self, stem: str) -> bool:
        return stem in self._old_files or stem in self._journals.runs

    def _files(self, stem: str) -> list[str]:
        return self._old_files.get(stem) or [self._journals.runs[stem].file]

    def stamp(self, stem: str) -> str:
        """It changes when one of the run's files does."""
        return " ".join([self._stamps[file] for file in self._files(stem)])

    def describe(self, stem: str) -> str:
        """Where the run lies, for a message."""
        file = self._files(stem)[0]
        return file if stem in self._old_files else f"{stem} in {file}"

    def shown_name(self, stem: str) -> str:
        """The name that users see. In format 1 that is the path of a file."""
        return f"{self._folder}/{stem}.log" if stem in self._old_files else f"{self._folder}/{stem}"

    def read(self, stem: str) -> Run:
        """The record of a run. For an unfinished one, what was stored up to its last whole step."""
        if stem in self._old_files:
            return format1.read_run(self._store, f"{self._folder}/{stem}")
        if stem not in self._journals.runs:
            raise Damaged("the store has no such run")
        return self._journals.runs[stem].record()


def read_run(store: Path, name: str) -> Run:
    folder, _, stem = name.rpartition("/")
    try:  # first, since a folder of format 1 has too many files to list for each run
        return format1.read_run(store, name)
    except format1.Missing:
        return RunFolder(store, folder).read(stem)


class Outputs:
    """Reads what steps printed and wrote. It keeps the last file open for the next step."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._source: tuple[str, str] | None = None
        self._file: BinaryIO | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def read(self, name: str, step: Step) -> dict[str, bytes]:
        """The output of a step of that run, by section."""
        source = name.rpartition("/")[0] if step.journal else name, step.journal
        if not self._file or source != self._source:
            self._close()
            self._source = source
            if step.journal:
                self._file = open_journal(self._store / source[0], step.journal)
            else:
                self._file = format1.open_log(self._store, name)
        return read_sections(self._file, step)

    def verify(self, name: str, record: Run) -> None:
        """Raise Damaged unless the store holds all of the output that the record lists."""
        for step in record.steps:
            self.read(name, step)


def read_output(store: Path, name: str, step: Step) -> dict[str, bytes]:
    """What a step printed and wrote, by section."""
    with Outputs(store) as outputs:
        return outputs.read(name, step)


def text_of(output: Mapping[str, bytes]) -> str:
    """The output as one text. What was printed is left out if a kept file repeats it, as tee's does."""
    files: list[bytes] = []
    printed: list[bytes] = []
    for name, data in output.items():
        if name.startswith("file:"):
            files.append(data)
        elif data not in printed:
            printed.append(data)
    if files:
        printed = [data for data in printed if data not in files]
    # The codec utf-8-sig does the same, but in Python and ten times as slowly.
    return "\n".join([data.removeprefix(BOM_UTF8).decode(errors="replace") for data in printed + files])
