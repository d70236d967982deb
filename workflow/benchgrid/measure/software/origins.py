"""Having the loader tell the folder of each program, which may end before anyone can look at it.

The loader puts that folder in place of $ORIGIN in LD_LIBRARY_PATH, and its trace lists where it searched.
Nothing can lie below /dev/null, so such an entry never changes what is loaded.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # each rank's watcher imports this module, and needs none of those patterns
    from benchgrid.measure.software.mentions import Mentions

NOWHERE = "/dev/null/"
IN_A_TRACE = rf"{NOWHERE}(/[^:\n]*?)/\.origin"
_APPEND = f"export LD_LIBRARY_PATH=\"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}\"'{NOWHERE}$ORIGIN/.origin'"


def asking(mentioned: "Mentions", kind: str) -> str:
    """Shell text that adds the entry for a build, a preparation or a run.

    A script that reads the variable may take it for one folder, or give it a default. One that extends it
    while it is empty has the loader search the current folder, on which a program may rely. For such scripts,
    the entry is added only to what is a list already. A build's tools do not rely on that folder.
    """
    is_read = "LD_LIBRARY_PATH" in (mentioned.not_just_extended if kind == "build" else mentioned.variables)
    return f"case ${{LD_LIBRARY_PATH-}} in *:*) {_APPEND} ;; esac; " if is_read else f"{_APPEND}; "
