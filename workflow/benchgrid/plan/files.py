"""The files that a config names, with the hashes of their content."""

import glob
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from benchgrid.base import folders
from benchgrid.base.cache import load_cache, save_cache
from benchgrid.base.digest import content_digest, digest, file_digest
from benchgrid.base.errors import BenchgridError
from benchgrid.measure.software.caller import Environment
from benchgrid.measure.software.left_out import NEVER_INPUT, is_benchgrids, is_environment
from benchgrid.measure.software.questions import MOST_FILES, Asker
from benchgrid.model.task import File
from benchgrid.plan import libraries, python_imports
from benchgrid.plan.walk import walk

LARGE = 32 << 20  # from here on a file is not frozen: the node copies it from the project
_REMEMBERED = 1 << 20  # from here on a file's hash is kept between invocations
# Outside the project, a program is what can be executed or has one of these endings.
_CODE = re.compile(r"\.(py|sh|bash|pl|rb|jl|R|lua|jar|c|cc|cpp|cu|h|hpp|[fF](90)?|a|so)$")
_SYSTEM = ("/usr/", "/bin/", "/sbin/", "/lib")
_PACKAGES = ("lib/*/site-packages/*.dist-info", "conda-meta/*.json")


class ProjectFiles:
    """Looks files up from the working directory, and remembers each question, to ask it again later."""

    def __init__(self, store: str, config: str) -> None:
        self._own = tuple(os.path.realpath(path) + "/" for path in (store, folders.RESULTS, ".snakemake"))
        self._store, self._configs = store, {os.path.abspath(config)}
        self._asker: Asker | None = None
        self._top = {name for name in os.listdir() if not self._is_own(name)}
        self._answers: dict[tuple[str, str], tuple[File, ...]] = {}  # by a question's subject and kind
        self._imports: dict[tuple[str, str], set[File]] = {}
        self._libraries: dict[File, list[File]] = {}
        self._libraries_of_all: dict[frozenset[File], set[File]] = {}  # many cells have the same files
        self._elsewhere: dict[str, str] = {}
        self._hashes = load_cache(folders.CACHE / "hashes.json")
        self._hashes_grew = False

    def named(self, words: Iterable[str], *, system: bool = True) -> set[File]:
        """The files that any of `words` names. Without `system`, /usr and its kin are a container's."""
        found: set[File] = set()
        for word in words:
            first = word.partition("/")[0]
            # A lone . or * is far more often an operator than the whole project.
            if not word.strip("./*?") or (not system and word.startswith(_SYSTEM)):
                continue
            if first in self._top or first in ("", ".", "..", "~", ".venv") or glob.has_magic(first):
                found.update(self.answer(word, "named"), self.imports_of(word, "named"))
        return found

    def links_among(self, words: Iterable[str]) -> list[str]:
        """The folders and devices outside the project's tree that the words name, or name a new file in."""
        inside = (word for word in words if word.removeprefix("./").partition("/")[0] in self._top)
        for word in (asked := {word for word in inside if ".." not in word}) - self._elsewhere.keys():
            self._elsewhere[word] = _place_elsewhere(word)
        return sorted({self._elsewhere[word] for word in asked} - {""})

    def declared(self, path: str) -> tuple[File, ...]:
        """The files of a path or pattern that the config says is an input. Empty if there is none."""
        return self.answer(path, "declared")

    def libraries_of(self, files: frozenset[File]) -> set[File]:
        """Those that the programs among these files load from beside themselves."""
        if files not in self._libraries_of_all:
            programs = [file for file in files if file.executable or ".so" in file.path]
            for program in set(programs) - self._libraries.keys():
                self._libraries[program] = list(self._find_libraries(program))
            self._libraries_of_all[files] = {file for each in programs for file in self._libraries[each]}
        return self._libraries_of_all[files]

    def imports_of(self, word: str, kind: str = "declared") -> set[File]:
        """What the Python scripts that `word` names or matches import from beside themselves."""
        if (word, kind) not in self._imports:
            files = () if os.path.isdir(word) else self.answer(word, kind)
            scripts = (file.path for file in files if file.executable or file.path.endswith(".py"))
            copied = (path for path in scripts if not os.path.isabs(path))
            self._imports[word, kind] = {file for path in copied for file in self.answer(path, "imports")}
        return self._imports[word, kind]

    def imported_by(self, commands: str) -> Iterator[File]:
        """The project's modules that `python -m` or `python -c` imports in these commands."""
        for name in python_imports.names_in_commands(commands):
            yield from self.answer(name, "module")

    def leave_out(self, config: str) -> None:
        """A further file of the config, whose edits must not count as those of a folder that holds it."""
        self._configs.add(os.path.abspath(config))

    def look_at_software(self) -> Asker:
        """A fresh look, whose questions replace those of the last."""
        self._asker = Asker(Environment.of(os.environ), os.getcwd(), self._store, self._remembered_hash)
        return self._asker

    @property
    def paths(self) -> list[str]:
        """Those of all files in the answers so far that lie in the project."""
        paths = {file.path for files in self._answers.values() for file in files}
        return sorted(path for path in paths if not os.path.isabs(path))

    @property
    def questions(self) -> list[tuple[str, str]]:
        software = [(question, "software") for question in (self._asker.asked if self._asker else ())]
        return sorted([*self._answers, *software, *((path, "config") for path in self._configs)])

    def signature(self, questions: Iterable[Sequence[str]]) -> str:
        """Changes when the answer to one of `questions` does, or when another word could name a file."""
        asked = list(questions)
        self._configs.update(subject for subject, kind in asked if kind == "config")
        asker = self._asker or self.look_at_software()
        software = [asker.answer(subject) for subject, kind in asked if kind == "software"]
        files = [self.answer(subject, kind) for subject, kind in asked if kind not in ("software", "config")]
        return digest([sorted(self._top), files, software])

    def answer(self, subject: str, kind: str) -> tuple[File, ...]:
        """The kinds of question are named, declared, imports (of a script) and module (by its name)."""
        if (subject, kind) not in self._answers:
            if kind == "imports":
                found = self._find_imports(subject)
            elif kind == "module":
                found = self._find_modules([subject], ".")
            else:
                found = self._find(subject, declared=kind == "declared")
            try:
                self._answers[subject, kind] = tuple(found)
            except OSError as error:
                raise BenchgridError(f"{error.filename} cannot be read: {error.strerror}") from error
        return self._answers[subject, kind]

    def save_hashes(self) -> None:
        if self._hashes_grew:
            save_cache(folders.CACHE / "hashes.json", self._hashes)
            self._hashes_grew = False

    def _find(self, word: str, declared: bool) -> Iterator[File]:
        word = os.path.expanduser(word)
        if os.path.isabs(word) and not declared and not os.path.normpath(word).startswith(f"{os.getcwd()}/"):
            if os.path.isfile(word) and os.access(word, os.R_OK | (0 if _CODE.search(word) else os.X_OK)):
                yield self._file(word)
            return
        found = [word] if os.path.exists(word) else sorted(glob.glob(word, recursive=True))
        for path in map(os.path.normpath, found):
            if environment := _environment_around(path):
                yield environment
            elif os.path.isfile(path) and (declared or not self._is_own(path)):
                yield self._file(path)
            elif os.path.isdir(path) and not self._is_own(path):
                yield from self._folder(path)

    def _find_imports(self, script: str) -> Iterator[File]:
        """Python looks beside the script itself, and so beside the copy of a link to it."""
        beside_copy, folder = os.path.dirname(script), os.path.relpath(Path(script).resolve().parent)
        for file in self._find_modules(python_imports.names_in_file(script), folder):
            yield file._replace(path=os.path.join(beside_copy, os.path.relpath(file.path, folder)))

    def _find_modules(self, names: Iterable[str], folder: str) -> Iterator[File]:
        """With those that they import in turn."""
        waiting, found = set(names), set[str]()
        while paths := {path for name in waiting for path in python_imports.paths_of(name, folder)} - found:
            found |= paths
            files = [file for path in sorted(paths) for file in self._file_or_folder(path)]
            waiting = {name for file in files for name in python_imports.names_in_file(file.path)}
            yield from files

    def _file_or_folder(self, path: str) -> Iterable[File]:
        if self._is_own(path):
            return ()
        return [self._file(path)] if os.path.isfile(path) else self._folder(path)

    def _find_libraries(self, program: File) -> Iterator[File]:
        if os.path.isabs(program.path) or not os.path.isfile(program.path):  # it is no copy, or was fetched
            return
        for path, original in libraries.looked_for_by(program.path):
            found = self.declared(original)  # asked in any case, so that one which appears is noticed
            if path == original:
                yield from found
            elif os.path.isfile(original):
                yield self._file(original)._replace(path=path)

    def _is_own(self, path: str) -> bool:
        if not NEVER_INPUT.isdisjoint(path.split("/")) or (os.path.realpath(path) + "/").startswith(
            self._own
        ):
            return True
        return any(is_benchgrids(str(folder)) for folder in (path, *Path(path).parents[:-1]))

    def _folder(self, folder: str) -> Iterator[File]:
        paths = list(islice(walk(folder, self._is_own), MOST_FILES + 1))
        if len(paths) > MOST_FILES:
            raise BenchgridError(f"{folder} holds more than {MOST_FILES:,} files; name a part of it")
        for path in paths:
            if path.endswith("/"):
                yield File(path[:-1], "", False, os.path.abspath(path), False)
            elif (file := self._file(path)).source not in self._configs:
                yield file

    def _file(self, path: str) -> File:
        status = os.stat(path)
        linked = os.path.isabs(path) or status.st_size >= LARGE
        executable = bool(status.st_mode & stat.S_IXUSR)
        return File(path, self._hash(path, status), executable, os.path.abspath(path), linked)

    def _hash(self, path: str, status: os.stat_result) -> str:
        if status.st_size >= _REMEMBERED:
            return self._remembered_hash(path, status)
        with open(path, "rb", buffering=0) as file:
            return content_digest(file.readall())

    def _remembered_hash(self, path: str, status: os.stat_result) -> str:
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        if (known := self._hashes.get(path)) and known[0] == stamp:
            return known[1]
        # An edit within the same tick of the file system's clock would leave the stamp as it is.
        tick = 0.02 if status.st_ctime_ns % 10**9 else 2.0
        settled = time.time() - status.st_ctime > tick
        hashed = file_digest(path)
        if settled:
            self._hashes[path], self._hashes_grew = [stamp, hashed], True
        return hashed


def _place_elsewhere(word: str) -> str:
    """A file that exists is an input, which may be copied wherever it lies."""
    if glob.has_magic(word) and not os.path.lexists(word):
        return ""
    place = next((path for path in (Path(word), *Path(word).parents) if os.path.lexists(path)), Path())
    if place.is_file() or _environment_around(str(place)):
        return ""
    linked = not Path(os.path.realpath(place)).is_relative_to(Path.cwd())
    mounted = place.is_dir() and place.stat().st_dev != Path().stat().st_dev
    return str(place) if linked or mounted else ""


def _environment_around(path: str) -> File | None:
    """Its packages' versions stand for its content."""
    folder = next(filter(is_environment, (Path(path), *Path(path).parents[:-1])), None)
    if folder is None:
        return None
    packages = sorted(found.name for pattern in _PACKAGES for found in folder.glob(pattern))
    return File(str(folder), digest(packages), False, str(folder.absolute()), True)


def contents(files: Iterable[File]) -> list[tuple[str, str, bool]]:
    """What a fingerprint takes from files: not where the project lies, nor its empty folders."""
    return sorted((file.path, file.digest, file.executable) for file in files if file.digest)
