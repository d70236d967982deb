"""The absolute paths by which a cell's processes know the project. They lead past the copies."""

import mmap
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice

from benchgrid.base.paths import lies_in
from benchgrid.measure.files import frozen, imports
from benchgrid.measure.files.spellings import Spellings
from benchgrid.measure.software import mentions
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.questions import MOST_FILES, find_program
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.variables import counts
from benchgrid.measure.software.witness import SOURCE, SYSTEM_PROGRAMS, Witness
from benchgrid.model.task import Task

# For each path, who knows it, as in "deck.in names". One that ends in NUL is a string of a compiled program.
Known = dict[str, str]
# Tools set these to the project by themselves, so they count only for a cell that names them.
_SET_BY_TOOLS = re.compile(r"(BENCHGRID|SNAKEMAKE|GIT|GITHUB|RUNNER|CI|DIRENV|VSCODE|PIXI)_.*|WORKSPACE")
_FOR_SOFTWARE = ("PATH", "LD_LIBRARY_PATH")
_ASSIGNED_FOR_SOFTWARE = re.compile(rf"\b(?:{'|'.join(_FOR_SOFTWARE)})=(\S+)")
_SHELL_SCRIPT = re.compile(rb"#!.*sh\b")
_FINDS_ITS_FOLDER = re.compile(rb"\$\{?0|BASH_SOURCE")
_USER_SITE = os.path.expanduser("~/.local")


