"""Answering questions about software, in the same way on a node and on the submit host."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from benchgrid.base import folders
from benchgrid.base.digest import digest
from benchgrid.measure.software import modules, packages
from benchgrid.measure.software.caller import BUILD_INPUTS, Environment
from benchgrid.measure.software.left_out import (
    BUILD_TREE_MARKS,
    DROPPINGS,
    NEVER_INPUT,
    is_a_log_in,
    is_benchgrids,
)
from benchgrid.model.software import CALLER, Answers, Software

MOST_FILES = 100_000
TOO_MANY = "too many files"
# From this size on, a file or folder counts by sizes and times. Reading it would hold up every job.
_TOO_LARGE_TO_READ = 64 << 20
_MOST_FILES_TO_READ = 2000
Hasher = Callable[[str, os.stat_result], str]


class Asker:
    """Answers as things are now, in one environment. Paths inside the project are relative to it."""

    def __init__(self, environment: Environment, project: str, store: str, hashed: Hasher) -> None:
        self._environment, self._project, self._hashed = environment, project, hashed
        own = (store, folders.RESULTS, folders.CONFIG.parent)
        self._own = {os.path.normpath(os.path.join(project, path)) for path in own}
        self.node: Mapping[str, str] = {}  # known only in a job
        self._answers: dict[str, str] = {}
        self._installed: dict[str, dict[str, tuple[str, Path]]] = {}

    @property
    def asked(self) -> list[str]:
        return list(self._answers)

    def forget(self) -> None:
        """Look again at the next question."""
        self._answers.clear()
        self._installed.clear()

    def subject(self, path: str) -> str:
        """How a question spells a path, so that it holds when the project moves."""
        return path.removeprefix(f"{self._project}/")

    def changed(self, software: Answers) -> Software:
        """The answers that are not those of `software` any more."""
        found: Software = {}
        for place, answers in software.items():
            for question, old in answers.items():
                new = self.answer(question)
                if new != old and (new or not _may_be_absent(place, question)):
                    found.setdefault(place, {})[question] = new
        return found

    def answer(self, question: str) -> str:
        if question not in self._answers:
            try:
                self._answers[question] = self._answer(question)
            except OSError:
                self._answers[question] = ""
        return self._answers[question]

    def locate(self, question: str) -> str:
        """The file or folder that a question is about; empty if it is about none, or none is found."""
        kind, _, subject = question.partition(":")
        search = self._environment.search
        if kind == "program":
            return find_program(subject, search["PATH"])
        if kind == "import":
            spellings = (f"{folder}/{subject}{end}" for folder in search["PYTHONPATH"] for end in ("", ".py"))
            return next(filter(os.path.exists, spellings), "")
        if kind == "input":
            return next(filter(os.path.isfile, (f"{top}/{subject}" for top in search[BUILD_INPUTS])), "")
        if kind == "module":
            return subject.split(":")[1]
        if kind == "ahead":
            return os.path.join(self._project, subject.partition(":")[0])
        if kind in ("variable", "loaded", "node"):
            return ""
        path = os.path.join(self._project, subject)
        if kind == "library":
            earlier = (f"{folder}/{os.path.basename(path)}" for folder in search["LD_LIBRARY_PATH"])
            # A bare name was found only through the search path.
            return next(filter(os.path.isfile, earlier), path if "/" in subject else "")
        return path

    def _answer(self, question: str) -> str:
        kind, _, subject = question.partition(":")
        if kind == "variable":
            return self._environment.hashes.get(subject, "")
        if kind == "node":
            return self.node.get(subject, "")
        if kind == "loaded":
            loaded = self._environment.modules
            return next((module for module in loaded if name_of_module(module) == subject), "")
        if kind == "module":
            name, *module_path = subject.split(":")
            return modules.default_of(name, module_path)
        if not (path := self.locate(question)):
            return ""
        if kind == "ahead":
            return " ".join(name for name in subject.split(":")[1:] if os.path.isfile(f"{path}/{name}"))
        if kind == "import":
            return self.subject(path)
        if kind == "image":
            return Path(f"{path}.sha256").read_text()[:16]
        if kind == "packages":
            return digest([(name, version) for name, (version, _) in packages.installed(path).items()], 16)
        if kind == "package":
            return self._package(*os.path.split(path))
        return self._folder(path) if kind == "folder" else self._file(path)

    def _package(self, site: str, name: str) -> str:
        if site not in self._installed:
            self._installed[site] = packages.installed(site)
        return packages.version_of(*self._installed[site][name]) if name in self._installed[site] else ""

    def _file(self, path: str) -> str:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return ""
        if status.st_size >= _TOO_LARGE_TO_READ:
            return digest([status.st_size, int(status.st_mtime * 1e6)], 16)
        hashed = self._hashed(path, status)[:16]
        # The Pythons of two virtual environments are links to one program, and yet have other packages.
        if os.path.basename(path).startswith("python") and os.path.isfile(
            Path(path).parent.parent / "pyvenv.cfg"
        ):
            return digest([hashed, self.subject(path)], 16)
        return hashed

    def _folder(self, path: str) -> str:
        files = [file for file in self.files_in(path) if not is_a_log_in(self._project, f"{path}/{file[0]}")]
        if len(files) > MOST_FILES:
            return TOO_MANY
        size = sum(status.st_size for _, status in files)
        if len(files) > _MOST_FILES_TO_READ or size >= _TOO_LARGE_TO_READ:
            return digest([(name, status.st_size, int(status.st_mtime * 1e6)) for name, status in files], 16)
        return digest([(name, self._hashed(f"{path}/{name}", status)) for name, status in files], 16)

    def files_in(self, folder: str) -> list[tuple[str, os.stat_result]]:
        """At most one more than MOST_FILES, by their names below the folder."""
        return list(islice(self._walk(folder, ""), MOST_FILES + 1))

    def named_in(self, folder: str, words: frozenset[str]) -> Iterator[str]:
        """What the words lead to below the folder. A subfolder counts whole if they lead no further."""
        for name in sorted(words.intersection(os.listdir(folder)) - NEVER_INPUT):
            if not os.path.isdir(path := f"{folder}/{name}"):
                yield path
            elif path not in self._own and os.access(path, os.R_OK | os.X_OK) and not is_benchgrids(path):
                yield from ([] if os.path.islink(path) else list(self.named_in(path, words))) or [path]

    def _walk(self, folder: str, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        if prefix and any(entry.name in BUILD_TREE_MARKS for entry in entries):
            return
        for entry in entries:
            if entry.name in NEVER_INPUT or DROPPINGS.fullmatch(entry.name) or entry.path in self._own:
                continue
            if entry.is_dir(follow_symlinks=False):
                if os.access(entry, os.R_OK | os.X_OK) and not is_benchgrids(entry.path):
                    yield from self._walk(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file() and os.access(entry, os.R_OK):
                yield prefix + entry.name, entry.stat()


def _may_be_absent(place: str, question: str) -> bool:
    """An image that is not in the cache may come out the same. What an unloaded module gave is asked too."""
    return question.startswith("image:") or (place == CALLER and question.startswith("loaded:"))


def find_program(name: str, search_path: Sequence[str]) -> str:
    candidates = (os.path.join(folder, name) for folder in search_path)
    return next((path for path in candidates if os.access(path, os.X_OK) and os.path.isfile(path)), "")


def name_of_module(module: str) -> str:
    return module.rpartition("/")[0] or module
