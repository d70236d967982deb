"""The folders of the project from which Python imports by itself. A module there knows where it lies."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from benchgrid.measure.files.spellings import Spellings
from benchgrid.measure.software.left_out import NEVER_INPUT

_EDITABLE_INSTALLS = ("*.pth", "__editable__*.py")


def editable_in(prefix: str, spellings: Spellings) -> set[str]:
    """Those that `pip install -e` has added to an environment, but for a checkout of benchgrid itself."""
    site = f"{glob.escape(prefix)}/lib/python3*/site-packages"
    files = (path for pattern in _EDITABLE_INSTALLS for path in glob.glob(f"{site}/{pattern}"))
    texts = (os.fsdecode(Path(path).read_bytes()) for path in files if "benchgrid" not in Path(path).name)
    return {path for text in texts for path in spellings.in_text(text)}


def bytecode_folders(roots: Iterable[str]) -> Iterator[str]:
    """They must stay writable, or every repeat would compile the modules again. Missing ones are made."""
    for root in roots:
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = [name for name in subfolders if name.isidentifier() and name not in NEVER_INPUT]
            if not any(name.endswith(".py") for name in names) and folder != root:
                subfolders.clear()
                continue
            with suppress(OSError):
                os.makedirs(cache := f"{folder}/__pycache__", exist_ok=True)
                yield cache
