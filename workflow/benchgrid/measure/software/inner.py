"""What a command's scripts chose for themselves, past the shell that benchgrid starts and can ask."""

import os
from collections.abc import Iterator, Mapping, Sequence

from benchgrid.measure.software import modules
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.lookout import Process
from benchgrid.measure.software.questions import find_program, name_of_module


def programs_of(processes: Sequence[Process]) -> Iterator[tuple[str, str]]:
    """The name by which each was called, and the path at which it was found, unless that is the name."""
    places = ((each.called, each.folder, dict(each.variables).get("PATH", "")) for each in processes)
    for called, folder, search_path in dict.fromkeys(places):
        if folder:
            yield called, os.path.normpath(f"{folder}/{called}")
        elif "/" not in called:
            yield called, find_program(called, folders_of(search_path))


def shells_of(processes: Sequence[Process]) -> list[dict[str, str]]:
    """The variables that they had, in order, and each set once."""
    shells = [dict(variables) for variables in dict.fromkeys(each.variables for each in processes)]
    shown = {name_of_module(module) for shell in shells for module in modules.loaded_in(shell)}
    for process in processes:
        # No process shows a module if only static programs and the shell's own commands follow it.
        if unshown := [module for module in process.modules if name_of_module(module) not in shown]:
            shells.append(_after_loading(unshown, dict(process.variables)))
    return shells


def _after_loading(asked: Sequence[str], shell: Mapping[str, str]) -> dict[str, str]:
    tops = folders_of(shell.get("MODULEPATH", ""))
    loaded = modules.loaded_in(shell)
    for module in (modules.default_of(name, tops) or name for name in asked):
        files = (f"{top}/{module}{ending}" for top in tops for ending in (".lua", ""))
        if file := next(filter(os.path.isfile, files), ""):
            loaded[module] = file
    return {**shell, "LOADEDMODULES": ":".join(loaded), "_LMFILES_": ":".join(loaded.values())}
