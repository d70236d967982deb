"""The mounts that make the project read-only in a container, wherever it appears there."""

import os
from collections.abc import Iterable

from benchgrid.base.paths import lies_in
from benchgrid.measure.binds import Bind
from benchgrid.measure.read_only import Mount, ReadOnly


def mounts_for(view: ReadOnly, binds: Iterable[Bind], is_shown: bool) -> tuple[Mount, ...]:
    """Apptainer binds the home folder by itself, and sites bind file systems, perhaps by a link's name.

    If the folder `is_shown`, it also appears under its own name.
    """
    tops = [os.path.expanduser("~"), *filter(os.path.islink, (f"/{name}" for name in os.listdir("/")))]
    places = {view.folder: view.folder} if is_shown else {}
    for source, target in (*((os.path.realpath(top), top) for top in tops), *binds):
        if lies_in(view.folder, source):
            places[os.path.normpath(os.path.join(target, os.path.relpath(view.folder, source)))] = view.folder
        elif lies_in(source, view.folder) and not lies_in(source, *view.writable):
            places[os.path.normpath(target)] = source
    mounts = []
    for target, source in sorted(places.items()):
        mounts.append(Mount(source, target, is_writable=False))
        inside = (path for path in sorted(set(view.writable)) if lies_in(path, source))
        mounts += [Mount(path, target + path.removeprefix(source), is_writable=True) for path in inside]
    return tuple(mounts)
