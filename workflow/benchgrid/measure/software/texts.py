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
_SCRIPT = re.compile(r".*(\.(sh|bash|py|mk|cmake)|[Mm]akefile|CMakeLists\.txt)")
_MAKERS = frozenset(("make", "gmake", "cmake", "meson", "configure"))
_IMPLIED_BY_MAKERS = Mentions(
    frozenset(("Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "cc", "c++", "g++", "f77"))
)


class Texts:
    """Those of one kind of process: build, prepare or run; or the launcher alone."""

    def __init__(self, witness: Witness, task: Task, kind: str) -> None:
        self._witness, self._task, self._kind = witness, task, kind
        self.script = "" if kind == "run" and task.builtin else getattr(task, kind)
        self.around = "\n".join((witness.batch.setup, task.setup, task.launcher if kind == "run" else ""))
        self.commands = f"{self.around}\n{self.script}"

    def words_only_around(self) -> frozenset[str]:
        """Those of the setups and the launcher that the script does not have."""
        return mentions.in_shell(self.around).words - mentions.in_shell(self.script).words

    def mentions(self) -> Mentions:
        known, key = self._witness.mentioned, (self._task.fingerprint, self._kind)
        if key not in known:
            known[key] = self._mentions()
        return known[key]

    def _mentions(self) -> Mentions:
        task = self._task
        found = mentions.in_shell(self.commands)
        for name in found.variables.intersection(task.env):  # it may hold the name of a program
            found |= Mentions(mentions.in_shell(task.env[name]).words)
        for text in (*task.env.values(), *task.templates.values()):
            found |= Mentions(
                paths=frozenset(path for path in mentions.in_shell(text).paths if path[0] == "/")
            )
        if not _MAKERS.isdisjoint(found.words):
            found |= _IMPLIED_BY_MAKERS
        if not (task.files or task.templates or self._witness.batch.setup_files):
            return found
        found = mentions.with_scripts(found, self._scripts)
        return found | Mentions(paths=frozenset(self._files_in_decks(found)))

    def _files_in_decks(self, mentioned: Mentions) -> Iterator[str]:
        """The files that a program's small input files give by absolute path."""
        archive = self._witness.archive
        for file in self._task.run_files if self._kind != "build" else ():
            if file.digest and not file.linked and file.path.rpartition("/")[2] in mentioned.words:
                small = index_of(archive).places[file.digest][0] <= LONGEST_SCRIPT
                if small and b"\0" not in (content := content_of(archive, file.digest)):
                    paths = mentions.in_shell(os.fsdecode(content)).paths
                    yield from (path for path in paths if path.startswith("/") and os.path.isfile(path))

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
