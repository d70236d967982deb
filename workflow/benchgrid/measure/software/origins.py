"""Having the loader tell the folder of each program, which may end before anyone can look at it.

The loader puts that folder in place of $ORIGIN in LD_LIBRARY_PATH, and its trace lists where it searched.
Nothing can lie below /dev/null, so such an entry never changes what is loaded.
"""

NOWHERE = "/dev/null/"
IN_A_TRACE = rf"{NOWHERE}(/[^:\n]*?)/\.origin"
_APPEND = f"export LD_LIBRARY_PATH=\"${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}\"'{NOWHERE}$ORIGIN/.origin'"


def asking(*, is_read: bool) -> str:
    """Shell text that adds the entry. `is_read` says whether the cell's scripts read the variable.

    They may then take it for one folder, or give it a default, so it is added only to what is a list already.
    """
    return f"case ${{LD_LIBRARY_PATH-}} in *:*) {_APPEND} ;; esac; " if is_read else f"{_APPEND}; "
