"""What a command's setup and scripts chose for themselves, as the processes that they started show it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from benchgrid.measure.software import modules
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.lookout import Process
from benchgrid.measure.software.questions import name_of_module
from benchgrid.measure.software.scope import Scope
from benchgrid.measure.software.witness import Witness
from benchgrid.model.software import Software

_BEHIND_MODULE = re.compile(r"(.*/)?(lmod|modulecmd(\.tcl)?)")
_LOADING = frozenset(("load", "add", "swap", "switch", "sw", "restore", "r"))
_LOGS_IN = re.compile(r"-[a-z]*l[a-z]*|--login")
_PROFILES = (".bash_profile", ".bash_login", ".profile", ".bashrc")
Variables = Mapping[str, str]


class Inner:
    def __init__(
        self, witness: Witness, scope: Scope, processes: Sequence[Process], outer: Sequence[Variables]
    ) -> None:
        """`outer` has the variables of the shell that benchgrid starts, from its end back to its start."""
        self._witness, self._recorder, self._scope = witness, witness.recorder, scope
        self._processes, self._outer = processes, outer
        self.shells = _shells_of(processes)

    @property
    def last_modules(self) -> list[str]:
        loaded = self._other_modules()
        return list((modules.loaded_in(loaded[-1]) if loaded else {}) or modules.loaded_in(self._outer[0]))

    def modules(self, commands: str, used: Software) -> Iterator[Software]:
        asked = (name for process in self._processes for name in _asked_of_module(process))
        commands = " ".join([commands, *asked])
        yield self._recorder.modules(self._outer[0], commands, used)
        for shell in self._other_modules():
            yield self._recorder.modules(shell, commands, used, in_passing=True)

    def profiles(self) -> Iterator[Software]:
        """The user's own, if a login shell has read them."""
        homes = {process.variable("HOME") for process in self._processes if _is_a_login_shell(process)}
        paths = (f"{home}/{name}" for home in sorted(homes) for name in _PROFILES)
        return (self._recorder.at("file", path) for path in paths if self._scope.counts(path))

    def python_folders(self) -> Iterator[Software]:
        """Those of a PYTHONPATH that replaced ours. Python cannot tell what it imported from them."""
        lists = {shell.get("PYTHONPATH", "") for shell in self.shells} - {self._outer[-1].get("PYTHONPATH")}
        folders = {
            folder for text in lists if self._witness.scratch not in text for folder in folders_of(text)
        }
        return (self._recorder.at("folder", path) for path in sorted(folders) if self._scope.counts(path))

    def ahead(self, variable: str, paths: Iterable[str]) -> Iterator[Software]:
        """A file that appears in a folder which was put first on this search path would be used next time."""
        usual = self._witness.inherited.get(variable, "")
        lists = {shell.get(variable, "") for shell in (*self._outer, *self.shells)} - {usual}
        names = set(map(os.path.basename, paths))
        lacking: dict[str, set[str]] = {}
        for folders in map(folders_of, lists):
            for name in names:
                for folder in _before(name, folders):
                    lacking.setdefault(folder, set()).add(name)
        for folder in sorted(lacking.keys() - folders_of(usual)):
            if not self._scope.is_the_cells(path := self._scope.in_environment(folder)):
                subject = ":".join([self._recorder.asker.subject(path), *sorted(lacking[folder])])
                yield self._recorder.asked(f"ahead:{subject}")

    def _other_modules(self) -> list[Variables]:
        """One shell for each set of modules other than that of the outer shell."""
        by_modules: dict[tuple[str, ...], Variables] = {}
        for shell in (self._outer[0], *self.shells):
            by_modules.setdefault(tuple(modules.loaded_in(shell)), shell)
        return list(by_modules.values())[1:]


def _before(name: str, folders: Sequence[str]) -> Iterable[str]:
    return takewhile(lambda folder: not os.path.isfile(f"{folder}/{name}"), folders)


def _is_a_login_shell(process: Process) -> bool:
    options = takewhile(lambda word: word.startswith("-"), process.arguments[1:])
    return process.program.endswith("/bash") and any(map(_LOGS_IN.fullmatch, options))


def _asked_of_module(process: Process) -> Sequence[str]:
    """What it was told to load, if it is the program behind `module`."""
    is_module = any(map(_BEHIND_MODULE.fullmatch, process.arguments[:2]))
    return process.arguments[2:] if is_module and not _LOADING.isdisjoint(process.arguments) else ()


def _shells_of(processes: Sequence[Process]) -> list[dict[str, str]]:
    """The variables that they had, in order, and each set once."""
    shells = [dict(variables) for variables in dict.fromkeys(each.variables for each in processes)]
    shown = {name_of_module(module) for shell in shells for module in modules.loaded_in(shell)}
    for process in processes:
        # No process shows a module if only static programs and the shell's own commands follow it.
        unshown = [module for module in _asked_of_module(process) if name_of_module(module) not in shown]
        if added := unshown and modules.found_for(unshown, folders_of(process.variable("MODULEPATH"))):
            loaded = modules.loaded_in(shell := dict(process.variables)) | added
            shells.append(shell | {"LOADEDMODULES": ":".join(loaded), "_LMFILES_": ":".join(loaded.values())})
    return shells
