"""From the files that a run used to the questions that will notice their change."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from benchgrid.base.digest import file_digest
from benchgrid.measure.software import modules, packages, places
from benchgrid.measure.software.caller import BUILD_INPUTS, Caller, Environment, folders_of
from benchgrid.measure.software.questions import Asker, name_of_module
from benchgrid.measure.software.variables import STEER_BUILDS, STEER_RUNS, counts
from benchgrid.model.batch import Batch
from benchgrid.model.software import CALLER, JOB, LOCAL, NODE, Answers, Software, united


class Recorder:
    """A job's view of software: through the caller's environment, and through that of the machine's setup."""

    def __init__(self, batch: Batch, caller: Caller, node: Mapping[str, str]) -> None:
        self._batch, self.caller = batch, caller
        self._hashes: dict[tuple[int, ...], str] = {}
        self._own = Environment.of(os.environ)
        self.asker = Asker(caller.environment, batch.project, batch.store, self._hash)
        self._asker_of_job = Asker(self._own, batch.project, batch.store, self._hash)
        self._asker_of_job.node = node
        self._place = lru_cache(maxsize=None)(self._place_of)

    def _hash(self, path: str, status: os.stat_result) -> str:
        stamp = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if stamp not in self._hashes:
            self._hashes[stamp] = file_digest(path)
        return self._hashes[stamp]

    def forget(self) -> None:
        self.asker.forget()
        self._asker_of_job.forget()

    def changed(self, software: Answers) -> Software:
        """The answers that are not those of `software` on this node, now."""
        self.forget()
        others = {place: answers for place, answers in software.items() if place != JOB}
        return self.asker.changed(others) | self._asker_of_job.changed({JOB: software.get(JOB, {})})

    def _place_of(self, path: str) -> str:
        if self._batch.scheduler == "local":
            return LOCAL
        mount = places.mount_of(path)
        if mount.is_shared:
            return mount.place
        return self.caller.host if places.boot() == self.caller.boot and mount in self.caller.mounts else NODE

    def asked(self, question: str) -> Software:
        path = self.asker.locate(question)
        return {self._place(path) if path else CALLER: {question: self.asker.answer(question)}}

    def at(self, kind: str, path: str) -> Software:
        return self.asked(f"{kind}:{self.asker.subject(path)}")

    def _asked_in_job(self, question: str) -> Software:
        return {JOB: {question: self._asker_of_job.answer(question)}}

    def found(self, kind: str, path: str) -> Software:
        """A program or library. If a search found it, the question is what that search finds."""
        name = os.path.basename(path)
        searched = f"program:{name}" if kind == "program" else f"library:{self.asker.subject(path)}"
        folders = "PATH" if kind == "program" else "LD_LIBRARY_PATH"
        if kind == "library" and os.path.dirname(path) in self.caller.environment.search[folders]:
            searched = f"library:{name}"
        software = self.asked(searched) if self.asker.locate(searched) == path else self.at("file", path)
        set_up = self._batch.setup and self._own.search[folders] != self.caller.environment.search[folders]
        if set_up and self._asker_of_job.locate(searched) == path:
            return united(software, self._asked_in_job(searched))
        return software

    def compiled_in(self, path: str) -> Software:
        """A header or static library. If the caller's search paths led to it, they are asked again."""
        for top in self.caller.environment.search[BUILD_INPUTS]:
            searched = "input:" + path.removeprefix(f"{top}/")
            if path.startswith(f"{top}/") and self.asker.locate(searched) == path:
                return self.asked(searched)
        return self.at("file", path)

    def variables(self, names: Iterable[str]) -> Software:
        """Of those that the machine's setup sets, only those count that steer: others may name the job."""
        questions = {name: f"variable:{name}" for name in sorted(names) if counts(name)}
        software = {CALLER: {question: self.asker.answer(question) for question in questions.values()}}
        for name in (*STEER_BUILDS, *STEER_RUNS) if self._batch.setup else ():
            if name in questions and self._own.hashes.get(name) != self.caller.environment.hashes.get(name):
                software = united(software, self._asked_in_job(questions[name]))
        return software

    def imported(self, files: Iterable[tuple[str, str]]) -> Software:
        """An installed package counts by its version, and code from anywhere else by the files imported."""
        parts, tops = [], set()
        for name, path in sorted(files):
            top = name.partition(".")[0]
            site = re.match(r".*/(site|dist)-packages(?=/)", path)
            # A package may import a part of itself under another name, so the path tells whose it is.
            first = re.split("[/.]", path[site.end() + 1 :], maxsplit=1)[0] if site else ""
            providers = packages.providers(site[0]).get(first, []) if site else []
            if site and (site[0], first) not in tops:
                tops.add((site[0], first))
                parts += [self.at("package", f"{site[0]}/{package}") for package in providers]
            if not providers or name == first:
                parts.append(self.at("file", path))
            if name == top != "__main__":
                parts.append(self.asked(f"import:{top}"))
        return united(*parts)

    def all_packages(self, python: str) -> Software:
        """For a Python that did not say which of them it imported."""
        sites = glob.glob(f"{glob.escape(str(Path(python).parent.parent))}/lib/python3*/*-packages")
        return united(*(self.at("packages", site) for site in sorted(sites)))

    def modules(
        self, shell: Mapping[str, str], commands: str, used: Software, *, in_passing: bool = False
    ) -> Software:
        """Those that the config's commands loaded, and the caller's unless nothing of theirs was used.

        A script has its modules only `in_passing`, so of those too only the named and the used ones count.
        """
        files = modules.loaded_in(shell)
        words, parts = set(re.findall(r"[\w./+-]+", commands)), []
        marks = [*folders_of(shell.get("LMOD_MODULERCFILE") or shell.get("MODULERCFILE", ""))]
        marks += map(os.path.expanduser, ("~/.modulerc", "~/.modulerc.lua"))
        for module, file in files.items():
            name = name_of_module(module)
            is_named = not words.isdisjoint((name, module))
            is_callers = module in self.caller.environment.modules and not is_named
            if (is_callers or (in_passing and not is_named)) and self._is_unused(file, used):
                continue
            if is_callers:
                parts.append(self.asked(f"loaded:{name}"))
                continue
            if os.path.isfile(file):
                parts += [self.at("file", path) for path in (file, *modules.read_by(file))]
            if module in self._own.modules and self._batch.setup:
                parts.append(self._asked_in_job(f"loaded:{name}"))
            tops = [top for top in folders_of(shell.get("MODULEPATH", "")) if os.path.isdir(f"{top}/{name}")]
            if not tops and file.removesuffix(".lua").endswith(f"/{module}"):
                tops = [file.rpartition(f"/{module}")[0]]
            if _is_pinned(module, words, files):
                continue
            by_a_rule = any(word.startswith(f"{name}/") for word in words)  # as for gcc/12, or an alias
            if not by_a_rule and modules.default_of(name, [*tops, *marks]) == module:
                parts.append(self.asked(":".join(["module", name, *tops, *marks])))
            else:  # its version was chosen by a rule that we do not know, so any edit may change it
                parts += [self.at("folder", f"{top}/{name}") for top in tops]
                parts += [self.at("file", file) for file in modules.rule_files(tops, marks)]
        parts += [self.at("file", file) for file in modules.collections_among(words)]
        return united(*parts)

    def _is_unused(self, module_file: str, used: Software) -> bool:
        """A module that names no folder may act through any variable, so it is never known to be unused."""
        provided = modules.folders_named_in(module_file)
        paths = (self.asker.locate(question) for answers in used.values() for question in answers)
        return bool(provided) and not any(f"{path}/".startswith(provided) for path in paths)


def _is_pinned(module: str, words: set[str], files: Mapping[str, str]) -> bool:
    """Whether a command, or the file of another module, asks for a version, so that no default matters."""
    if module in words or f"{name_of_module(module)}/" in words:  # the last is followed by a variable
        return True
    others = (Path(file) for other, file in files.items() if other != module and os.path.isfile(file))
    asking = re.compile(rf"(load|depends.on|prereq).*(?<![\w/.-]){re.escape(module)}")
    return any(asking.search(file.read_text(errors="replace")) for file in others)