class Ways:
    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self.project = os.path.realpath(witness.batch.project)
        search_path = folders_of(witness.inherited.get("PATH", ""))
        self.program = cache(lambda word: find_program(word, search_path))
        self._spellings = Spellings(self.project, witness.inherited)
        self._real = cache(os.path.realpath)
        self._spelt_in_file = cache(self._read_file)
        self._spelt_in_program = cache(self._read_program)
        self._linked_from = cache(self._follow_links)
        self._editable_in = cache(lambda prefix: imports.editable_in(prefix, self._spellings))

    def mentioned(self, task: Task, texts: list[Texts]) -> Mentions:
        """With all that the scripts on PATH mention, and those outside the project."""

        def scripts(mentioned: Mentions) -> Iterator[tuple[str, str]]:
            for path in self._may_be_run(task, mentioned):
                if text := self._witness.script_at(path):
                    yield path, text

        found = Mentions()
        for text in texts:
            found |= text.mentions()
        return mentions.with_scripts(found, scripts)

    def in_commands(self, task: Task, texts: list[Texts], mentioned: Mentions) -> Known:
        """Those that these commands spell, or the scripts and programs that they name."""
        variables = {f"${name}" for name in mentioned.variables}
        paths = self.expanded(mentioned.paths | mentioned.written | mentioned.appended | variables, task)
        spelt = self.in_project([*paths, *filter(None, map(self.program, mentioned.words))])
        for text in texts:
            spelt.update(self._spellings.in_text(text.commands))
        # In a folder that is linked and not copied, `..` is the project's own folder.
        climbs_out = task.in_place and any("../" in text.commands for text in texts)
        above = paths.union(filter(os.path.isabs, task.env.values()))
        if climbs_out or self._spellings.is_reached_from(above, mentioned.words):
            spelt.add(self.project)
        known: Known = {}
        for program in self._may_be_run(task, mentioned):
            known |= dict.fromkeys(self._spelt_in_program(program), f"{program} names")
        return known | dict.fromkeys(spelt, "it names")

    def in_inputs(self, task: Task) -> Known:
        """Those in the task's variables, templates and files."""
        spelt = self.in_project(self.expanded(frozenset(f"${name}" for name in task.env), task))
        spelt.update(path for text in task.env.values() for path in self._spellings.in_text(text))
        known = dict.fromkeys(spelt, "its `env` names")
        for name, text in task.templates.items():
            known |= dict.fromkeys(self._spellings.in_text(text), f"{name} names")
        naming = self._naming_the_project
        for file in task.files:
            if file.digest in naming:
                known |= dict.fromkeys(self._spelt_in_file(file.digest), f"{file.path} names")
            elif file.linked and file.executable:
                known |= dict.fromkeys(self._spelt_in_program(file.source), f"{file.path} names")
        for path in task.in_place:
            known |= dict.fromkeys(self._linked_from(f"{self.project}/{path}"), f"a link in {path} leads to")
        return known

    def imported(self, task: Task, mentioned: Mentions) -> Known:
        """The folders of the project in which a Python that the task starts looks for modules."""
        words = ("python3" if word.endswith(".py") else word for word in mentioned.words)
        prefixes = {
            os.path.dirname(os.path.dirname(program))
            for program in filter(None, map(self.program, words))
            if "python" in program or "python" in self._witness.script_at(program).partition("\n")[0]
        }
        prefixes.update(imports.environments_of(task))
        if not prefixes:
            return {}
        editable = (path for prefix in (*prefixes, _USER_SITE) for path in self._editable_in(prefix))
        searched = folders_of(self._witness.inherited.get("PYTHONPATH", ""))
        return dict.fromkeys(self.in_project([*editable, *searched]), "its Python imports from")

    @cached_property
    def in_callers_variables(self) -> set[str]:
        """Any program could read one of these, although no command says so."""
        return {
            path
            for name, text in self._witness.inherited.items()
            for path in self._spellings.in_text(text)
            if counts(name) and not _SET_BY_TOOLS.fullmatch(name)
        }

    def for_data(self, known: Known, task: Task, texts: list[Texts], written: frozenset[str]) -> Known:
        """Without those that only lead to software, which a build makes and all else just loads."""
        lists = [
            source.get(name, "") for name in _FOR_SOFTWARE for source in (self._witness.inherited, task.env)
        ]
        lists += [
            found.replace('"', "")
            for text in texts
            for found in _ASSIGNED_FOR_SOFTWARE.findall(text.commands)
        ]
        searched = self.in_project(self.expanded(frozenset(":".join(lists).split(":")), task))
        targets = self.in_project(self.expanded(written, task))
        builds = any(text.kind == "build" for text in texts)

        def is_software(spelt: str) -> bool:
            path = os.path.normpath(spelt.removesuffix("\0").partition(":")[0])
            if path in searched:
                return True
            if spelt.endswith("\0"):  # a program also names its sources, and the folder where it was built
                return not os.path.isfile(path) or bool(SOURCE.fullmatch(path)) or self._is_compiled(path)
            return not builds and path not in targets and (self._is_compiled(path) or self._is_a_script(path))

        return {path.removesuffix("\0"): who for path, who in known.items() if not is_software(path)}

    def expanded(self, paths: frozenset[str], task: Task) -> set[str]:
        return mentions.expanded(paths, self._witness.inherited | dict(task.env)) if paths else set()

    def in_project(self, paths: Iterable[str]) -> set[str]:
        return {path for path in map(self._real, paths) if lies_in(path, self.project)}

    def _may_be_run(self, task: Task, mentioned: Mentions) -> Iterator[str]:
        given = filter(os.path.isfile, self.expanded(mentioned.paths, task))
        return filter(None, (*map(self.program, mentioned.words), *given))

    def _is_compiled(self, path: str) -> bool:
        return os.path.isfile(path) and self._witness.head_of(path).startswith(b"\x7fELF")

    def _is_a_script(self, path: str) -> bool:
        """One that has been read for the paths in it, and does not look for others beside itself."""
        head = self._witness.head_of(path) if os.path.isfile(path) else b""
        return bool(_SHELL_SCRIPT.match(head)) and not _FINDS_ITS_FOLDER.search(head)

    @cached_property
    def _naming_the_project(self) -> set[str]:
        archive = self._witness.archive
        return {digest for name in self._spellings.names for digest in frozen.spelling(archive, name)}

    def _follow_links(self, folder: str) -> set[str]:
        entries = (f"{top}/{name}" for top, folders, files in os.walk(folder) for name in folders + files)
        return self.in_project(filter(os.path.islink, islice(entries, MOST_FILES)))

    def _read_file(self, digest: str) -> set[str]:
        return set(self._spellings.in_text(os.fsdecode(frozen.content_of(self._witness.archive, digest))))

    def _read_program(self, path: str) -> set[str]:
        if path.startswith(SYSTEM_PROGRAMS) or not self._is_compiled(path):
            return set()
        pattern = re.escape(os.fsencode(self.project)) + rb"[^\0]{0,1024}\0?"
        with (
            suppress(OSError),
            open(path, "rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as whole,
        ):
            strings = set(re.findall(pattern, whole))
            return {spelt for string in strings for spelt in self._spellings.in_text(os.fsdecode(string))}
        return set()
