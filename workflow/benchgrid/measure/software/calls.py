"""Where each traced program was found, since the loader names it only as it was called."""

import os
from collections.abc import Iterable, Sequence

from benchgrid.measure.software.lookout import Process
from benchgrid.measure.software.questions import find_program
from benchgrid.measure.software.scope import Scope
from benchgrid.measure.software.traces import Call, Traces

_MOST_NAMED = 5


class Calls:
    """A process that was seen shows its own PATH and folder.

    One that ended unseen counts where the other processes would have found it. It is `missed` unless the
    loader's word for its folder agrees with that.
    """

    def __init__(self, scope: Scope, traces: Traces, search_path: Sequence[str]) -> None:
        """`search_path` is that of the shell that benchgrid starts."""
        self._scope, self._search_path = scope, search_path
        self._found: dict[str, list[str]] = {}
        self._places = {("", ":".join(search_path)): None}  # each is a folder and a PATH
        self.missed: set[str] = set()
        without_arguments = (each._replace(arguments=each.arguments[:1]) for each in traces.processes)
        for process in dict.fromkeys(without_arguments):
            self._take(process)
        for call in sorted(traces.unseen):
            if not (call.origin and scope.is_really_the_cells(call.origin)):
                self._place(call)

    def as_found(self, programs: list[str]) -> list[str]:
        """Those that a script found in a place of its own get their whole path."""
        return [path for name in programs for path in dict.fromkeys(self._found.get(name, [name]))]

    def _take(self, process: Process) -> None:
        name, place = process.arguments[0], (process.folder, process.variable("PATH"))
        self._places[place] = None
        if not os.path.isabs(name):
            self._add(name, path := _locate(name, *place))
            if os.path.realpath(path) != process.program:  # its caller may have given it another name or PATH
                self._add(name, process.program)

    def _place(self, call: Call) -> None:
        possible = list(filter(None, dict.fromkeys(_locate(call.name, *place) for place in self._places)))
        agreeing = [path for path in possible if os.path.dirname(os.path.realpath(path)) == call.origin]
        for path in agreeing or possible:
            self._add(call.name, path)
        if agreeing:
            return
        self.missed.add(call.name)
        if call.origin:  # only the links that may have led there are unknown
            self._add(call.name, f"{call.origin}/{os.path.basename(call.name)}")

    def _add(self, name: str, path: str) -> None:
        if os.path.isfile(path := self._scope.in_environment(path)) and not self._scope.is_the_cells(path):
            is_usual = "/" not in name and path == find_program(name, self._search_path)
            self._found.setdefault(name, []).append(name if is_usual else path)


def missed_in_words(missed: Iterable[str]) -> str:
    """Empty if there is none."""
    names = ", ".join(sorted(missed)[:_MOST_NAMED])
    return names and (
        f"it was not seen where a script found {names}; "
        "set PATH and LD_LIBRARY_PATH in `setup`, or use absolute paths"
    )


def _locate(name: str, folder: str, search_path: str) -> str:
    """Where a process in `folder` finds that program; empty if that is not known."""
    entries = [""] if "/" in name else search_path.split(":")
    folders = filter(os.path.isabs, (os.path.join(folder, entry) for entry in entries))
    path = find_program(name, list(folders))
    return path and os.path.normpath(path)
