"""The absolute paths by which a cell's processes know the project. They lead past the copies."""

import mmap
import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchgrid.base.paths import lies_in
from benchgrid.measure.files import embedded, frozen, imports
from benchgrid.measure.files.spellings import Spellings
from benchgrid.measure.software import mentions, modules
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.left_out import environments_among
from benchgrid.measure.software.mentions import UPWARDS, Mentions
from benchgrid.measure.software.questions import MOST_FILES, find_program
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.witness import SYSTEM_PROGRAMS, Witness, is_elf
from benchgrid.model.task import Task

_SHELL_SCRIPT = re.compile(rb"#!.*sh\b")
_FINDS_ITS_FOLDER = re.compile(rb"\b(dirname|readlink|realpath)\b|\$\{(0|BASH_SOURCE\S*)%")
_USER_SITE = os.path.expanduser("~/.local")
_WRITE_IT_RELATIVELY = "Write the path relatively, which gives a copy"


class Way(NamedTuple):
    path: str
    who: str  # as in "deck.in names"
    mend: str
    is_incidental: bool = False  # a compiled program holds it, but would not write there


class Ways:
    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self.project = os.path.realpath(witness.batch.project)
        search_path = folders_of(witness.inherited.get("PATH", ""))
        self.program = cache(lambda word: find_program(word, search_path))
        self._spellings = Spellings(self.project, witness.inherited)
        self.second_names, self.real = self._spellings.second_names, self._spellings.real
        self._in_file = cache(self._read_file)
        self._in_program = cache(self._read_program)
        self._linked_from = cache(self._follow_links)
        self._module_files = cache(modules.files_for)
        self._editable_in = cache(lambda prefix: imports.editable_in(prefix, self._spellings))

    def mentioned(self, task: Task, texts: list[Texts]) -> Mentions:
        """With all that the scripts on PATH mention, those outside the project, and the files of modules."""

        def scripts(mentioned: Mentions) -> Iterator[tuple[str, str]]:
            for path in self._may_be_run(task, mentioned):
                if text := self._witness.script_at(path):
                    yield path, text

        found = Mentions()
        for text in texts:
            found |= text.mentions()
        found = mentions.with_scripts(found, scripts)
        return found if found.words.isdisjoint(("module", "ml")) else found | self._in_modules(task, found)

    def in_commands(self, task: Task, texts: list[Texts], mentioned: Mentions) -> set[Way]:
        """Those that these commands spell, or the scripts and programs that they name."""
        variables = {f"${name}" for name in mentioned.variables}
        paths = self.expanded(mentioned.paths | mentioned.written | mentioned.appended | variables, task)
        spelt = self.in_project([*paths, *filter(None, map(self.program, mentioned.words))])
        spelt.update(inside for path in paths for inside in self._spellings.in_text(path))
        for text in texts:
            spelt.update(self._spellings.in_text(text.commands))
        above = paths.union(filter(os.path.isabs, task.env.values()))
        if self._spellings.is_reached_from(above, mentioned.words):
            spelt.add(self.project)
        found = {Way(path, "it names", _WRITE_IT_RELATIVELY) for path in spelt}
        # In a folder that is linked and not copied, `..` is the project's own folder.
        for folder in task.in_place if UPWARDS in mentioned.words else ():
            if os.path.basename(folder) in mentioned.words and os.path.isdir(f"{self.project}/{folder}"):
                mend = "Stay in the work folder, and write no path that climbs out of that one"
                found.add(Way(self.project, f"`..` leads from {folder} to", mend))
        return found.union(*map(self._in_program, self._may_be_run(task, mentioned)))

    def in_inputs(self, task: Task) -> set[Way]:
        """Those in the task's variables, templates and files."""
        spelt = self.in_project(self.expanded(frozenset(f"${name}" for name in task.env), task))
        spelt.update(path for text in task.env.values() for path in self._spellings.in_text(text))
        found = {Way(path, "its `env` names", _WRITE_IT_RELATIVELY) for path in spelt}
        for name, text in task.templates.items():
            found |= {
                Way(path, f"{name} names", _WRITE_IT_RELATIVELY) for path in self._spellings.in_text(text)
            }
        naming = self._naming_the_project
        for file in task.files:
            if file.digest in naming:
                found |= self._in_file(file.path, file.digest)
            elif file.linked and file.executable:
                found |= self._in_program(file.source)
        return found.union(*map(self._linked_from, task.in_place))

    def imported(self, task: Task, mentioned: Mentions) -> set[Way]:
        """The folders of the project in which a Python that the task starts looks for modules."""
        words = ("python3" if word.endswith(".py") else word for word in mentioned.words)
        prefixes = {
            os.path.dirname(os.path.dirname(program))
            for program in filter(None, map(self.program, words))
            if "python" in program or "python" in self._witness.script_at(program).partition("\n")[0]
        }
        prefixes.update(file.source for file in environments_among(task.files))
        if not prefixes:
            return set()
        editable = (path for prefix in (*prefixes, _USER_SITE) for path in self._editable_in(prefix))
        searched = folders_of(self._witness.inherited.get("PYTHONPATH", ""))
        mend = "Install the package without -e, and take the folder off your PYTHONPATH"
        return {
            Way(path, "its Python imports from", mend) for path in self.in_project([*editable, *searched])
        }

    def to_data(self, ways: set[Way], task: Task, mentioned: Mentions, *, builds: bool) -> set[Way]:
        """Without those that only lead to software, which a build makes and all else just loads."""
        if not ways:
            return ways
        sources = (self._witness.inherited, task.env)
        lists = [source.get(name, "") for name in mentions.FOR_SOFTWARE for source in sources]
        searched = self.in_project(self.expanded(mentioned.searched.union(":".join(lists).split(":")), task))
        targets = self.in_project(self.expanded(mentioned.written, task))

        def is_software(path: str) -> bool:
            if os.path.normpath(path.partition(":")[0]) in searched:
                return True
            return not builds and path not in targets and (is_elf(path) or self._is_a_script(path))

        return {way for way in ways if not (way.is_incidental or is_software(way.path))}

    def expanded(self, paths: frozenset[str], task: Task) -> set[str]:
        return mentions.expanded(paths, self._witness.inherited | dict(task.env)) if paths else set()

    def in_project(self, paths: Iterable[str]) -> set[str]:
        return {path for path in map(self._spellings.real, paths) if lies_in(path, self.project)}

    def reached_by(self, paths: set[str]) -> set[str]:
        """Like `in_project`, with what they reach through a link that leads out of the project."""
        linked = (path for path in paths if any(self._spellings.in_text(path)))
        return self.in_project(paths).union(map(self.real, linked))

    def behind_links(self, ways: Iterable[Way]) -> tuple[str, ...]:
        """The files and folders outside the project that its links on these ways lead to, each whole."""
        found: set[str] = set()
        for way in ways:
            if lies_in(str(path := Path(os.path.normpath(way.path))), self.project):
                steps = (self.real(str(step)) for step in (*reversed(path.parents), path))
                found.update(islice(filter(self._can_be_covered, steps), 1))
        return tuple(sorted(found))

    def _can_be_covered(self, path: str) -> bool:
        """Neither a folder above the project can, nor one that is common to all, such as /dev/shm."""
        if lies_in(path, self.project) or lies_in(self.project, path) or not os.path.exists(path):
            return False
        mode = os.stat(path).st_mode
        return stat.S_ISREG(mode) or (stat.S_ISDIR(mode) and not mode & stat.S_ISVTX)

    def _may_be_run(self, task: Task, mentioned: Mentions) -> Iterator[str]:
        given = filter(os.path.isfile, self.expanded(mentioned.paths, task))
        return filter(None, (*map(self.program, mentioned.words), *given))

    def _is_a_script(self, path: str) -> bool:
        """One that has been read for the paths in it, and does not look for others beside itself."""
        head = self._witness.head_of(path) if os.path.isfile(path) else b""
        return bool(_SHELL_SCRIPT.match(head)) and not _FINDS_ITS_FOLDER.search(head)

    def _in_modules(self, task: Task, mentioned: Mentions) -> Mentions:
        """Only their paths in the project count, since none of their words is a command."""
        tops = {
            *folders_of(self._witness.inherited.get("MODULEPATH", "")),
            *self.expanded(mentioned.paths, task),
        }
        found = Mentions()
        for file in (file for top in tops for file in self._module_files(top, mentioned.words)):
            text = os.fsdecode(self._witness.head_of(file))
            if paths := frozenset(self._spellings.in_text(text)):
                found |= Mentions(paths=paths, searched=mentions.in_shell(text).searched)
        return found

    @cached_property
    def _naming_the_project(self) -> set[str]:
        return frozen.matching(self._witness.archive, self._spellings.pattern)

    def _follow_links(self, folder: str) -> set[Way]:
        walk = os.walk(f"{self.project}/{folder}")
        entries = (f"{top}/{name}" for top, folders, files in walk for name in folders + files)
        targets = self.in_project(filter(os.path.islink, islice(entries, MOST_FILES)))
        return {Way(path, f"a link in {folder} leads to", "Replace the link by a copy") for path in targets}

    def _read_file(self, name: str, digest: str) -> set[Way]:
        return self._ways_in(name, frozen.content_of(self._witness.archive, digest))

    def _read_program(self, path: str) -> set[Way]:
        if path.startswith(SYSTEM_PROGRAMS) or not is_elf(path):
            return set()
        with Path(path).open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            return self._ways_in(path, content)

    def _ways_in(self, name: str, content: embedded.Content) -> set[Way]:
        mend = f"Give {name} a relative path, or keep it out of the cell's files"
        found = embedded.paths_in(content, self._spellings)
        return {Way(path, f"{name} names", mend, is_incidental) for path, is_incidental in found}
