"""What a task's commands mention, together with the scripts and input files that they name in turn."""

import os
import re
from collections.abc import Iterator

from benchgrid.measure.files.frozen import content_of, index_of
from benchgrid.measure.software import mentions
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.witness import LONGEST_SCRIPT, Witness
from benchgrid.model.task import File, Task

OF_AN_IMAGE = ("/usr/", "/bin/", "/sbin/", "/lib", "/etc/", "/opt/")
_NO_DECKS = ("/usr/", "/bin/", "/lib", "/etc/", "/sys/", "/proc/")
_SCRIPT = re.compile(r".*(\.(sh|bash|py|awk|pl|mk|cmake)|[Mm]akefile|CMakeLists\.txt)")
_MAKERS = frozenset(("make", "gmake", "cmake", "meson", "configure"))
_IMPLIED_BY_MAKERS = Mentions(
    frozenset(("Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "cc", "c++", "g++", "f77"))
)


class Texts:
    """Those of one kind of process: build, prepare or run."""

    def __init__(self, witness: Witness, task: Task, kind: str, part: str = "") -> None:
        self._witness, self._task, self.kind, self._part = witness, task, kind, part
        self.script = "" if kind == "run" and task.builtin else getattr(task, kind)
        launcher = task.launcher if kind == "run" else ""
        self.around = "\n".join((witness.batch.setup, task.setup, launcher))
        parts = {"setup": task.setup, "launcher": launcher, "script": self.script}
        self.commands = parts[part] if part else f"{self.around}\n{self.script}"

    def only(self, part: str) -> "Texts":
        """Those of the kernel's setup, its launcher or its script alone."""
        return Texts(self._witness, self._task, self.kind, part)

    def words_only_around(self) -> frozenset[str]:
        """Those of the setups and the launcher that the script does not have."""
        return mentions.in_shell(self.around).words - mentions.in_shell(self.script).words

    def mentions(self) -> Mentions:
        known, key = self._witness.mentioned, (self._task.fingerprint, self.kind, self._part)
        if key not in known:
            known[key] = self._mentions()
        return known[key]

    def _mentions(self) -> Mentions:
        task = self._task
        found = mentions.in_shell(self.commands)
        for name in found.variables.intersection(task.env):  # it may hold the name of a program
            found |= Mentions(mentions.in_shell(task.env[name]).words)
        for_the_script = (*task.env.values(), *task.templates.values())
        for text in () if self._part in ("setup", "launcher") else for_the_script:
            found |= Mentions(
                paths=frozenset(path for path in mentions.in_shell(text).paths if path[0] == "/")
            )
        if not _MAKERS.isdisjoint(found.words):
            found |= _IMPLIED_BY_MAKERS
        if not (task.files or task.templates or self._witness.batch.setup_files or found.paths):
            return found
        found = mentions.with_scripts(found, self._scripts)
        for deck in self._decks(found) if self.kind != "build" else ():
            paths = () if b"\0" in deck else mentions.in_shell(os.fsdecode(deck)).paths
            found |= Mentions(
                paths=frozenset(path for path in paths if path[0] == "/" and os.path.isfile(path))
            )
        return found

    def _decks(self, mentioned: Mentions) -> Iterator[bytes]:
        """A program's small input files, which may give further ones by absolute path."""
        witness, names = self._witness, mentioned.words | mentioned.printed
        for file in self._task.run_files:
            is_named = file.digest and not file.linked and file.path.rpartition("/")[2] in names
            if is_named and index_of(witness.archive).places[file.digest][0] <= LONGEST_SCRIPT:
                yield content_of(witness.archive, file.digest)
        variables = witness.inherited | dict(self._task.env) if mentioned.paths else {}
        for path in mentions.expanded(mentioned.paths, variables):
            is_small = os.path.isfile(path) and 0 < os.path.getsize(path) <= LONGEST_SCRIPT
            if is_small and not path.startswith(_NO_DECKS) and not witness.script_at(path):
                yield witness.head_of(path)

    def _scripts(self, mentioned: Mentions) -> Iterator[tuple[str, str]]:
        """The user's own: those of the project, and those given by absolute path."""
        words = (
            mentioned.words if _MAKERS.isdisjoint(mentioned.words) else (mentioned | _IMPLIED_BY_MAKERS).words
        )
        for name, text in self._task.templates.items():
            if os.path.basename(name) in words and (_SCRIPT.fullmatch(name) or text.startswith("#!")):
                yield name, text
        for file in (*self._task.build_files, *self._task.run_files, *self._witness.batch.setup_files):
            if file.path.rpartition("/")[2] in words and (text := self._text_of(file)):
                yield file.path, text

    def _text_of(self, file: File) -> str:
        by_name, content = _SCRIPT.fullmatch(file.path), b""
        if not (by_name or file.executable) or not file.digest:
            return ""
        if file.linked and not file.path.startswith(OF_AN_IMAGE):
            content = self._witness.head_of(file.source)
        elif not file.linked:
            content = content_of(self._witness.archive, file.digest)[:LONGEST_SCRIPT]
        return os.fsdecode(content) if by_name or content.startswith(b"#!") else ""
